"""The git hook: stamps an agent's commit, and keeps the stamps of the commits that anyone's replaces."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from crossgate.agent.git import ask_git, git
from crossgate.agent.sessions import Session
from crossgate.agent.trailers import STAMP_LINE, is_rules_line, joined


def stamp_commit(message_file: str, sessions: list[Session]) -> None:
    path = Path(message_file)
    message = path.read_bytes().decode(errors="surrogateescape")
    command, folded = _git_command(), _folded_commits()
    # Git leaves out their messages for `fixup` and `--amend -m`.
    replaced = [*folded, "HEAD"] if folded or "--amend" in command else []
    earlier = [stamp for commit in replaced if (stamp := _stamp_of(commit))]
    written = STAMP_LINE.findall(message)
    # A clean pick by rebase or cherry-pick only moves a commit, which may be a person's.
    only_keeps = not sessions or ("commit" not in command and bool(folded or _is_picking()))
    if only_keeps and set(written).issuperset(joined(earlier)):
        return
    # Trailers would make an empty message look written, and git would no longer abort.
    if not _on_message(message, "stripspace", "--strip-comments"):
        return

    lines = joined([written, *earlier]) if only_keeps else _restamped(sessions, written, earlier)
    path.write_bytes(_with_trailers(STAMP_LINE.sub("", message), lines).encode(errors="surrogateescape"))


def _restamped(sessions: list[Session], written: list[str], earlier: list[list[str]]) -> list[str]:
    from crossgate.agent.stamp import stamp_for  # A person's commit need not wait for this import.

    lines, notes = stamp_for(sessions)
    for note in notes:
        print(f"crossgate: {note}", file=sys.stderr)
    # Amending does not bring earlier work under the rules.
    lines = [line for line in lines if not is_rules_line(line) or all(line in stamp for stamp in earlier)]
    kept = [
        [line for line in stamp if not is_rules_line(line)]
        for stamp in (written, *earlier)
        # Left out is a host that was named alone, and whose log can now be read.
        if not set(stamp) <= set(lines)
    ]
    return joined([lines, *kept])


def _stamp_of(commit: str) -> list[str]:
    return STAMP_LINE.findall(git("log", "-1", "--no-show-signature", "--format=%B", commit, "--"))


def _is_picking() -> bool:
    return ask_git("rev-parse", "--quiet", "--verify", "CHERRY_PICK_HEAD") is not None


def _folded_commits() -> list[str]:
    """Those that a rebase is squashing into HEAD, the latest first."""
    steps = Path(git("rev-parse", "--git-path", "rebase-merge/current-fixups"))
    return [step.split()[-1] for step in steps.read_text().splitlines()[::-1]] if steps.exists() else []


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
