"""Earned autonomy: which areas a change touches, and which of them have yet to prove themselves."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache

from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.policy.model import Autonomy
from crossgate_checks.text.protective import protected_paths


class Areas:
    """A policy's areas by key. A key is made of the globs, so a renamed area keeps its count."""

    def __init__(self, named: tuple[tuple[str, tuple[str, ...]], ...]) -> None:
        self._patterns = {_key("in", globs): protected_paths(globs) for _, globs in named}
        self._from_root = [protected_paths(globs, any_depth=False) for _, globs in named]
        self._rest = _key("outside", (glob for _, globs in named for glob in globs))
        self.names = {_key("in", globs): name for name, globs in named}
        self.names[self._rest] = "other files" if named else "all files"
        self._of_path = lru_cache(maxsize=10_000)(self._match)

    def _match(self, path: str) -> tuple[str, ...]:
        keys = tuple(key for key, pattern in self._patterns.items() if pattern.match(path))
        # `*.md` may or may not mean `src/a.md`, so that file must earn its place both ways.
        return keys if any(pattern.match(path) for pattern in self._from_root) else (*keys, self._rest)

    def touched_by(self, paths: Sequence[str] | None) -> set[str]:
        """Give their keys. With paths that are not known, it could be any of them."""
        if paths is None:
            return set(self.names)
        return {key for path in paths for key in self._of_path(path)} or {self._rest}


def _key(side: str, globs: Iterable[str]) -> str:
    return hashlib.sha256("\0".join([side, *sorted(set(globs))]).encode(errors="replace")).hexdigest()[:16]


_areas = lru_cache(maxsize=64)(Areas)


def areas_of(autonomy: Autonomy) -> Areas:
    return _areas(tuple(autonomy.areas.items()))


def unearned(snapshot: Snapshot, autonomy: Autonomy | None) -> list[str]:
    """Give the progress of each touched area that still needs a person."""
    if autonomy is None:
        return []
    areas, counts = areas_of(autonomy), dict(snapshot.clean_merges)
    return [
        f"{areas.names[key]}: {counts.get(key, 'an unknown number')} of {autonomy.earn_after}"
        for key in areas.touched_by(snapshot.paths)
        if counts.get(key, 0) < autonomy.earn_after
    ]


def suspended(snapshot: Snapshot, autonomy: Autonomy | None) -> list[str]:
    """Give the touched areas if all are earned, but a revert that cannot be read may have undone that."""
    if autonomy is None or not snapshot.revert_unread or unearned(snapshot, autonomy):
        return []
    areas = areas_of(autonomy)
    return [areas.names[key] for key in areas.touched_by(snapshot.paths)]
