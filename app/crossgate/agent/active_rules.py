"""The rule file that a session's hooks are enforcing.

A host skips hooks silently in a folder that it does not trust, so a file's presence proves nothing.
"""

import re
from pathlib import Path

from crossgate.agent.places import state_path


def note_active_rules(session: str, text: bytes | None) -> None:
    if text is None:
        _path(session).unlink(missing_ok=True)
    elif text != active_rules(session):
        _path(session).parent.mkdir(parents=True, exist_ok=True)
        _path(session).write_bytes(text)


def active_rules(session: str) -> bytes | None:
    return _path(session).read_bytes() if session and _path(session).exists() else None


def _path(session: str) -> Path:
    return Path(state_path("sessions", re.sub(r"[^\w-]", "_", session)[:128] + ".yaml"))
