"""The lines that say which host and models built a change, and under which rules."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crossgate.agent.active_rules import active_rules
from crossgate.agent.hosts import COPILOT
from crossgate.agent.logs import Models, read_models
from crossgate.agent.places import RULE_FILE, repository_root
from crossgate.agent.sessions import Session
from crossgate.agent.settings import ASSISTED_BY, AgentSettings
from crossgate.agent.trailers import ASSISTED, CRITIC, HOST, MODEL, RULES, joined
from crossgate.base.git import git


class Stamp(NamedTuple):
    lines: list[str]
    notes: list[str]


def stamp_for(sessions: list[Session], *, live: bool = True, others: Sequence[Session] = ()) -> Stamp:
    """Make the stamp. `others` worked on it but are not running, so their logs are not waited for."""
    root = repository_root(".")
    settings = AgentSettings(root)
    stamps, notes, rule_texts = [], settings.faults, set()
    for session in (*sessions, *others):
        models = read_models(session, live=live and session in sessions)
        stamps.append(_model_lines(session.host.stamp_name, models, settings.trailers))
        notes += [note if models.builders else f"{note}, so only the host is named" for note in models.notes]
        # Hooks know a Copilot subagent by its parent's session, which is the name of the log's folder.
        hooked = models.log.parent.name if models.log and session.host is COPILOT else session.id
        rule_texts.add(active_rules(hooked))
    if root and Path(root, RULE_FILE).exists() and len(rule_texts) == 1 and (text := rule_texts.pop()):
        # --path applies git's line-ending rules, so a CRLF checkout gives the id of the committed blob.
        digest = git("hash-object", "--path", RULE_FILE, "--stdin", cwd=root, stdin=text)
        stamps.append([f"{RULES}: {digest}"])
    return Stamp(joined(stamps), notes)


def _model_lines(host: str, models: Models, style: str) -> list[str]:
    if style == ASSISTED_BY:
        lines = [f"{ASSISTED}: {host}:{model}" for model in models.builders] or [f"{ASSISTED}: {host}"]
    else:
        lines = [f"{HOST}: {host}", *(f"{MODEL}: {model}" for model in models.builders)]
    return lines + [f"{CRITIC}: {model}" for model in models.critics]
