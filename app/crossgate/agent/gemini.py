"""Gemini CLI switches git hooks off and gives its shell no session id, so a prefix supplies both.

The prefix names a folder that holds the stamp hook alone. The repository's own hooks stay off.
"""

import re

from crossgate.agent.events import Event
from crossgate.agent.places import state_path

SESSION_VARIABLE = "CROSSGATE_GEMINI_SESSION"
LOG_VARIABLE = "CROSSGATE_GEMINI_LOG"
HOOKS_FOLDER = "gemini-git-hooks"
# Gemini CLI holds the prefix against its list of allowed commands, so no other command gets it.
_NEEDS_SESSION = (
    r"(?s)\A(?>.*?\bgit\b).*\s(commit|merge|revert|rebase|cherry-pick|pull)\b|crossgate\S* +declare"
)


def wrap(event: Event) -> str:
    """The command to run in place of one that may commit; otherwise nothing."""
    command = event.command or ""
    if not re.search(_NEEDS_SESSION, command):
        return ""
    from crossgate.agent.install.git_hook import write_lone_hook

    write_lone_hook(state_path(HOOKS_FOLDER))
    return _prefix(event) + command


def unwrap(event: Event) -> None:
    """Take the prefix off again. Later hooks get the wrapped command, but rules apply to the model's own."""
    if event.command and SESSION_VARIABLE in event.command:
        event.calls[0].arguments["command"] = event.command.removeprefix(_prefix(event))


def _prefix(event: Event) -> str:
    import shlex

    variables = {
        SESSION_VARIABLE: event.session,
        LOG_VARIABLE: event.text("transcript_path"),
        "GIT_CONFIG_PARAMETERS": "'core.hooksPath={}'".format(state_path(HOOKS_FOLDER).replace("'", r"'\''")),
    }
    return f"export {' '.join(f'{name}={shlex.quote(value)}' for name, value in variables.items())}\n"
