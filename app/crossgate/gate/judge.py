"""Read a pull request afresh and decide on it, drawing on what is stored. Nothing is written to GitHub."""

from dataclasses import dataclass, replace
from math import inf

from msgspec import structs
from sqlalchemy import Connection, bindparam, select

from crossgate.gate.autonomy_facts import with_autonomy, without_reasons
from crossgate.gate.context import Context
from crossgate.gate.shared_work import StoredIndex
from crossgate.gate.steering import current_imports
from crossgate.github import shapes
from crossgate.github.errors import GitHubError, LaggingError, NotFoundError
from crossgate.reading.observe import approving_by_rule, state_of
from crossgate.reading.policies import PolicySet, policies_of
from crossgate.reading.reader import SETTLING, Reader, Reading
from crossgate.reviewer.circumstances import with_circumstances
from crossgate.store import history, ledger, pauses, pulls, repositories, stacks, tables
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate.store.repositories import RepositoryRow
from crossgate.store.rows import digest, put, to_json
from crossgate_checks.decide import decide
from crossgate_checks.decision import Decision, Verdict
from crossgate_checks.history.facts import History, Seen
from crossgate_checks.history.stances import known_access
from crossgate_checks.policy import LastValid, Policy
from crossgate_checks.snapshot import Pause, Snapshot
from crossgate_checks.steering.changes import with_imports
from crossgate_checks.steering.imports import Imports

# GitHub can announce a pull request before it shows it.
_NEW_PULL_SECONDS = 300
_ACCESS_CHANGING = (
    select(tables.marks.c.key)
    .where(tables.marks.c.scope == bindparam("scope"), tables.marks.c.kind == Kind.ACCESS.value)
    .limit(1)
)


class PolicyHiddenError(GitHubError):
    def __init__(self) -> None:
        super().__init__(
            "the organisation's .github repository held a policy and is now out of this app's sight. "
            "Give the app access to it again; to drop the policy, delete the file there"
        )


@dataclass(frozen=True)
class Judgement:
    reading: Reading
    policies: PolicySet
    decision: Decision
    policy: Policy
    imports: Imports
    # A rival state may be the true one, and would not pass; so no new pass is written yet.
    provisional: bool = False

    @property
    def rivals(self) -> tuple[Seen, ...]:
        return self.reading.rivals

    @property
    def head(self) -> str:
        return self.reading.snapshot.head


@dataclass(frozen=True)
class Ended:
    """A pull request that is closed, or (with no read) one that GitHub no longer has."""

    read: shapes.PullRead | None
    # It was also open in the second that it was closed, so it may have been reopened.
    rivals: tuple[Seen, ...] = ()


def require_current_policy(row: RepositoryRow, read: shapes.Repo, asked_at: float = inf) -> None:
    """Refuse a read that lacks a policy known to exist, or predates a delivered change to one."""
    defaults = read.owner.defaults
    if defaults is None and row.organisation_has_policy:
        raise PolicyHiddenError
    for push, source in ((row.policy_push, read), (row.organisation_policy_push, defaults)):
        if push and source:
            head = source.default_branch_ref.target.oid if source.default_branch_ref else None
            if not push.is_in(source.pushed_at, head, settled=asked_at >= (push.at + SETTLING).timestamp()):
                raise LaggingError


def governed_by(found: PolicySet, read: shapes.Repo, imports: Imports, context: Context) -> str:
    """Digest all that decides a pull request's verdict without touching the pull request."""
    return digest(
        (
            found,
            read.rules,
            imports,
            context.catalog.version,
            *context.settings.offered_models,
            *approving_by_rule(read),
        )
    )


def note_policies(
    connection: Connection, row: RepositoryRow, read: shapes.Repo, found: PolicySet, context: Context
) -> None:
    effective = found.effective(context.catalog)
    now = {
        "name": read.name_with_owner,
        "default_branch": read.default_branch_ref.name if read.default_branch_ref else None,
        "policy_id": digest(found),
    }
    last_valid = row.last_valid if effective.faults else LastValid.of(effective.policy)
    if last_valid != row.last_valid or any(getattr(row, name) != value for name, value in now.items()):
        ledger.save_policies(connection, found)
        repositories.amend(connection, row.id, **now, last_valid=to_json(last_valid) if last_valid else None)
    if bool(found.organisation) != row.organisation_has_policy:
        put(connection, tables.installations, id=row.installation_id, has_policy=bool(found.organisation))


async def judge(context: Context, row: RepositoryRow, number: int, cause: Mark) -> Judgement | Ended:
    async def load_history(earlier: int) -> History:
        return await context.database.read(history.load, row.id, earlier)

    pull, past, access_changing, paused = await context.database.read(_load, row, number)
    thorough = cause.depth >= Depth.THOROUGH
    # A full sweep comes after any delivery that was still on its way.
    patient = not (thorough and cause.lane is Lane.BACKGROUND)
    index, doubts_access = StoredIndex(context.database, row.id), thorough or access_changing
    reader = Reader(
        context.repository(row),
        context.catalog,
        load_history,
        patient,
        context.clock(),
        index=index,
        doubts_access=doubts_access,
    )
    try:
        read = await reader.first_read(number, pull.branch, past)
    except NotFoundError:
        # The mark may be a neighbour's, and far older than this pull request.
        announced = max([cause.marked_at, *(state.at.timestamp() for state in past.of(Seen))])
        if pull.evaluated_at is None and reader.asked_at < announced + _NEW_PULL_SECONDS:
            raise LaggingError from None
        return Ended(None)
    if read.pull_request.state == "MERGED" or read.is_archived:
        return Ended(read)
    if read.pull_request.state != "OPEN":
        return Ended(read, reader.rivals(state_of(read.pull_request), past))
    require_current_policy(row, read, reader.asked_at)
    reading = await reader.complete(read, past, None if doubts_access else pull.opener_can_write)
    found = policies_of(read, context.catalog, row.last_valid)
    effective = found.effective(context.catalog)
    policy = effective.policy
    paused = paused if read.is_private else without_reasons(paused)
    snapshot = await with_autonomy(context.database, row.id, reading.snapshot, policy, paused)
    imports = await current_imports(context, row, read, cause)
    snapshot = with_imports(snapshot, imports, context.catalog)
    snapshot = await with_circumstances(snapshot, policy, context.settings, reader.repository)

    def passes_as(rival: Seen) -> bool:
        if not rival.is_open or (rival.change.head, rival.change.base) != (snapshot.head, snapshot.base):
            return False
        other = structs.replace(snapshot, draft=rival.draft, labels=rival.labels)
        return decide(other, effective, context.catalog).verdict is Verdict.PASS

    decision = decide(snapshot, effective, context.catalog)
    provisional = reading.trails or not all(map(passes_as, reading.rivals))
    return Judgement(replace(reading, snapshot=snapshot), found, decision, policy, imports, provisional)


def _load(
    connection: Connection, row: RepositoryRow, number: int
) -> tuple[pulls.PullRow, History, bool, tuple[Pause, ...]]:
    access_changing = connection.scalar(_ACCESS_CHANGING, {"scope": -row.installation_id}) is not None
    pull, past = pulls.get(connection, row.id, number), history.load(connection, row.id, number)
    return pull, past, access_changing, pauses.in_force(connection, row.id, row.installation_id)


def remember(connection: Connection, row: RepositoryRow, judgement: Judgement, context: Context) -> None:
    """Store what a read taught, apart from the decision."""
    read, snapshot = judgement.reading.read, judgement.reading.snapshot
    people = {snapshot.opener.id, *(review.reviewer.id for review in snapshot.reviews)}
    people |= known_access(judgement.reading.history).keys()
    for each in snapshot.carried_objections:
        people.update(actor.id for actor in (each.reviewer, *each.cleared_by) if actor)
    note_policies(connection, row, read, judgement.policies, context)
    put(
        connection,
        tables.pulls,
        repository_id=row.id,
        number=snapshot.number,
        is_open=True,
        branch=read.pull_request.head_ref_name,
        head=snapshot.head,
        updated_at=read.pull_request.updated_at.timestamp(),
        evaluated_at=context.clock(),
        opener_can_write=snapshot.opener_can_write,
        people="".join(f" {id} " for id in sorted(people)),
        governed_by=governed_by(judgement.policies, read, judgement.imports, context),
    )
    stacks.note_bases(connection, row, snapshot.number, snapshot.base, snapshot.stack_base, context.clock())
    pulls.index(connection, row.id, [(snapshot.head, snapshot.number)])
    history.save(connection, row.id, snapshot.number, judgement.reading.history.unsaved)


def record_decision(
    context: Context,
    row: RepositoryRow,
    number: int,
    head: str,
    decision: Decision,
    connection: Connection,
    snapshot: Snapshot | None = None,
    policies: PolicySet | None = None,
) -> None:
    entry = ledger.Entry(
        at=context.clock(),
        repository_id=row.id,
        number=number,
        head=head,
        decision=decision,
        catalog_version=context.catalog.version,
        snapshot=snapshot,
        policies=policies,
    )
    if ledger.append(connection, entry):
        context.metrics.verdicts.labels(decision.verdict.value, decision.reason.value).inc()
