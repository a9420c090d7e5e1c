"""Cut a diff into parts that a model can take, and say what had to be left out."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from crossgate_checks.history.diffs import FileDiff
from crossgate_checks.history.modes import EXECUTABLE, LINK, PLAIN, SUBMODULE

_HUNK = re.compile(r"@@ -[\d,]+ \+(\d+)")
# Git's id of an empty file. One that comes or goes has no patch, and nothing to hide.
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_MODES = {PLAIN: "a plain file", EXECUTABLE: "executable", LINK: "a symbolic link", SUBMODULE: "a submodule"}


@dataclass
class Parts:
    texts: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    # For each file, the numbers of the new version's lines that the diff shows.
    lines: dict[str, set[int]] = field(default_factory=dict)
    # Each file's diff, as the parts show it.
    diffs: dict[str, str] = field(default_factory=dict)


def split(
    files: Sequence[FileDiff],
    max_bytes: int,
    part_bytes: int,
    unread: Mapping[str, str] = {},
    images: Collection[str] = (),
) -> Parts:
    """A patch is None where it cannot be shown, and empty where the content is known to be unchanged."""
    parts, room, room_in_part = Parts(), max_bytes, 0
    for file in files:
        size = _size(file.patch or "")
        is_empty = file.sha == _EMPTY_BLOB and file.status in ("added", "removed")
        if file.filename in unread:
            parts.left_out.append(f"{file.filename} ({unread[file.filename]})")
        elif file.is_truncated:
            parts.left_out.append(f"{file.filename} (truncated by GitHub)")
        elif file.patch is None and not (is_empty or file.filename in images):
            parts.left_out.append(f"{file.filename} (binary, or with no text diff)")
        elif size > room:
            parts.left_out.append(f"{file.filename} (past the limit of {max_bytes:,} bytes)")
        elif (pieces := _pieces(file, _heading(file, file.filename in images), part_bytes)) is None:
            parts.left_out.append(f"{file.filename} (a line is longer than a part)")
        else:
            room -= size
            parts.lines[file.filename] = {number for number, _ in _numbered(file) if number}
            parts.diffs[file.filename] = parts.diffs.get(file.filename, "") + "".join(pieces)
            for piece in pieces:
                if _size(piece) > room_in_part:
                    parts.texts.append("")
                    room_in_part = part_bytes
                parts.texts[-1] += piece
                room_in_part -= _size(piece)
    return parts


def quoted(value: object) -> str:
    """Keep someone's text on one line, so that it cannot be taken for a heading."""
    return msgspec.json.encode(value).decode()


def _size(text: str) -> int:
    return len(text.encode())


def _numbered(file: FileDiff) -> Iterator[tuple[int | None, str]]:
    number = 0
    for line in file.patch.split("\n") if file.patch else ():
        if hunk := _HUNK.match(line):
            number = int(hunk[1]) - 1
        in_new_version = line.startswith(("+", " "))
        number += in_new_version
        yield number if in_new_version else None, line


def _heading(file: FileDiff, is_image: bool) -> str:
    origin = f" from {quoted(file.previous_filename)}" if file.previous_filename else ""
    facts = [f"{file.status}{origin}"]
    before, after = (
        mode and f"{_MODES.get(mode, 'unusual')}, mode {mode}" for mode in (file.previous_mode, file.mode)
    )
    if before and after and before != after:
        facts.append(f"was {before}; is now {after}")
    elif (file.mode or file.previous_mode) not in (None, PLAIN):
        facts.append(str(after or before))
    if LINK in (file.mode, file.previous_mode):
        facts.append("a link's text is the path that it points to")
    if is_image:
        facts.append("an image, which is looked at separately")
    return f"FILE {quoted(file.filename)} ({'; '.join(facts)})\n"


def _pieces(file: FileDiff, heading: str, part_bytes: int) -> list[str] | None:
    pieces, used = [[heading]], _size(heading)
    for number, line in _numbered(file):
        size = _size(row := f"{number or '':>5} {line}\n")
        if _size(heading) + size > part_bytes:
            return None
        if used + size > part_bytes:
            pieces.append([heading])
            used = _size(heading)
        pieces[-1].append(row)
        used += size
    return ["".join(rows) for rows in pieces]
