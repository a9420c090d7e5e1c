"""The builders, verdicts and causes that the real rules give to rebuilt pull requests."""

import pytest
import yaml

from crossgate.local.backtest.causes import CAUSES
from tests.backtest.history import APPS, CLAUDE, CODEX, CURSOR, DEPENDABOT, History, app, git, judged

BUILTIN = "review: {builtin: true}\n"
ASSISTED = "Retry uploads\n\nAssisted-by: Cursor:claude-opus-4.5"
FOOTER = "\n\n---------\n\nCo-authored-by: "


def squashed(folder, *commits, body="", **options):
    history = History({"AGENTLTL.yaml": "rules: []\n"})
    history.squash(1, history.work(*commits), body, **options)
    return history.save(folder)


def by(author):
    return {"message": "Bump a version", "by": author}


@pytest.mark.parametrize(
    ("commits", "policy", "reason"),
    [
        ([CLAUDE], APPS, "cross-family-approval"),
        ([CLAUDE], APPS + "mode: observe", "cross-family-approval"),
        ([CLAUDE], "reviewers: [{app: chatgpt-codex-connector, accept: comment}]", "cross-family-approval"),
        ([CLAUDE], "reviewers: [{app: house-critic, families: [google]}]", "cross-family-approval"),
        ([CLAUDE], "reviewers: [{app: gemini-code-assist, accept: comment}]", None),
        ([CLAUDE, CODEX], BUILTIN, "cross-family-approval"),
        ([CLAUDE], BUILTIN + "approvals: 2", "cross-family-approval"),
        ([CLAUDE], "review: {builtin: true, models: [claude-opus-5.5]}", None),
        ([CURSOR], BUILTIN + "unknown_builder: two-families", "cross-family-approval"),
        (["By hand"], "undeclared: pass", "exempt"),
        (["By hand"], "exempt: {authors: [mina]}", "exempt"),
        (["By hand", by("Noor <noor@example.com>")], "exempt: {authors: [mina]}", None),
    ],
)
def test_every_reviewer_approves_and_decide_weighs_them(tmp_path, commits, policy, reason):
    item = judged(squashed(tmp_path, *commits), policy)[1]
    assert item.reason == reason if reason else item.verdict == "wait"


def test_automation_needs_only_an_app(tmp_path):
    item = judged(squashed(tmp_path, by(DEPENDABOT), by=DEPENDABOT))[1]
    assert (item.builders, item.reason) == ((), "app-approval")


def test_an_app_does_not_approve_what_it_opened(tmp_path):
    house = app("house", 77)
    policy = "reviewers: [{app: house, families: [google]}]\nundeclared: any-reviewer"
    assert judged(squashed(tmp_path, by(house), by=house), policy)[1].verdict == "wait"


PATH = {"message": CLAUDE, "files": {"src/billing/tax.py": ""}}


@pytest.mark.parametrize(
    ("cause", "commits", "policy", "change"),
    [
        ("path", [PATH], APPS + "person_required: {paths: [src/billing]}", {"person_required": {}}),
        ("branch", [CLAUDE], APPS + "person_required: {branches: [main]}", {"person_required": {}}),
        ("agent-rules", [CLAUDE], APPS + "agent_rules: require", {"agent_rules": "show"}),
        ("unearned", [CLAUDE], APPS + "autonomy: {earn_after: 5}", {"autonomy": None}),
        ("unknown-builder", [CURSOR], APPS, {"unknown_builder": "two-families"}),
        ("undeclared", ["By hand"], APPS, {"undeclared": "any-reviewer"}),
        ("no-reviewer", [CLAUDE], "{}", {"reviewers": ["gemini-code-assist"]}),
        ("no-independent-reviewer", [CLAUDE, CODEX], APPS, {"reviewers": ["gemini-code-assist"]}),
        ("too-few-approvals", [CLAUDE], APPS + "approvals: 2", {"approvals": 1}),
    ],
)
def test_the_key_that_a_cause_names_lifts_it(tmp_path, cause, commits, policy, change):
    folder = squashed(tmp_path, *commits)
    assert judged(folder, policy)[1].causes == (cause,)
    assert list(change) == [CAUSES[cause].key.partition(".")[0]]
    assert judged(folder, yaml.safe_dump(yaml.safe_load(policy) | change))[1].verdict == "pass"


def test_a_cause_that_no_reviewer_could_lift_comes_first(tmp_path):
    folder = squashed(tmp_path, {"message": CURSOR, "files": {".github/workflows/ci.yml": ""}})
    assert judged(folder, "{}")[1].causes == ("control-file", "unknown-builder", "no-reviewer")


def test_an_outsiders_work_needs_a_person(tmp_path):
    history = History()
    history.merge(1, history.work({"message": CLAUDE, "by": "Eve <eve@example.com>"}), "eve")
    git(history.save(tmp_path), "config", "remote.origin.url", "https://github.com/acme/shop")
    assert judged(tmp_path, BUILTIN)[1].causes == ("outsider",)


def test_a_commit_is_held_to_the_rules_of_its_day(tmp_path):
    digest = git(tmp_path, "hash-object", "--stdin", stdin=b"rules: []\n")
    history = History({"AGENTLTL.yaml": "rules: []\n"})
    history.squash(1, history.work(stamped := f"{CLAUDE}\nCrossgate-Rules: {digest}"))
    history.push("Tighten the rules", {"AGENTLTL.yaml": "rules: [x]\n"})
    history.squash(2, history.work(stamped))
    items = judged(history.save(tmp_path), APPS + "agent_rules: require")
    assert (items[1].causes, items[2].causes) == ((), ("agent-rules",))


@pytest.mark.parametrize(
    ("commits", "body", "builders"),
    [
        pytest.param([CLAUDE], "", ("anthropic",), id="a squash that dropped the trailers"),
        pytest.param(
            [CLAUDE], CODEX, ("anthropic", "openai"), id="a builder that only the description names"
        ),
        pytest.param(
            [f"{CURSOR}\nAayudha-Model: gpt-5"],
            "Co-authored-by: Cursor <cursoragent@cursor.com>",
            ("openai",),
            id="a copied trailer is no second agent",
        ),
    ],
)
def test_builders_come_from_the_commits_and_the_squash(tmp_path, commits, body, builders):
    assert judged(squashed(tmp_path, *commits, body=body))[1].builders == builders
