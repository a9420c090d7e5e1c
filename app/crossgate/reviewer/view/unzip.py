"""A program that copies the files of a zip archive to one open file, and prints their places by blob id.

It has a process of its own, at a lower priority, because a thread would slow the event loop for seconds.
It imports only the standard library, and makes no use of the archive's names.
"""

import hashlib
import json
import os
import sys
import zipfile
from typing import BinaryIO


def unzip(archive: BinaryIO, pack: BinaryIO, file_bytes: int, room: int) -> dict[str, tuple[int, int]]:
    places, offset = {}, 0
    with zipfile.ZipFile(archive) as files:
        for entry in files.infolist():
            if entry.file_size > min(file_bytes, room - offset):
                continue
            with files.open(entry) as file:
                content = file.read(entry.file_size)
            oid = hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
            if oid not in places:
                # The start of a binary file is enough to tell that it is one.
                size = pack.write(content[:8000] if b"\0" in content[:8000] else content)
                places[oid] = offset, size
                offset += size
    return places


if __name__ == "__main__":
    os.nice(5)
    descriptor, file_bytes, room = map(int, sys.argv[1:])
    with os.fdopen(descriptor, "wb") as pack:
        print(json.dumps(unzip(sys.stdin.buffer, pack, file_bytes, room)))
