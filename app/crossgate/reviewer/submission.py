"""All that a review is given."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from crossgate.reviewer.view.protocol import View
from crossgate_checks.history.diffs import FileDiff
from crossgate_checks.model.attempts import Finding


class Image(Struct, frozen=True):
    # image/png, image/jpeg or image/webp, by its content.
    media_type: str
    data: bytes


class ChangedImage(Struct, frozen=True):
    path: str
    # None where the file is new, or is removed.
    before: Image | None
    after: Image | None


class Guideline(Struct, frozen=True):
    path: str
    text: str


class ThreadReply(Struct, frozen=True):
    author: str
    text: str


class OpenFinding(Struct, frozen=True):
    finding: Finding
    replies: tuple[ThreadReply, ...] = ()


class Submission(Struct, frozen=True):
    title: str
    body: str
    files: Sequence[FileDiff]
    earlier: Sequence[OpenFinding] = ()
    # What is known to be missing from `files`.
    unlisted: tuple[str, ...] = ()
    # For each of `files` whose patch is not its content, the reason, as in "kept in Git LFS".
    unread: Mapping[str, str] = {}
    # Those of `files` that can be looked at.
    images: Sequence[ChangedImage] = ()
    # From the default branch, the most general first.
    guidelines: Sequence[Guideline] = ()
    # The change edits files whose purpose is to instruct coding agents.
    instructs_agents: bool = False
    # If so, the files in it that cannot be shown to be plain prose.
    not_prose: tuple[str, ...] = ()
    view: View | None = None
    # Why there is no view, as in "the repository is larger than 500 MB".
    no_view: str = ""
