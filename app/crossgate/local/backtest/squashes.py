"""What the message of a squash or merge commit tells of the pull request's description and commits."""

import re
from collections.abc import Sequence

from crossgate.local.audit.log import Commit
from crossgate_checks.attribution import Identity, read_commit
from crossgate_checks.catalog import BOT_SUFFIX, Catalog

_CO_AUTHOR = re.compile(r"co-authored-by:", re.IGNORECASE)
_LISTED_COMMIT = "\n\n* "
_RULE = "\n\n---------\n"
_NOBODY = Identity("", "")


def description(landed: Commit, commits: Sequence[Commit]) -> str:
    """Give the lines that GitHub did not copy from the commits. They come from the description or the merger.

    A copied line must stay with its commit: in a description, it would speak for all of them.
    """
    copied = {_folded(line) for commit in commits for line in commit.message.split("\n")}
    copied.update(_folded(f"Co-authored-by: {c.author.name} <{c.author.email}>") for c in commits)
    copied.discard("")
    return "\n".join(line for line in landed.message.split("\n")[1:] if _folded(line) not in copied).strip()


def _folded(line: str) -> str:
    return " ".join(line.removeprefix("* ").lower().split())


def unmarked_parts(squash: Commit, catalog: Catalog) -> list[Commit]:
    """Give a stand-in for each commit that a squash's message lists with no sign of an agent."""

    def signs(text: str) -> set[tuple[str | None, str | None]]:
        return {(piece.tool, piece.model) for piece in read_commit("", text, _NOBODY, _NOBODY, catalog)}

    listing, footer = _split_footer(squash.message)
    title, *parts = listing.split(_LISTED_COMMIT)
    if "\n" in title.strip() or len(parts) < 2:  # It is a description, which may have bullets too.
        return []
    found = [signs(f"* {part}") for part in parts]
    # An agent or app that only the footer names wrote some of the commits, and nothing says which.
    if signs(footer).difference(*found) or BOT_SUFFIX in footer or not any(found):
        return []
    return [
        squash._replace(sha=f"{squash.sha}-{position}", message=part)
        for position, part in enumerate(parts)
        if not found[position]
    ]


def _split_footer(message: str) -> tuple[str, str]:
    listing, rule, footer = message.rstrip().rpartition(_RULE)
    if rule:
        return listing, footer
    listing, _, last = message.rstrip().rpartition("\n\n")
    return (listing, last) if _CO_AUTHOR.search(last) else (message, "")
