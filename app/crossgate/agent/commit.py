"""The git hook: stamps a commit with every agent whose work is in it, whoever commits."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from crossgate.agent.hosts import HOSTS
from crossgate.agent.places import MESSAGE_HOOK
from crossgate.agent.sessions import Session
from crossgate.agent.trailers import STAMP_LINE, is_rules_line, joined, with_unknown
from crossgate.agent.work import changes, watch
from crossgate.agent.work.journal import Journal
from crossgate.agent.work.mentions import mentions_in
from crossgate.agent.work.replaced import History
from crossgate.base.git import GitError, ask_git, git


def stamp_commit(message_file: str, sessions: list[Session]) -> None:
    path = Path(message_file)
    message = path.read_bytes().decode(errors="surrogateescape")
    history = History(os.path.realpath(git("rev-parse", "--show-toplevel")))
    command, folded, picked = _git_command(), history.folded(), history.picked()
    amends = any(len(word) > 3 and "--amend".startswith(word) for word in command)
    # For `fixup` and `--amend -m`, git drops the replaced commits' messages, so their stamps are read here.
    replaced = [*folded, "HEAD"] if folded or amends else picked
    editors: list[Session] = []
    earlier: list[list[str]] = []
    unsure = False
    if "commit" not in command and (folded or picked):
        sessions = []  # A clean pick by rebase or cherry-pick only moves a commit, which may be a person's.
    else:
        try:
            editors, sources = _sources_of_staged_work(history, sessions)
            replaced = [*replaced, *sources]
        except (GitError, OSError) as error:
            print(f"crossgate: cannot tell who else worked on this commit: {error}", file=sys.stderr)
            unsure = True
        # `cherry-pick -n` leaves no trace of its commit but this message.
        earlier += filter(None, [STAMP_LINE.findall(history.text("MERGE_MSG"))])
    # Beside another agent's model, even a mention that the message keeps could be read as that model's.
    adds_work = sessions or editors or len(set(replaced)) > 1
    for commit in dict.fromkeys(replaced):
        stamp = stamp_of(commit)
        # A commit that is only moved keeps its message and its author.
        mentions = mentions_in(commit) if "commit" in command or replaced != picked else []
        if stamp or mentions:
            lost = (each for each in mentions if adds_work or each.written not in message)
            earlier.append([*stamp, *(each.stamp_line for each in lost)])
        else:
            unsure = unsure or changes_files(commit)

    written = STAMP_LINE.findall(message)
    if sessions or editors:
        lines = _restamped(sessions, editors, written, earlier)
    else:
        lines = joined([written, *earlier])
    # Keep the rules line only if every earlier stamp has it: amending does not put old work under the rules.
    ruled = [line for line in lines if not unsure and all(line in stamp for stamp in earlier)]
    lines = [line for line in lines if not is_rules_line(line) or line in ruled]
    # Add an unknown builder, or the stamp would also cover the work of an unstamped commit.
    lines = with_unknown(lines) if unsure else lines
    if not lines or (not sessions and not folded and set(lines) == set(written)):
        return
    message = STAMP_LINE.sub("", message)
    if _is_written(message):
        message = _with_trailers(message, lines)
    elif os.environ.get("GIT_EDITOR") != ":" and (_keeps_abort(history.root) or not sessions):
        message = "\n".join(["", "", *lines, message])  # Leave room for the subject above the stamp.
    path.write_bytes(message.encode(errors="surrogateescape"))


def _keeps_abort(root: str) -> bool:
    """Install the hook that removes a lone stamp, so an empty message still aborts. Say if that worked."""
    from crossgate.agent.install.git_hook import plan_missing_hook
    from crossgate.agent.install.plan import InstallError

    with suppress(InstallError, OSError):
        plan_missing_hook(root, MESSAGE_HOOK).apply()
        return True
    return False


def drop_lone_stamp(message_file: str) -> None:
    path = Path(message_file)
    message = path.read_bytes().decode(errors="surrogateescape")
    if STAMP_LINE.search(message) and not _is_written(STAMP_LINE.sub("", message)):
        path.write_bytes(b"")


def _is_written(message: str) -> bool:
    # Below the scissors, `commit --verbose` shows the diff.
    return bool(_on_message(re.split(r"(?m)^. -+ >8 -+$", message)[0], "stripspace", "--strip-comments"))


def _sources_of_staged_work(history: History, sessions: list[Session]) -> tuple[list[Session], list[str]]:
    """The other sessions that edited what is staged, and the commits that it comes from."""
    root, tree = history.root, git("write-tree")
    journal = Journal(root)
    staged = changes.diff(root, "diff-tree", changes.head_or_nothing(root), tree)
    watch.before_commit(root)
    commits = [*history.squashed(), *history.undone(journal, tree), *history.copied(staged)]
    authors = journal.take(staged, tree, history.recent_trees())
    committing = {(session.host.name, session.id) for session in sessions}
    editors = [
        Session(HOSTS[author.host], author.session, author.log)
        for author in authors
        if author.host and (author.host, author.session) not in committing
    ]
    return editors, commits + [author.commit for author in authors if author.commit]


def _restamped(
    sessions: list[Session], editors: list[Session], written: list[str], earlier: list[list[str]]
) -> list[str]:
    from crossgate.agent.stamp import stamp_for  # A person's own commit need not wait for this import.

    lines, notes = stamp_for(sessions, others=editors)
    for note in notes:
        print(f"crossgate: {note}", file=sys.stderr)
    kept = [
        [line for line in stamp if not is_rules_line(line)]
        for stamp in (written, *earlier)
        # Skip a stamp that the new one includes, such as a host that was first named without its model.
        if not set(stamp) <= set(lines)
    ]
    return joined([lines, *kept])


def stamp_of(commit: str) -> list[str]:
    return STAMP_LINE.findall(ask_git("log", "-1", "--no-show-signature", "--format=%B", commit, "--") or "")


def changes_files(commit: str) -> bool:
    """False for an empty commit and for a clean merge. One that git no longer has may have changed any."""
    return ask_git("diff-tree", "-r", "--cc", "--root", "--name-only", "--no-commit-id", commit, "--") != ""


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
    # With no editor, a line such as "#12 is fixed" is text, not a comment.
    no_comments = ("-c", "core.commentChar=\x1f") if os.environ.get("GIT_EDITOR") == ":" else ()
    return git(*no_comments, *arguments, stdin=message.encode(errors="surrogateescape"))
