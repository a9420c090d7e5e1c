import msgspec
import pytest

from crossgate_checks.decide import decide
from crossgate_checks.decision import Decision
from crossgate_checks.model.snapshot import (
    GHOST,
    Actor,
    Author,
    DismissedObjection,
    RemovedLabel,
    Retraction,
    Role,
)
from tests.support.snapshots import (
    ADMIN,
    APPS,
    AUTHOR,
    CATALOG,
    CLAUDE,
    CODEX,
    DEPENDABOT,
    EARLIER,
    GEMINI,
    HEAD,
    HOUSE,
    MAINTAINER,
    NOW,
    critic,
    decided,
    load,
    model,
    override,
    pushed_by,
    review,
    snapshot,
    tool,
)

OUTSIDER = Actor(50, "outsider")
BY_CODEX, BY_PERSON = [review(CODEX)], [review(MAINTAINER)]
OBJECTION = [review(MAINTAINER, "changes-requested")]
UNKNOWN_TOOL = [tool("copilot")]
WITH_CRITIC = [model("claude-opus-5.5"), critic("gpt-6-luna")]
TWO, PAIRS, COUNT = {"approvals": 2}, {"unknown_builder": "two-families"}, {"critic": "count"}
DOCS, BUMPS = {"exempt": {"paths": "docs/**"}}, {"exempt": {"authors": "dependabot[bot]"}}
INCIDENT, RULES = {"person_required": {"labels": "Incident"}}, {"agent_rules": "require"}
RELEASES = {"person_required": {"branches": "release/*"}}
BUMP = {"opener": DEPENDABOT, "evidence": []}
RETRACTED = {
    "evidence": [model("claude-opus-5.5"), model("gpt-6-luna")],
    "reviews": BY_CODEX,
    "retractions": [Retraction(model("gpt-6-luna").key, ADMIN, "Pasted by mistake", NOW)],
}


def row(sentence, policy=None, **changes):
    return pytest.param(policy, changes, id=sentence)


def house(*families):
    return {"reviewers": [*APPS, {"app": "house", "families": families}]}


def dismissed(by, reviewer=MAINTAINER, can_write=True):
    return {"reviews": BY_CODEX, "dismissed_objections": [DismissedObjection(reviewer, can_write, by)]}


def removed(by):
    return {"reviews": BY_CODEX, "removed_labels": [RemovedLabel("incident", by)]}


CASES = {
    ("block", "changes-requested"): [
        row("a change request beats an approval", reviews=OBJECTION + BY_CODEX),
        row("a change request beats an override", reviews=OBJECTION, overrides=[override()]),
        row("the builder's own family can object", reviews=[review(CLAUDE, "changes-requested", "stale")]),
        row("a change request beats an exemption", DOCS, paths=["docs/a.md"], reviews=OBJECTION),
    ],
    ("pass", "override"): [
        row("an override passes a draft", overrides=[override()], draft=True),
        row("an override carries over", overrides=[override(coverage="carried-over")]),
        row("an override passes an invalid policy", {"aprovals": 1}, overrides=[override()]),
        row("an author may override by default", overrides=[override(AUTHOR)]),
    ],
    ("block", "invalid-policy"): [
        row("an invalid policy beats an approval", {"aprovals": 1}, reviews=BY_PERSON),
        row(
            "a typo does not lift override: never",
            {"aprovals": 1, "override": "never"},
            overrides=[override()],
        ),
    ],
    ("wait", "draft"): [row("an exempt draft waits", DOCS, paths=["docs/a.md"], draft=True)],
    ("pass", "exempt"): [
        row("every path is exempt", DOCS, paths=["docs/a.md", "docs/.b/c.md"]),
        row("every author is exempt", BUMPS, **BUMP),
        row("a bot may be named without its suffix", {"exempt": {"authors": "@Dependabot"}}, **BUMP),
        row("a commit does not mark a bot", BUMPS, **BUMP, authors=[pushed_by(Actor(DEPENDABOT.id, "x"))]),
        row("undeclared work may pass", {"undeclared": "pass"}, evidence=[]),
    ],
    ("pass", "person-approval"): [
        row("a person is named before an app", reviews=BY_CODEX + BY_PERSON),
        row("a person and an app make two", TWO, reviews=BY_CODEX + BY_PERSON),
        row("a person can approve what was not all read", gaps=["too many files"], reviews=BY_PERSON),
        row("one person repairs a policy", TWO | {"x": 1}, repairs_policy=True, reviews=BY_PERSON),
        row(
            "committers may approve",
            {"committers_may_approve": True},
            authors=[pushed_by(MAINTAINER)],
            reviews=BY_PERSON,
        ),
    ],
    ("pass", "cross-family-approval"): [
        row("another family approves", reviews=BY_CODEX),
        row("two families make two", TWO, reviews=[review(CODEX), review(GEMINI)]),
        row(
            "two families cover an unknown builder",
            PAIRS,
            evidence=UNKNOWN_TOOL,
            reviews=[review(CLAUDE), review(CODEX)],
        ),
        row(
            "a wide app does not crowd out two narrow ones",
            TWO | house("openai", "google"),
            reviews=[review(HOUSE), review(CODEX), review(GEMINI)],
        ),
        row(
            "policy bounds a tool",
            {"tools": {"Copilot": "Anthropic"}},
            evidence=UNKNOWN_TOOL,
            reviews=BY_CODEX,
        ),
        row(
            "policy names a private model",
            {"models": {"acme-*": "meta"}},
            evidence=[model("acme-1")],
            reviews=BY_CODEX,
        ),
        row("a retracted builder is gone", **RETRACTED),
        row("someone else removed the label", INCIDENT, **removed(MAINTAINER)),
        row("someone else dismissed the objection", **dismissed(ADMIN)),
        row("an outsider's objection may be dismissed", **dismissed(AUTHOR, OUTSIDER, can_write=False)),
        row(
            "an app on its own branch is no outsider", opener=CLAUDE, opener_can_write=False, reviews=BY_CODEX
        ),
        row("a writer may work from a fork", from_fork=True, reviews=BY_CODEX),
        row("a branch with a longer name", RELEASES, base="release-notes/1", reviews=BY_CODEX),
        row(
            "the agent's commits kept the rules",
            RULES | {"undeclared": "any-reviewer"},
            rules_digest="d",
            commits=[EARLIER, HEAD],
            commits_under_rules=[HEAD],
            reviews=BY_CODEX,
        ),
        row("rules are only shown by default", rules_digest="d", reviews=BY_CODEX),
        row("a spare critic is not named", COUNT, evidence=WITH_CRITIC, reviews=[review(GEMINI)]),
    ],
    ("pass", "app-approval"): [
        row("any app approves automation", **BUMP, reviews=[review(CLAUDE)]),
        row(
            "any app approves undeclared work", {"undeclared": "any-reviewer"}, evidence=[], reviews=BY_CODEX
        ),
    ],
    ("pass", "critic-approval"): [
        row("a critic of another family counts", COUNT, evidence=WITH_CRITIC),
        row("a critic makes up the number", COUNT | TWO, evidence=WITH_CRITIC, reviews=BY_PERSON),
    ],
    ("wait", "needs-review"): [
        row("a stale override does nothing", overrides=[override(coverage="stale")]),
        row("policy can forbid overrides", {"override": "never"}, overrides=[override()]),
        row(
            "policy can bar a pusher's override",
            {"override": "admin-not-author"},
            overrides=[override()],
            authors=[pushed_by(ADMIN)],
        ),
        row("a machine user cannot override", {"machine_users": "admin"}, overrides=[override()]),
        row("policy can forbid retractions", {"override": "never"}, **RETRACTED),
        row("one family counts once", TWO | house("openai"), reviews=[review(CODEX), review(HOUSE)]),
        row("half a pair is nothing", PAIRS, evidence=UNKNOWN_TOOL, reviews=BY_CODEX),
        row("apps can follow the required person", TWO, paths=["AGENTS.md"], reviews=BY_PERSON),
        row("a rename out of an exempt folder is not exempt", DOCS, paths=["docs/a.py", "src/a.py"]),
        row("an empty change is not exempt", DOCS, paths=[]),
        row("an agent ends an author's exemption", BUMPS, opener=DEPENDABOT),
        row("a critic is only shown by default", evidence=WITH_CRITIC),
        row(
            "every commit needs a critic",
            COUNT,
            evidence=[*WITH_CRITIC, model("claude-opus-5.5", EARLIER)],
            commits=[EARLIER, HEAD],
        ),
        row("an unknown critic is no critic", COUNT, evidence=[model("claude-opus-5.5"), critic("auto")]),
        row("no commits have no critic", COUNT, evidence=WITH_CRITIC, commits=[]),
    ],
    ("wait", "needs-person"): [
        row("no app is listed", {"reviewers": []}),
        row("the apps left share a family", {"approvals": 3} | house("openai")),
        row(
            "the only app left is an author",
            {"reviewers": CODEX.login},
            authors=[pushed_by(Actor(CODEX.id, "x"))],
        ),
        row(
            "a known builder cannot be half of a pair",
            PAIRS,
            evidence=[model("claude-opus-5.5"), model("gpt-6-luna"), tool("copilot", EARLIER)],
        ),
        row("three apps make one pair", PAIRS | TWO, evidence=UNKNOWN_TOOL),
        row(
            "pairs do not apply to undeclared work",
            PAIRS,
            evidence=[],
            reviews=[review(CLAUDE), review(CODEX)],
        ),
        row("a critic needs known builders", COUNT, evidence=[tool("copilot"), critic("gpt-6-luna")]),
        row("a critic is not a person", COUNT, evidence=WITH_CRITIC, paths=["CLAUDE.md"]),
        row("an unknown pusher holds an approval", awaiting_pusher=True, reviews=BY_PERSON),
        row(
            "an unknown pusher holds an override",
            {"reviewers": []},
            awaiting_pusher=True,
            overrides=[override()],
        ),
        row("an unknown pusher holds an exemption", BUMPS | {"reviewers": []}, **BUMP, awaiting_pusher=True),
        row(
            "a gap defeats an exemption", DOCS, paths=["docs/a.md"], gaps=["too many files"], reviews=BY_CODEX
        ),
        row("a control file defeats an exemption", DOCS, paths=["docs/AGENTS.md"]),
        row("a person's push ends automation", BUMPS, **BUMP, authors=[pushed_by(AUTHOR)], reviews=BY_CODEX),
        row("a person with a bot's name is not exempt", BUMPS, opener=Actor(7, "dependabot"), evidence=[]),
        row(
            "an unowned address is never exempt",
            {"exempt": {"authors": ["author", "ghost"]}},
            evidence=[],
            authors=[Author(GHOST, Role.COMMIT_AUTHOR)],
        ),
        row("an outsider opened it", opener_can_write=False, reviews=BY_CODEX),
        row("an app opened it from a fork", opener=CLAUDE, from_fork=True, reviews=BY_CODEX),
        row("a plain name protects a folder", {"person_required": {"paths": "src"}}, reviews=BY_CODEX),
        row("a path is protected", {"person_required": {"paths": "/src/"}}, reviews=BY_CODEX),
        row("the stack's base is protected", RELEASES, stack_base="release/1", reviews=BY_CODEX),
        row("a label asks for a person", INCIDENT, labels=["INCIDENT"], reviews=BY_CODEX),
        row("an author removed the label", INCIDENT, **removed(AUTHOR)),
        row("a deleted account removed the label", INCIDENT, **removed(GHOST)),
        row("an author dismissed a person's objection", **dismissed(AUTHOR)),
        row("an author dismissed an app's objection", **dismissed(AUTHOR, GEMINI, can_write=False)),
        row("an app cannot repair a policy", {"x": 1}, repairs_policy=True, reviews=BY_CODEX),
        row("a commit broke the rules", RULES, rules_digest="d", reviews=BY_CODEX),
        row(
            "an agent's commit was reworded, beside one that kept the rules",
            RULES | {"undeclared": "any-reviewer"},
            commits=["reworded", HEAD],
            evidence=[model("claude-opus-5.5"), model("claude-opus-5.5", "replaced")],
            rules_digest="d",
            commits_under_rules=[HEAD],
            reviews=BY_CODEX,
        ),
        row("there are no rules to keep", RULES, reviews=BY_CODEX),
        row(
            "any commit may be the body's agent's",
            RULES,
            rules_digest="d",
            reviews=BY_CODEX,
            evidence=[model("claude-opus-5.5", "body")],
        ),
    ],
}


@pytest.mark.parametrize(
    ("expected", "policy", "changes"),
    [pytest.param(expected, *case.values, id=case.id) for expected, cases in CASES.items() for case in cases],
)
def test_the_verdict(expected, policy, changes):
    decision = decided(policy, **changes)
    assert (decision.verdict, decision.reason) == expected
    assert msgspec.json.decode(msgspec.json.encode(decision), type=Decision) == decision


@pytest.mark.parametrize(
    "path",
    [
        ".github/crossgate.yml",
        ".github/crossgate.yaml",
        ".github/workflows/ci.yml",
        ".github/actions/a/b.js",
        ".github/hooks/a.json",
        ".github/instructions/a.md",
        ".github/skills/a/SKILL.md",
        ".github/agents/a.md",
        ".github/copilot-instructions.md",
        ".claude",
        ".claude/.x/y",
        ".codex/config.toml",
        ".gemini/a",
        ".agents/a",
        ".mcp.json",
        "AGENTLTL.yaml",
        ".coderabbit.yaml",
        "AGENTS.md",
        "a/.b/CLAUDE.md",
        "a\nb/GEMINI.md",
        ".github/CODEOWNERS",
    ],
)
def test_a_control_file_needs_a_person(path):
    assert decided(paths=["src/a.py", path], reviews=BY_CODEX).reason == "needs-person"


@pytest.mark.parametrize("path", [".github/FUNDING.yml", "src/my.mcp.json", "NOT_AGENTS.md", ".claudette/a"])
def test_a_lookalike_is_not_a_control_file(path):
    assert decided(paths=[path], reviews=BY_CODEX).verdict == "pass"


def test_only_apps_that_would_help_are_asked():
    decision = decided(TWO | house("openai"), reviews=BY_CODEX)
    assert (decision.candidates, decision.apps_missing) == ((GEMINI.login,), 1)


def test_an_approval_that_spans_two_families_is_done_without():
    decision = decided(TWO | house("openai", "google"), reviews=[review(HOUSE)])
    assert (decision.candidates, decision.apps_missing) == ((CODEX.login, GEMINI.login), 2)


def test_fifty_overlapping_apps_are_decided():
    families = sorted(set(CATALOG.families) - {"anthropic"})[:20]
    apps = [
        {"app": f"app{n}", "families": [families[n % 20], families[(n + 1 + n // 20) % 20]]}
        for n in range(50)
    ]
    assert decided({"reviewers": apps, "approvals": 8}).reason == "needs-review"
    assert decided({"reviewers": apps, "approvals": 11}).reason == "needs-person"


def test_an_invalid_repository_policy_keeps_the_organisations_locks():
    policy = load("\t", {"override": "never", "locked": "override"})
    assert decide(snapshot(overrides=[override()]), policy, CATALOG).reason == "invalid-policy"
