"""Make a changed file's new content from its old, which saves asking GitHub for it."""

import re

_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? ")


def patched(old: bytes, patch: str) -> bytes:
    """The caller checks the result against the blob's id: a patch may be cut short, or badly decoded."""
    lines, new, taken, sign = old.split(b"\n"), list[bytes](), 0, b""
    ends_bare = False
    for line in patch.encode(errors="replace").split(b"\n"):
        if hunk := _HUNK.match(line):
            # An empty range names the line before it.
            start = int(hunk[1]) - (hunk[2] != b"0")
            new += lines[taken:start]
            taken = start
        elif line.startswith(b"\\"):  # The line before has no newline at its end.
            ends_bare |= sign != b"-"
        else:
            sign = line[:1]
            taken += sign in (b" ", b"-")
            new += [line[1:]] if sign in (b" ", b"+") else []
    return b"\n".join(new if ends_bare else new + (lines[taken:] or [b""]))
