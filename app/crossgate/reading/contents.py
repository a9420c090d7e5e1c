"""Complete a first read: further pages, and the commits and files that GraphQL caps or leaves vague."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from crossgate.github import shapes
from crossgate.github.errors import NotFoundError, StaleReadError
from crossgate.github.repository import MAX_COMMITS, Repository
from crossgate.reading.gaps import Gaps
from crossgate_checks.history.diffs import MAX_COMPARED_FILES, FileDiff
from crossgate_checks.history.facts import History
from crossgate_checks.history.present import lacks_change_request
from crossgate_checks.model.snapshot import FileChange

# A pull request's own list of commits ends here, silently.
_LISTED_COMMITS = 250
_COMMITS = "all of its commits"


async def read_list(
    repository: Repository,
    gaps: Gaps,
    name: str,
    connection: shapes.Nodes[Any],
    shape: type,
    operation: str,
    enough: Callable[[Any], bool] = lambda _last: False,
    **variables: str,
) -> bool:
    """Read the further pages, and say whether all that is wanted is there. If not, that is a gap."""
    what = f"all of its {name}"
    with gaps.reading(what):
        whole = await repository.read_on(connection, shape, operation, enough, **variables)
        if not whole:
            gaps.add(f"more {name} than Crossgate reads")
        gaps.heed(what, connection)
        return whole and not connection.flawed
    return False


async def read_reviews(repository: Repository, pull: shapes.Pull, gaps: Gaps) -> bool:
    return await read_list(
        repository, gaps, "reviews", pull.reviews, shapes.Review, "MoreReviews", id=pull.id
    )


def hides_change_request(pull: shapes.Pull, history: History) -> bool:
    """For reviews with a gap: say whether a change request is missing, or its reviewer is."""
    nameless = any(each.author is None and each.state == "CHANGES_REQUESTED" for each in pull.reviews.nodes)
    return nameless or lacks_change_request({each.full_database_id for each in pull.reviews.nodes}, history)


async def read_lists(repository: Repository, read: shapes.PullRead, gaps: Gaps) -> None:
    pull = read.pull_request
    await read_list(repository, gaps, "labels", pull.labels, shapes.Name, "MoreLabels", id=pull.id)
    await read_list(
        repository, gaps, "events", pull.timeline, shapes.TimelineItem, "MoreTimeline", id=pull.id
    )
    await read_reviews(repository, pull, gaps)
    with gaps.reading("all of its comments"):
        # Comments past the limit matter only beside a clean one, which `read_findings` sees to.
        await repository.read_on(pull.comments, shapes.Comment, "MoreComments", id=pull.id)
    gaps.heed("all of its assignees", pull.assignees)
    # The lists of recent pull requests may be flawed too, but they only repeat deliveries and sweeps.
    gaps.heed("all the earlier pull requests from its branch", read.closed)
    if read.flawed:
        gaps.lacks("all of its text and details")


async def read_commits(repository: Repository, pull: shapes.Pull, gaps: Gaps) -> list[shapes.Commit]:
    with gaps.reading(_COMMITS):
        return await _all_commits(repository, pull, gaps)
    return [node.commit for node in pull.commits.nodes]


async def _all_commits(repository: Repository, pull: shapes.Pull, gaps: Gaps) -> list[shapes.Commit]:
    if pull.commits.total_count >= _LISTED_COMMITS:
        commits, whole = await repository.commits_between(pull.base_ref_oid, pull.head_ref_oid)
    else:
        await repository.read_on(pull.commits, shapes.Listed[shapes.Commit], "MoreCommits", id=pull.id)
        listed, whole = [node.commit for node in pull.commits.nodes], True
        if pull.commits.flawed:
            gaps.lacks(_COMMITS)
            return listed
        if len(listed) != pull.commits.total_count:
            raise StaleReadError
        crowded = {c.oid: c for c in await repository.commits_by_id([c.id for c in listed if _is_cut(c)])}
        commits = [crowded.get(commit.oid, commit) for commit in listed]
    lacks_head = (commits or pull.changed_files) and all(c.oid != pull.head_ref_oid for c in commits)
    if not whole:
        gaps.add(f"more than {MAX_COMMITS:,} commits")
    elif lacks_head and pull.state == "OPEN":
        raise StaleReadError
    if any(map(_is_cut, commits)):
        gaps.add("a commit with more than 100 authors")
    return commits


def _is_cut(commit: shapes.Commit) -> bool:
    return commit.authors.total_count > len(commit.authors.nodes)


class Changes(NamedTuple):
    paths: tuple[str, ...]
    # None if some are missing.
    files: tuple[FileChange, ...] | None


async def read_changes(repository: Repository, pull: shapes.Pull, gaps: Gaps) -> Changes:
    shown, earlier_gaps = pull.files.nodes if pull.files else [], len(gaps.found)
    found = {file.path: FileChange(file.path, file.additions + file.deletions) for file in shown}
    if pull.files is None and not pull.changed_files:  # With no list, a count of zero proves nothing.
        gaps.add("GitHub does not list the changed files")
    if (
        pull.files and len(shown) >= pull.changed_files
    ):  # A file that is missing from the list is fetched below. A damaged name in a full list is a gap.
        gaps.heed("the names of all its files", pull.files)
    if len(shown) < pull.changed_files or any(file.change_type == "RENAMED" for file in shown):
        with gaps.reading("the names of all its files"):
            listed = await _all_files(repository, pull)
            if len(listed) < pull.changed_files:
                gaps.add(f"GitHub lists only {len(listed):,} of the {pull.changed_files:,} changed files")
            for file in listed:
                lines = file.additions + file.deletions
                found[file.filename] = FileChange(file.filename, lines, file.previous_filename)
    files = [found[path] for path in sorted(found)]
    if sum(file.lines or 0 for file in files) < pull.additions + pull.deletions:
        # A diff that is too large for GitHub to show has no lines in its lists, just as a binary file.
        files = [replace(file, lines=file.lines or None) for file in files]
    paths = tuple(sorted({name for file in files for name in file.names}))
    return Changes(paths, tuple(files) if len(gaps.found) == earlier_gaps else None)


async def _all_files(repository: Repository, pull: shapes.Pull) -> list[FileDiff]:
    if pull.changed_files >= MAX_COMPARED_FILES:
        return [file async for file in repository.files(pull.number)]
    try:
        return await repository.diff(pull.base_ref_oid, pull.head_ref_oid)
    except NotFoundError:
        return []
