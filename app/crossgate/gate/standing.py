"""The job for a repository's autonomy: when a count or a pause changes, mark the verdicts that follow."""

from msgspec.structs import replace
from sqlalchemy import Connection, select

from crossgate.gate.catch_up import catch_up
from crossgate.gate.context import Context, Job
from crossgate.store import ledger, marks, pauses, repositories, standings, tables
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate.store.repositories import RepositoryRow
from crossgate.store.standings import Tally
from crossgate_checks.catalog import Catalog
from crossgate_checks.decide import decide
from crossgate_checks.decision import Verdict

# GitHub's listings can trail the merge or the push that it announced.
_SECOND_LOOK_SECONDS = 60


async def follow_standing(context: Context, job: Job) -> None:
    database, mark, catalog = context.database, job.mark, context.catalog
    row = await database.read(repositories.get, mark.scope)
    again_at = None
    if row and row.active:
        # What is known already must not wait for GitHub.
        await _mark_affected(context, mark, row, is_news=mark.lane is Lane.EVENT)
        policy = (await database.read(ledger.policies_in_force, row.id)).effective(catalog).policy
        if policy.autonomy:
            await catch_up(context, row, policy)
            await _mark_affected(context, mark, row, is_news=False)
            again_at = context.clock() + _SECOND_LOOK_SECONDS if mark.depth else None
    await database.write(marks.finish, mark, again_at)


async def _mark_affected(context: Context, mark: Mark, row: RepositoryRow, is_news: bool) -> None:
    tally, affected = await context.database.read(_affected, context.catalog, mark, row, is_news)

    def store(connection: Connection) -> None:
        marks.add(connection, affected, context.clock())
        if tally and not tally.is_stored:
            standings.save(connection, row.id, tally)

    if affected or (tally and not tally.is_stored):
        await context.database.write(store)


def _affected(
    connection: Connection, catalog: Catalog, mark: Mark, row: RepositoryRow, is_news: bool
) -> tuple[Tally | None, list[Mark]]:
    policy = ledger.policies_in_force(connection, row.id).effective(catalog)
    autonomy = policy.policy.autonomy
    tally = standings.tally(connection, row.id, autonomy) if autonomy else None
    if not is_news and (tally is None or tally.is_stored):
        return tally, []
    paused = pauses.in_force(connection, row.id, row.installation_id)
    follow = replace(mark, depth=Depth.USUAL, lane=Lane.EVENT)
    # One that is being evaluated may have read the old state. Asked first, so that none finishes unseen.
    marked, pull = tables.marks.c, tables.pulls.c
    in_hand = select(marked.key, marked.lane).where(marked.scope == row.id, marked.kind == Kind.PULL.value)
    stricter = paused or (tally and tally.has_fallen)
    affected = [
        follow.about(Kind.PULL, key, lane=Lane.EVENT if stricter else Lane(lane))
        for key, lane in connection.execute(in_hand)
    ]
    current = select(pull.decision_id).where(pull.repository_id == row.id, pull.is_open)
    for entry in ledger.entries(connection, tables.decisions.c.id.in_(current)):
        if entry.snapshot is None:
            continue
        snapshot = replace(entry.snapshot, pauses=paused)
        if autonomy and tally:
            snapshot = standings.with_counts(snapshot, autonomy, tally.standings)
        was, now = entry.decision, decide(snapshot, policy, catalog)
        if now.person_required != was.person_required:
            # New progress in a check's text can wait for spare budget.
            urgent = now.reason != was.reason or (was.verdict is Verdict.PASS and not was.person_approved)
            affected.append(
                follow.about(Kind.PULL, entry.number, lane=Lane.EVENT if urgent else Lane.BACKGROUND)
            )
    return tally, affected
