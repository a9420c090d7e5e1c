"""Whether two changes are the same change."""

import hashlib
import re
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from crossgate_checks.history.facts import Change, Fingerprint, History, Push
from crossgate_checks.history.pushes import Chain
from crossgate_checks.model.snapshot import Coverage

# GitHub's compare lists no more files than this, and does not say when it stopped.
MAX_COMPARED_FILES = 300
_LINE_NUMBERS = re.compile(r"^@@ -[\d,]+ \+[\d,]+ @@", re.MULTILINE)


class FileDiff(Struct, frozen=True):
    """One file of a comparison, under GitHub's field names."""

    filename: str
    status: str
    additions: int = 0
    deletions: int = 0
    sha: str | None = None
    previous_filename: str | None = None
    patch: str | None = None
    # Git's, as in "100755". None on the side that lacks the file, and where they are not known.
    mode: str | None = None
    previous_mode: str | None = None

    @property
    def is_truncated(self) -> bool:
        lines = "\n" + (self.patch or "")
        return (lines.count("\n+"), lines.count("\n-")) != (self.additions, self.deletions)


def fingerprint(files: Sequence[FileDiff]) -> str | None:
    """Digest a diff without its line numbers, or give None if any of it is missing."""
    if len(files) >= MAX_COMPARED_FILES or any(file.is_truncated for file in files):
        return None
    parts = [
        (file.filename, file.previous_filename, file.status, _content(file))
        for file in sorted(files, key=lambda file: (file.filename, file.status))
    ]
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def _content(file: FileDiff) -> str | None:
    return _LINE_NUMBERS.sub("@@", file.patch) if file.patch else file.sha


class Diffs:
    """Compares by stored fingerprints. One that is lacking means "not the same", and is noted in `wanted`."""

    def __init__(self, chain: Chain, history: History) -> None:
        self._chain = chain
        self._digests = {(fact.base_sha, fact.head): fact.digest for fact in history.of(Fingerprint)}
        self.wanted: set[tuple[str, str]] = set()

    def coverage(self, seen: Change, now: Change) -> Coverage:
        if (seen.head, seen.base) == (now.head, now.base):
            return Coverage.CURRENT
        return Coverage.CARRIED_OVER if self._same(seen, now) else Coverage.STALE

    def weakest_coverage(self, possibly_seen: Iterable[Change], now: Change) -> Coverage:
        coverages = [self.coverage(seen, now) for seen in possibly_seen]
        return max(coverages, key=list(Coverage).index, default=Coverage.STALE)

    def unchanged_by(self, push: Push) -> bool:
        befores, after = self._chain.changes_by(push)
        return any(self._same(before, after) for before in befores)

    def _same(self, one: Change, other: Change) -> bool:
        if one.base_sha is None or other.base_sha is None:
            return False
        keys = (one.base_sha, one.head), (other.base_sha, other.head)
        self.wanted.update(key for key in keys if key not in self._digests)
        first, second = map(self._digests.get, keys)
        return first is not None and first == second
