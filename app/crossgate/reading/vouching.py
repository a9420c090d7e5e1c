"""What `decide` must know about reviewing that is not in a pull request's history."""

from msgspec.structs import replace

from crossgate.config.reviewer import ReviewSettings
from crossgate.github.repository import Repository
from crossgate.github.reviews import PullReviews
from crossgate.reading.access import WRITERS
from crossgate.reading.gaps import Gaps
from crossgate_checks.model.snapshot import GHOST, Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.policy.values import bare
from crossgate_checks.rules.builtin_review import is_from_outside


async def with_review_access(
    snapshot: Snapshot, policy: Policy, settings: ReviewSettings, repository: Repository, gaps: Gaps
) -> Snapshot:
    review = policy.review
    labelled = (review.builtin or review.summon) and review.label in map(bare, snapshot.labels)
    if labelled and is_from_outside(snapshot):
        with gaps.reading("who added its labels"):  # If this is a gap, a person is needed anyway.
            vouched_for = await _by_a_writer(repository, snapshot.number, review.label)
            snapshot = replace(snapshot, vouched_for=vouched_for)
    return replace(snapshot, offered_models=settings.offered_models)


async def _by_a_writer(repository: Repository, number: int, label: str) -> bool:
    """Say whether a person with write access added the label. The triage role and bots can add labels too."""
    added = await PullReviews(repository, number).labelers()
    last = next((actor for name, actor in reversed(added) if bare(name) == label), GHOST)
    return not last.bot and last != GHOST and await repository.permission(last.login) in WRITERS
