"""Changes as sets of marks, by which they are known again after a stash, a formatter or a touch-up.

A mark is `+` or `-` and the letters and digits of a line. A change with no such line, as to an image,
is `=` and the id of the new content.
"""

import codecs
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from crossgate.base.git import GitError, ask_git, git

Changes = dict[str, set[str]]  # By path.

OPAQUE = "="
_TEXT_BYTES = 1 << 20
_NEW_FILES_READ = 500
_MARK_LENGTH = 200
_PATCH = ("-p", "-U0", "--no-renames", "--full-index", "--ignore-submodules=dirty")
_COMMIT_ID = re.compile(rb"[0-9a-f]{40,64}$")


def head_or_nothing(root: str) -> str:
    """What the next commit is compared with: in a new repository, the empty tree."""
    head = ask_git("rev-parse", "--quiet", "--verify", "HEAD", cwd=root)
    return head or git("hash-object", "-t", "tree", "--stdin", cwd=root)


def diff(root: str, command: str, *arguments: str) -> Changes:
    return dict(patches(root, command, *arguments)).get("", {})


def patches(root: str, command: str, *arguments: str, stdin: str = "") -> Iterator[tuple[str, Changes]]:
    """What one of git's diff-* commands prints, by commit. They ignore the user's diff settings."""
    options = ("--literal-pathspecs", "-c", f"core.bigFileThreshold={_TEXT_BYTES}", "-c", "core.quotePath")
    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode())
        given.seek(0)
        words = ["git", *options, command, *_PATCH, *arguments]
        with subprocess.Popen(
            words, cwd=root, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            yield from _read_patches(process.stdout or ())
    if process.returncode:
        raise GitError(f"git {command} failed in {root}")


def _read_patches(lines: Iterable[bytes]) -> Iterator[tuple[str, Changes]]:
    commit, path = "", ""
    changes: Changes = {}
    blobs: dict[str, str] = {}
    kept: tuple[bytes, ...] = ()

    def finished() -> tuple[str, Changes]:
        return commit, {name: marks or {OPAQUE + blobs.get(name, "")} for name, marks in changes.items()}

    for line in lines:
        if line.startswith(kept):
            changes[path].update(_marks(line[:1].decode(), [line[1:]]))
        elif line.startswith(b"diff --git "):
            path, kept = _path_in(line), ()
            changes.setdefault(path, set())
        elif line.startswith(b"index "):
            blobs[path] = line.partition(b"..")[2].split()[0].decode()
        elif hunk := re.match(rb"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))?", line):
            # Keep removed lines only if the hunk shrinks: any rewrite removes the old line, whoever made it.
            kept = (b"+", b"-") if int(hunk[1] or 1) > int(hunk[2] or 1) else (b"+",)
        elif _COMMIT_ID.match(line):
            yield finished()
            commit, changes, blobs, kept = line.decode().strip(), {}, {}, ()
    yield finished()


def _path_in(header: bytes) -> str:
    """Without renames the header names one path twice, perhaps in C's quoting."""
    both = header.removeprefix(b"diff --git ").removesuffix(b"\n")
    name = both[: len(both) // 2]
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name[2:].decode(errors="surrogateescape")


def _marks(sign: str, lines: Iterable[bytes]) -> set[str]:
    texts = (re.sub(r"[\W_]+", "", line.decode(errors="replace")).lower() for line in lines)
    return {sign + text[:_MARK_LENGTH] for text in texts if text}


def untracked(root: str) -> list[str]:
    names = git("ls-files", "-z", "--others", "--exclude-standard", cwd=root).split("\0")
    return [name for name in names if name and not name.endswith("/")]  # A folder is another repository.


def new_files(root: str, names: list[str]) -> Changes:
    """An unignored folder of dependencies can hold thousands of files, so only the first are read."""
    read = {name: _marks_of_file(Path(root, name)) for name in names[:_NEW_FILES_READ]}
    return {name: read.get(name) or {OPAQUE} for name in names}


def _marks_of_file(path: Path) -> set[str]:
    try:
        content = b"" if path.is_symlink() or path.stat().st_size > _TEXT_BYTES else path.read_bytes()
    except OSError:
        return set()
    return set() if b"\0" in content else _marks("+", content.split(b"\n"))


def stashed(root: str) -> Changes:
    listed = ask_git("log", "-g", "--no-show-signature", "--format=%H %P", "refs/stash", "--", cwd=root) or ""
    # A stash's first parent is where it was made, and its third holds the untracked files.
    entries = [line.split() for line in listed.splitlines()]
    asked = [line for ids in entries for line in (" ".join(ids[:2]), *ids[3:])]
    return merged(changes for _, changes in of_commits(root, asked))


def of_commits(root: str, commits: list[str], paths: Iterable[str] = ()) -> Iterator[tuple[str, Changes]]:
    if commits:
        asked = "".join(f"{commit}\n" for commit in commits)
        found = patches(root, "diff-tree", "--stdin", "--root", "--", *paths, stdin=asked)
        yield from ((commit, changes) for commit, changes in found if changes)


def merged(several: Iterable[Changes]) -> Changes:
    together: Changes = {}
    for changes in several:
        for path, marks in changes.items():
            together.setdefault(path, set()).update(marks)
    return together


def mostly_in(marks: set[str], others: set[str]) -> bool:
    return 2 * len(marks & others) > len(marks)


def resembling(marks: set[str], others: set[str]) -> set[str]:
    """Give the marks whose text is mostly in `others`, even if lines were wrapped, joined or reworded."""
    if not others or any(other.startswith(OPAQUE) for other in others):
        return set(marks) if others else set()
    there = {run for other in others for run in _runs(other)}
    return {
        mark for mark in marks if mark in others or mark.startswith(OPAQUE) or mostly_in(_runs(mark), there)
    }


def _runs(mark: str) -> set[str]:
    return {mark[0] + mark[start : start + 3] for start in range(1, len(mark) - 2)}
