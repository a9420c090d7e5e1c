"""Files' contents by blob id, end to end in one temporary file."""

import os
import tempfile
from threading import Lock


class Pack:
    """Blobs in one nameless file, which the system frees however the process ends."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - see `close`.
        # Each blob's offset and size.
        self.places: dict[str, tuple[int, int]] = {}
        # A thread may outlive a cancelled review, and must not use a descriptor that was given out again.
        self._lock = Lock()

    def add(self, oid: str, content: bytes) -> None:
        with self._lock:
            offset = self.file.seek(0, os.SEEK_END)
            if self.file.write(content) != len(content):
                raise OSError("the temporary folder is full")
            self.places[oid] = offset, len(content)

    def get(self, oid: str) -> bytes | None:
        if (place := self.places.get(oid)) is None:
            return None
        with self._lock:
            self.file.seek(place[0])
            return self.file.read(place[1])

    def close(self) -> None:
        with self._lock:
            self.file.close()
