"""The job for a repository: find the pull requests that changed, or whose policy did, with no delivery."""

import math
from collections.abc import Sequence

from sqlalchemy import Connection

from crossgate.base.clock import DAY
from crossgate.gate.listener import Listener
from crossgate.gate.policies import PolicyHiddenError, governed_by, note_policies, require_current_policy
from crossgate.gate.publish import Publisher
from crossgate.gate.steering import current_imports
from crossgate.gate.withdrawal import withdraw_if_failing
from crossgate.github import shapes
from crossgate.github.errors import GitHubError
from crossgate.jobs.context import Context, Job, installed
from crossgate.reading.doubt import second_look
from crossgate.reading.policies import policies_of
from crossgate.store import checks, groups, marks, pulls, repositories
from crossgate.store.groups import Group
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate.store.pulls import PullRow
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.decision import Verdict
from crossgate_checks.policy import PolicySet
from crossgate_checks.steering.imports import Imports

# Each open pull request is read again about this often, for changes that nothing announces.
ROTATION_SECONDS = DAY


def mark_again(cause: Mark, pull: PullRow, depth: Depth = Depth.USUAL) -> Mark:
    """A standing pass is urgent; the rest can wait for spare budget."""
    lane = cause.lane if pull.verdict in (Verdict.PASS, None) else Lane.BACKGROUND
    return cause.about(Kind.PULL, pull.number, scope=pull.repository_id, lane=lane, depth=depth)


class RepositorySweep:
    def __init__(self, context: Context, publisher: Publisher, listeners: Sequence[Listener]) -> None:
        self._context, self._publisher, self._listeners = context, publisher, listeners

    async def __call__(self, job: Job) -> None:
        context, mark = self._context, job.mark
        row = await context.database.read(installed, mark.scope)
        # Taken before the listing, so that one opened meanwhile is not thought closed.
        known = await context.database.read(pulls.open_in, row.id)
        asked_at = context.clock()
        try:
            listing = await context.repository(row).open_pulls()
            require_current_policy(row, listing, asked_at)
            found = policies_of(listing, context.catalog, row.last_valid)
            # With no pull request open, nothing depends on them.
            imports = await current_imports(context, row, listing, mark) if listing.page.nodes else Imports()
            governing = governed_by(found, listing, imports, context)
            heads = {each.number: each.head_ref_oid for each in listing.page.nodes}
            for pull in known:
                outdated = pull.verdict == Verdict.PASS and pull.governed_by != governing
                if outdated and (head := heads.get(pull.number)):
                    await withdraw_if_failing(
                        context, self._publisher, job, row, pull.number, head, found, imports
                    )
        except GitHubError as error:
            # The policy may have changed, so each pass must prove itself or be withdrawn.
            if mark.attempts == 0 and (mark.lane is Lane.EVENT or isinstance(error, PolicyHiddenError)):
                passing = [mark_again(mark, pull) for pull in known if pull.verdict in (Verdict.PASS, None)]
                await context.database.write(marks.add, passing, context.clock())
            raise
        await context.database.write(
            self._mark_changed, mark, row, known, listing, found, governing, asked_at
        )

    def _mark_changed(
        self,
        connection: Connection,
        mark: Mark,
        row: RepositoryRow,
        known: list[PullRow],
        listing: shapes.Listing,
        found: PolicySet,
        governing: str,
        asked_at: float,
    ) -> None:
        context, now = self._context, self._context.clock()
        if listing.is_archived:
            repositories.retire(connection, [row.id])
            return
        unlisted = {pull.number: pull for pull in known}
        unconfirmed = checks.unconfirmed(connection, row.id)
        wanted, unchanged, moved = [], [], []
        for listed in listing.page.nodes:
            pull = unlisted.pop(listed.number, None) or PullRow(row.id, listed.number)
            same = (pull.head, pull.updated_at) == (listed.head_ref_oid, listed.updated_at.timestamp())
            if not same:
                moved.append(listed)
            if mark.depth >= Depth.THOROUGH or not same or pull.head in unconfirmed:
                wanted.append(mark.about(Kind.PULL, pull.number, lane=Lane.BACKGROUND))
            if pull.governed_by not in (None, governing):
                wanted.append(mark_again(mark, pull))
            elif same:
                unchanged.append(pull)
        wanted += [mark.about(Kind.PULL, number, lane=Lane.BACKGROUND) for number in unlisted]
        wanted += [
            mark.about(Kind.PULL, pull.number, lane=Lane.BACKGROUND, depth=Depth.THOROUGH)
            for pull in self._rotation(unchanged, now)
        ]
        for listed in listing.page.nodes:
            if listed.merge_queue_entry and (queued := listed.merge_queue_entry.head_commit):
                groups.add(connection, row.id, Group(queued.oid, listed.base_ref_name))
        wanted += [mark.about(Kind.GROUP, sha) for sha in groups.live(connection, row.id)]
        marks.add(connection, wanted, now)
        for listener in self._listeners:
            listener.swept(connection, mark, listing, found.effective(context.catalog).policy)
        # What happened just before a repository came within reach has no delivery, and a listing can lag.
        is_back = mark.depth >= Depth.THOROUGH and mark.lane is Lane.EVENT
        marks.finish(connection, mark, *second_look(asked_at, mark.watch_until, is_first=is_back))
        note_policies(connection, row, listing, found, context)
        pulls.add_new(connection, {(row.id, each.number): each.head_ref_name for each in moved})
        pulls.index(connection, [(row.id, each.head_ref_oid, each.number) for each in moved])

    def _rotation(self, unchanged: list[PullRow], now: float) -> list[PullRow]:
        """Give the longest unread, few enough to spread the cost over the day."""
        share = 2 * self._context.settings.sweep_seconds / ROTATION_SECONDS or 1
        overdue = [pull for pull in unchanged if (pull.evaluated_at or 0) <= now - ROTATION_SECONDS]
        return sorted(overdue, key=lambda pull: pull.evaluated_at or 0)[: math.ceil(len(unchanged) * share)]
