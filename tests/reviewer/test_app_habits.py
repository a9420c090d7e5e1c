"""With the packaged catalog, nobody waits for an app that will not approve, or will not answer."""

import pytest

from crossgate_checks.catalog import load_catalog
from crossgate_checks.report import report
from tests.reviewer.test_plan import planned
from tests.support import snapshots
from tests.support.reviewing import CLAUDE as OPUS
from tests.support.reviewing import GPT
from tests.support.snapshots import CLAUDE, CODEX, GEMINI, RABBIT, decided, load, model, review

PACKAGED = load_catalog()
ASK_CODEX = 'To ask Codex, a person must comment "@codex review"'
BY_GPT = {"evidence": [model(GPT)]}


@pytest.fixture(autouse=True)
def packaged(monkeypatch):
    monkeypatch.setattr(snapshots, "CATALOG", PACKAGED)


def test_the_check_suggests_only_codex_and_says_who_must_ask():
    shown = report(decided(), PACKAGED)
    assert shown.title == f"Built by Anthropic: needs Codex or a person. {ASK_CODEX}"
    assert "thumbs-up" in shown.summary


@pytest.mark.parametrize(
    ("policy", "changes"),
    [({}, BY_GPT), ({"unknown_builder": "two-families"}, {"evidence": [model("auto")]})],
)
def test_an_app_that_only_comments_is_not_suggested_but_its_approval_counts(policy, changes):
    assert report(decided(policy, **changes), PACKAGED).title.endswith(": needs a person's approval")
    assert decided(policy, reviews=[review(CLAUDE), review(GEMINI)], **changes).verdict == "pass"


def test_one_that_approved_an_earlier_diff_is_suggested_again():
    assert decided(reviews=[review(CLAUDE, coverage="stale")], **BY_GPT).candidates == (CLAUDE.login,)


@pytest.mark.parametrize(
    ("app", "changes", "instead"), [(CODEX, {}, GPT), (GEMINI, {}, GPT), (CLAUDE, BY_GPT, OPUS)]
)
def test_the_built_in_reviewer_or_a_person_is_asked_at_once(app, changes, instead):
    plan = planned({"review": {"builtin": True, "summon": app.login}}, **changes).review_plan
    assert (plan.models, plan.apps) == ((instead,), ())
    alone = {"reviewers": [app.login], "review": {"summon": app.login, "people": "maintainer"}}
    decision = decided(alone, **changes)
    assert (decision.reason, decision.review_plan.apps, decision.review_plan.people) == (
        "needs-person",
        (),
        ("maintainer",),
    )
    assert (ASK_CODEX in report(decision, PACKAGED).title) == (app is CODEX)


def test_the_next_app_is_summoned_in_its_place():
    reviewers = [CODEX.login, {"app": RABBIT.login, "families": "google"}]
    decision = decided({"reviewers": reviewers, "review": {"summon": [CODEX.login, RABBIT.login]}})
    assert decision.review_plan.summon == (RABBIT.login,)


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"reviewers": ["Claude[bot]"]}, "`claude` comments but does not approve"),
        ({"reviewers": [GEMINI.login], "review": {"summon": GEMINI.login}}, "does not approve"),
        ({"reviewers": [CODEX.login], "review": {"summon": CODEX.login}}, "must comment `@codex review`"),
    ],
)
def test_a_warning_says_what_an_app_will_not_do(policy, words):
    (warning,) = load(policy).warnings
    assert words in warning


def test_codex_is_listed_without_a_warning():
    assert load({"reviewers": [CODEX.login]}).warnings == ()


def test_cursors_approval_policy_needs_a_person():
    assert decided(paths=["docs/APPROVAL_POLICY.md"], reviews=[review(CODEX)]).reason == "needs-person"
