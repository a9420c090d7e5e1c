"""The rules that put a person among the approvers. A new one is a line in `person_needs`."""

from collections.abc import Iterable, Sequence

from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import AgentRules, PersonNeed, PersonRule
from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.policy.apps import ListedApp
from crossgate_checks.policy.values import bare
from crossgate_checks.rules.autonomy import suspended, unearned
from crossgate_checks.rules.objections import Objections
from crossgate_checks.steering.changes import steering_changes
from crossgate_checks.text.protective import protected_branches, protected_paths


def person_needs(
    snapshot: Snapshot,
    policy: Policy,
    catalog: Catalog,
    apps: Sequence[ListedApp],
    rules: AgentRules | None,
    open_to_models: frozenset[str],
) -> tuple[PersonNeed, ...]:
    asked, opener = policy.person_required, snapshot.opener
    bases = filter(None, (snapshot.base, snapshot.stack_base))
    subjects: dict[PersonRule, Iterable[str]] = {
        PersonRule.PAUSED: [
            f"{pause.by}: {pause.reason}" if pause.reason else str(pause.by) for pause in snapshot.pauses
        ],
        PersonRule.OUTSIDER: [str(opener)] if not opener.bot and not snapshot.opener_can_write else [],
        PersonRule.APP_FROM_FORK: [str(opener)] if opener.bot and snapshot.from_fork else [],
        PersonRule.CONTROL_FILE: steering_changes(snapshot, catalog).keys() - open_to_models,
        PersonRule.PATH: filter(protected_paths(asked.paths).match, snapshot.paths),
        PersonRule.BRANCH: filter(protected_branches(asked.branches).match, bases),
        PersonRule.LABEL: [label for label in snapshot.labels if bare(label) in asked.labels],
        **Objections(snapshot, policy, apps).subjects,
        PersonRule.INCOMPLETE: (*snapshot.gaps, *snapshot.import_gaps),
        PersonRule.AGENT_RULES: rules.outside if rules and policy.agent_rules == "require" else [],
        PersonRule.UNEARNED: unearned(snapshot, policy.autonomy),
        PersonRule.REVERT_UNREAD: suspended(snapshot, policy.autonomy),
    }
    return tuple(
        PersonNeed(rule, tuple(names)) for rule, found in subjects.items() if (names := sorted(set(found)))
    )
