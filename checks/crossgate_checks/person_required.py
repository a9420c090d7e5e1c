"""The rules that put a person among the approvers. A new one is a line in `person_needs`."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from re import Pattern

from crossgate_checks.autonomy import suspended, unearned
from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import AgentRules, PersonNeed, PersonRule
from crossgate_checks.globs import compile_globs, compile_with_folders
from crossgate_checks.objections import Objections
from crossgate_checks.policy import POLICY_PATHS, Policy
from crossgate_checks.policy.apps import ListedApp
from crossgate_checks.policy.values import bare
from crossgate_checks.snapshot import Snapshot

# What steers the gate, the agents or the reviewers. A folder's own name is here as it could be a link.
_CONTROL_PATHS = (
    *POLICY_PATHS,
    ".github/{workflows,actions,hooks,instructions,skills,agents}{,/**}",
    ".github/copilot-instructions.md",
    ".{claude,codex,gemini,agents}{,/**}",
    ".mcp.json",
    "AGENTLTL.yaml",
    "**/{AGENTS.md,CLAUDE.md,GEMINI.md,CODEOWNERS}",
)


def person_needs(
    snapshot: Snapshot, policy: Policy, catalog: Catalog, apps: Sequence[ListedApp], rules: AgentRules | None
) -> tuple[PersonNeed, ...]:
    asked, opener = policy.person_required, snapshot.opener
    bases = filter(None, (snapshot.base, snapshot.stack_base))
    subjects: dict[PersonRule, Iterable[str]] = {
        PersonRule.PAUSED: [
            f"{pause.by}: {pause.reason}" if pause.reason else str(pause.by) for pause in snapshot.pauses
        ],
        PersonRule.OUTSIDER: [str(opener)] if not opener.bot and not snapshot.opener_can_write else [],
        PersonRule.APP_FROM_FORK: [str(opener)] if opener.bot and snapshot.from_fork else [],
        PersonRule.CONTROL_FILE: filter(_control_paths(catalog).match, snapshot.paths),
        PersonRule.PATH: filter(compile_with_folders(asked.paths).match, snapshot.paths),
        PersonRule.BRANCH: filter(compile_globs(asked.branches).match, bases),
        PersonRule.LABEL: [label for label in snapshot.labels if bare(label) in asked.labels],
        **Objections(snapshot, policy, apps).subjects,
        PersonRule.INCOMPLETE: snapshot.gaps,
        PersonRule.AGENT_RULES: rules.outside if rules and policy.agent_rules == "require" else [],
        PersonRule.UNEARNED: unearned(snapshot, policy.autonomy),
        PersonRule.REVERT_UNREAD: suspended(snapshot, policy.autonomy),
    }
    return tuple(
        PersonNeed(rule, tuple(names)) for rule, found in subjects.items() if (names := sorted(set(found)))
    )


@lru_cache(maxsize=8)
def _control_paths(catalog: Catalog) -> Pattern[str]:
    return compile_globs((*_CONTROL_PATHS, *(path for app in catalog.reviewers for path in app.config_paths)))
