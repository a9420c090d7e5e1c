"""When something is learnt about a pull request, mark the others that hold its work."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection

from crossgate.github import shapes
from crossgate.reading.reader import Reading
from crossgate.reading.relatives import Index
from crossgate.store import history, marks, pulls, relatives
from crossgate.store.db.database import Database
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate_checks.history.facts import History, PullState, Push
from crossgate_checks.history.related import Relative


@dataclass(frozen=True)
class StoredIndex(Index):
    database: Database
    repository_id: int

    async def with_heads(self, shas: Collection[str]) -> set[tuple[int, str]]:
        return await self.database.look_up(relatives.with_heads, self.repository_id, shas)

    async def on_head(self, sha: str) -> set[int]:
        return await self.database.read(pulls.on_head, self.repository_id, sha)

    async def fact_counts(self, numbers: Collection[int]) -> dict[int, int]:
        return await self.database.read(relatives.fact_counts, self.repository_id, numbers)


def note_open(
    connection: Connection, cause: Mark, reading: Reading, judged: Collection[int], now: float
) -> None:
    """Once its facts are saved, mark those that hold this pull request's work, if any fact is new."""
    pull = reading.read.pull_request
    if relatives.has_news(connection, cause.scope, pull.number):
        _pass_on_news(connection, cause, pull, reading.history, judged, now)
    first_read = [f.number for f in reading.history.unsaved if isinstance(f, Relative) and f.serial == 1]
    if first_read:
        relatives.follow(connection, cause.scope, pull.number, first_read)
        # It did not follow them yet, so a change to them during that read would be missed. Read once more.
        marks.add(connection, [_again(cause, pull.number)], now)


def note_ended(connection: Connection, cause: Mark, pull: shapes.Pull, now: float) -> None:
    _pass_on_news(connection, cause, pull, history.load(connection, cause.scope, pull.number), (), now)


def _pass_on_news(
    connection: Connection, cause: Mark, pull: shapes.Pull, past: History, judged: Collection[int], now: float
) -> None:
    heads = {pull.head_ref_oid, *(seen.change.head for seen in past.of(PullState))}
    heads.update(head for push in past.of(Push) for head in (push.before, push.after))
    relatives.note_heads(connection, cause.scope, pull.number, heads)
    others = relatives.concerned(connection, cause.scope, pull.number).difference(judged)
    marks.add(connection, [_again(cause, number) for number in others], now)


def _again(cause: Mark, number: int) -> Mark:
    return cause.about(Kind.PULL, number, lane=Lane.EVENT, depth=Depth.USUAL)
