"""Uncommitted work and who did it. A file for each claim, so that hooks running side by side need no lock."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crossgate.agent.work import changes
from crossgate.agent.work.changes import Changes, mostly_in, resembling
from crossgate.base.git import git

_MISSING_SECONDS = 30 * 24 * 3600


class Author(NamedTuple):
    """An agent's session, or else a commit that was undone."""

    host: str = ""
    session: str = ""
    log: str = ""
    commit: str = ""


class Claim(NamedTuple):
    author: Author
    root: str  # The work tree. Linked ones share a journal, as they share their stashes.
    path: str
    marks: set[str]
    # The tree of the commit that took these marks. They are kept until that commit is seen, since git may
    # abort it.
    taken_by: str = ""
    # Since when the work is neither in the work tree nor stashed. It may come back, as from a patch file.
    missing_since: float = 0


def journal_folder(root: str) -> Path:
    return Path(root, git("rev-parse", "--git-common-dir", cwd=root), "crossgate-work")


class Journal:
    def __init__(self, root: str) -> None:
        self.root, self._folder = root, journal_folder(root)

    def add(self, author: Author, work: Changes) -> None:
        for path, marks in work.items():
            claim = Claim(author, self.root, path, marks)
            earlier = _read(self._file(claim))
            self._write(claim._replace(marks=marks | earlier.marks) if earlier else claim)

    def take(self, staged: Changes, tree: str, recent_trees: set[str]) -> list[Author]:
        """Give the authors whose work is in a commit of `tree`. Other work stays in the journal."""
        claims = {file: claim for file in sorted(self._folder.glob("*.json")) if (claim := _read(file))}
        live = [claim for claim in claims.values() if claim.taken_by not in recent_trees]
        waiting = self._waiting({claim.path for claim in live if claim.root == self.root})
        authors, kept = [], []
        for claim in live:
            if claim.root == self.root:
                parts = list(_divided(claim, staged, waiting.get(claim.path, set()), tree))
                is_in = any(part.taken_by for part in parts)
            else:
                gone = claim.missing_since or (0 if Path(claim.root).exists() else time.time())
                parts = [claim._replace(missing_since=gone)]
                is_in = mostly_in(claim.marks, staged.get(claim.path, set()))
            authors += [claim.author] * is_in
            kept += [part for part in parts if not 0 < part.missing_since < time.time() - _MISSING_SECONDS]
        self._replace(claims, kept)
        return list(dict.fromkeys(authors))

    def _waiting(self, paths: set[str]) -> Changes:
        """The changes that this commit leaves behind."""
        if not paths:
            return {}
        new = changes.new_files(self.root, [name for name in changes.untracked(self.root) if name in paths])
        return changes.merged([changes.diff(self.root, "diff-files"), new, changes.stashed(self.root)])

    def _replace(self, old: dict[Path, Claim], new: list[Claim]) -> None:
        files: dict[Path, Claim] = {}
        for claim in new:
            file = self._file(claim)
            files[file] = claim._replace(marks=claim.marks | files.get(file, claim).marks)
        for file, claim in files.items():
            if claim != old.get(file):
                self._write(claim)
        for file in old.keys() - files.keys():
            file.unlink(missing_ok=True)

    def _file(self, claim: Claim) -> Path:
        key = json.dumps([claim.author, claim.root, claim.path, claim.taken_by, bool(claim.missing_since)])
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"

    def _write(self, claim: Claim) -> None:
        self._folder.mkdir(exist_ok=True)
        draft = self._file(claim).with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(claim._asdict() | {"marks": sorted(claim.marks)}))
        draft.replace(self._file(claim))


def _read(file: Path) -> Claim | None:
    with suppress(FileNotFoundError, ValueError):
        fields = json.loads(file.read_bytes())
        return Claim(**fields | {"author": Author(*fields["author"]), "marks": set(fields["marks"])})
    return None


def _divided(claim: Claim, staged: Changes, waiting: set[str], tree: str) -> Iterator[Claim]:
    """Split a claim into what the commit takes, what is still uncommitted, and what has disappeared."""
    marks, here = claim.marks, staged.get(claim.path, set())
    if claim.missing_since and not mostly_in(marks, here | waiting):
        taken: set[str] = set()
        left: set[str] = set()
    else:
        taken = (marks & here) | resembling(marks - waiting, here)
        left = (marks & waiting) | resembling(marks - taken, waiting)
    missing = marks - taken - left
    renamed = any(mostly_in(missing, other) and mostly_in(other, missing) for other in staged.values())
    if taken or renamed:
        yield claim._replace(marks=taken | missing, taken_by=tree, missing_since=0)
    elif missing:
        yield claim._replace(marks=missing, taken_by="", missing_since=claim.missing_since or time.time())
    if left:
        yield claim._replace(marks=left, taken_by="", missing_since=0)
