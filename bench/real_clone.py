"""Copies a clone's commits into a sandbox repository, with their real messages, people and content."""

import subprocess
import sys
from io import BytesIO
from itertools import dropwhile
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from crossgate.local.audit.log import read_commits
from crossgate.sandbox.git import Link, Signature
from crossgate.sandbox.model import diffs
from crossgate_checks.policy import POLICY_PATHS

_DELETED, _SUBMODULE, _LINK = "000000", "160000", "120000"
_LONG = 400


def long_files_compared_by_git():
    """The sandbox's difflib takes minutes over a generated file, and answers no request meanwhile."""
    by_difflib = diffs._hunks

    def hunks(old, new):
        if min(len(old), len(new)) < _LONG:
            return by_difflib(old, new)
        with TemporaryDirectory() as folder:
            for name, lines in (("old", old), ("new", new)):
                Path(folder, name).write_bytes(b"".join(lines))
            command = ["git", "diff", "--no-index", "--no-color", "--no-ext-diff", "-U3", "old", "new"]
            output = subprocess.run(command, cwd=folder, capture_output=True).stdout
        return dropwhile(lambda line: not line.startswith(b"@@"), BytesIO(output))

    return patch.object(diffs, "_hunks", hunks)


class Copier:
    """The sandbox's default branch holds each commit that a pull request began from, and then the tip."""

    def __init__(self, clone, repository):
        self._git, self._tip, self._repository = clone.git, clone.tip, repository
        self._blobs, self._on_main = {}, {}

    def copy_default_branch(self, pulls, policy):
        wanted = {self._tip}
        for pull in pulls:
            wanted |= {sha for c in pull.commits for sha in c.parents} - {c.sha for c in pull.commits}
        branches, before = self._repository.branches, self._git.ask("hash-object", "-t", "tree", "--stdin")
        tip = branches[self._repository.default_branch]
        for sha in reversed(self._git.ask("rev-list", "--topo-order", self._tip).split()):
            if sha in wanted:
                (commit,) = read_commits(self._git, "--no-walk", sha)
                tip = self._on_main[sha] = self._commit(commit, (tip,), self._edits(before, sha))
                before = sha
        files = dict.fromkeys(POLICY_PATHS) | {POLICY_PATHS[0]: policy.encode()}
        admin = Signature("admin", "admin@example.com")
        branches.tips[self._repository.default_branch] = branches.commit(
            (tip,), files, "Policy", admin, admin
        )

    def copy_commits(self, pull):
        """Give the sandbox's commit for each of the pull request's."""
        copies = {}
        for commit in pull.commits:
            parents = tuple(copies.get(sha) or self._on_main[sha] for sha in commit.parents)
            if pull.squash_only:  # The commits that it lists have no content of their own.
                edits = self._edits(pull.base, commit.sha) if commit is pull.commits[-1] else {}
            else:
                edits = self._edits(commit.parents[0], commit.sha)
            copies[commit.sha] = self._commit(commit, parents, edits)
        return copies

    def _commit(self, commit, parents, edits):
        people = Signature(*commit.author), Signature(*commit.committer)
        return self._repository.branches.commit(parents, edits, commit.message, *people)

    def _edits(self, before, after):
        fields = self._git.fields("diff-tree", "-r", "-z", "--raw", "--no-renames", before, after)
        entries = {next(fields): heading.split()[1::2] for heading in fields}
        unread = {blob for mode, blob in entries.values() if mode not in (_DELETED, _SUBMODULE)}
        self._blobs |= self._git.blobs(unread - self._blobs.keys(), sys.maxsize)
        return {path: self._content(*entry) for path, entry in entries.items()}

    def _content(self, mode, blob):
        if mode == _DELETED:
            return None
        # A submodule, or a file that a partial clone left out for its size, is a small binary file here.
        content = self._blobs.get(blob, b"\0" + blob.encode())
        return Link(content) if mode == _LINK else content
