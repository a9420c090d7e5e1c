"""A local branch as the reviewer takes it."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing

from msgspec.structs import replace

from crossgate.base.git import GitError
from crossgate.reviewer.submission import Guideline, Submission
from crossgate.reviewer.view.clone import Clone, CloneContents
from crossgate.reviewer.view.commits import CommitsView, is_binary
from crossgate.reviewer.view.guidelines import gather_guidelines
from crossgate.reviewer.view.listing import Listing, why_no_view
from crossgate.reviewer.view.opaque import look_into, pointers_among
from crossgate.reviewer.view.protocol import Side
from crossgate_checks.catalog import Catalog
from crossgate_checks.history.diffs import FileDiff
from crossgate_checks.policy import POLICY_PATHS, Policy, PolicyFile, effective_policy

# In full, since a tag could have one of these names.
_DEFAULT_BRANCHES = (
    *(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")),
    *(f"refs/heads/{name}" for name in ("main", "master")),
)
_STATUSES = {"A": "added", "D": "removed", "R": "renamed"}
_COMPARE = ("diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")


def file_diff(name: str, status: str, patch: str | None, previous: str | None = None) -> FileDiff:
    added, deleted = (f"\n{patch or ''}".count(f"\n{sign}") for sign in "+-")
    return FileDiff(name, status, added, deleted, previous_filename=previous, patch=patch)


def fork_point(base: str | None) -> str:
    clone = Clone(".")
    for name in [base] if base else _DEFAULT_BRANCHES:
        if found := clone.ask("merge-base", "--end-of-options", name, "HEAD"):
            return found
    raise GitError(
        f"{base} is not a branch or commit that shares history with HEAD"
        if base
        else "there is no origin/HEAD, main or master to compare with; name the base"
    )


def _default_commit(clone: Clone) -> str | None:
    found = (clone.ask("rev-parse", "--verify", "--quiet", name) for name in _DEFAULT_BRANCHES)
    return next(filter(None, found), None)


def with_default_instructions(policy: Policy, root: str, catalog: Catalog) -> Policy:
    """The work tree's `review.instructions` are part of the change, which must not instruct its reviewer."""
    clone, instructions = Clone(root), ""
    if commit := _default_commit(clone):
        names = (path for path in POLICY_PATHS if clone.ask("rev-parse", "--verify", f"{commit}:{path}"))
        files = tuple(PolicyFile.from_bytes(path, clone.blob(f"{commit}:{path}") or b"") for path in names)
        instructions = effective_policy(files, (), catalog).policy.review.instructions
    return policy.model_copy(
        update={"review": policy.review.model_copy(update={"instructions": instructions})}
    )


def submission_since(start: str, root: str, head: str = "HEAD") -> Submission:
    """Give the commits' words and their diff. `with_repository` adds the rest."""
    clone = Clone(root)
    messages = clone.run(
        "rev-list", "--no-commit-header", "--reverse", "--format=%B", f"{start}..{head}", "--"
    )
    title, _, body = messages.decode(errors="replace").strip().partition("\n")
    files = list(_files(clone, start, head))
    return Submission(title, body.strip(), files, unread=pointers_among(files))


@asynccontextmanager
async def with_repository(
    submission: Submission, root: str, start: str, head: str
) -> AsyncIterator[Submission]:
    """Add the images, the guidelines, and a view that lasts as long as the block."""
    clone = Clone(root)
    before = clone.listing(start, sizes=False)

    async def read_side(file: FileDiff, side: Side) -> bytes | None:
        old = file.previous_filename or file.filename
        return clone.blob(before[old].oid if side == "base" else file.sha or "")

    images, unread = await look_into(submission.files, read_side)
    guidelines = await _guidelines(clone, submission.files)
    submission = replace(submission, images=images, unread=unread, guidelines=guidelines)
    listings: dict[Side, Listing] = {}
    try:
        listings = {"head": clone.listing(head, sizes=True), "base": clone.listing(start, sizes=True)}
        no_view = why_no_view(listings["head"]) or why_no_view(listings["base"])
    except GitError:
        no_view = "the clone lacks some of its files"
    with closing(CloneContents(clone)) as contents:
        yield replace(submission, view=None if no_view else CommitsView(listings, contents), no_view=no_view)


async def _guidelines(clone: Clone, files: Sequence[FileDiff]) -> list[Guideline]:
    if (commit := _default_commit(clone)) is None:
        return []
    listing = clone.listing(commit, sizes=False)

    async def read(paths: Sequence[str]) -> dict[str, str]:
        blobs = {path: clone.blob(listing[path].oid) for path in paths}
        return {
            path: blob.decode(errors="replace")
            for path, blob in blobs.items()
            if blob and not is_binary(blob)
        }

    return await gather_guidelines(files, listing, read)


def _files(clone: Clone, start: str, head: str) -> Iterator[FileDiff]:
    fields = iter(clone.run(*_COMPARE, "--raw", "-z", start, head).decode(errors="replace").split("\0")[:-1])
    sections = iter(clone.run(*_COMPARE, "-p", start, head).decode(errors="replace").split("\ndiff --git "))
    for heading in fields:
        old_mode, new_mode, old_id, new_id, status = heading.removeprefix(":").split()
        previous = next(fields) if status[0] == "R" else None
        name = next(fields)
        # Git shows a change of type, as from a link to a file, as a removal and an addition.
        for kind in "DA" if status == "T" else status[0]:
            yield replace(
                file_diff(name, _STATUSES.get(kind, "modified"), _patch(next(sections)), previous),
                sha=old_id if kind == "D" else new_id,
                mode=None if kind == "D" else new_mode,
                previous_mode=None if kind == "A" else old_mode,
            )


def _patch(section: str) -> str | None:
    heading, marker, hunks = section.partition("\n@@")
    if not marker and "\nBinary files " in heading:
        return None
    return (marker + hunks).removeprefix("\n")
