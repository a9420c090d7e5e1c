"""A pull request as GitHub shows it now: the part of a read that is not kept as facts."""

from datetime import datetime

from msgspec import Struct

from crossgate_checks.history.facts import (
    Change,
    CommentWithdrawn,
    Dismissal,
    History,
    PullState,
    Remarked,
    Reviewed,
    UpdatedAt,
)
from crossgate_checks.model.snapshot import Actor, ReviewState


class ShownReview(Struct, frozen=True):
    id: int
    reviewer: Actor
    state: ReviewState
    at: datetime
    can_write: bool
    # GitHub moves this to heads that the reviewer never saw.
    commit: str | None


class CleanComment(Struct, frozen=True):
    """An unedited comment in which a reviewer app says that it found nothing."""

    author: Actor
    at: datetime
    head_prefix: str


class CurrentPull(Struct, frozen=True, kw_only=True):
    repository: str
    number: int
    title: str
    opener: Actor
    opened_at: datetime
    state: PullState
    opener_can_write: bool = True
    from_fork: bool = False
    stack_base: str | None = None
    paths: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
    reviews: tuple[ShownReview, ...] = ()
    clean_comments: tuple[CleanComment, ...] = ()
    gaps: tuple[str, ...] = ()
    rules_digest: str | None = None

    @property
    def change(self) -> Change:
        return self.state.change


def is_older_than_known(state: PullState, review_ids: set[int], history: History) -> bool:
    """Say whether a read is older than something that was already delivered or read."""
    known: list[PullState | UpdatedAt] = [*history.of(PullState), *history.of(UpdatedAt)]
    if any(fact.at > state.at for fact in known):
        return True
    return any(fact.at >= state.at and fact.review_id not in review_ids for fact in history.of(Reviewed))


def lacks_delivered(present: CurrentPull, history: History) -> bool:
    """Say whether a review or clean comment is known that the read does not show, whatever its time says."""
    known = {fact.review_id for fact in history.of(Dismissal)}
    known.update(fact.review_id for fact in history.of(Remarked) if fact.at >= present.state.at)
    if known - {review.id for review in present.reviews}:
        return True
    shown = {comment.at for comment in present.clean_comments}
    shown.update(fact.created_at for fact in history.of(CommentWithdrawn))
    return UpdatedAt(present.state.at) in history.of(UpdatedAt) and present.state.at not in shown
