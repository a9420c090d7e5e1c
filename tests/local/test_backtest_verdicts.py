"""The builders, verdicts and causes that the real rules give to rebuilt pull requests."""

import pytest
import yaml

from crossgate.local.backtest.causes import CAUSES
from crossgate_checks.policy import Policy
from tests.support.git_history import APPS, CLAUDE, CODEX, CURSOR, DEPENDABOT, MINA, History, app, git, judged

BUILTIN = "review: {builtin: true}\n"
ASSISTED = "Retry uploads\n\nAssisted-by: Cursor:claude-opus-4.5"
OPUS = "Claude Opus 4.5 <noreply@anthropic.com>"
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
        ("unknown-app", [CLAUDE, by(app("house", 77))], APPS, {"automation": ["house[bot]"]}),
        ("undeclared", ["By hand"], APPS, {"undeclared": "two-families"}),
        ("undeclared-commits", [CLAUDE, "By hand"], BUILTIN, {"undeclared": "two-families"}),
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


def test_every_key_that_a_cause_names_exists():
    assert {cause.key.partition(".")[0] for cause in CAUSES.values() if cause.key} <= set(Policy.model_fields)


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


UNDECLARED = ("undeclared-commits",)


@pytest.mark.parametrize(
    ("commits", "body", "causes"),
    [
        pytest.param([CLAUDE, by(DEPENDABOT)], "", (), id="automation adds nothing"),
        pytest.param(
            [CLAUDE, by(DEPENDABOT) | {"committer": MINA}], "", UNDECLARED, id="unless a person committed it"
        ),
        pytest.param([CLAUDE, "By hand"], ASSISTED, (), id="a description that names a model covers them"),
        pytest.param(
            [ASSISTED, "By hand"], f"* {ASSISTED}\n\n* By hand", UNDECLARED, id="a copied message does not"
        ),
    ],
)
def test_unmarked_commits_beside_an_agents(tmp_path, commits, body, causes):
    assert judged(squashed(tmp_path, *commits, body=body))[1].causes == causes


@pytest.mark.parametrize(
    ("body", "causes"),
    [
        pytest.param(f"* {CLAUDE}\n\n* By hand{FOOTER}{OPUS}", UNDECLARED, id="one is unmarked"),
        pytest.param(f"* {CLAUDE}\n\n* By hand", UNDECLARED, id="with no footer"),
        pytest.param(f"* {CLAUDE}\n\n* {CLAUDE}{FOOTER}{OPUS}", (), id="both are marked"),
        pytest.param(f"* One\n\n* Two{FOOTER}{OPUS}", (), id="the agent was their author"),
        pytest.param(f"* One\n\n* Two\n\nCo-authored-by: {OPUS}", (), id="an older footer"),
        pytest.param(f"It does two things.\n\n* One\n\n* {ASSISTED}", (), id="a description's bullets"),
    ],
)
def test_a_squash_with_no_ref_shows_the_commits_that_it_lists(tmp_path, body, causes):
    assert judged(squashed(tmp_path, "Lost", body=body, ref=False))[1].causes == causes


@pytest.mark.parametrize(("slipped_in", "causes"), [("", ()), ("more\n", UNDECLARED)])
def test_merging_the_default_branch_in_adds_work_only_if_the_diff_changes(tmp_path, slipped_in, causes):
    lines = "".join(f"{n}\n" for n in range(40))
    history = History({"a": lines})
    (own,) = history.work({"message": CLAUDE, "files": {"a": f"{lines}own\n", "b": "new\n"}})
    other = history.push("Edit the top", {"a": f"-1\n{lines}"})
    update = history.commit([own, other], "Merge branch 'main'", {"a": f"-1\n{lines}own\n{slipped_in}"})
    history.squash(1, [own, update])
    assert judged(history.save(tmp_path))[1].causes == causes


def test_what_the_instructions_import_or_link_to_needs_a_person(tmp_path):
    files = {"CLAUDE.md": ("docs/agents.md",), "docs/agents.md": "Follow @style.md\n", "docs/style.md": ""}
    history = History(files)
    for number, path in enumerate(["docs/agents.md", "docs/style.md", "docs/other.md"], 1):
        history.squash(number, history.work({"message": CLAUDE, "files": {path: f"{files.get(path)}\n"}}))
    causes = {number: item.causes for number, item in judged(history.save(tmp_path)).items()}
    assert causes == {1: ("control-file",), 2: ("control-file",), 3: ()}
