"""A commit's files by path, and the limits on what a view takes."""

import hashlib
from collections.abc import Mapping

from msgspec import Struct

MAX_ENTRIES = 100_000
MAX_REPOSITORY_BYTES = 500_000_000
MAX_FILE_BYTES = 5_000_000
MAX_FETCH_SECONDS = 60

TOO_MANY_FILES = f"the repository has more than {MAX_ENTRIES:,} files and folders"
TOO_LARGE = f"the repository is larger than {MAX_REPOSITORY_BYTES // 10**6} MB"
TOO_SLOW = f"the repository could not be fetched in {MAX_FETCH_SECONDS} seconds"


class Node(Struct, frozen=True, gc=False):
    mode: str
    oid: str
    # 0 where it is not known.
    size: int = 0


# Files, links and submodules. Folders are implied.
Listing = Mapping[str, Node]


def why_no_view(listing: Listing) -> str:
    if len(listing) > MAX_ENTRIES:
        return TOO_MANY_FILES
    return TOO_LARGE if sum(node.size for node in listing.values()) > MAX_REPOSITORY_BYTES else ""


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
