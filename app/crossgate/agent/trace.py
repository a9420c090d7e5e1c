"""Recording calls in AgentLTL's trace, each with the exit status that is really known of it.

The library takes every command of a line but the last to have succeeded, so `pytest | tail` would
always count as a pass. To the library, an entry with neither result nor status has an unknown outcome.
"""

from typing import Any

from agentltl_coding import Guard  # type: ignore[import-untyped]

from crossgate.agent.tools import SHELL, Call

Entry = dict[str, Any]


def traces(guard: Guard) -> tuple[list[Entry], list[Entry]]:
    return guard.trace, guard.project_trace


def record(guard: Guard, call: Call, call_id: str, output: str, status: int | None) -> bool:
    """Add a call to the traces, and say whether the outcome of all of it is known."""
    guard.record(call.tool, call.arguments, call_id, output, status=status)
    return call.tool != SHELL or note_result(guard, call_id, status)


def note_result(guard: Guard, call_id: str, status: int | None) -> bool:
    """Give a line's exit status to the commands that it applies to, and say whether that is all of them."""
    known: list[bool] = []
    for trace in traces(guard):
        line = _latest_line(trace, call_id)
        known = _proved_by_success(line) if status == 0 else [status is not None] * len(line)
        for entry, is_known in zip(line, known, strict=True):
            if is_known:
                entry["status"] = status
            else:
                entry.pop("status", None)
                entry.pop("result", None)
    return all(known)


def _latest_line(trace: list[Entry], call_id: str) -> list[Entry]:
    """Give the entries of the last command line with this id. A host may reuse an id, or give none."""
    entries = [entry for entry in trace if entry.get("cli", {}).get("tool_call_id") == call_id]
    starts = [position for position, entry in enumerate(entries) if entry["cli"]["index"] == 0]
    return entries[max(starts, default=0) :]


def _proved_by_success(line: list[Entry]) -> list[bool]:
    """A command succeeded if it certainly ran and only `&&` leads from it to the end of the line."""
    proved: list[bool] = []
    substitution_depth, ran = None, True
    for shell in (entry["cli"] for entry in line):
        operator, depth = shell["operator"], shell["depth"]
        if substitution_depth is not None and depth < substitution_depth:
            substitution_depth = None
        if substitution_depth is None and operator == "$()":
            substitution_depth = depth
        if substitution_depth is not None:
            proved.append(False)
            continue
        if operator not in ("&&", "wrap"):
            proved = [False] * len(proved)
            ran = not shell["conditional"]
        proved.append(ran)
    return proved
