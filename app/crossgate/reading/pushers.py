"""Find out who made the pushes that no delivery told of."""

from datetime import datetime

from crossgate.github import shapes
from crossgate.github.errors import NotFoundError
from crossgate.github.payloads import actor
from crossgate.github.repository import Activity, Repository
from crossgate.reading.gaps import Gaps
from crossgate_checks.history.facts import Anchor, EarlyPusher, Fact, History, Push
from crossgate_checks.history.present import CurrentPull
from crossgate_checks.history.pushes import Chain

_MAX_EARLY_PUSHES = 100
PUSHERS = "who pushed"
_MOVES = ("HeadRefForcePushedEvent", "BaseRefChangedEvent", "AutomaticBaseChangeSucceededEvent")


async def trace_pushes(
    repository: Repository,
    pull: shapes.Pull,
    present: CurrentPull,
    history: History,
    wait_until: datetime | None,
    gaps: Gaps,
) -> None:
    """Account for every push. A head first seen after `wait_until` may still get its delivery."""
    chain = Chain(present, history)
    if chain.is_complete and not _may_have_early_pushers(present, chain):
        return
    if not present.from_fork:
        with gaps.reading(PUSHERS):
            history.learn(await _from_activity(repository, pull, present))
        chain = Chain(present, history)
    first_seen = chain.arrivals[present.change.head]
    if chain.is_complete or (wait_until is not None and first_seen > wait_until):
        return
    if _never_pushed_to(pull, present, chain):
        history.learn([Anchor(present.change.head, pull.created_at, "opened")])
    else:
        suites = (
            node.commit.first_suite for node in pull.tip.nodes if node.commit.oid == present.change.head
        )
        checked = [suite.created_at for found in suites if found for suite in found.nodes]
        history.learn([Anchor(present.change.head, present.state.at, "assumed", min([first_seen, *checked]))])


def _never_pushed_to(pull: shapes.Pull, present: CurrentPull, chain: Chain) -> bool:
    """A push would have added a second commit, and a force-push or a retarget would be in the timeline."""
    moved = any(item.typename in _MOVES for item in pull.timeline.nodes)
    return len(present.commits) == 1 and chain.heads == {present.change.head} and not moved


def _may_have_early_pushers(present: CurrentPull, chain: Chain) -> bool:
    """Say whether someone else may have pushed before the opening, which would make them an author too."""
    if any(anchor.how != "opened" for anchor in chain.anchors):
        return False
    opened_with = chain.ancestors(anchor.head for anchor in chain.anchors)
    return any(
        writer.id != present.opener.id for sha in opened_with for writer in chain.commits[sha].writers[:1]
    )


async def _from_activity(repository: Repository, pull: shapes.Pull, present: CurrentPull) -> list[Fact]:
    try:
        entries = await repository.confirming_absence(lambda: _entries(repository, pull))
    except NotFoundError:  # Older Enterprise Servers keep no activity log.
        return []
    if not entries:
        return []
    since = [each for each in entries if each.timestamp >= pull.created_at and each.before.strip("0")]
    opened_with = since[-1].before if since else pull.head_ref_oid
    own = {opened_with, *present.commits}
    return [
        Anchor(opened_with, pull.created_at, "opened"),
        Anchor(pull.head_ref_oid, max(pull.updated_at, entries[0].timestamp), "traced"),
        *(Push(each.before, each.after, actor(each.actor), each.timestamp) for each in since),
        *(
            EarlyPusher(actor(each.actor), each.after)
            for each in entries
            if each not in since and each.after in own
        ),
    ]


async def _entries(repository: Repository, pull: shapes.Pull) -> list[Activity]:
    """Give the branch's pushes back from the one that made the present head; none if that is not there."""
    entries: list[Activity] = []
    early = 0
    async for entry in repository.activity(pull.head_ref_name):
        too_late = pull.closed_at is not None and entry.timestamp > pull.closed_at
        reached = entries or (entry.after == pull.head_ref_oid and not too_late)
        if reached and entry.after.strip("0"):
            entries.append(entry)
        if entry.timestamp < pull.created_at:
            early += 1
            if not entry.before.strip("0") or early >= _MAX_EARLY_PUSHES:
                break
    return entries
