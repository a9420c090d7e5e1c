"""Which models a host's log shows to have answered."""

import threading

import pytest

from crossgate.agent import logs
from crossgate.agent.hosts import CLAUDE, CODEX, COPILOT, GEMINI
from crossgate.agent.logs import read_models
from crossgate.agent.sessions import Session
from tests.agent.machine import COMMITTING, SESSION, answered, event, json_lines, observed


def models(host=COPILOT, session=SESSION, live=False):
    return read_models(Session(host, session), live=live)


def phase(kind, model, status="succeeded"):
    return event("assistant.fusion_phase_completed", phaseKind=kind, model=model, status=status)


@pytest.mark.parametrize(
    ("events", "builders", "critics"),
    [
        pytest.param(
            [answered("a"), answered("b"), answered("a"), answered("c")], "c a b", "", id="most recent first"
        ),
        pytest.param(
            [
                event("session.start", selectedModel="stale"),
                answered("a"),
                event("session.model_change", newModel="b"),
            ],
            "a",
            "",
            id="a model that was only selected did not answer",
        ),
        pytest.param(
            [
                event("session.usage_record", usage={"modelDisplayName": "parent"}),
                answered("sub") | {"agentId": "x"},
            ],
            "sub",
            "",
            id="a subagent counts under its own model",
        ),
        pytest.param(
            [
                answered("a"),
                event("tool.execution_complete", result={"content": json_lines(answered("quoted"))}),
            ],
            "a",
            "",
            id="a log quoted in a tool's output is text",
        ),
        pytest.param(
            [phase("draft", "a"), phase("critic", "c"), phase("revision", "b")], "b a", "c", id="a critic"
        ),
        pytest.param(
            [phase("primary", "a"), phase("critic", "c", "failed")], "a", "", id="a failed critic saw nothing"
        ),
        pytest.param(
            [phase("critic", "a"), phase("repair", "a")], "a", "", id="a critic that also built is a builder"
        ),
        pytest.param([phase("primary", "a"), phase("judge", "j")], "j a", "", id="a judge is not a critic"),
        pytest.param(
            [
                answered("hydrafusion", fusion={"sourceModel": "a", "phaseKind": "draft"}),
                answered("hydrafusion", fusion={"sourceModel": "c", "phaseKind": "critic"}),
            ],
            "a",
            "c",
            id="a fused message names its source",
        ),
        pytest.param(
            [answered("a"), answered(None, toolRequests=[{}])],
            "unknown a",
            "",
            id="an unnamed model is not hidden",
        ),
        pytest.param(
            [answered("a"), answered("b\nSigned-off-by: X")], "unknown a", "", id="a name cannot add a line"
        ),
        pytest.param(
            [event("other", model={"id": 1}) | {"message": "x"}, "\n", answered("a")],
            "a",
            "",
            id="other shapes",
        ),
        pytest.param(
            [event("assistant.message", content="cut \ud83d", model="a")], "a", "", id="half an emoji"
        ),
    ],
)
def test_a_copilot_log(machine, events, builders, critics):
    machine.copilot_log(*events)
    found = models()
    assert (found.builders, found.critics, found.notes) == (builders.split(), critics.split(), [])


def test_damaged_and_half_written_lines_are_skipped_and_reported(machine):
    log = machine.copilot_log(
        answered("a"), "\0\0\n", "[]\n", answered("b"), '{"type":"assistant.message","da'
    )
    assert models().builders == ["b", "a"]
    assert models().notes == [f"skipped 3 half-written or unreadable line(s) of {log}"]


def test_a_line_too_long_to_hold_does_not_hide_the_next(machine, monkeypatch):
    monkeypatch.setattr(logs, "_MAX_LINE_BYTES", 200)
    machine.copilot_log(answered("a"), event("tool.execution_complete", result="x" * 1000), answered("b"))
    assert models().builders == ["b", "a"]
    assert "skipped 1 " in models().notes[0]


def test_a_subagents_shell_finds_the_parents_log_and_not_a_newer_one(machine):
    usage = event("session.usage_record", usage={"accounting": {"sourceSessionId": "sub-shell"}})
    machine.copilot_log(answered("parent"), usage, answered("child"))
    machine.copilot_log(
        answered("stranger"), event("user.message", content=json_lines(usage)), session="other"
    )
    assert models(session="sub-shell").builders == ["child", "parent"]


@pytest.mark.parametrize("session", ["", "missing", "../session-state/" + SESSION, "*"])
def test_another_sessions_log_is_never_a_guess(machine, session):
    machine.copilot_log(answered("a"))
    assert models(session=session).builders == []


@pytest.mark.parametrize(
    "written",
    [
        pytest.param(None, id="not yet created"),
        pytest.param([answered("old")], id="a turn behind"),
        pytest.param([answered("old"), COMMITTING], id="behind, and in the middle of an earlier command"),
    ],
)
def test_a_late_log_is_waited_for(machine, written):
    if written:
        machine.copilot_log(*written)
    whole = [*(written or [answered("old")]), answered("new"), COMMITTING]
    host = threading.Timer(0.05, machine.copilot_log, whole)
    host.start()
    found = models(live=True)
    host.join()
    assert found.builders == ["new", "old"]


def test_claude_code_with_a_subagent(machine):
    def said(second, model):
        return {"type": "assistant", "timestamp": f"2026-01-01T00:00:0{second}Z", "message": {"model": model}}

    folder = machine.home / ".claude/projects/-repo"
    machine.write(
        folder / f"{SESSION}.jsonl", json_lines(said(1, "opus"), said(3, "sonnet"), said(4, "<synthetic>"))
    )
    machine.write(folder / SESSION / "subagents/agent-1.jsonl", json_lines(said(2, "haiku")))
    assert models(CLAUDE).builders == ["sonnet", "haiku", "opus"]


def test_codex_with_a_subagent(machine):
    for second, (thread, session, model) in enumerate(
        [(SESSION, SESSION, "a"), ("t2", SESSION, "b"), ("t3", "t3", "c")]
    ):
        turn = {
            "type": "turn_context",
            "timestamp": f"2026-01-01T00:00:0{second}Z",
            "payload": {"model": model},
        }
        log = machine.home / f".codex/sessions/2026/01/01/rollout-{second}-{thread}.jsonl"
        machine.write(log, json_lines({"type": "session_meta", "payload": {"session_id": session}}, turn))
    assert models(CODEX).builders == ["b", "a"]


def test_gemini_cli_with_a_subagent(machine):
    chats = machine.home / ".gemini/tmp/repo/chats"
    own = json_lines({"$set": {}}, {"type": "gemini", "timestamp": "1", "model": "pro"})
    machine.write(chats / f"session-2026-01-01T00-00-{SESSION[:8]}.jsonl", own)
    machine.write(
        chats / SESSION / "sub.jsonl", json_lines({"type": "gemini", "timestamp": "2", "model": "flash"})
    )
    assert models(GEMINI).builders == ["flash", "pro"]


@pytest.mark.parametrize(
    ("host", "sample", "place", "expected"),
    [
        (COPILOT, "copilot-events.jsonl", "session-state/{}/events.jsonl", ["claude-sonnet-5.5", "gpt-5.4"]),
        (
            COPILOT,
            "copilot-events-resume.jsonl",
            "session-state/{}/events.jsonl",
            ["gpt-5.4", "claude-sonnet-5.5"],
        ),
        (COPILOT, "copilot-events-apply-patch.jsonl", "session-state/{}/events.jsonl", ["gpt-6.1-sol"]),
        (
            CLAUDE,
            "claude-transcript-assistant.jsonl",
            "projects/p/{}.jsonl",
            ["served-by-other", "claude-sonnet-5-5"],
        ),
        (CODEX, "codex-rollout-model.jsonl", "sessions/2026/1/1/rollout-0-{}.jsonl", ["gpt-5.4"]),
    ],
)
def test_a_recorded_log_in_a_moved_home(machine, monkeypatch, host, sample, place, expected):
    monkeypatch.setenv(host.home_variable, str(machine.home / "moved"))
    machine.write(machine.home / "moved" / place.format(SESSION), observed(sample).read_bytes())
    assert models(host).builders == expected
