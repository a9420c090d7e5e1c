"""Find the other pull requests whose work this one holds, and keep their objections up to date."""

from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from msgspec.structs import replace

from crossgate.github import shapes
from crossgate.github.errors import NotFoundError
from crossgate.reading.doubt import Doubt
from crossgate_checks.history.carrying import known_relatives, sources_of
from crossgate_checks.history.facts import Commit, Dismissal, History, PullState, Reviewed, Unlabeled
from crossgate_checks.history.present import CurrentPull
from crossgate_checks.history.pushes import Chain
from crossgate_checks.history.related import Relative, Source
from crossgate_checks.history.stances import find_stances, non_writers
from crossgate_checks.model.snapshot import ReviewState, Snapshot

# A fact count that never matches, so that the relative is read again.
_IN_DOUBT = -1
# A read lists only so many of the other open pull requests.
_RECENT = 30


class Index:
    """Looks up other pull requests in the store. This base class finds none, for callers with no store."""

    async def with_heads(self, shas: Collection[str]) -> set[tuple[int, str]]:
        return set()

    async def on_head(self, sha: str) -> set[int]:
        return set()

    async def fact_counts(self, numbers: Collection[int]) -> dict[int, int]:
        return {}


class Look(NamedTuple):
    relative: Relative
    doubts: tuple[Doubt, ...]


def describe(read: shapes.PullRead, present: CurrentPull, history: History, snapshot: Snapshot) -> Relative:
    number = present.number
    return Relative(
        number=number,
        updated_at=present.state.at,
        head=present.change.head,
        merged_into=present.change.base if read.pull_request.state == "MERGED" else None,
        stances=find_stances(present, history),
        authors=tuple(replace(a, inherited_from=a.inherited_from or number) for a in snapshot.authors),
        non_writers=tuple(sorted(non_writers(history))),
        sources=sources_of(present, history),
    )


async def find_sources(
    read: shapes.PullRead,
    commits: list[shapes.Commit],
    present: CurrentPull,
    history: History,
    index: Index,
    load_history: Callable[[int], Awaitable[History]],
) -> None:
    """Learn the sources that inheritance misses: a shared commit, or the same branch closed long ago."""
    pull, chain = read.pull_request, Chain(present, history)
    # A head with no writers is the base's own commit, to which any branch may have been reset.
    own = {commit.sha for commit in history.of(Commit) if commit.writers}
    heads = {(each.number, each.head_ref_oid) for each in read.listed if each.head_ref_oid in own}
    heads |= await index.with_heads(own)
    known = {(source.number, source.commit) for source in sources_of(present, history)}
    neighbours = {each.number for each in read.recent.nodes if each.head_ref_oid == pull.head_ref_oid}
    if len(read.recent.nodes) == _RECENT:
        neighbours |= await index.on_head(pull.head_ref_oid)
    for number, sha in sorted(heads - known):
        # Pull requests on one head share a verdict, so one becomes a source only once it may have an
        # objection.
        if number == pull.number or (number in neighbours and _is_quiet(await load_history(number))):
            continue
        arrivals = (at for head, at in chain.arrivals.items() if sha in chain.ancestors([head]))
        history.learn([Source(number, min(arrivals, default=pull.created_at), sha)])
    # A branch's name may be reused for other work. A closed pull request is a source only if this work began
    # before it closed.
    began = min([pull.created_at, *(commit.authored_date for commit in commits)])
    history.learn(
        Source(closed.number, pull.created_at)
        for closed in read.closed.nodes
        if closed.head_repository == pull.head_repository
        and closed.closed_at >= began
        and closed.number != pull.number
        and (closed.number, None) not in known
    )


def _is_quiet(history: History) -> bool:
    return not (
        any(history.of(Unlabeled))
        or any(history.of(Dismissal))
        or any(seen.labels for seen in history.of(PullState))
        or any(fact.state is ReviewState.CHANGES_REQUESTED for fact in history.of(Reviewed))
    )


async def follow(
    read: shapes.PullRead,
    present: CurrentPull,
    history: History,
    index: Index,
    look_at: Callable[[int], Awaitable[Look]],
    *,
    doubt_access: bool,
) -> tuple[list[Doubt], dict[int, int]]:
    """Read each relative that is new or may have changed. Give the doubts, and each one's count of facts."""
    known = known_relatives(history)
    updated = {each.number: each.updated_at for each in read.listed}
    done, sources = {present.number}, sources_of(present, history)
    doubts, counts = list[Doubt](), dict[int, int]()
    while numbers := {source.number for source in sources} - done:
        done |= numbers
        counts |= dict.fromkeys(numbers, 0) | await index.fact_counts(numbers)
        for number in sorted(numbers):
            last = known.get(number)
            if (
                last
                and last.fact_count == counts[number]
                and last.updated_at >= updated.get(number, last.updated_at)
                and not (doubt_access and _rests_on_access(last))
            ):
                continue
            try:
                look = await look_at(number)
            except NotFoundError:  # What was said on a deleted pull request stands as it was last read.
                continue
            doubts += [replace(doubt, other_state=None) for doubt in look.doubts]
            serial = last.serial if last else 0
            count = _IN_DOUBT if look.doubts else look.relative.fact_count
            found = replace(look.relative, fact_count=count, serial=serial)
            if found != last:
                known[number] = replace(found, serial=serial + 1)
                history.learn([known[number]])
        sources = tuple(source for number in numbers & known.keys() for source in known[number].sources)
    return doubts, counts


def _rests_on_access(relative: Relative) -> bool:
    return any(each.objects and (each.reviewer or each.cleared_by) for each in relative.stances)
