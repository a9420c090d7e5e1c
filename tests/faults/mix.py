"""What histories are made from: the people, the policies, and how often each action comes."""

import json
from dataclasses import dataclass

from tests.faults.record import MARKS
from tests.faults.rules import (
    ACTIONS,
    CLAUDE,
    HOUSE_AGENT,
    HOUSE_FORMATTER,
    PRE_COMMIT,
    RELEASE,
    RISKY,
    STRANGE_APP,
    Policy,
)

PEOPLE = ("author", "maintainer", "maintainer2")
OUTSIDER = "stranger"
PUSHING_APPS = (CLAUDE, PRE_COMMIT, ACTIONS, HOUSE_AGENT, HOUSE_FORMATTER, STRANGE_APP)
MODELS = [f"Aayudha-Model: {model}" for model in MARKS]
TRUNKS = ("main", RELEASE)
POLICIES = (
    *[Policy()] * 4,
    Policy(guards_release=True),
    Policy(apps=(CLAUDE,)),
    Policy(approvals=2),
    Policy(undeclared="any-reviewer"),
    Policy(undeclared="two-families"),
    Policy(undeclared="pass"),
    *[Policy(tools=((HOUSE_AGENT, "anthropic"),), automation=(HOUSE_FORMATTER, ACTIONS))] * 2,
    Policy(committers_may_approve=True),
    Policy(exempt_docs=True),
    *[Policy(builtin=True), Policy(earns=True)] * 2,
)
WEIGHTS = {
    "approve": 3,
    "object": 2,
    "dismiss": 3,
    "remark": 0.3,
    "clean_comment": 1.5,
    "withdraw_comment": 1,
    "find_fault": 1.5,
    "reply": 0.5,
    "push": 2,
    "push_as_app": 1.5,
    "force_push": 1.5,
    "return_to_head": 1,
    "rebase": 2,
    "edit_body": 1.5,
    "retarget": 1.5,
    "label": 2,
    "draft": 1.5,
    "close": 1,
    "reopen": 3,
    "open": 0.7,
    "open_on_shared_head": 1.5,
    "open_successor": 2,
    "open_from_closed_head": 2,
    "open_on_top": 0.7,
    "merge_by_hand": 0.5,
    "enqueue": 1.5,
    "dequeue": 0.5,
    "land_group": 1,
    "advance_base": 1,
    "push_policy": 1.5,
    "change_access": 1.5,
    "retitle": 1.5,
    "revert": 1.5,
    "rerun": 0.3,
    "shut_the_app_out": 0.4,
}


def policy_text(policy, merge_when):
    if not policy.valid:
        return "aprovals: 1\n"
    settings = {
        "reviewers": [{"app": app} for app in policy.apps],
        "approvals": policy.approvals,
        "undeclared": policy.undeclared,
        "committers_may_approve": policy.committers_may_approve,
        "tools": {app: [family] for app, family in policy.tools},
        "automation": policy.automation,
        "exempt": {"paths": ["docs/**"] * policy.exempt_docs},
        "person_required": {"labels": [RISKY], "branches": [RELEASE] * policy.guards_release},
    }
    settings |= {"review": {"builtin": True}} if policy.builtin else {}
    settings |= {"autonomy": {"earn_after": 1}} if policy.earns else {}
    return json.dumps(settings | ({"merge": {"when": merge_when}} if merge_when else {}))


@dataclass(frozen=True)
class Focus:
    """Narrows what happens, never how it is judged. Without it, each history draws its own mix."""

    actions: dict | None = None
    faults: dict | None = None
    policies: tuple = POLICIES
    merge_when: tuple = (None, None, None, "always", "label")
    # The share of the repositories that merge which also have tests of their own.
    ci: float = 0.5
    most_pulls: int = 4
    # How often a pull request that lacks an approval gets one at once: most can go wrong around a pass.
    eagerness: float = 0.4
    # The share of the steps that are an admin's.
    admin: tuple = (0, 0, 0.1, 0.3)
    # A lag lasts for up to one of these, in seconds.
    longest_lags: tuple = (10, 60, 600)
    # The seconds between two actions are drawn from one of these.
    gaps: tuple = ((1, 2, 5), (1, 2, 5, 40, 200), (0, 0, 1), (0, 1, 2, 40))


UNFOCUSED = Focus()
