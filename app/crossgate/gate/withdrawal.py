"""Taking a pass back from what is stored alone, since a withdrawal need not wait for a read."""

from sqlalchemy import Connection

from crossgate.gate.next_step import NextStep
from crossgate.gate.publish import Posting, Publisher
from crossgate.gate.recording import record_decision
from crossgate.gate.spot_checks import decide_and_draw
from crossgate.gate.stored_facts import with_autonomy
from crossgate.jobs.context import Context, Job
from crossgate.store import marks
from crossgate.store.autonomy import pauses
from crossgate.store.marks import Depth, Kind
from crossgate.store.records import ledger
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.decision import Verdict
from crossgate_checks.policy import PolicySet
from crossgate_checks.report import report
from crossgate_checks.steering.changes import with_imports
from crossgate_checks.steering.imports import Imports


async def withdraw_if_failing(
    context: Context,
    publisher: Publisher,
    job: Job,
    row: RepositoryRow,
    number: int,
    head: str,
    policies: PolicySet,
    imports: Imports | None = None,
) -> bool:
    """Withdraw a pass if its stored snapshot fails under these policies and imports and today's pauses and
    streaks.

    Say whether it still passes.
    """
    database, catalog = context.database, context.catalog
    policy = policies.effective(catalog)
    async with publisher.turn(row.id, head):
        last = await database.read(ledger.latest, row.id, number)
        if not (last and last.snapshot and last.head == head and last.decision.verdict is Verdict.PASS):
            return False
        paused = await database.read(pauses.active, row.id, row.installation_id)
        snapshot = await with_autonomy(database, row.id, last.snapshot, policy.policy, paused)
        if imports is not None:
            snapshot = with_imports(snapshot, imports, catalog)
        snapshot, decision = await decide_and_draw(context, row.id, snapshot, policy)
        if decision.verdict is Verdict.PASS or decision.observe:
            return decision.verdict is Verdict.PASS

        def record(connection: Connection, _step: NextStep) -> None:
            record_decision(connection, context, row.id, number, head, decision, snapshot, policies)

        posting = Posting(head, report(decision, catalog), number, context.clock(), record=record)
        try:
            await publisher.publish(job, row, posting)
        finally:
            again = job.mark.about(Kind.PULL, number, depth=Depth.USUAL)
            await database.write(marks.add, [again], context.clock())
        return False
