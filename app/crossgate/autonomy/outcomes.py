"""Putting a merge in the ledger, with what it means for the areas that it touched."""

from collections.abc import Iterable

from sqlalchemy import Connection

from crossgate.github import shapes
from crossgate.reading.observe import reviews_of
from crossgate.store import repositories
from crossgate.store.autonomy import outcomes
from crossgate.store.autonomy.outcomes import Effect, MergeOutcome
from crossgate.store.records import ledger
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.decision import Reason
from crossgate_checks.model.snapshot import ReviewState, Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.rules.accounts import why_ignored
from crossgate_checks.rules.reverts import reverted_by

_INDEPENDENT = (Reason.PERSON_APPROVAL, Reason.CROSS_FAMILY_APPROVAL)


def record_merge(connection: Connection, repository_id: int, pull: shapes.Pull, policy: Policy) -> None:
    """Record a merge even with autonomy off, so that the streaks are there when it is turned on."""
    merge = ledger.Merge(
        repository_id=repository_id,
        number=pull.number,
        at=(pull.closed_at or pull.updated_at).timestamp(),
        head=pull.head_ref_oid,
        base=pull.base_ref_name,
        merge_sha=pull.merge_commit.oid if pull.merge_commit else None,
        merged_by=str(shapes.actor(pull.merged_by)),
    )
    current, passed = ledger.record_merge(connection, merge)
    snapshot = current.snapshot if current else None
    if not (passed and current and snapshot):
        effect = Effect.NO_PASS
    elif _a_person_objected(pull, snapshot, policy):
        effect = Effect.CHANGES_REQUESTED
    else:
        made = current.decision
        # The one app that passed undeclared commits may have built them.
        unchecked = made.undeclared and not (made.person_approved or made.in_pairs)
        clean = made.builders and made.reason in _INDEPENDENT and not unchecked
        effect = Effect.CLEAN if clean else Effect.NONE
    commits = [merge.merge_sha or merge.head, *(snapshot.commits if snapshot else ())]
    outcome = MergeOutcome(pull.number, merge.at, effect, _paths(pull, snapshot, effect))
    outcomes.add(connection, repository_id, outcome, commits if effect is Effect.CLEAN else ())
    if row := repositories.get(connection, repository_id):
        texts = [pull.body, *(node.commit.message for node in pull.commits.nodes)]
        note_reverts(connection, row, texts, merge.at, pull.number)


def note_reverts(
    connection: Connection, row: RepositoryRow, texts: Iterable[str], at: float, own_number: int = 0
) -> None:
    numbers, commits = reverted_by(texts, row.name)
    for undone in outcomes.counted(connection, row.id, numbers, commits) if numbers or commits else ():
        if undone.number != own_number:  # A pull request may revert one of its own commits.
            revert = MergeOutcome(undone.number, max(at, undone.at), Effect.REVERTED, undone.paths)
            outcomes.add(connection, row.id, revert)


def _a_person_objected(pull: shapes.Pull, snapshot: Snapshot, policy: Policy) -> bool:
    """A change request counts even if it was met with an approval later, or dismissed."""
    dismissed = {
        item.review.full_database_id
        for item in pull.timeline.nodes
        if item.review and item.previous_review_state == "CHANGES_REQUESTED"
    }
    objectors = [
        *(
            (review.reviewer, review.can_write)
            for review in reviews_of(pull)
            if review.state is ReviewState.CHANGES_REQUESTED or review.id in dismissed
        ),
        *((each.reviewer, each.reviewer_can_write) for each in snapshot.dismissed_objections),
    ]
    return any(why_ignored(actor, can_write, None, policy) is None for actor, can_write in objectors)


def _paths(pull: shapes.Pull, snapshot: Snapshot | None, effect: Effect) -> tuple[str, ...] | None:
    """Where some files are unknown, a clean merge counts for the known ones and a reset is for all areas."""
    if effect is Effect.NONE:
        return ()
    if snapshot and snapshot.base == pull.base_ref_name and (effect is Effect.CLEAN or not snapshot.gaps):
        return snapshot.paths
    files = pull.files.nodes if pull.files else []
    # GraphQL does not give a renamed file's old name.
    whole = len(files) == pull.changed_files and all(file.change_type != "RENAMED" for file in files)
    return tuple(file.path for file in files) if whole or effect is Effect.CLEAN else None
