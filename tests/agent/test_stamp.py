"""Commits made by real git, with the installed hook."""

import pytest

from crossgate.agent.hosts import Moment
from crossgate_checks.attribution import Identity, read_body, read_commit, rules_digest
from crossgate_checks.catalog import load_catalog
from crossgate_checks.rules.builders import families_of, resolve
from tests.agent.machine import COMMITTING, IN_COPILOT, SESSION, answered, event, json_lines, tool_call

HOST = "Aayudha-Host: copilot-cli"
STAMP = [HOST, "Aayudha-Model: gpt-5.4", "Aayudha-Model: claude-sonnet-5.5"]
COMMIT = "git commit -q --allow-empty"


@pytest.fixture(autouse=True)
def installed(machine):
    machine.crossgate("install --host copilot --apply")
    machine.copilot_log(answered("claude-sonnet-5.5"), answered("gpt-5.4"), COMMITTING)


def message(machine):
    return machine.sh("git log -1 --format=%B").stdout.strip()


def families(evidence):
    return families_of(resolve(evidence, load_catalog()))


def commit_families(machine):
    dev = Identity("Dev", "dev@example.com")
    return families(read_commit("0" * 40, message(machine), dev, dev, load_catalog()))


def test_an_agents_commit_gets_the_lines_and_nothing_else_from_the_log(machine):
    done = machine.sh(f"{COMMIT} --no-verify -m Greet -m 'Co-authored-by: A <a@example.com>'", **IN_COPILOT)
    assert message(machine).splitlines() == ["Greet", "", "Co-authored-by: A <a@example.com>", *STAMP]
    assert done.stdout + done.stderr == ""
    assert commit_families(machine) == {"anthropic", "openai"}


def test_a_persons_commit_gets_none(machine):
    machine.sh(f"{COMMIT} -m Mine", CLAUDE_PROJECT_DIR=".", COPILOT_HOME=str(machine.home / ".copilot"))
    assert message(machine) == "Mine"


@pytest.mark.parametrize(
    "text", ["#12 is fixed", "Split\n\nabove\n---\nbelow", "See\n\nhttps://example.com/a", "fix: Grüße 🙂"]
)
def test_the_message_stays_as_written(machine, text):
    machine.sh(f"{COMMIT} -F -", stdin=text, **IN_COPILOT)
    assert message(machine) == "\n".join([text, "", *STAMP])


def test_an_empty_message_still_aborts(machine):
    assert machine.sh(COMMIT, check=False, GIT_EDITOR="true", **IN_COPILOT).returncode == 1


@pytest.mark.parametrize("how", ["--no-edit", "-m Reworded", "--verbose"])
def test_amending_keeps_the_lines_and_puts_the_new_model_first(machine, how):
    machine.sh(f"git add . && {COMMIT} -m Greet", **IN_COPILOT)
    machine.copilot_log(answered("gpt-5.4"), answered("grok-4"), COMMITTING)
    machine.sh(f"{COMMIT} --amend {how}", GIT_EDITOR="true", **IN_COPILOT)
    assert message(machine).splitlines()[1:] == ["", HOST, "Aayudha-Model: grok-4", *STAMP[1:]]


def test_an_agents_rebase_moves_commits_as_they_are(machine):
    machine.sh("git switch -qc topic && touch a && git add a && git commit -qm Mine")
    machine.sh("touch b && git add b && git commit -qm Theirs", **IN_COPILOT)
    machine.sh(f"git switch -q main && {COMMIT} -m Later && git switch -q topic")
    machine.copilot_log(answered("grok-4"), COMMITTING)
    machine.sh("git rebase -q main", **IN_COPILOT)
    assert (machine.trailers("HEAD~"), machine.trailers()) == ([], STAMP)


def test_resolving_a_conflict_is_the_agents_work(machine):
    machine.sh("git switch -qc topic && echo 1 > a && git add a && git commit -qm Mine")
    machine.sh("git switch -q main && echo 2 > a && git add a && git commit -qm Other && git switch -q topic")
    machine.sh(
        "git rebase main; echo 3 > a && git add a && git rebase --continue", GIT_EDITOR="true", **IN_COPILOT
    )
    assert message(machine).splitlines() == ["Mine", "", *STAMP, "Aayudha-Model: unknown"]


def test_squashing_adds_no_duplicates(machine):
    machine.sh(
        f"touch a && git add a && {COMMIT} -m A && touch b && git add b && {COMMIT} -m B", **IN_COPILOT
    )
    editors = {"GIT_SEQUENCE_EDITOR": "sed -i.old 2s/pick/squash/", "GIT_EDITOR": "true"}
    machine.sh("git rebase -i HEAD~2", **editors, **IN_COPILOT)
    assert message(machine).splitlines() == ["A", "", "B", "", *STAMP]


@pytest.mark.parametrize("step", ["fixup", "fixup -C"])
@pytest.mark.parametrize("rebaser", [{}, IN_COPILOT], ids=["a person", "an agent"])
def test_a_fixup_keeps_the_lines_of_both_commits(machine, step, rebaser):
    for name, model in (("a", "gpt-5.4"), ("b", "grok-4")):
        machine.sh(f"touch {name} && git add {name} && {COMMIT} -m A -m '{HOST}\nAayudha-Model: {model}'")
    machine.sh("git rebase -i HEAD~2", GIT_SEQUENCE_EDITOR=f"sed -i.old '2s/pick/{step}/'", **rebaser)
    assert sorted(message(machine).splitlines()) == ["", "A", HOST, STAMP[1], "Aayudha-Model: grok-4"]


def test_a_person_who_rewords_keeps_the_lines_and_removes_them_only_in_the_editor(machine):
    machine.sh(f"{COMMIT} -m Greet", **IN_COPILOT)
    machine.sh(f"{COMMIT} --amend -m Reworded")
    assert message(machine).splitlines() == ["Reworded", "", *STAMP]
    machine.sh(f"{COMMIT} --amend", GIT_EDITOR="sed -i.old /^Aayudha/d")
    assert message(machine) == "Reworded"


@pytest.mark.parametrize("style", ["aayudha", "assisted-by"])
def test_a_host_with_no_log_does_not_hide_behind_another_model(machine, style):
    machine.write(".agents/crossgate.json", {"trailers": style})
    machine.sh(f"{COMMIT} -m Greet", **IN_COPILOT)
    machine.sh(f"{COMMIT} --amend --no-edit", COPILOT_CLI="1")
    assert commit_families(machine) == {"anthropic", "openai", "unknown"}

    said = {"type": "assistant", "message": {"model": "claude-opus-5-5"}}
    machine.write(machine.home / ".claude/projects/repo/inner.jsonl", json_lines(said))
    machine.sh(f"{COMMIT} -m Nested", COPILOT_CLI="1", CLAUDE_CODE_SESSION_ID="inner")
    assert commit_families(machine) == {"anthropic", "unknown"}


def test_amending_names_the_models_once_the_log_can_be_read(machine):
    machine.sh(f"{COMMIT} -m Greet", COPILOT_CLI="1")
    machine.sh(f"{COMMIT} --amend --no-edit", **IN_COPILOT)
    assert machine.trailers() == STAMP


def test_an_unreadable_log_gives_the_host_alone(machine):
    log = machine.copilot_log()
    log.unlink()
    log.mkdir()
    done = machine.sh(f"{COMMIT} -m Greet", **IN_COPILOT)
    assert machine.trailers() == [HOST]
    assert done.stderr.startswith("crossgate: the log of Copilot CLI cannot be read")
    assert commit_families(machine) == {"unknown"}


def test_a_half_written_line_is_reported_in_one_line(machine):
    log = machine.copilot_log(answered("gpt-5.4"), COMMITTING, '{"type":"assist')
    done = machine.sh(f"{COMMIT} -m Greet", **IN_COPILOT)
    assert machine.trailers() == STAMP[:2]
    assert done.stderr == f"crossgate: skipped 1 half-written or unreadable line(s) of {log}\n"


def test_a_failing_stamp_does_not_fail_the_hook(machine):
    done = machine.sh("crossgate hook git prepare-commit-msg missing", **IN_COPILOT)
    assert done.stderr.startswith("crossgate: this commit is not stamped: ")


def test_the_assisted_by_form_with_a_critic(machine):
    machine.write(".agents/crossgate.json", {"trailers": "assisted-by"})
    critic = event("assistant.fusion_phase_completed", phaseKind="critic", model="grok-4")
    machine.copilot_log(answered("gpt-5.4"), critic, COMMITTING)
    machine.sh(f"{COMMIT} -m Greet", **IN_COPILOT)
    assert machine.trailers() == ["Assisted-by: copilot-cli:gpt-5.4", "Aayudha-Critic-Model: grok-4"]
    assert commit_families(machine) == {"openai"}


def test_the_assisted_by_form_with_no_model_is_still_evidence(machine):
    machine.write(".agents/crossgate.json", {"trailers": "assisted-by"})
    machine.sh(f"{COMMIT} -m Greet", COPILOT_CLI="1")
    assert machine.trailers() == ["Assisted-by: copilot-cli"]
    assert commit_families(machine) == {"unknown"}


def test_an_agent_started_by_another_names_both(machine):
    machine.sh(f"{COMMIT} -m Greet", COPILOT_CLI="1", CLAUDECODE="1", GEMINI_CLI="1")
    assert machine.trailers() == [HOST, "Aayudha-Host: claude-code", "Aayudha-Host: gemini-cli"]
    assert commit_families(machine) == {"unknown", "anthropic", "google"}


def test_the_digest_is_the_committed_blobs_and_only_for_rules_that_hooks_enforce(machine):
    machine.write("AGENTLTL.yaml", "use:\r\n  - no-force-push\r\n")
    machine.sh("git config core.autocrlf true && git add AGENTLTL.yaml && git commit -qm Rules")
    machine.sh(f"{COMMIT} -m 'Hooks were skipped'", **IN_COPILOT)
    assert machine.trailers() == STAMP

    machine.refusal("git commit")
    machine.sh(f"{COMMIT} --amend --no-edit", **IN_COPILOT)
    assert machine.trailers() == STAMP
    machine.sh(f"{COMMIT} -m 'Hooks ran' && {COMMIT} --amend -m 'They still run'", **IN_COPILOT)
    assert rules_digest(message(machine)) == machine.sh("git rev-parse HEAD:AGENTLTL.yaml").stdout.strip()

    machine.write("AGENTLTL.yaml", "use: [")
    machine.refusal("git commit")
    machine.sh(f"{COMMIT} --amend --no-edit", **IN_COPILOT)
    assert machine.trailers() == STAMP


def test_gemini_cli_gets_the_stamp_hook_back_and_no_other(machine):
    machine.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", mode=0o755)
    log = machine.write(machine.home / "it's a log", json_lines({"type": "gemini", "model": "gemini-3-pro"}))

    def rewritten(command):
        call = tool_call(command, host="gemini")
        answer = machine.hook("gemini", Moment.BEFORE_TOOL, transcript_path=str(log), **call)
        return answer and answer["hookSpecificOutput"]["tool_input"]["command"]

    command = rewritten(f"{COMMIT} -m Greet")
    hooks_off = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": ""}
    machine.sh(command, GEMINI_CLI="1", **hooks_off)
    assert machine.trailers() == ["Aayudha-Host: gemini-cli", "Aayudha-Model: gemini-3-pro"]
    assert rewritten(command) == command
    assert rewritten("crossgate declare")
    assert not any(map(rewritten, ["git status", "cat .github/crossgate.yml", "ls .github/pull"]))


def test_declare_prints_the_same_lines_for_a_body(machine):
    body = machine.sh("crossgate declare", **IN_COPILOT).stdout
    assert body.splitlines() == STAMP
    assert families(read_body(body, load_catalog())) == {"anthropic", "openai"}
    assert machine.crossgate(f"declare --session {SESSION}") == body
    assert "No agent is running" in machine.crossgate("declare", status=1)
