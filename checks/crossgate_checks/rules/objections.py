"""Who can clear a change request or a label that calls for a person, and which of them still stand."""

from collections.abc import Iterable, Sequence

from crossgate_checks.decision import PersonRule
from crossgate_checks.model.snapshot import Actor, Author, Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.policy.apps import ListedApp
from crossgate_checks.policy.values import bare
from crossgate_checks.rules.accounts import app_of, may_be_author, why_ignored


def may_clear(actor: Actor, snapshot: Snapshot, policy: Policy) -> bool:
    """Only a person with write access, who is an author neither here nor where the work has been."""
    return (
        why_ignored(actor, actor.id not in snapshot.non_writers, None, policy) is None
        and not may_be_author(actor, snapshot)
        and all(actor.id != author.actor.id for author in snapshot.related_authors)
    )


class Objections:
    """The objections that need a person. A change request that blocks is among the reviews instead."""

    def __init__(self, snapshot: Snapshot, policy: Policy, apps: Sequence[ListedApp]) -> None:
        self._snapshot, self._policy, self._apps = snapshot, policy, apps
        self._carried = [
            each
            for each in snapshot.carried_objections
            if (
                self._request_stands(each.reviewer, each.reviewer_can_write, each.cleared_by)
                if each.reviewer
                else self._label_stands(each.label, each.cleared_by)
            )
        ]

    @property
    def subjects(self) -> dict[PersonRule, Iterable[str]]:
        return {
            PersonRule.REMOVED_LABEL: [
                label.name
                for label in self._snapshot.removed_labels
                if self._label_stands(label.name, [label.by])
            ],
            PersonRule.DISMISSED_OBJECTION: [
                str(each.reviewer)
                for each in self._snapshot.dismissed_objections
                if self._request_stands(each.reviewer, each.reviewer_can_write, [each.by])
            ],
            PersonRule.CARRIED_OBJECTION: [
                f"{each.reviewer} on #{each.number}" for each in self._carried if each.reviewer
            ],
            PersonRule.CARRIED_LABEL: [
                f"{each.label} on #{each.number}" for each in self._carried if not each.reviewer
            ],
        }

    @property
    def further_authors(self) -> tuple[Author, ...]:
        """While an objection is carried over, the authors where it was made cannot approve here."""
        return self._snapshot.related_authors if self._carried else ()

    def _request_stands(self, reviewer: Actor, can_write: bool, cleared_by: Sequence[Actor]) -> bool:
        return not (
            why_ignored(reviewer, can_write, app_of(reviewer, self._apps), self._policy)
            or any(actor.id == reviewer.id for actor in cleared_by)
            or self._is_cleared(cleared_by)
        )

    def _label_stands(self, name: str, cleared_by: Sequence[Actor]) -> bool:
        return bare(name) in self._policy.person_required.labels and not self._is_cleared(cleared_by)

    def _is_cleared(self, by: Sequence[Actor]) -> bool:
        return any(may_clear(actor, self._snapshot, self._policy) for actor in by)
