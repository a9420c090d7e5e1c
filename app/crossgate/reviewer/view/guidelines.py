"""Gather the default branch's guidelines for a change."""

import posixpath
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

from crossgate.reviewer.submission import Guideline
from crossgate.reviewer.view.listing import Listing, Node
from crossgate_checks.catalog.steering import is_prose
from crossgate_checks.history.diffs import FileDiff
from crossgate_checks.history.modes import LINK, SUBMODULE
from crossgate_checks.steering.imports import folders_above
from crossgate_checks.steering.references import Form, references_in

NAMES = ("REVIEW.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
MAX_FILES = 200
# Of links and imports, one after another.
MAX_HOPS = 5
_LOOKS_LIKE_A_LINK = re.compile(r"[\w./-]+\.md")

# Gives the text of those paths that are text files or links.
ReadTexts = Callable[[Sequence[str]], Awaitable[Mapping[str, str]]]


async def gather_guidelines(
    files: Iterable[FileDiff], listing: Listing | None, read: ReadTexts
) -> list[Guideline]:
    """Give them the most general first. With no listing, each possible path is tried."""
    paths = (path for file in files for path in (file.filename, file.previous_filename) if path)
    folders = sorted({each for path in paths for each in folders_above(path)}, key=_shallow_first)
    names = [posixpath.join(folder, name) for folder in folders for name in NAMES]
    # A file's rank puts it right after the one that led to it.
    ranks: dict[str, tuple[int, ...]] = {name: (place,) for place, name in enumerate(names)}
    found: dict[str, str] = {}
    wanted, room = names, MAX_FILES
    for _ in range(MAX_HOPS + 1):
        wanted = [path for path in wanted if listing is None or _is_file(listing.get(path))][:room]
        room -= len(wanted)
        texts, wanted = await read(wanted) if wanted else {}, []
        for path, text in texts.items():
            if listing[path].mode == LINK if listing is not None else _LOOKS_LIKE_A_LINK.fullmatch(text):
                named = [text]
            else:
                found[path] = text.removeprefix("\N{BYTE ORDER MARK}")
                named = [*filter(is_prose, references_in(found[path], Form.PROSE, ()).imports)]
            for place, written in enumerate(named):
                target = posixpath.normpath(posixpath.join(posixpath.dirname(path), written))
                rank = (*ranks[path], place)
                if target.partition("/")[0] not in ("", ".", ".."):
                    wanted += [] if target in ranks else [target]
                    ranks[target] = min(rank, ranks.get(target, rank))
    # AGENTS.md and CLAUDE.md are often copies.
    first_with: dict[tuple[str, str], str] = {}
    for path in sorted(found, key=ranks.__getitem__):
        first_with.setdefault((posixpath.dirname(path), found[path]), path)
    return [Guideline(path, text) for (_, text), path in first_with.items() if text.strip()]


def _is_file(node: Node | None) -> bool:
    return node is not None and node.mode != SUBMODULE


def _shallow_first(folder: str) -> tuple[int, str]:
    return folder.count("/") + bool(folder), folder
