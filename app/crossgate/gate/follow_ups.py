"""What an evaluation or a sweep leaves for merging and earned autonomy. With both off, that is nothing."""

from collections.abc import Mapping

from sqlalchemy import Connection

from crossgate.gate.judge import Judgement
from crossgate.store import merging, pauses
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate_checks.decision import Decision
from crossgate_checks.merging import is_to_merge
from crossgate_checks.policy import Policy


def note_merge_wishes(
    connection: Connection, mark: Mark, judged: Mapping[int, Judgement], decisions: Mapping[int, Decision]
) -> list[Mark]:
    """Store which of the pull requests on one head are now waiting to merge, and give the mark for them."""
    follow = []
    for number, judgement in judged.items():
        if judgement.policy.merge is None:
            continue
        wanted = is_to_merge(decisions[number])
        if mark.depth is Depth.REWRITE or not wanted:
            merging.forget_answer(connection, mark.scope, number)
        if wanted:
            merging.want(connection, mark.scope, number, judgement.head, judgement.reading.snapshot.base)
            follow.append(mark.about(Kind.MERGE, judgement.head, depth=Depth.THOROUGH))
        else:
            merging.stop_wanting(connection, mark.scope, number)
            merging.forget_checks(connection, mark.scope, number, judgement.head)
    return follow if are_final(judged) else []


def are_final(judged: Mapping[int, Judgement]) -> bool:
    """If not, the evaluation looks again soon by itself."""
    return not any(each.provisional or each.reading.unsettled for each in judged.values())


def after_sweep(connection: Connection, mark: Mark, policy: Policy, *, is_private: bool) -> list[Mark]:
    """Other checks, changes to the base and reverts leave no trace in the listing of open pull requests."""
    follow = []
    if not is_private and pauses.stop_quoting(connection, mark.scope, mark.installation_id):
        follow.append(mark.about(Kind.PAUSE, pauses.TURNED_PUBLIC, lane=Lane.EVENT, depth=Depth.THOROUGH))
    if policy.merge:
        heads = merging.wanted_heads(connection, mark.scope)
        follow += [mark.about(Kind.MERGE, head, depth=Depth.USUAL) for head in heads]
    elif mark.lane is Lane.EVENT:  # The policy may just have turned merging off.
        merging.give_up_all(connection, mark.scope)
    return [*follow, mark.about(Kind.AUTONOMY, depth=Depth.USUAL)] if policy.autonomy else follow
