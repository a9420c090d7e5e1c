"""The built-in reviewer's verdicts as reviews, with each model family as a listed app of its own."""

import zlib
from collections.abc import Iterator

from msgspec.structs import replace

from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import PersonNeed, PersonRule
from crossgate_checks.model.attempts import SLUG_PREFIX, Asked, Cause, ReviewAttempt, ReviewOutcome
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.model.snapshot import (
    Actor,
    AttemptStatus,
    Coverage,
    Review,
    ReviewState,
    Signal,
    Snapshot,
)
from crossgate_checks.policy import Policy
from crossgate_checks.policy.apps import ListedApp
from crossgate_checks.rules.accounts import barred_from_approving, may_be_author, why_ignored
from crossgate_checks.rules.choice import independent_models
from crossgate_checks.rules.objections import may_clear


def reviewer_of(family: str) -> Actor:
    """Make an account for a model family. Its slash and negative id cannot match any account on GitHub."""
    return Actor(-1 - zlib.crc32(family.encode()), SLUG_PREFIX + family, bot=True)


def listed(family: str) -> ListedApp:
    actor = reviewer_of(family)
    return ListedApp(actor.login, actor.id, frozenset({family}), (Signal.APPROVAL,))


def is_from_outside(snapshot: Snapshot) -> bool:
    return snapshot.from_fork if snapshot.opener.bot else not snapshot.opener_can_write


def allowed_models(offered: tuple[str, ...], policy: Policy) -> list[str]:
    """The operator's models that policy chooses, in the policy's order."""
    by_name = {model.lower(): model for model in offered}
    return [by_name[name] for name in policy.review.models or by_name if name in by_name]


def has_nothing_to_dismiss(rejection: AttemptStatus) -> bool:
    """Say whether a rejection has no change request on GitHub: refused, withdrawn or only a comment."""
    return rejection.is_current and rejection.posted and rejection.change_request is None


class Builtin:
    def __init__(
        self, snapshot: Snapshot, policy: Policy, catalog: Catalog, builders: frozenset[str]
    ) -> None:
        self._snapshot, self._policy, self._catalog = snapshot, policy, catalog
        self._is_on = policy.review.builtin
        self._runs = [
            self._as_it_counts(each, builders)
            for each in snapshot.tried
            if self._is_on and each.attempt.asked is Asked.MODEL
        ]
        self.lacks_label = is_from_outside(snapshot) and not snapshot.vouched_for
        rejections = [each for each in self._runs if each.attempt.outcome is ReviewOutcome.REJECTED]
        self.rejected_rounds = len({each.attempt.diff for each in rejections})
        self.rejected_in = tuple(sorted({e.attempt.taken_from for e in rejections if e.attempt.taken_from}))

        self._words = self._last_words()
        self.answered = {family for family, word in self._words.items() if word.is_current}
        models = allowed_models(snapshot.offered_models, policy) if self._is_on else []
        independent = independent_models(builders, models, catalog, policy.models)
        if self.answered:  # Drop old verdicts of families that can no longer be asked.
            self._words = {f: w for f, w in self._words.items() if w.is_current or f in independent}
        self.setback = self._setback()
        self.cause = self._cause(bool(independent))
        halted = self.cause or self.setback
        # For each family that can still be asked about this diff, its model.
        self.available = {f: m for f, m in independent.items() if not halted and f not in self.answered}

        standing = {
            family: word
            for family, word in self._words.items()
            if word.attempt.outcome is ReviewOutcome.REJECTED and not self._is_dismissed(word)
        }
        # A rejection that was handed to a person no longer blocks, but only a person's approval then passes.
        self._handed_over = {f: word for f, word in standing.items() if halted or self._is_overruled(word)}
        self.objections = {f: word for f, word in standing.items() if f not in self._handed_over}

    @property
    def apps(self) -> list[ListedApp]:
        return [listed(family) for family in {**self._words, **self.available}]

    @property
    def reviews(self) -> Iterator[Review]:
        for family, word in self._words.items():
            if word.attempt.outcome is ReviewOutcome.APPROVED:
                state = ReviewState.APPROVED
            elif family in self._handed_over:
                continue
            else:
                state = ReviewState.CHANGES_REQUESTED if family in self.objections else ReviewState.DISMISSED
            yield Review(reviewer_of(family), state, word.attempt.at, coverage=word.coverage)

    @property
    def person_needs(self) -> Iterator[PersonNeed]:
        by_author = [
            e for e in self._runs if e.dismissed_by and may_be_author(e.dismissed_by, self._snapshot)
        ]
        for rule, families in (
            (PersonRule.DISMISSED_OBJECTION, {self._family(each.attempt) for each in by_author}),
            (PersonRule.MODEL_OBJECTION, set(self._handed_over)),
        ):
            if families:
                yield PersonNeed(rule, tuple(str(reviewer_of(family)) for family in sorted(families)))

    def _as_it_counts(self, run: AttemptStatus, builders: frozenset[str]) -> AttemptStatus:
        """Void an approval whose images were seen by a family that is a builder, or is unknown."""
        attempt = run.attempt
        lookers = {self._catalog.family_of(model, self._policy.models) for model in attempt.image_models}
        # If the reviewer's own family is a builder, its approval does not count anyway, and another is asked.
        approves = attempt.outcome is ReviewOutcome.APPROVED and self._family(attempt) not in builders
        if approves and not lookers.isdisjoint(builders | {UNKNOWN}):
            return replace(run, attempt=replace(attempt, outcome=ReviewOutcome.NOT_INDEPENDENT))
        return run

    def _is_dismissed(self, rejection: AttemptStatus) -> bool:
        """Say whether a dismissal counts. An author's calls for a person; an app's or a reader's is void."""
        by, snapshot = rejection.dismissed_by, self._snapshot
        return by is not None and (may_be_author(by, snapshot) or may_clear(by, snapshot, self._policy))

    def _is_overruled(self, rejection: AttemptStatus) -> bool:
        """Say whether a person approved after a rejection that has no change request to dismiss."""
        barred = {author.id for author in barred_from_approving(self._snapshot, self._policy)}
        return has_nothing_to_dismiss(rejection) and any(
            review.state is ReviewState.APPROVED
            and review.coverage is not Coverage.STALE
            and review.at > rejection.attempt.at
            and review.reviewer.id not in barred
            and not why_ignored(review.reviewer, review.can_write, None, self._policy)
            for review in self._snapshot.reviews
        )

    def _family(self, attempt: ReviewAttempt) -> str:
        families = {self._catalog.family_of(model, self._policy.models) for model in attempt.reported}
        return families.pop() if len(families) == 1 else UNKNOWN

    def _last_words(self) -> dict[str, AttemptStatus]:
        """For each family, its verdict on the present diff, or else its latest."""

        def weight(each: AttemptStatus) -> tuple[object, ...]:
            objects = each.is_current and each.attempt.outcome is ReviewOutcome.REJECTED
            return each.is_current, objects, each.attempt.at, each.dismissed_by is not None

        decisive = (
            e for e in self._runs if e.attempt.outcome in (ReviewOutcome.APPROVED, ReviewOutcome.REJECTED)
        )
        return {self._family(each.attempt): each for each in sorted(decisive, key=weight)}

    def _setback(self) -> ReviewAttempt | None:
        present = (each.attempt for each in self._runs if each.is_current and not each.attempt.passing)
        return next(
            (a for a in present if a.outcome not in (ReviewOutcome.APPROVED, ReviewOutcome.REJECTED)), None
        )

    def _cause(self, has_independent_model: bool) -> Cause | None:
        if not self._is_on:
            return None
        if self.rejected_rounds >= self._policy.review.rounds:
            return Cause.ROUNDS
        if any(word.is_current and word.dismissed_by for word in self._words.values()):
            return Cause.DISMISSED
        if not self._snapshot.offered_models:
            return Cause.NO_ENGINE
        if not has_independent_model:
            return Cause.NO_MODEL
        return Cause.NO_LABEL if self.lacks_label else None
