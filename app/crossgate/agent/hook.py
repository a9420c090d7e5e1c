"""`crossgate hook HOST EVENT`: a payload on stdin, and one JSON answer or nothing on stdout."""

import json
import os
import sys

from crossgate.agent import human_only
from crossgate.agent.events import Answer, Event, PayloadError, render
from crossgate.agent.hosts import CLAUDE, COPILOT, GEMINI, HOSTS, Host, Moment
from crossgate.agent.places import RULE_FILE, nearest, repository_root
from crossgate.agent.settings import AgentSettings

GIT_HOOK = "prepare-commit-msg"


def run_hook(host_name: str, event_name: str, arguments: list[str]) -> int:
    if (host_name, event_name) == ("git", GIT_HOOK) and arguments:
        return _stamp(arguments[0])
    if (host := HOSTS.get(host_name)) is None:
        return _usage(f"there is no host {host_name!r}", list(HOSTS))
    if event_name not in host.events:
        return _usage(f"{host.title} has no event {event_name!r}", list(host.events))
    answer = answer_to(host, event_name, sys.stdin.buffer.read(), user_level="--user" in arguments)
    if rendered := render(answer, host, event_name):
        print(json.dumps(rendered))
    return 0


def answer_to(host: Host, name: str, raw: bytes, *, user_level: bool = False) -> Answer:
    try:
        return _answer(Event(host, name, raw, user_level=user_level))
    except PayloadError as error:
        trouble = f"Crossgate cannot read the {name} payload from {host.title}: {error}."
    except Exception as error:  # Hosts hide a crash, and most then run the call unchecked.
        trouble = f"Crossgate's {name} hook failed: {type(error).__name__}: {error}."
    if host.events[name] is Moment.BEFORE_TOOL:
        return Answer(refusal=f"{trouble} The call was not checked, so it was not run. Tell the user.")
    return Answer(warning=f"{trouble} Run `crossgate doctor`.")


def _answer(event: Event) -> Answer:
    root = repository_root(event.cwd)
    if _copilot_answers_itself(event, root):
        return Answer()
    if event.host is GEMINI:
        from crossgate.agent import gemini

        gemini.unwrap(event)

    if event.moment is Moment.BEFORE_TOOL and (refusal := human_only.refusal(event, AgentSettings(root))):
        return Answer(refusal=refusal)

    answer = Answer()
    if rule_file := nearest(RULE_FILE, event.cwd):
        from crossgate.agent.rules import enforce

        answer = enforce(event, rule_file, root or event.cwd)

    if event.moment is Moment.START:
        answer.warning = "\n".join(filter(None, [answer.warning, *_setup_faults(event.host, root)]))
    elif event.moment is Moment.BEFORE_TOOL and event.host is GEMINI:
        answer.command = gemini.wrap(event)
    return answer


def _copilot_answers_itself(event: Event, root: str | None) -> bool:
    """Copilot CLI also runs Claude Code's hooks, with a timestamp that Claude Code does not send."""
    sent_by_copilot = event.host is CLAUDE and "COPILOT_CLI" in os.environ and "timestamp" in event.payload
    return sent_by_copilot and (COPILOT.is_installed(root) or COPILOT.is_installed(None))


def _setup_faults(host: Host, root: str | None) -> list[str]:
    from crossgate.agent.install.git_hook import ensure_git_hook

    faults = AgentSettings(root).faults
    if root and host is not GEMINI and not ensure_git_hook(root):
        faults.append(
            f"Commits here will not be stamped. Run `crossgate install --host {host.name} --apply`."
        )
    return faults


def _stamp(message_file: str) -> int:
    try:
        from crossgate.agent.commit import stamp_commit
        from crossgate.agent.sessions import current_sessions

        stamp_commit(message_file, current_sessions())
    except Exception as error:  # Whatever went wrong, the commit goes ahead.
        print(f"crossgate: this commit is not stamped: {error}", file=sys.stderr)
    return 0


def _usage(fault: str, choices: list[str]) -> int:
    print(f"crossgate hook: {fault}; choose from {', '.join(choices)}", file=sys.stderr)
    return 2
