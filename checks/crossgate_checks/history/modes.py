"""Files' modes, which GitHub gives only in the headings of a diff in git's own format."""

import hashlib
import re
from collections.abc import Iterable

import msgspec
from msgspec import Struct

PLAIN, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
_HEADING = re.compile(
    rb"^diff --git (.*)((?:\n(?:old|new|deleted|rename|copy|similarity|dissimilarity|index) .*)*)",
    re.MULTILINE,
)
_BEFORE = re.compile(rb"\n(?:old mode|deleted file mode|index \S+) (\d+)")
_AFTER = re.compile(rb"\n(?:new mode|new file mode|index \S+) (\d+)")
_NEW_NAME = re.compile(rb"\n(?:rename|copy) to (.*)")


class Modes(Struct, frozen=True):
    # A file's mode before and after. None on the side that lacks the file, and on both for a plain rename.
    before: str | None
    after: str | None
    same_content: bool = False

    @property
    def is_notable(self) -> bool:
        """Say whether the mode matters to a reviewer: a link, a submodule, or a changed executable bit."""
        if self.after in (LINK, SUBMODULE):
            return not (self.same_content and self.before == self.after)
        return self.after is not None and self.after != (self.before or PLAIN)


def modes_in(diff: bytes) -> dict[str, Modes]:
    """Give the modes by new path. A patch's lines start with a sign, so none looks like a heading."""
    found: dict[str, Modes] = {}
    for names, details in _HEADING.findall(diff):
        renamed = _NEW_NAME.search(details)
        # Otherwise the line is `a/NAME b/NAME`, and the name may have spaces.
        path = _unquoted(renamed[1]) if renamed else _unquoted(names[len(names) // 2 + 1 :])[2:]
        before, after = (
            match[1].decode() if (match := each.search(details)) else None for each in (_BEFORE, _AFTER)
        )
        # A change of type, as from a file to a link, is a removal and then an addition.
        earlier = found.get(path, Modes(None, None))
        found[path] = Modes(before or earlier.before, after or earlier.after, b"\nindex " not in details)
    return found


def _unquoted(name: bytes) -> str:
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return name.decode(errors="replace")


def modes_digest(modes: Iterable[tuple[str, Modes]]) -> str:
    """Digest the notable modes. Most changes have none, and give an empty string."""
    notable = sorted((path, each.before or "", each.after) for path, each in modes if each.is_notable)
    return hashlib.sha256(msgspec.json.encode(notable)).hexdigest() if notable else ""
