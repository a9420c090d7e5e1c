"""What `backtest` gives the rules: sizes, code owners, teams, instruction files and spot checks."""

import json

import pytest

from tests.attribution.command import crossgate
from tests.support.git_history import APPS, CLAUDE, History, git, judged

BUILTIN = "review: {builtin: true}\n"
TEXT = "".join(f"line {n}\n" for n in range(40))
OWNERS = APPS + "rules: [{name: owners, require: {code_owners: true}}]"


def changing(history, files):
    return history.work({"message": CLAUDE, "files": files})


def over(lines):
    return APPS + f"rules: [{{name: large, when: {{lines_over: {lines}}}, require: {{person: true}}}}]"


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_moved_file_counts_only_its_changed_lines_and_others_work_is_left_out(tmp_path, method):
    history = History({"old.py": TEXT})
    moved = {"old.py": None, "new\tname.py": TEXT.replace("line 3\n", "three\n"), "logo.png": "\0\n" * 9}
    marks = changing(history, moved)
    history.push("Another change", {"other.py": TEXT * 3})
    getattr(history, method)(1, marks)
    folder = history.save(tmp_path)
    assert [judged(folder, over(lines))[1].causes for lines in (1, 2)] == [("rule",), ()]


def test_lines_that_a_partial_clone_lacks_count_as_too_many(tmp_path):
    history = History()
    for number in (1, 2):
        history.squash(number, history.work(CLAUDE), CLAUDE)
    git(history.save(tmp_path / "origin"), "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--bare", "--filter=blob:none", f"file://{tmp_path / 'origin'}", "partial")
    output = crossgate("backtest", tmp_path / "partial", "--policy=-", stdin=over(9).encode(), COLUMNS="200")[
        1
    ]
    assert [text for text in ("All: 0 of 2", "The lines of 2") if text not in output] == []


def test_owners_are_those_of_each_base_and_the_output_names_them(tmp_path):
    history = History()
    history.squash(1, changing(history, {"billing/a.py": "1\n"}))
    history.push(
        "Name owners", {".github/CODEOWNERS": "/billing/ @acme/billing\n", "CODEOWNERS": "* @noor\n"}
    )
    history.squash(2, changing(history, {"billing/a.py": "2\n"}))
    history.squash(3, changing(history, {"cart.py": "3\n"}))
    arguments = ("backtest", history.save(tmp_path), "--policy=-")
    result = json.loads(crossgate(*arguments, "--json", stdin=OWNERS.encode())[1])
    assert [item["causes"] for item in result["items"]] == [[], ["rule"], []]
    default, owners = result["items"][1]["requirements"]
    assert (default["met"], default["can_meet"]) == (True, [])
    assert (owners["rule"], owners["met"], owners["can_meet"]) == ("owners", False, ["acme/billing"])
    assert result["requirements"][1] == {
        "rule": "owners",
        "need": "code-owners",
        "applies": 3,
        "met": 2,
        "can_meet": ["acme/billing"],
        "any_person": False,
    }
    words = " ".join(crossgate(*arguments, stdin=OWNERS.encode(), COLUMNS="200")[1].split())
    assert [text for text in ("owners code owners 3 2 acme/billing", "- Teams.") if text not in words] == []


def test_a_rule_for_a_teams_work_is_never_missed(tmp_path):
    history = History()
    history.squash(1, history.work(CLAUDE))
    policy = APPS + 'rules: [{name: new, when: {authors: "@acme/new"}, require: {from: "@acme/new"}}]'
    assert judged(history.save(tmp_path), policy)[1].requirements[1].can_meet == ("acme/new",)


@pytest.mark.parametrize(
    ("policy", "causes"),
    [
        (BUILTIN, ()),
        ("review: {builtin: true, models: [claude-opus-5.5, gpt-6.1-sol]}\n", ("instruction-files",)),
    ],
)
def test_two_other_families_pass_instructions_and_never_a_workflow(tmp_path, policy, causes):
    history = History()
    history.squash(1, changing(history, {"AGENTS.md": "Test.\n"}))
    history.squash(2, changing(history, {".github/workflows/ci.yml": "on: push\n"}))
    items = judged(history.save(tmp_path), policy + "instruction_files: two-families")
    assert (items[1].causes, items[2].causes) == (causes, ("control-file",))


def test_a_spot_check_takes_about_its_share(tmp_path):
    history = History()
    for number in range(1, 61):
        history.squash(number, history.work(CLAUDE), CLAUDE, ref=False)
    causes = [item.causes for item in judged(history.save(tmp_path), APPS + "spot_check: 25").values()]
    assert set(causes) == {(), ("spot-check",)}
    assert 7 <= causes.count(("spot-check",)) <= 23
