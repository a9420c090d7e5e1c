"""Credits an agent with the files that changed while one of its tool calls ran."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from crossgate.agent.commit_line import WORD, folders_visited, path_from
from crossgate.agent.events import Event
from crossgate.agent.places import repository_root, state_path
from crossgate.agent.work import calls, changes
from crossgate.agent.work.journal import Author, Journal
from crossgate.base.git import git

# A host that is killed never reports that its call has ended.
_LONGEST_CALL_NS = 3600 * 10**9
_FORGOTTEN_SECONDS = 30 * 24 * 3600
_PATHS_TRIED = 200
_COUNTED = ".counted"


class OpenCall(NamedTuple):
    host: str
    session: str
    log: str
    folder: str
    files: list[str]  # The files that an edit tool names. Empty for other calls, which may change any file.
    text: str
    began: int = 0

    def roots(self) -> set[str]:
        """The work trees that the call ran in or named."""
        if self.files:
            places = [path_from(self.folder, name, quoted=False) for name in self.files]
        else:
            folders = folders_visited(self.text, self.folder)
            words = dict.fromkeys(word for word in re.findall(WORD, self.text) if "/" in word)
            named = [path_from(folder, word) for word in words for folder in folders]
            places = [*folders, *named[:_PATHS_TRIED]]
        return {os.path.realpath(root) for place in places if (root := repository_root(place))}


def after_call(event: Event) -> set[str]:
    """Record what the call changed, and return the work trees in which it changed something."""
    note = Path(calls.note_path(event))
    described: dict[str, Any] = calls.describe(event)
    call = _read(note) or OpenCall(**described)
    if not call.began and (not call.files or event.name.endswith("Failure")):
        return set()
    changed = {root for root in call.roots() if _record(call, root, time.time_ns())}
    if not _goes_on(event):
        _close(note)
    return changed


def after_turn(event: Event) -> None:
    """Close the calls that were denied, interrupted or left in the background."""
    for note, call in _open_calls():
        if note.name.startswith(calls.session_prefix(event)):
            _close(note)
            for root in call.roots():
                _record(call, root, call.began + _LONGEST_CALL_NS)
        elif call.began / 1e9 < time.time() - _FORGOTTEN_SECONDS:
            _close(note)


def before_commit(root: str) -> None:
    """Record the edits of calls that have not ended, once only, since their hosts may be gone."""
    for note, call in _open_calls():
        if not (counted := note.with_suffix(_COUNTED)).exists() and root in call.roots():
            _record(call, root, call.began + _LONGEST_CALL_NS)
            with suppress(OSError):  # A host's sandbox may let its commands write only in the repository.
                counted.touch()


def _record(call: OpenCall, root: str, until: int) -> bool:
    named = {os.path.realpath(path_from(call.folder, name, quoted=False)) for name in call.files}

    def is_its_work(name: str) -> bool:
        path = Path(root, name)
        return (not named or str(path) in named) and call.began <= _changed_at(path) <= until

    if not (Path(root, ".git").is_file() or Path(root, ".git", "HEAD").exists()):
        return False
    # What was staged before the call began is not its work.
    if _changed_at(Path(root, git("rev-parse", "--git-path", "index", cwd=root))) < call.began:
        tracked = changes.diff(root, "diff-files")
    else:
        tracked = changes.diff(root, "diff-index", changes.head_or_nothing(root), "--")
    work = {name: marks for name, marks in tracked.items() if is_its_work(name)}
    work |= changes.new_files(root, list(filter(is_its_work, changes.untracked(root))))
    if work:
        Journal(root).add(Author(call.host, call.session, call.log), work)
    return bool(work)


def _changed_at(path: Path) -> int:
    """Give a file's change time, which `mv` and `cp -p` cannot keep, or a deleted file's folder's."""
    try:
        status = path.lstat()
    except OSError:
        return _changed_at(path.parent)
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns


def _goes_on(event: Event) -> bool:
    """Whether the command was left running in the background."""
    if event.command is None:
        return False
    given, response = event.calls[0].arguments, event.payload.get("tool_response")
    asked = given.get("run_in_background") or given.get("is_background") or given.get("mode") == "async"
    moved = isinstance(response, dict) and response.get("backgroundTaskId")
    return bool(asked or moved or re.search(r"(?m)[^&]&\s*$", event.command))


def _open_calls() -> Iterator[tuple[Path, OpenCall]]:
    for note in Path(state_path(calls.FOLDER)).glob("*"):
        if not note.suffix and (call := _read(note)):
            yield note, call


def _read(note: Path) -> OpenCall | None:
    with suppress(OSError, ValueError):  # Another hook is writing or closing it.
        return OpenCall(**json.loads(note.read_bytes()), began=note.stat().st_mtime_ns)
    return None


def _close(note: Path) -> None:
    note.unlink(missing_ok=True)
    note.with_suffix(_COUNTED).unlink(missing_ok=True)
