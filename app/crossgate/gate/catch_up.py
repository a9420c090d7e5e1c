"""Finding on GitHub what resets an area: reverts, and merges that no delivery told of."""

from collections.abc import Iterable

from msgspec import Struct
from sqlalchemy import Connection

from crossgate.gate.context import Context
from crossgate.gate.outcomes import record_merge
from crossgate.github.errors import LaggingError, NotFoundError
from crossgate.github.landed import MergedPull, landed_since
from crossgate.github.repository import Repository
from crossgate.store import notes, outcomes
from crossgate.store.outcomes import Effect, Outcome
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.policy import Policy
from crossgate_checks.reverts import mentions_revert, reverted_by

# A listing can show a later change while it still lacks an earlier one.
_OVERLAP_SECONDS = 600


class _Bookmark(Struct, frozen=True):
    """How far the default branch and the merged pull requests have been read."""

    commit: str
    updated_at: float
    # No merge before the first clean one can take anything away.
    first_clean_at: float


def _note_name(repository_id: int) -> str:
    return f"autonomy:{repository_id}"


def _bookmark(connection: Connection, repository_id: int) -> _Bookmark | None:
    if stored := notes.get(connection, _note_name(repository_id), _Bookmark):
        return stored
    first = outcomes.first_clean(connection, repository_id)
    return _Bookmark(first[0], first[1], first[1]) if first else None


async def catch_up(context: Context, row: RepositoryRow, policy: Policy) -> None:
    database, repository = context.database, context.repository(row)
    if (before := await database.read(_bookmark, row.id)) is None:
        return  # Nothing was earned, so nothing can be lost.
    since = before.updated_at - _OVERLAP_SECONDS
    landed, all_pulls = await landed_since(repository, since)
    merged = [
        pull
        for pull in landed.page.nodes
        if pull.closed_at.timestamp() >= before.first_clean_at and pull.updated_at.timestamp() >= since
    ]
    known = await database.read(outcomes.recorded, row.id, [pull.number for pull in merged])
    for pull in merged:
        if pull.number not in known:
            read = await repository.pull(pull.number, pull.head_ref_name)
            if read.pull_request.state != "MERGED":
                raise LaggingError
            await database.write(record_merge, row.id, read.pull_request, policy)
    tip = landed.default_branch_ref.target.oid if landed.default_branch_ref else before.commit
    messages, all_commits = await _messages(repository, before.commit, tip)
    newest = max([before.updated_at, *(pull.updated_at.timestamp() for pull in merged)])
    after, now = _Bookmark(tip, newest, before.first_clean_at), context.clock()

    def store(connection: Connection) -> None:
        for pull in merged:
            _note_reverts(connection, row, _texts(pull), pull.closed_at.timestamp(), pull.number)
        # A commit's own date says nothing of when it was pushed.
        for sha, message in messages.items():
            if mentions_revert(message):
                brought_by = outcomes.counted(connection, row.id, (), [sha])
                _note_reverts(connection, row, [message], now, brought_by[0].number if brought_by else 0)
        if not (all_pulls and all_commits):
            outcomes.add(connection, row.id, Outcome(0, now, Effect.UNREADABLE, None))
        notes.save(connection, _note_name(row.id), after)

    await database.write(store)


async def _messages(repository: Repository, since: str, tip: str) -> tuple[dict[str, str], bool]:
    if since == tip:
        return {}, True
    try:
        commits, whole = await repository.commits_between(since, tip)
    except NotFoundError:  # The branch's history was replaced.
        return {}, False
    return {commit.oid: commit.message for commit in commits}, whole


def _texts(pull: MergedPull) -> list[str]:
    return [pull.body, *(node.commit.message for node in pull.commits.nodes)]


def _note_reverts(
    connection: Connection, row: RepositoryRow, texts: Iterable[str], at: float, own_number: int = 0
) -> None:
    numbers, commits = reverted_by(texts, row.name)
    for undone in outcomes.counted(connection, row.id, numbers, commits) if numbers or commits else ():
        if undone.number != own_number:  # It may undo a commit of its own before it is merged.
            revert = Outcome(undone.number, max(at, undone.at), Effect.REVERTED, undone.paths)
            outcomes.add(connection, row.id, revert)
