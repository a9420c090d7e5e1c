"""Whom a decision plans to ask, and what it makes of the built-in reviewer's verdicts."""

from itertools import product

import pytest

from crossgate_checks.model.attempts import Asked, ReviewAttempt, ReviewOutcome
from crossgate_checks.model.snapshot import AttemptStatus, Coverage
from crossgate_checks.report import report
from crossgate_checks.rules.choice import DEFAULT_REVIEWER_MODELS, pick_reviewers
from tests.support.reviewing import CLAUDE, GEMINI, GPT
from tests.support.snapshots import CATALOG, CODEX, MAINTAINER, NOW, decided, model, override, review

TWO_FAMILIES = {"unknown_builder": "two-families"}


def verdict(by=GPT, outcome="approved", coverage="current", asked=None):
    attempt = ReviewAttempt(
        Asked.MODEL, asked or by, ReviewOutcome(outcome), NOW, diff=coverage, reported=(by,)
    )
    return AttemptStatus(attempt, Coverage(coverage), posted=True)


def planned(policy=None, **changes):
    policy = {"review": {"builtin": True}} | (policy or {})
    return decided(policy, offered_models=DEFAULT_REVIEWER_MODELS, **changes)


@pytest.mark.parametrize("two_families", [False, True])
def test_the_gate_chooses_as_pick_does(two_families):
    for chosen in product(*(([], [name]) for name in (CLAUDE, GPT, GEMINI, "auto"))):
        if names := [name for each in chosen for name in each]:
            decision = planned(TWO_FAMILIES if two_families else {}, evidence=[model(name) for name in names])
            picked = pick_reviewers(
                decision.builders, DEFAULT_REVIEWER_MODELS, CATALOG, two_families=two_families
            )
            assert (decision.review_plan.models, decision.reason == "needs-review") == (picked, bool(picked))


@pytest.mark.parametrize(
    ("policy", "changes"),
    [
        pytest.param({}, {"draft": True}, id="a draft"),
        pytest.param({}, {"awaiting_pusher": True}, id="an unknown pusher"),
        pytest.param({}, {"has_history": False}, id="crossgate check"),
        pytest.param({}, {"paths": ["AGENTS.md"]}, id="only a person will do"),
        pytest.param({}, {"evidence": []}, id="undeclared"),
        pytest.param({}, {"opener_can_write": False}, id="an outsider"),
        pytest.param({}, {"reviews": [review(MAINTAINER)]}, id="approved"),
        pytest.param({}, {"reviews": [review(MAINTAINER, "changes-requested")]}, id="blocked by a person"),
        pytest.param({}, {"overrides": [override()]}, id="overridden"),
        pytest.param({}, {"tried": [verdict(outcome="rejected")]}, id="rejected"),
        pytest.param({"exempt": {"paths": "src/**"}}, {}, id="exempt"),
        pytest.param({"aprovals": 1}, {}, id="an invalid policy"),
    ],
)
def test_no_model_or_app_is_asked_where_it_cannot_help(policy, changes):
    asking = {"review": {"builtin": True, "summon": CODEX.login}}
    assert planned(asking).review_plan.has_work
    assert not planned(asking | policy, **changes).review_plan.has_work


@pytest.mark.parametrize(
    ("policy", "changes", "models"),
    [
        ({"approvals": 2}, {}, (GPT, GEMINI)),
        ({"approvals": 2}, {"paths": ["AGENTS.md"]}, (GPT,)),
        ({"approvals": 2}, {"reviews": [review(CODEX)]}, (GEMINI,)),
        ({"undeclared": "any-reviewer"}, {"evidence": []}, (CLAUDE,)),
        ({"review": {"builtin": True, "models": ["grok-5", GEMINI.upper(), GPT]}}, {}, (GEMINI,)),
        ({"review": {"builtin": True, "models": "grok-5"}}, {}, ()),
        ({}, {"tried": [verdict(coverage="stale")]}, (GPT,)),
        ({}, {"tried": [verdict(GEMINI, "rejected", "stale")]}, (GEMINI,)),
        (TWO_FAMILIES, {"evidence": [model("auto")], "tried": [verdict(CLAUDE)]}, (GPT,)),
    ],
)
def test_the_models_that_are_asked(policy, changes, models):
    assert planned(policy, **changes).review_plan.models == models


@pytest.mark.parametrize(
    ("policy", "changes", "expected"),
    [
        pytest.param({}, {"tried": [verdict(coverage="carried-over")]}, "pass", id="carried over"),
        pytest.param({}, {"tried": [verdict(coverage="stale")]}, "wait", id="stale"),
        pytest.param({}, {"tried": [verdict(CLAUDE, asked=GPT)]}, "wait", id="the reported family decides"),
        pytest.param({}, {"tried": [verdict("mystery")]}, "wait", id="an unknown reviewer"),
        pytest.param({}, {"tried": [verdict(outcome="incomplete")]}, "wait", id="a file left out"),
        pytest.param(
            {}, {"tried": [verdict()], "evidence": [model(GPT)]}, "wait", id="a builder found later"
        ),
        pytest.param({}, {"tried": [verdict()], "paths": ["AGENTS.md"]}, "wait", id="a person is required"),
        pytest.param({"review": {}}, {"tried": [verdict()]}, "wait", id="turned off since"),
        pytest.param(
            {"approvals": 2}, {"tried": [verdict()], "reviews": [review(CODEX)]}, "wait", id="one family"
        ),
        pytest.param(
            {}, {"tried": [verdict(outcome="rejected", coverage="stale")]}, "block", id="pushed over"
        ),
        pytest.param({}, {"tried": [verdict(outcome="rejected"), verdict(GEMINI)]}, "block", id="outvoted"),
    ],
)
def test_a_verdict_obeys_the_rules_of_any_review(policy, changes, expected):
    assert planned(policy, **changes).verdict == expected


def test_a_rejection_that_cannot_be_followed_up_goes_to_a_person():
    everyone = [model(name) for name in DEFAULT_REVIEWER_MODELS]
    changes = {"tried": [verdict(outcome="rejected", coverage="stale")], "evidence": everyone}
    title = report(planned(**changes), CATALOG).title
    assert title == "The built-in reviewer's objection stands: needs a person's approval"
    assert planned(reviews=[review(MAINTAINER)], **changes).verdict == "pass"
