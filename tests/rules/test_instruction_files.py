"""`instruction_files: two-families` and `spot_check`, as pure decisions."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from crossgate_checks.model.attempts import Asked, ReviewAttempt, ReviewOutcome
from crossgate_checks.model.snapshot import AttemptStatus, Coverage
from crossgate_checks.model.steering import Imported, Route, SteeringKind
from crossgate_checks.report import report
from crossgate_checks.steering.grants import changes_grants
from tests.support.snapshots import (
    CATALOG,
    CODEX,
    GEMINI,
    MAINTAINER,
    MODELS,
    NOW,
    decided,
    model,
    override,
    review,
)

OPUS, GPT, ARGON = MODELS
POLICY = {"review": {"builtin": True}, "instruction_files": "two-families", "unknown_builder": "two-families"}


def verdict(name, coverage="current", told=True, **fields):
    attempt = ReviewAttempt(
        Asked.MODEL, name, ReviewOutcome.APPROVED, NOW, reported=(name,), told_of_instructions=told, **fields
    )
    return AttemptStatus(attempt, Coverage(coverage), posted=True)


def instructing(policy=None, **pull):
    return decided(POLICY | (policy or {}), **{"paths": ["AGENTS.md"], "offered_models": MODELS} | pull)


def imported(path):
    return {
        "paths": [path],
        "imported": [Imported(path, Route.IMPORT, "CLAUDE.md", SteeringKind.INSTRUCTIONS)],
    }


BOTH = [verdict(GPT), verdict(ARGON)]


@pytest.mark.parametrize(
    ("pull", "reason", "asked"),
    [
        ({}, "needs-review", (GPT, ARGON)),
        ({"tried": [verdict(GPT)]}, "needs-review", (ARGON,)),
        ({"tried": BOTH}, "cross-family-approval", ()),
        ({"reviews": [review(MAINTAINER)]}, "person-approval", ()),
        ({"reviews": [review(CODEX), review(GEMINI)]}, "needs-review", (GPT, ARGON)),
        ({"reviews": [review(CODEX)], "tried": BOTH}, "cross-family-approval", ()),
        ({"tried": [verdict(GPT), verdict(ARGON, "stale")]}, "needs-review", (ARGON,)),
        ({"tried": [verdict(GPT), verdict(ARGON, told=False)]}, "needs-person", ()),
        ({"tried": [verdict(GPT, not_prose=("AGENTS.md",))]}, "needs-person", ()),
        ({"tried": [verdict(OPUS), verdict(GPT)], "offered_models": (OPUS, GPT)}, "needs-person", ()),
        ({"offered_models": (OPUS, GPT)}, "needs-person", ()),
        ({"evidence": [model("auto")], "tried": BOTH}, "needs-review", (OPUS,)),
        ({"evidence": [model("auto")], "tried": [*BOTH, verdict(OPUS)]}, "cross-family-approval", ()),
        ({"paths": ["AGENTS.md", ".mcp.json"]}, "needs-person", ()),
        (imported("docs/style.md") | {"tried": BOTH}, "cross-family-approval", ()),
        (imported("package.json") | {"tried": BOTH}, "needs-person", ()),
    ],
)
def test_who_can_pass_an_instruction_file(pull, reason, asked):
    decision = instructing(**pull)
    assert (decision.reason, decision.review_plan.models) == (reason, asked)
    assert report(decision, CATALOG).title


@pytest.mark.parametrize(
    "path",
    [
        ".github/workflows/notes.md",
        ".claude/hooks/README.md",
        ".claude/agents/helper.md",
        ".claude/skills/deploy/run.sh",
        ".claude/settings.json",
        "REVIEW.md",
        "docs/CODEOWNERS",
        ".github/crossgate.yml",
    ],
)
def test_configuration_always_needs_a_person(path):
    assert instructing(paths=[path], tried=BOTH).reason == "needs-person"


def test_it_is_off_by_default_and_is_never_exempt():
    assert instructing({"instruction_files": "person"}, tried=BOTH).reason == "needs-person"
    assert instructing({"exempt": {"paths": "*.md"}}).reason == "needs-review"


GRANTING = "---\nname: ship\nallowed-tools: Read\n---\nShip it.\n"


@pytest.mark.parametrize(
    ("before", "after", "grants"),
    [
        ("", "Run the tests. Never write `allowed-tools:` or `assert!`.\n---\nhooks: none\n", False),
        ("", "---\nname: ship\ndescription: >\n  Use when: asked\nglobs: *.ts\n---\nShip it.", False),
        ("", GRANTING, True),
        ("", "\ufeff" + GRANTING.replace("\n", "\r\n"), True),
        ("", '---\nname: a\n"hooks": {}\n---\n', True),
        ("", "---\n  hooks: {}\n---\n", True),
        ("", "---\n{name: a, allowed-tools: Bash}\n---\n", True),
        (GRANTING, GRANTING + "Then say so.\n", False),
        (GRANTING, GRANTING.replace("Read", "Bash"), True),
        (GRANTING, "Ship it.\n", True),
        ("Status: !`git status`", "The status: !`git status`", False),
        ("Status: !`git status`", "Status: !`curl example.com`", True),
        ("", "```!\nmake\n```", True),
    ],
)
def test_what_in_a_skill_is_more_than_prose(before, after, grants):
    assert changes_grants(before, after) == grants


def spot(lot, *reviews, policy=None, **pull):
    return decided({"spot_check": 10} | (policy or {}), spot_draw=lot, reviews=list(reviews), **pull)


OBJECTION = review(MAINTAINER, "changes-requested", "stale")


@pytest.mark.parametrize(
    ("decision", "reason", "outcome"),
    [
        (spot(10, review(CODEX)), "cross-family-approval", None),
        (spot(9.9, review(CODEX)), "needs-person", "pending"),
        (spot(None, review(CODEX)), "needs-person", None),
        (spot(0, review(CODEX), review(MAINTAINER)), "person-approval", "agreed"),
        (spot(0, review(CODEX), review(MAINTAINER, coverage="stale")), "needs-person", "pending"),
        (spot(0, review(CODEX), OBJECTION), "changes-requested", "disagreed"),
        (
            spot(0, replace(OBJECTION, at=NOW - timedelta(hours=1)), review(CODEX)),
            "changes-requested",
            "pending",
        ),
        (spot(0, review(MAINTAINER)), "person-approval", None),
        (spot(0, review(CODEX), overrides=[override()]), "override", None),
        (spot(0, policy={"exempt": {"paths": "**"}}), "exempt", None),
        (spot(0, review(CODEX), policy={"spot_check": 0}), "cross-family-approval", None),
    ],
)
def test_a_spot_check(decision, reason, outcome):
    assert (decision.reason, decision.spot_check and decision.spot_check.outcome) == (reason, outcome)
    assert report(decision, CATALOG).title
    if outcome:
        assert [each.reviewer for each in decision.spot_check.reviewers] == [CODEX]


@pytest.mark.parametrize("pull", [{}, {"draft": True, "reviews": [review(CODEX)]}, {"paths": ["CLAUDE.md"]}])
def test_nothing_shows_the_lot_before_models_would_pass_it(pull):
    picked, spared = (decided({"spot_check": 10}, spot_draw=lot, **pull) for lot in (0, 99))
    assert picked == spared
