"""All the changes of one run. Nothing is written until every file has been read and understood."""

import difflib
import os
import shlex
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crossgate.base.git import git

_BOM = "\ufeff"


class InstallError(Exception):
    pass


class File(NamedTuple):
    content: bytes
    mode: int


class Plan:
    def __init__(self) -> None:
        self._files: dict[Path, File | None] = {}
        self.git_commands: list[tuple[str, ...]] = []
        self.notes: list[str] = []  # What is left for the user to do.

    def get(self, path: Path) -> File | None:
        path = path.resolve()
        return self._files[path] if path in self._files else _on_disk(path)

    def put(self, path: Path, file: File | None) -> None:
        # Resolved, so that a link into someone's dotfiles stays a link.
        self._files[path.resolve()] = file

    def edit(self, path: Path, change: Callable[[str], str], *, mode: int = 0o644) -> None:
        """Change a text file, keeping its line ends and byte order mark. An emptied file is deleted."""
        file = self.get(path) or File(b"", mode)
        try:
            text = file.content.decode()
            bom = _BOM if text.startswith(_BOM) else ""
            newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
            before = text.removeprefix(_BOM).replace(newline, "\n")
            after = change(before)
        except ValueError as error:
            cause = "it is not UTF-8 text" if isinstance(error, UnicodeDecodeError) else error
            raise InstallError(f"{path} cannot be merged: {cause}") from None
        if after != before:
            self.put(path, File((bom + after.replace("\n", newline)).encode(), file.mode) if after else None)

    def describe(self) -> Iterator[str]:
        for path, old, new in self._changes():
            yield f"{'create' if old is None else 'delete' if new is None else 'change'} {path}"
            if new:
                # No context lines: they could hold a token.
                diff = list(difflib.unified_diff(_lines(old), _lines(new), n=0, lineterm=""))[2:]
                yield from (f"  {line}" for line in diff if not line.startswith("@@"))
        for command in self.git_commands:
            yield f"run {shlex.join(['git', *command])}"
        yield from (f"note: {note}" for note in self.notes)

    def apply(self) -> None:
        # First, so that a failure cannot leave git pointed at hooks that are gone.
        for command in self.git_commands:
            git(*command)
        for path, _, new in self._changes():
            if new:
                _replace(path, new)
            else:
                path.unlink()
                with suppress(OSError):  # Raised if the folder holds anything else.
                    os.removedirs(path.parent)

    def _changes(self) -> list[tuple[Path, File | None, File | None]]:
        return [(path, old, new) for path, new in self._files.items() if new != (old := _on_disk(path))]


def _on_disk(path: Path) -> File | None:
    try:
        return File(path.read_bytes(), path.stat().st_mode & 0o777)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _lines(file: File | None) -> list[str]:
    return file.content.decode(errors="replace").splitlines() if file else []


def _replace(path: Path, file: File) -> None:
    """In one step, because a running agent may read the file at any moment."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(file.content)
    Path(draft.name).chmod(file.mode)
    Path(draft.name).replace(path)
