import contextlib
import json
import os
import pty
import subprocess

import pytest

from tests.attribution.command import CROSSGATE, crossgate
from tests.support.git_history import APPS, CLAUDE, CODEX, CURSOR, History, git

POLICY = ".github/crossgate.yml"


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    history = History({POLICY: APPS})
    history.merge(1, history.work(CLAUDE))
    history.squash(2, history.work("By hand"))
    history.squash(3, history.work(CURSOR), CURSOR, ref=False)
    history.rebase(4, history.work(CODEX))
    return history.save(tmp_path_factory.mktemp("origin"))


def result(*arguments, **options):
    status, output, errors = crossgate("backtest", *arguments, "--json", **options)
    assert status == 0, errors
    return json.loads(output)


def test_the_json(origin):
    def item(number, builders, *causes):
        verdict, reason = ("wait", "needs-person") if causes else ("pass", "cross-family-approval")
        return {
            "number": number,
            "builders": builders,
            "verdict": verdict,
            "reason": reason,
            "causes": [*causes],
        }

    found = result(origin)
    met = [[each["met"] for each in pull.pop("requirements")] for pull in found["items"]]
    assert met == [[True], [False], [False], [True]]
    assert found == {
        "pulls": 4,
        "agent": 3,
        "passed": 2,
        "agent_passed": 2,
        "causes": {"unknown-builder": 1, "undeclared": 1},
        "policy_keys": {"unknown-builder": "unknown_builder", "undeclared": "undeclared"},
        "squash_only": 1,
        "uncounted": 0,
        "requirements": [
            {
                "rule": "default",
                "need": "approvals",
                "applies": 4,
                "met": 2,
                "can_meet": [],
                "any_person": True,
            }
        ],
        "items": [
            item(4, ["openai"]),
            item(3, ["unknown"], "unknown-builder"),
            item(2, [], "undeclared"),
            item(1, ["anthropic"]),
        ],
    }


def test_the_text(origin):
    status, output, errors = crossgate("backtest", origin, COLUMNS="200")
    (warning,) = errors.splitlines()
    assert (status, "`claude` comments but does not approve" in warning) == (0, True)
    lines = [" ".join(line.split()) for line in output.split("\n")]
    assert lines[:3] == [
        f"The newest pull requests merged into main, under {POLICY}:",
        "All: 2 of 4 (50%) could merge with no person",
        "Built by agents: 2 of 3 (67%) could merge with no person",
    ]
    assert "No sign of an agent 1 0 1 undeclared: set two-families" in lines
    assert "- An agent's model is unknown: cursor (1)" in lines
    assert "refs/pull/*/head" in output.partition("What git cannot show")[2]


def test_a_limit_and_another_policy(origin):
    items = result(origin, "--limit", "2", "--policy", "-", stdin=b"\xef\xbb\xbfreviewers: claude\r\n")[
        "items"
    ]
    assert [(item["number"], item["verdict"]) for item in items] == [(4, "pass"), (3, "wait")]


def test_a_policy_can_be_tried_before_it_is_committed(origin, tmp_path):
    git(tmp_path, "clone", origin, ".")
    (tmp_path / POLICY).write_text(APPS + "undeclared: pass\n")
    assert result(tmp_path / "src")["causes"] == {"unknown-builder": 1}


def test_with_no_policy_nothing_passes_and_it_says_why(tmp_path):
    history = History()
    history.squash(1, history.work(CLAUDE))
    output = crossgate("backtest", history.save(tmp_path), COLUMNS="200")[1]
    assert [
        text for text in ("0 of 1", "Policy has no reviewer", f"has no {POLICY}") if text not in output
    ] == []


@pytest.mark.parametrize(
    ("policy", "fault"),
    [("reviewer: [claude]\n", "line 1: reviewer: unknown key"), ("# caf\udce9\n", "plain UTF-8")],
)
def test_an_invalid_policy_is_refused(tmp_path, policy, fault):
    status, output, errors = crossgate("backtest", History({POLICY: policy}).save(tmp_path), "--json")
    assert (status, output) == (1, "")
    assert errors.startswith(POLICY)
    assert fault in errors


def test_what_cannot_be_read_is_refused(tmp_path):
    git(tmp_path, "init", "empty")
    for folder, cause in (("absent", "not a folder"), (".", "not a git repository"), ("empty", "no commits")):
        status, output, errors = crossgate("backtest", tmp_path / folder, "--json", LC_ALL="C")
        assert (status, output, cause in errors, errors.count("\n")) == (2, "", True, 1), errors


def test_a_history_with_no_pull_request(tmp_path):
    assert result(History().save(tmp_path))["pulls"] == 0
    assert crossgate("backtest", tmp_path)[1].startswith("No merged pull request was found on main.")


def test_odd_bytes_and_escapes_stay_text(tmp_path):
    history = History({POLICY: APPS})
    files = {".github/workflows/\x1b[2J[bold]\u202ecaf\udce9.yml": ""}
    history.squash(1, history.work({"message": f"Caf\udce9\n\n{CLAUDE}", "files": files, "by": "\udcff <>"}))
    output = crossgate("backtest", history.save(tmp_path), COLUMNS="200")[1]
    assert "Built by agents: 0 of 1" in output
    assert ".github/workflows/\\x1b[2J[bold]\\u202ecaf\ufffd.yml (1)" in output


def test_nothing_that_the_clone_names_is_run_or_fetched(tmp_path):
    lines = "".join(f"{n}\n" for n in range(40))
    history = History({POLICY: APPS, ".gitattributes": "* diff=x filter=x\n", "a": lines})
    (own,) = history.work({"message": CLAUDE, "files": {"a": f"{lines}own\n"}})
    other = history.push("Edit the top", {"a": f"top\n{lines}"})
    update = history.commit([own, other], "Merge", {"a": f"top\n{lines}own\n"}, by="Noor <noor@example.com>")
    history.merge(1, [own, update])
    git(history.save(tmp_path / "origin"), "config", "uploadpack.allowFilter", "true")
    ran = tmp_path / "ran"
    (script := tmp_path / "script").write_text(f"#!/bin/sh\ntouch {ran}\n")
    script.chmod(0o755)
    keys = "core.fsmonitor core.pager diff.external diff.x.command diff.x.textconv filter.x.clean gpg.program"
    for name, options in (("whole", ()), ("partial", ("--filter=blob:none",))):
        git(tmp_path, "clone", *options, f"file://{tmp_path / 'origin'}", name)
        for key in (*keys.split(), "remote.origin.uploadpack"):
            git(tmp_path / name, "config", key, script)
        assert [item["builders"] for item in result(tmp_path / name)["items"]] == [["anthropic"]]
    assert not ran.exists()


def test_a_partial_clone_says_what_it_lacks(tmp_path):
    history = History({POLICY: APPS, "AGENTS.md": "@a.md\n", "CLAUDE.md": "@b.md\n"})
    history.squash(1, history.work(CLAUDE), CLAUDE)
    git(history.save(tmp_path / "origin"), "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--bare", "--filter=blob:none", f"file://{tmp_path / 'origin'}", "partial")
    status, _, errors = crossgate("backtest", tmp_path / "partial")
    assert (status, f"lacks the content of {POLICY}" in errors) == (2, True)
    output = crossgate("backtest", tmp_path / "partial", "--policy=-", stdin=APPS.encode(), COLUMNS="200")[1]
    assert [text for text in ("All: 1 of 1", "this partial clone lacks") if text not in output] == []


def test_progress_goes_to_the_terminal_and_leaves_the_json_alone(origin):
    screen, terminal = pty.openpty()
    command = [CROSSGATE, "backtest", origin, "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as run:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        assert json.load(run.stdout)["pulls"] == 4
    os.close(screen)
    assert b"Judging pull requests" in shown
