"""A local branch as the reviewer takes it."""

from collections.abc import Iterator

from crossgate.base.git import GitError, ask_git, git
from crossgate.local.audit.log import LIST_COMMITS, commits_in
from crossgate.reviewer.submission import Submission
from crossgate_checks.attribution import read_commit
from crossgate_checks.catalog import Catalog
from crossgate_checks.history.diffs import FileDiff
from crossgate_checks.model.evidence import Evidence

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_STATUSES = {"A": "added", "D": "removed", "R": "renamed"}


def file_diff(name: str, status: str, patch: str | None, previous: str | None = None) -> FileDiff:
    added, deleted = (f"\n{patch or ''}".count(f"\n{sign}") for sign in "+-")
    return FileDiff(name, status, added, deleted, previous_filename=previous, patch=patch)


def fork_point(base: str | None) -> str:
    for name in [base] if base else _USUAL_BASES:
        if found := ask_git("merge-base", "--end-of-options", name, "HEAD"):
            return found
    raise GitError(
        f"{base} is not a branch or commit that shares history with HEAD"
        if base
        else "there is no origin/HEAD, main or master to compare with; name the base"
    )


def evidence_since(start: str, catalog: Catalog) -> Iterator[Evidence]:
    for commit in commits_in(_text(git(*LIST_COMMITS, f"{start}..HEAD", "--")).split("\0")):
        yield from read_commit(commit.sha, commit.message, commit.author, commit.committer, catalog)


def submission_since(start: str, root: str) -> Submission:
    messages = git("rev-list", "--no-commit-header", "--reverse", "--format=%B", f"{start}..HEAD", "--")
    title, _, body = _text(messages).strip().partition("\n")
    return Submission(title, body.strip(), list(_files(start, root)))


def _files(start: str, root: str) -> Iterator[FileDiff]:
    # Unlike `git diff`, diff-tree ignores all but one of the settings that would change a patch's form.
    compare = ("-c", "diff.suppressBlankEmpty=false", "diff-tree", "-r", "-M", start, "HEAD")
    fields = iter(_text(git(*compare, "--name-status", "-z", cwd=root)).split("\0")[:-1])
    sections = iter(_text(git(*compare, "-p", cwd=root)).split("\ndiff --git "))
    for status in fields:
        previous = next(fields) if status[0] == "R" else None
        name = next(fields)
        # Git shows a change of type, as from a link to a file, as a removal and an addition.
        for kind in "DA" if status == "T" else status[0]:
            yield file_diff(name, _STATUSES.get(kind, "modified"), _patch(next(sections)), previous)


def _patch(section: str) -> str | None:
    heading, marker, hunks = section.partition("\n@@")
    if not marker and ("\nBinary files " in heading or "\nold mode " in heading):
        return None
    return (marker + hunks).removeprefix("\n")


def _text(from_git: str) -> str:
    return from_git.encode(errors="surrogateescape").decode(errors="replace")
