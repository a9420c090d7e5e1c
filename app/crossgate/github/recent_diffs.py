"""A new head's diff is read for its fingerprint, and a moment later for its review. One request serves."""

from contextlib import suppress

from cachetools import TTLCache

from crossgate_checks.history.diffs import FileDiff

# The merge base, and the files. Between two given commits they never change.
Diff = tuple[str, list[FileDiff]]
# The repository's id, the base's SHA and the head's.
_Key = tuple[int | None, str, str]
_KEPT_SECONDS = 600
_KEPT_CHARACTERS = 4_000_000
_CHARACTERS_A_FILE = 500


def _size(diff: Diff) -> int:
    return _CHARACTERS_A_FILE + sum(_CHARACTERS_A_FILE + len(file.patch or "") for file in diff[1])


class RecentDiffs:
    def __init__(self) -> None:
        self._kept: TTLCache[_Key, Diff] = TTLCache(_KEPT_CHARACTERS, _KEPT_SECONDS, getsizeof=_size)

    def keep(self, key: _Key, diff: Diff) -> None:
        with suppress(ValueError):  # It is too large to keep.
            self._kept[key] = diff

    def take(self, key: _Key) -> Diff | None:
        """Each is given once, so that a review which is tried again asks GitHub again."""
        return self._kept.pop(key, None)
