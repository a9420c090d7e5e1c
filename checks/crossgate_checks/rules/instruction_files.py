"""`instruction_files: two-families`: which steering files the built-in reviewer may pass, and who has."""

from crossgate_checks.catalog import Catalog
from crossgate_checks.catalog.steering import is_prose
from crossgate_checks.model.attempts import ReviewOutcome
from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.model.steering import SteeringKind
from crossgate_checks.policy import Policy
from crossgate_checks.steering.changes import steering_changes


def instruction_changes(snapshot: Snapshot, catalog: Catalog) -> list[str]:
    """Give the changed instruction files, by name alone: an imported script or manifest is not prose."""
    return [
        path
        for path, kind in steering_changes(snapshot, catalog).items()
        if kind is SteeringKind.INSTRUCTIONS and (is_prose(path) or catalog.steering.kind_of(path))
    ]


def open_to_models(snapshot: Snapshot, policy: Policy, catalog: Catalog) -> frozenset[str]:
    if policy.instruction_files == "person" or not policy.review.builtin:
        return frozenset()
    return frozenset(instruction_changes(snapshot, catalog)) - not_prose(snapshot)


def not_prose(snapshot: Snapshot) -> set[str]:
    return {path for each in snapshot.tried if each.is_current for path in each.attempt.not_prose}


def told_families(snapshot: Snapshot, policy: Policy, catalog: Catalog) -> set[str]:
    """Give those that approved the present diff, having been told what a change to instructions can do."""
    return {
        catalog.family_of(model, policy.models)
        for each in snapshot.tried
        if each.is_current and each.attempt.outcome is ReviewOutcome.APPROVED
        for model in each.attempt.reported
        if each.attempt.told_of_instructions
    }
