"""Hold a delivery's body until all of it has arrived, since only then can its signature be checked."""

import hmac
import os
import shutil
import time
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import IO

from aiohttp import StreamReader

MAX_DELIVERY_BYTES = 25 * 1024 * 1024
# Each body has this much memory to itself, which is enough for nearly every delivery.
_OWN_BYTES = 64 * 1024
_SHARED_BYTES = 32 * 1024 * 1024
# Python's overhead for each chunk, which matters if a body comes a byte at a time.
_BYTES_A_CHUNK = 64
_DISK_BYTES = 2 * 1024**3
# The slowest sender that still counts as keeping up.
_BYTES_A_SECOND = 256 * 1024


class TooLargeError(Exception):
    pass


class NoRoomError(Exception):
    pass


class Pace:
    """How well a sender keeps up. When room is short, the one with the earliest `paid_until` is dropped."""

    __slots__ = ("paid_until",)

    def __init__(self) -> None:
        self.paid_until = time.monotonic()

    def note(self, count: int) -> None:
        # Credit the bytes received, at most a second ahead, so that a fast start cannot excuse a long stall.
        self.paid_until = min(self.paid_until + count / _BYTES_A_SECOND, time.monotonic() + 1)


class _Body:
    def __init__(self, stream: StreamReader) -> None:
        self.stream, self.pace = stream, Pace()
        # Not one growing buffer: those leave holes in the heap that nothing else fits.
        self.chunks: list[bytes] = []
        self.rest: IO[bytes] | None = None
        self.own_bytes = self.shared_bytes = self.disk_bytes = 0

    def whole(self) -> bytes | bytearray:
        if self.rest is None:
            return b"".join(self.chunks)
        whole = bytearray().join(self.chunks)
        self.rest.seek(0)
        while chunk := self.rest.read(_OWN_BYTES):
            whole += chunk
        return whole


class Bodies:
    """Bodies stay in memory while there is room. Past that, the rest of each goes to a nameless file."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._keyed = [hmac.new(secret.encode(), digestmod="sha256") for secret in secrets]
        self._folder = os.environ.get("TMPDIR") or "/var/tmp"  # Unlike /tmp, it is not held in memory.
        self._on_disk: set[_Body] = set()
        self._shared_bytes = self._disk_bytes = self._disk_room = 0

    async def read_signed(self, stream: StreamReader, signature: str) -> bytes | bytearray | None:
        """Give the body, or None if it does not have this SHA-256 signature."""
        body, hashes = _Body(stream), [each.copy() for each in self._keyed]
        try:
            while chunk := await stream.readany():
                if stream.total_bytes > MAX_DELIVERY_BYTES:
                    raise TooLargeError
                for each in hashes:
                    each.update(chunk)
                self._hold(body, chunk)
                del chunk  # Or the chunk would stay in memory, uncounted, while the sender stalls.
            if not any(hmac.compare_digest(each.hexdigest(), signature) for each in hashes):
                return None
            return body.whole()
        finally:
            self._release(body)

    def _hold(self, body: _Body, chunk: bytes) -> None:
        if dropped := body.stream.exception():  # This body was dropped to make room for another.
            raise dropped
        body.pace.note(len(chunk))
        cost = len(chunk) + _BYTES_A_CHUNK
        if body.rest is None and body.own_bytes + cost <= _OWN_BYTES:
            body.chunks.append(chunk)
            body.own_bytes += cost
        elif body.rest is None and self._shared_bytes + cost <= _SHARED_BYTES:
            body.chunks.append(chunk)
            body.shared_bytes += cost
            self._shared_bytes += cost
        else:
            try:
                self._write(body, chunk)
            except OSError as error:
                raise NoRoomError(f"{self._folder} cannot be written: {error.strerror}") from None

    def _write(self, body: _Body, chunk: bytes) -> None:
        if body.rest is None:
            # Take at most a quarter of the free space, since the database may be on the same disk.
            self._disk_room = min(_DISK_BYTES, (shutil.disk_usage(self._folder).free + self._disk_bytes) // 4)
            body.rest = TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            self._on_disk.add(body)
        while self._disk_bytes + len(chunk) > self._disk_room:
            slowest = min(self._on_disk, key=lambda each: each.pace.paid_until)
            refusal = NoRoomError("too many large bodies are arriving at once")
            if slowest is body:
                raise refusal
            slowest.stream.set_exception(refusal)
            self._release(slowest)
        if body.rest.write(chunk) != len(chunk):
            raise NoRoomError(f"{self._folder} is full")
        body.disk_bytes += len(chunk)
        self._disk_bytes += len(chunk)

    def _release(self, body: _Body) -> None:
        self._shared_bytes -= body.shared_bytes
        self._disk_bytes -= body.disk_bytes
        body.shared_bytes = body.disk_bytes = 0
        # An error's traceback may keep this object until the next garbage collection.
        body.chunks.clear()
        if body.rest:
            self._on_disk.discard(body)
            body.rest.close()
