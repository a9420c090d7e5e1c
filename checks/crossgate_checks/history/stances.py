"""Each reviewer's latest approval or objection, and each label's latest change, whatever the policy says."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from crossgate_checks.history.facts import Access, Dismissal, History, PullState, Reviewed, Unlabeled
from crossgate_checks.history.present import CurrentPull
from crossgate_checks.history.related import Stance
from crossgate_checks.model.snapshot import GHOST, Actor, DismissedObjection, RemovedLabel, ReviewState
from crossgate_checks.policy.values import bare


def find_stances(present: CurrentPull, history: History) -> tuple[Stance, ...]:
    states = sorted({*history.of(PullState), present.state}, key=lambda seen: seen.at)
    stances = [*_of_reviewers(present, history, states), *_about_labels(present, history, states)]
    return tuple(sorted(stances, key=repr))


def dismissed_objections(stances: Iterable[Stance]) -> tuple[DismissedObjection, ...]:
    return tuple(
        DismissedObjection(each.reviewer, each.can_write, each.cleared_by)
        for each in stances
        if each.reviewer and each.objects and each.cleared_by
    )


def removed_labels(stances: Iterable[Stance]) -> tuple[RemovedLabel, ...]:
    return tuple(
        RemovedLabel(each.label, each.cleared_by) for each in stances if each.label and each.cleared_by
    )


def clearers(present: CurrentPull, history: History) -> set[Actor]:
    """Give the people whose write access decides whether something was cleared."""
    approvals = {fact.review_id for fact in history.of(Dismissal) if fact.previous is ReviewState.APPROVED}
    actors = {fact.by for fact in history.of(Dismissal) if fact.review_id not in approvals}
    actors.update(fact.by for fact in history.of(Unlabeled))
    return {each for each in actors if not each.bot and each.id not in (GHOST.id, present.opener.id)}


def known_access(history: History) -> dict[int, Access]:
    return {fact.person_id: fact for fact in sorted(history.of(Access), key=lambda fact: fact.serial)}


def non_writers(history: History) -> set[int]:
    return {person for person, access in known_access(history).items() if not access.can_write}


def _of_reviewers(present: CurrentPull, history: History, states: list[PullState]) -> Iterator[Stance]:
    dismissals = history.of(Dismissal)
    # A dismissed review whose first state is unknown may have been a change request.
    given = {review.id: review.state for review in present.reviews}
    given.update((fact.review_id, fact.state) for fact in history.of(Reviewed))
    given.update((fact.review_id, fact.previous) for fact in dismissals if fact.previous)
    decisive = (review for review in present.reviews if review.state is not ReviewState.COMMENTED)
    last_words = {review.reviewer: review for review in sorted(decisive, key=lambda r: (r.at, r.id))}
    for review in last_words.values():
        if given[review.id] is ReviewState.APPROVED:
            yield Stance(review.at, review.reviewer, objects=False, cleared_by=review.reviewer)
            continue
        heads = {seen.change.head for seen in states if seen.at >= review.at} | {review.commit or ""}
        dismissers: list[Actor | None] = [fact.by for fact in dismissals if fact.review_id == review.id]
        for by in set(dismissers) or [GHOST if review.state is ReviewState.DISMISSED else None]:
            yield Stance(
                review.at, review.reviewer, review.can_write, cleared_by=by, heads=tuple(sorted(heads))
            )


def _about_labels(present: CurrentPull, history: History, states: list[PullState]) -> Iterator[Stance]:
    names: dict[str, str] = {}
    sightings: dict[str, list[PullState]] = defaultdict(list)
    removals: dict[str, list[Unlabeled]] = defaultdict(list)
    for fact in history.of(Unlabeled):
        names[bare(fact.name)] = fact.name
        removals[bare(fact.name)].append(fact)
    for seen in states:
        for name in seen.labels:
            names[bare(name)] = name
            sightings[bare(name)].append(seen)
    now = set(map(bare, present.state.labels))
    for key, name in names.items():
        removed_at = max((fact.at for fact in removals[key]), default=None)
        since = [seen.at for seen in sightings[key] if removed_at is None or seen.at > removed_at]
        heads = tuple(sorted({seen.change.head for seen in sightings[key] or states}))
        if key in now:
            yield Stance(min(since, default=present.state.at), label=name, heads=heads)
        elif since:
            # Renaming or deleting a label takes it off with no record of who did that.
            yield Stance(max(since), label=name, cleared_by=GHOST, heads=heads)
        else:
            last = {(fact.at, fact.by) for fact in removals[key] if fact.at == removed_at}
            yield from (Stance(at, label=name, cleared_by=by, heads=heads) for at, by in last)
