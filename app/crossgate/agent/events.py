"""A hook's payload, read into one shape, and its answer, written in the host's own."""

from __future__ import annotations

import json
import os

from crossgate.agent.hosts import CLAUDE, COPILOT, GEMINI, Host, Moment
from crossgate.agent.tools import SHELL, Call, calls_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class PayloadError(Exception):
    pass


class Event:
    def __init__(self, host: Host, name: str, raw: bytes, *, user_level: bool = False) -> None:
        self.host, self.name, self.raw, self.user_level = host, name, raw, user_level
        self.moment = host.events[name]
        try:
            self.payload: dict[str, Any] = json.loads(raw)
        except (ValueError, RecursionError) as error:
            raise PayloadError(f"it is not JSON ({error})") from None
        if not isinstance(self.payload, dict):
            raise PayloadError("it is not a JSON object")
        self.session = self.text("sessionId", "session_id")
        self.cwd = self.text("cwd") or "."
        self.in_subagent = bool(self.text("agentId", "agent_id"))
        self.calls = self._calls() if self.moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL) else []

    def text(self, *spellings: str) -> str:
        for key in spellings:
            if (value := self.payload.get(key)) is not None:
                if not isinstance(value, str):
                    raise PayloadError(f"its {key} is not text")
                return value
        return ""

    @property
    def command(self) -> str | None:
        """The command line, if this is a call of the host's shell tool."""
        is_shell = len(self.calls) == 1 and self.calls[0].tool == SHELL
        return self.calls[0].arguments["command"] if is_shell else None

    @property
    def folder(self) -> str:
        """Where the call runs. Some hosts let the model choose that for each command."""
        given = self.calls[0].arguments if self.command is not None else {}
        chosen = given.get("workdir") or given.get("dir_path") or ""
        return os.path.abspath(os.path.join(self.cwd, str(chosen)))  # noqa: PTH100, PTH118

    @property
    def sender(self) -> Host:
        """Copilot CLI also runs Claude Code's hooks, with a timestamp that Claude Code does not send."""
        by_copilot = self.host is CLAUDE and "COPILOT_CLI" in os.environ and "timestamp" in self.payload
        return COPILOT if by_copilot else self.host

    def _calls(self) -> list[Call]:
        if not (tool := self.text("toolName", "tool_name")):
            raise PayloadError("it names no tool")
        try:
            return calls_of(tool, self.payload.get("toolArgs", self.payload.get("tool_input")))
        except ValueError as error:
            raise PayloadError(f"its arguments cannot be read ({error})") from None


class HookReply:
    def __init__(self, *, refusal: str = "", ask: bool = False, note: str = "", warning: str = "") -> None:
        self.refusal = refusal  # Why the call may not run, or the turn may not end.
        self.ask = ask  # The user may overrule the refusal.
        self.note = note  # For the model.
        self.warning = warning  # For the user.
        self.command = ""  # To run in place of the model's.


def render(answer: HookReply, host: Host, name: str) -> dict[str, object]:
    """Give the reply in the host's format. It never says "allow", so permission prompts still apply."""
    moment = host.events[name]
    top: dict[str, object] = {}
    specific: dict[str, object] = {}
    if answer.refusal and (moment is Moment.FINISH or host is GEMINI):
        top = {"decision": "deny" if host is GEMINI else "block", "reason": answer.refusal}
    elif answer.refusal:
        # The other hosts would run a call that a hook wants to ask about.
        decision = "ask" if answer.ask and host in (COPILOT, CLAUDE) else "deny"
        specific = {"permissionDecision": decision, "permissionDecisionReason": answer.refusal}
    elif answer.command:
        specific = {"tool_input": {"command": answer.command}}

    if host is COPILOT:  # Copilot CLI can reach the user only through the model.
        warning = answer.warning and f"Tell the user: {answer.warning}"
        note = "\n\n".join(filter(None, (answer.note, warning)))
        return top | specific | ({"additionalContext": note} if note else {})
    if answer.warning:
        top["systemMessage"] = answer.warning
    if answer.note:
        specific["additionalContext"] = answer.note
    return top | ({"hookSpecificOutput": {"hookEventName": name, **specific}} if specific else {})
