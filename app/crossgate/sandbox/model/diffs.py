"""Differences between trees, and three-way merges."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from io import BytesIO

from crossgate.sandbox.git import Commit, Tree, is_binary, mode_of, object_id, with_mode_of

MAX_PATCH_BYTES = 500_000
MAX_RENAME_PAIRS = 2_500
Lines = list[bytes]


@dataclass(frozen=True)
class FileDiff:
    path: str
    old: bytes | None
    new: bytes | None
    previous_path: str | None = None

    @property
    def status(self) -> str:
        if self.previous_path:
            return "renamed"
        return "added" if self.old is None else "removed" if self.new is None else "modified"

    @cached_property
    def hunks(self) -> Lines:
        old, new = self.old or b"", self.new or b""
        return [] if is_binary(old) or is_binary(new) else list(_hunks(_lines(old), _lines(new)))

    @property
    def patch(self) -> str | None:
        """GitHub gives none for a binary, a pure rename or a very large change."""
        patch = b"".join(self.hunks).removesuffix(b"\n")
        return patch.decode(errors="replace") if 0 < len(patch) <= MAX_PATCH_BYTES else None

    def count(self, sign: bytes) -> int:
        return sum(line.startswith(sign) for line in self.hunks)

    def as_git_shows_it(self) -> bytes:
        old, new, source = self.old, self.new, self.previous_path or self.path
        if old is not None and new is not None and mode_of(old)[:2] != mode_of(new)[:2]:
            halves = FileDiff(source, old, None), FileDiff(self.path, None, new)
            return b"".join(half.as_git_shows_it() for half in halves)
        before, after = (None if side is None else mode_of(side) for side in (old, new))
        lines = [f"diff --git {_quoted(f'a/{source}')} {_quoted(f'b/{self.path}')}"]
        if before != after and before and after:
            lines += [f"old mode {before}", f"new mode {after}"]
        elif before != after:
            lines += [f"new file mode {after}" if after else f"deleted file mode {before}"]
        ids = ["0" * 7 if side is None else object_id("blob", side)[:7] for side in (old, new)]
        if self.previous_path:
            lines += [f"similarity index {100 if ids[0] == ids[1] else 50}%"]
            lines += [f"rename from {_quoted(source)}", f"rename to {_quoted(self.path)}"]
        if ids[0] != ids[1]:
            lines += [f"index {ids[0]}..{ids[1]}" + (f" {after}" if before == after else "")]
            left = _quoted(f"a/{source}") if before else "/dev/null"
            right = _quoted(f"b/{self.path}") if after else "/dev/null"
            if self.hunks:
                lines += [f"--- {left}", f"+++ {right}"]
            elif old or new:
                lines += [f"Binary files {left} and {right} differ"]
        return "".join(f"{line}\n" for line in lines).encode() + b"".join(self.hunks)


def _quoted(path: str) -> str:
    text = "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in path.encode()
    )
    return path if text == path else f'"{text}"'


def _lines(content: bytes) -> Lines:
    return BytesIO(content).readlines()


def _span(start: int, end: int) -> bytes:
    if end - start == 1:
        return b"%d" % end
    return b"%d,%d" % (start + 1 if end > start else start, end - start)


def _hunks(old: Lines, new: Lines) -> Iterator[bytes]:
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        # Git names the nearest unindented line above, which can change while the hunk does not.
        heading = next((line for line in reversed(old[:old_start]) if line[:1].isalpha()), b"")
        spans = _span(old_start, old_end), _span(new_start, new_end)
        yield (b"@@ -%s +%s @@ %s" % (*spans, heading[:80])).rstrip() + b"\n"
        for kind, i, j, k, m in group:
            sides = [(b" ", old[i:j])] if kind == "equal" else [(b"-", old[i:j]), (b"+", new[k:m])]
            for sign, lines in sides:
                for line in lines:
                    yield sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _renames(removed: Tree, added: Tree) -> dict[str, str]:
    """New path to old: identical files first, then those at least half alike."""
    by_content = {content: path for path, content in removed.items()}
    renames = {path: by_content.pop(content) for path, content in added.items() if content in by_content}
    if len(removed) * len(added) > MAX_RENAME_PAIRS:
        return renames
    for path in sorted(added.keys() - renames.keys()):
        likeness = {
            old: SequenceMatcher(None, _lines(removed[old]), _lines(added[path])).ratio()
            for old in sorted(removed.keys() - renames.values())
        }
        if likeness and likeness[best := max(likeness, key=likeness.__getitem__)] >= 0.5:
            renames[path] = best
    return renames


@lru_cache(maxsize=4096)
def diff(before: Commit, after: Commit) -> tuple[FileDiff, ...]:
    old, new = before.tree, after.tree
    renames = _renames(
        {path: old[path] for path in old if path not in new},
        {path: new[path] for path in new if path not in old},
    )
    return tuple(
        FileDiff(path, old.get(renames.get(path, path)), new.get(path), renames.get(path))
        for path in sorted((old.keys() | new.keys()) - set(renames.values()))
        if old.get(path) != new.get(path)
    )


def _merge_file(base: bytes | None, theirs: bytes | None, ours: bytes | None) -> tuple[bytes | None, bool]:
    """Give the merged content, and whether the two sides conflict."""
    if ours == base and theirs is not None:
        return theirs, False
    if theirs in (base, ours):
        return ours, False
    if base is None or theirs is None or ours is None or is_binary(base + theirs + ours):
        return ours, True
    lines = _lines(base)
    mine, others = (
        [
            (i, j, side[k:m])
            for kind, i, j, k, m in SequenceMatcher(None, lines, side).get_opcodes()
            if kind != "equal"
        ]
        for side in (_lines(ours), _lines(theirs))
    )
    if any(i <= end and start <= j for i, j, _ in mine for start, end, _ in others):
        return ours, True
    for start, end, replacement in sorted(mine + others, reverse=True):
        lines[start:end] = replacement
    return with_mode_of(theirs if mode_of(ours) == mode_of(base) else ours, b"".join(lines)), False


def _merged(file: FileDiff, onto: Commit) -> tuple[bytes | None, bool]:
    return _merge_file(file.old, onto.tree.get(file.previous_path or file.path), file.new)


def conflicts(before: Commit, after: Commit, onto: Commit) -> bool:
    return any(_merged(file, onto)[1] for file in diff(before, after))


def replay(before: Commit, after: Commit, onto: Commit) -> dict[str, bytes | None]:
    """The edits that carry a change over to another commit. In a conflict the change wins."""
    edits: dict[str, bytes | None] = {}
    for file in diff(before, after):
        if file.previous_path:
            edits[file.previous_path] = None
        edits[file.path] = _merged(file, onto)[0]
    return edits
