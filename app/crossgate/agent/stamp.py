"""The lines that say which host and models built a change, and under which rules."""

import re
from pathlib import Path
from typing import NamedTuple

from crossgate.agent.git import git
from crossgate.agent.hosts import COPILOT
from crossgate.agent.in_force import rules_in_force
from crossgate.agent.logs import Models, read_models
from crossgate.agent.places import RULE_FILE, repository_root
from crossgate.agent.sessions import Session
from crossgate.agent.settings import ASSISTED_BY, AgentSettings

RULES_TRAILER = "Crossgate-Rules"
STAMP_LINE = re.compile(rf"(?m)^((?:Aayudha-(?:Host|Model|Critic-Model)|Assisted-by|{RULES_TRAILER}): .*)\n?")


class Stamp(NamedTuple):
    lines: list[str]
    notes: list[str]


def stamp_for(sessions: list[Session], *, live: bool = True) -> Stamp:
    root = repository_root(".")
    settings = AgentSettings(root)
    stamp = Stamp([], settings.faults)
    rule_texts = set()
    for session in sessions:
        models = read_models(session, live=live)
        stamp.lines.extend(_model_lines(session.host.stamp_name, models, settings.trailers))
        stamp.notes.extend(
            note if models.builders else f"{note}, so only the host is named" for note in models.notes
        )
        # Hooks know a Copilot subagent by its parent's session, which is the name of the log's folder.
        hooked = models.log.parent.name if models.log and session.host is COPILOT else session.id
        rule_texts.add(rules_in_force(hooked))
    if root and Path(root, RULE_FILE).exists() and len(rule_texts) == 1 and (text := rule_texts.pop()):
        # --path applies git's line-ending rules, so a CRLF checkout gives the id of the committed blob.
        digest = git("hash-object", "--path", RULE_FILE, "--stdin", cwd=root, stdin=text)
        stamp.lines.append(f"{RULES_TRAILER}: {digest}")
    return stamp


def _model_lines(host: str, models: Models, style: str) -> list[str]:
    if style == ASSISTED_BY:
        lines = [f"Assisted-by: {host}:{model}" for model in models.builders] or [f"Assisted-by: {host}"]
    else:
        lines = [f"Aayudha-Host: {host}", *(f"Aayudha-Model: {model}" for model in models.builders)]
    return lines + [f"Aayudha-Critic-Model: {model}" for model in models.critics]
