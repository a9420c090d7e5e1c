"""Find the commits by which pull requests landed on the default branch."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from crossgate.local.audit.log import Commit, read_commits
from crossgate.local.backtest.clone import Clone

# The refs are read through once for each batch, so that neither they nor the history are held whole.
_BATCH = 2000
_NUMBER = r"#([1-9][0-9]{0,8})\b"
_MERGE = re.compile(
    rf"(?:Merge(?: pull request| PR)?|Auto merge of) {_NUMBER}(?: from ([\w.-]+)[/:])?", re.IGNORECASE
)
# Only the last number counts: earlier ones are issues, or the pull request that this one reverts.
_SQUASH = re.compile(rf"\({_NUMBER}\)$")
_REF_PATTERNS = ("refs/pull/*/head", "refs/remotes/origin/pr/*", "refs/remotes/origin/pull/*/head")
_REF_NUMBER = re.compile(r"/([0-9]{1,9})(?:/head)?$")
_REF_FIELDS = ("refname", "objectname", "committerdate:unix", "authordate:unix", "authoremail", "subject")
_LIST_REFS = ("for-each-ref", "--format=" + "".join(f"%({field})%00" for field in _REF_FIELDS))


class Landing(NamedTuple):
    number: int
    method: Literal["merge", "squash", "rebase"]
    # For a rebase, the last of its commits.
    commit: Commit
    # What the pull request's own head was, where the clone has it.
    head: str | None


def branch_owner(commit: Commit) -> str | None:
    """The account whose branch a merge's subject names."""
    match = _MERGE.match(commit.subject)
    return match[2].lower() if match and match[2] else None


def authorship(commit: Commit) -> tuple[str, str, str]:
    """Give what a rebase leaves alone: the author's time and address, and the whole first paragraph."""
    subject = commit.message.lstrip().partition("\n\n")[0]
    return str(commit.authored_at), f"<{commit.author.email}>", " ".join(subject.split())


def find_landings(clone: Clone) -> Iterator[Landing]:
    """Yield them newest first. A number can come twice, as when a squash is cherry-picked."""
    commits = _mainline(clone, clone.tip)
    while batch := list(islice(commits, _BATCH)):
        refs = _Refs(clone, batch)
        yield from filter(None, (_landing(commit, refs) for commit in batch))


def _mainline(clone: Clone, tip: str, *excluded: str) -> Iterator[Commit]:
    # Walk the first parents, and also the second parent of a pushed `git pull`, which holds pull requests
    # too.
    pulled = re.compile(
        rf"Merge (?:(?:remote-tracking )?branch )?'?(?:\S+/)?{re.escape(clone.branch)}(?:['\s]|$)"
    )
    for commit in read_commits(clone.git, "--first-parent", tip, *(f"^{sha}" for sha in excluded)):
        yield commit
        if len(commit.parents) == 2 and pulled.match(commit.subject) and not _stated_number(commit):
            yield from _mainline(clone, commit.parents[1], commit.parents[0], *excluded)


def _stated_number(commit: Commit) -> int | None:
    match = _MERGE.match(commit.subject) or _SQUASH.search(commit.subject)
    return int(match[1]) if match else None


class _Refs:
    """The pull request refs that match a batch of commits."""

    def __init__(self, clone: Clone, commits: Sequence[Commit]) -> None:
        numbers = set(map(_stated_number, commits))
        merged = {commit.parents[1] for commit in commits if len(commit.parents) > 1}
        copies = {authorship(commit): commit for commit in commits}
        self.heads: dict[int, str] = {}
        # The newest pull request with each merged head, and with the original of each rebased commit.
        self.merged: dict[str, int] = {}
        self.rebased: dict[str, int] = {}
        fields = clone.git.fields(*_LIST_REFS, *_REF_PATTERNS)
        for name, head, committed, time, address, subject in zip(*[fields] * len(_REF_FIELDS), strict=False):
            if not (match := _REF_NUMBER.search(name)):
                continue
            number, copy = int(match[1]), copies.get((time, address, " ".join(subject.split())))
            if head in merged:
                self.merged[head] = max(number, self.merged.get(head, 0))
            # A rebase's original is another, earlier commit. This leaves out the commit itself, and
            # backports.
            if copy and copy.sha != head and committed.isdecimal() and int(committed) <= copy.committed_at:
                self.rebased[copy.sha] = max(number, self.rebased.get(copy.sha, 0))
            if copy or number in numbers:
                self.heads[number] = head


def _landing(commit: Commit, refs: _Refs) -> Landing | None:
    stated = _stated_number(commit)
    if len(commit.parents) > 1:
        number = stated or refs.merged.get(commit.parents[1])
        return Landing(number, "merge", commit, commit.parents[1]) if number else None
    # A squash adds its number to the subject. If the branch's commit already had it, it is an issue's number.
    if (rebased := refs.rebased.get(commit.sha)) and stated not in refs.heads:
        return Landing(rebased, "rebase", commit, refs.heads[rebased])
    return Landing(stated, "squash", commit, refs.heads.get(stated)) if stated else None
