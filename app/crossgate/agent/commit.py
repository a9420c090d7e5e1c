"""The git hook: puts the stamp in the message of an agent's commit."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from crossgate.agent.git import ask_git, git
from crossgate.agent.sessions import Session
from crossgate.agent.stamp import RULES_TRAILER, STAMP_LINE, stamp_for


def stamp_commit(message_file: str, sessions: list[Session]) -> None:
    path = Path(message_file)
    message = path.read_bytes().decode(errors="surrogateescape")
    command = _git_command()
    # A clean pick by rebase or cherry-pick only moves a commit, which may be a person's.
    if "commit" not in command and ask_git("rev-parse", "--quiet", "--verify", "CHERRY_PICK_HEAD"):
        return
    # Trailers would make an empty message look written, and git would no longer abort.
    if not _on_message(message, "stripspace", "--strip-comments"):
        return

    earlier = STAMP_LINE.findall(message)
    if "--amend" in command:  # With -m or -F the old message is not in the file.
        earlier += STAMP_LINE.findall(git("log", "-1", "--no-show-signature", "--format=%B"))
    stamp = stamp_for(sessions)
    lines = stamp.lines + [line.strip() for line in earlier if not line.startswith(RULES_TRAILER)]
    lines = sorted(dict.fromkeys(lines), key=lambda line: line.startswith(RULES_TRAILER))
    path.write_bytes(_with_trailers(STAMP_LINE.sub("", message), lines).encode(errors="surrogateescape"))
    for note in stamp.notes:
        print(f"crossgate: {note}", file=sys.stderr)


def _git_command() -> list[str]:
    """The arguments of the git that runs this hook. Git tells a hook nothing of `--amend -m`."""
    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            if Path(process.name()).stem == "git":
                return process.cmdline()
    return []


def _with_trailers(message: str, lines: list[str]) -> str:
    def interpret(text: str, trailers: list[str]) -> str:
        placement = ("--no-divider", "--where=end", "--if-exists=add", "--if-missing=add")
        return _on_message(
            text, "interpret-trailers", *placement, *(f"--trailer={each}" for each in trailers)
        )

    stamped = interpret(message.rstrip() + "\n", lines)
    # Git takes a closing paragraph such as a bare URL for a trailer, and respells it.
    if not set(message.split()) <= set(stamped.split()):
        stamped = interpret(f"{message.rstrip()}\n\n{lines[0]}\n", lines[1:])
    return stamped + "\n"


def _on_message(message: str, *arguments: str) -> str:
    # With no editor, "#12 is fixed" is text and not a comment.
    no_comments = ("-c", "core.commentChar=\x1f") if os.environ.get("GIT_EDITOR") == ":" else ()
    return git(*no_comments, *arguments, stdin=message.encode(errors="surrogateescape"))
