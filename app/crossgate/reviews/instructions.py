"""Tell the built-in reviewer of a change to agents' instructions, and find what in it is more than prose."""

import sys
from collections.abc import Collection

from msgspec.structs import replace

from crossgate.reviewer.submission import Submission
from crossgate.reviewer.view.protocol import Side, View, ViewError
from crossgate_checks.catalog.steering import is_prose
from crossgate_checks.history.diffs import FileDiff
from crossgate_checks.history.modes import PLAIN
from crossgate_checks.steering.grants import changes_grants


async def with_instructions(submission: Submission, instructions: Collection[str]) -> Submission:
    if not instructions:
        return submission
    unfit = set(instructions)
    for file in submission.files:
        names = {file.filename, file.previous_filename or file.filename}
        if {file.mode, file.previous_mode} - {None} != {PLAIN}:
            # The default branch may come to import one that is no instruction file yet.
            unfit.update(filter(is_prose, names))
        elif not names.isdisjoint(instructions) and await _only_instructs(file, submission):
            unfit -= names
    return replace(submission, instructs_agents=True, not_prose=tuple(sorted(unfit)))


async def _only_instructs(file: FileDiff, submission: Submission) -> bool:
    if file.filename in submission.unread:
        return False
    try:
        # A file that arrives by a rename brings all its grants to where an agent may load them.
        before = (
            "" if file.status not in ("modified", "removed") else await _text(file, "base", submission.view)
        )
        after = "" if file.status == "removed" else await _text(file, "head", submission.view)
    except ViewError:
        return False
    return not changes_grants(before, after)


async def _text(file: FileDiff, side: Side, view: View | None) -> str:
    if file.status in ("added", "removed") and file.patch is not None and not file.is_truncated:
        return "\n".join(line[1:] for line in file.patch.split("\n") if line.startswith(("+", "-")))
    if view is None:
        raise ViewError
    return "\n".join((await view.read(side, file.filename, 1, sys.maxsize)).lines)
