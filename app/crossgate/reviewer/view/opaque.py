"""Changed files whose patch is not their content: pointers, which stay unread, and images."""

import re
from collections.abc import Awaitable, Callable, Sequence

from crossgate.reviewer.submission import ChangedImage, Image
from crossgate.reviewer.view.listing import MAX_FILE_BYTES, blob_id
from crossgate.reviewer.view.protocol import Side
from crossgate_checks.history.diffs import FileDiff
from crossgate_checks.history.modes import EXECUTABLE, LINK, SUBMODULE

MAX_BINARY_FILES = 20
MAX_IMAGES_BYTES = 20_000_000
IN_LFS = "kept in Git LFS"
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}
_IMAGE_NAMES = (".png", ".jpg", ".jpeg", ".webp")
# Git LFS takes a pointer of up to 1,024 bytes, under any of three addresses, with blank space around it.
_POINTER_BYTES = 1024
_POINTER_LINE = re.compile(r"version https?://(git-lfs|hawser|git-media)\.\S+|oid sha256:[0-9a-f]{64}")
_POINTER_KEY = re.compile(r"(version|oid|size|ext-\S+) \S+")
_EMPTY_BLOB = blob_id(b"")

# Gives one side of a file, or None if it is larger than MAX_FILE_BYTES.
ReadSide = Callable[[FileDiff, Side], Awaitable[bytes | None]]


def pointers_among(files: Sequence[FileDiff]) -> dict[str, str]:
    """Give the reason why each submodule or Git LFS file is unread. A removed one needs no reading."""
    unread = {}
    for file in files:
        if file.mode == SUBMODULE:
            unread[file.filename] = "a submodule"
        elif file.patch and _leaves_a_pointer(file.patch):
            unread[file.filename] = IN_LFS
    return unread


def _leaves_a_pointer(patch: str) -> bool:
    lines = [text for line in patch.split("\n") if line[:1] in ("+", " ") and (text := line[1:].strip())]
    return (
        sum(map(len, lines)) <= _POINTER_BYTES
        and all(map(_POINTER_KEY.fullmatch, lines))
        and any(map(_POINTER_LINE.fullmatch, lines))
    )


async def look_into(files: Sequence[FileDiff], read: ReadSide) -> tuple[list[ChangedImage], dict[str, str]]:
    """Give the images among the files, and the reasons why others are unread."""
    images, unread, room = [], pointers_among(files), MAX_IMAGES_BYTES
    binaries = [file for file in files if _is_binary(file) and file.filename not in unread]
    for file in binaries[MAX_BINARY_FILES:]:
        unread[file.filename] = f"past the limit of {MAX_BINARY_FILES} binary files"
    for file in binaries[:MAX_BINARY_FILES]:
        if not _is_used_as_an_image(file):
            continue
        found: dict[Side, Image] = {}
        for side in _sides(file):
            content = await read(file, side)
            if content is None:
                unread[file.filename] = f"larger than {MAX_FILE_BYTES // 10**6} MB"
            elif len(content) + sum(len(each.data) for each in found.values()) > room:
                unread[file.filename] = f"past the limit of {MAX_IMAGES_BYTES // 10**6} MB of images"
            elif media_type := next(
                (name for name, start in _SIGNATURES.items() if start.match(content)), ""
            ):
                found[side] = Image(media_type, content)
                continue
            break
        else:
            room -= sum(len(each.data) for each in found.values())
            images.append(ChangedImage(file.filename, found.get("base"), found.get("head")))
    return images, unread


def _is_binary(file: FileDiff) -> bool:
    is_plain = not {file.mode, file.previous_mode} & {LINK, SUBMODULE}
    return file.patch is None and not file.is_truncated and file.sha != _EMPTY_BLOB and is_plain


def _is_used_as_an_image(file: FileDiff) -> bool:
    """One file can be both a sound picture and a JAR or a PHP script. Its name decides which is loaded."""
    made_executable = file.mode == EXECUTABLE and file.previous_mode != EXECUTABLE
    return file.filename.lower().endswith(_IMAGE_NAMES) and not made_executable


def _sides(file: FileDiff) -> Sequence[Side]:
    if file.status == "added":
        return ("head",)
    return ("base",) if file.status == "removed" else ("head", "base")
