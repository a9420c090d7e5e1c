"""Reads the signs that an agent leaves in a commit or a pull request's body."""

import re
from typing import NamedTuple

from crossgate_checks.attribution.body import declaring_text
from crossgate_checks.attribution.reader import reader_for
from crossgate_checks.catalog import Catalog
from crossgate_checks.model.evidence import BODY, Evidence

_RULES = re.compile(r"\nCrossgate-Rules:[ \t]*+(\S++)", re.IGNORECASE)


class Identity(NamedTuple):
    name: str
    email: str


def read_commit(
    source: str, message: str, author: Identity, committer: Identity, catalog: Catalog
) -> tuple[Evidence, ...]:
    reader = reader_for(catalog)
    identities = reader.author(author.name, author.email)
    if committer != author:
        identities = identities + reader.committer(committer.name, committer.email)
    return reader.read(source, message, identities)


def read_body(body: str, catalog: Catalog) -> tuple[Evidence, ...]:
    return reader_for(catalog).read(BODY, declaring_text(body), [])


def excerpt_of(body: str, catalog: Catalog) -> str:
    return reader_for(catalog).excerpt(declaring_text(body))


def read_excerpt(excerpt: str, catalog: Catalog) -> tuple[Evidence, ...]:
    return reader_for(catalog).read(BODY, excerpt, [])


def rules_digest(message: str) -> str | None:
    """The rule file that a commit was made under. A squash of commits under different ones has none."""
    digests = {digest.lower() for digest in _RULES.findall(message)}
    return digests.pop() if len(digests) == 1 else None
