"""Complete a first read: further pages, and the commits and files that GraphQL caps or leaves vague."""

from crossgate.github import shapes
from crossgate.github.errors import NotFoundError, StaleReadError
from crossgate.github.repository import MAX_COMMITS, Repository
from crossgate_checks.history.diffs import MAX_COMPARED_FILES

# A pull request's own list of commits ends here, silently.
_LISTED_COMMITS = 250


async def read_lists(repository: Repository, pull: shapes.Pull, gaps: list[str]) -> None:
    whole = {
        "labels": await repository.read_on(pull.labels, shapes.Name, "MoreLabels", id=pull.id),
        "reviews": await repository.read_on(pull.reviews, shapes.Review, "MoreReviews", id=pull.id),
        "events": await repository.read_on(pull.timeline, shapes.TimelineItem, "MoreTimeline", id=pull.id),
    }
    gaps += [f"more {name} than Crossgate reads" for name, is_whole in whole.items() if not is_whole]
    # A comment that is not read can only cost an approval, so it is no gap.
    await repository.read_on(pull.comments, shapes.Comment, "MoreComments", id=pull.id)


async def read_commits(repository: Repository, pull: shapes.Pull, gaps: list[str]) -> list[shapes.Commit]:
    if pull.commits.total_count >= _LISTED_COMMITS:
        commits, whole = await repository.commits_between(pull.base_ref_oid, pull.head_ref_oid)
    else:
        await repository.read_on(pull.commits, shapes.Listed[shapes.Commit], "MoreCommits", id=pull.id)
        listed, whole = [node.commit for node in pull.commits.nodes], True
        if len(listed) != pull.commits.total_count:
            raise StaleReadError
        crowded = {c.oid: c for c in await repository.commits_by_id([c.id for c in listed if _is_cut(c)])}
        commits = [crowded.get(commit.oid, commit) for commit in listed]
    lacks_head = (commits or pull.changed_files) and all(c.oid != pull.head_ref_oid for c in commits)
    if not whole:
        gaps.append(f"more than {MAX_COMMITS:,} commits")
    elif lacks_head and pull.state == "OPEN":
        raise StaleReadError
    if any(map(_is_cut, commits)):
        gaps.append("a commit with more than 100 authors")
    return commits


def _is_cut(commit: shapes.Commit) -> bool:
    return commit.authors.total_count > len(commit.authors.nodes)


async def read_paths(repository: Repository, pull: shapes.Pull, gaps: list[str]) -> tuple[str, ...]:
    shown = pull.files.nodes if pull.files else []
    paths = {file.path for file in shown}
    if pull.files is None and not pull.changed_files:  # With no list, a count of none proves nothing.
        gaps.append("GitHub does not list the changed files")
    if len(shown) < pull.changed_files or any(file.change_type == "RENAMED" for file in shown):
        if pull.changed_files >= MAX_COMPARED_FILES:
            files = [file async for file in repository.files(pull.number)]
        else:
            try:
                files = await repository.diff(pull.base_ref_oid, pull.head_ref_oid)
            except NotFoundError:
                files = []
        if len(files) < pull.changed_files:
            gaps.append(f"GitHub lists only {len(files):,} of the {pull.changed_files:,} changed files")
        paths.update(name for file in files for name in (file.filename, file.previous_filename) if name)
    return tuple(sorted(paths))
