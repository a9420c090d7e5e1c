"""`crossgate attribute`: which families built each commit on standard input."""

import json
import sys
from typing import Any

import msgspec
import typer

from crossgate.config.catalog import current_catalog
from crossgate_checks.attribution import Identity, read_commit
from crossgate_checks.catalog import Catalog
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.rules.builders import families_of, resolve


class _Commit(msgspec.Struct):
    message: str
    id: Any = None
    author_name: str | None = None
    author_email: str | None = None
    committer_name: str | None = None
    committer_email: str | None = None


def command() -> None:
    """Read commits as JSON Lines on standard input, and print which families built each.

    A line has `message`, and may have `id`, `author_name`, `author_email`, `committer_name` and
    `committer_email`.
    """
    catalog = current_catalog()
    faulty = False
    for number, line in enumerate(sys.stdin.buffer, start=1):
        try:
            if not (text := line.decode("utf-8-sig")).strip():
                continue
            commit = msgspec.convert(json.loads(text), _Commit)
        except (ValueError, RecursionError) as error:
            cause = (
                "not UTF-8 text" if isinstance(error, UnicodeDecodeError) else getattr(error, "msg", error)
            )
            typer.echo(f"Line {number} is not a commit as one JSON object: {cause}", err=True)
            faulty = True
        else:
            typer.echo(json.dumps(_attributed(commit, catalog)))
    if faulty:
        raise typer.Exit(2)


def _attributed(commit: _Commit, catalog: Catalog) -> dict[str, object]:
    author = Identity(commit.author_name or "", commit.author_email or "")
    committer = Identity(commit.committer_name or "", commit.committer_email or "")
    families = families_of(
        resolve(read_commit("commit", commit.message, author, committer, catalog), catalog)
    )
    return {
        "id": commit.id,
        "agent": bool(families),
        "families": sorted(families - {UNKNOWN}),
        "unknown_family": UNKNOWN in families,
    }
