"""Which files a change touches, and whether two heads of a pull request hold the same change."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from crossgate.base.git import GitError
from crossgate.local.git import Conversation, Git
from crossgate_checks.history.diffs import MAX_COMPARED_FILES, FileDiff, fingerprint_fact
from crossgate_checks.history.facts import Fingerprint
from crossgate_checks.history.modes import modes_in
from crossgate_checks.model.snapshot import FileChange

_DIFF = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
# GitHub shows no diff this large.
_MAX_PATCH_CHARACTERS = 5_000_000
_NEW_BLOB = re.compile(r"^index \w+\.\.(\w+)", re.MULTILINE)


class Entry(NamedTuple):
    # A rename has two paths.
    paths: tuple[str, ...]
    # The file's modes and ids before and after.
    blobs: str


def paths_in(entries: Collection[Entry]) -> frozenset[str]:
    return frozenset(path for entry in entries for path in entry.paths)


class Differ:
    """Starting git costs more than a diff does, so one process lists the files of them all."""

    def __init__(self, git: Git) -> None:
        self._git = git
        # Only an exact rename can be told with no file's content, which a partial clone lacks.
        self._lister = git.converse(*_DIFF, "--stdin", "--no-commit-id", "-z", "--raw", "-M100%")
        self._counter: Conversation | None = None

    def close(self) -> None:
        self._lister.close()
        if self._counter:
            self._counter.close()

    def sizes(self, before: str, after: str) -> list[FileChange]:
        """Count each file's lines, with renames found as GitHub finds them. A partial clone may not tell."""
        if not self._counter:
            self._counter = self._git.converse(*_DIFF, "--stdin", "--no-commit-id", "-z", "--numstat", "-M")
        try:
            fields = iter(self._counter.ask(f"{after} {before}").split("\0")[:-1])
        except GitError:
            self._counter.close()
            self._counter = None
            listed = (entry.paths for entry in self.entries(before, after))
            return [FileChange(paths[-1], None, *paths[:-1]) for paths in listed]
        files = []
        for line in fields:
            added, removed, path = line.split("\t", 2)
            lines = 0 if added == "-" else int(added) + int(removed)
            old, new = (None, path) if path else (next(fields), next(fields))
            files.append(FileChange(new, lines, old))
        return files

    def entries(self, before: str, after: str) -> frozenset[Entry]:
        fields = iter(self._lister.ask(f"{after} {before}").split("\0")[:-1])
        entries = []
        for heading in fields:
            blobs, _, status = heading.rpartition(" ")
            paths = (next(fields), next(fields)) if status.startswith("R") else (next(fields),)
            entries.append(Entry(paths, blobs))
        return frozenset(entries)

    def fingerprints(self, changes: Collection[tuple[str, str]]) -> dict[tuple[str, str], Fingerprint]:
        """Digest each (merge base, head), so that two are equal where the gate's own digests would be.

        They can be compared only with each other. Patches are slow to make, so they are made only for
        the files that differ between changes with the same paths.
        """
        listed = {change: self.entries(*change) for change in changes}
        alike = defaultdict(list)
        for entries in listed.values():
            alike[paths_in(entries)].append(entries)
        digests = {change: Fingerprint(*change, None) for change in changes}
        for change, entries in listed.items():
            if len(entries) < MAX_COMPARED_FILES:
                shared = entries.intersection(*alike[paths_in(entries)])
                files = [FileDiff(repr(entry.paths), "shared", sha=entry.blobs) for entry in shared]
                with suppress(GitError):  # What cannot be read is not known to be the same.
                    files += self._patches(*change, paths_in(entries - shared))
                    # The modes are among the files' details, so they need no digest of their own.
                    digests[change] = fingerprint_fact(*change, files, modes="")
        return digests

    def _patches(self, before: str, after: str, paths: frozenset[str]) -> Iterator[FileDiff]:
        if not paths:
            return
        if any("\N{REPLACEMENT CHARACTER}" in path for path in paths):
            raise GitError("a name that is not UTF-8 cannot be given back to git")
        arguments = ["-p", "-M", "--full-index", before, after, "--"]
        arguments += [f":(literal){path}" for path in paths]
        size = 0
        for text in self._git.fields(*_DIFF, *arguments, separator="\ndiff "):
            if (size := size + len(text)) > _MAX_PATCH_CHARACTERS:
                raise GitError("the diff is too large")
            yield _file_diff(text.removeprefix("diff ").removesuffix("\n"))


def _file_diff(text: str) -> FileDiff:
    heading, marker, hunks = text.partition("\n@@")
    names, _, details = heading.partition("\n")
    blob = _NEW_BLOB.search(details)
    (modes,) = modes_in(f"diff {heading}".encode()).values()
    return FileDiff(
        filename=names,
        status=next((word for word in ("new", "deleted") if details.startswith(f"{word} file")), "modified"),
        additions=hunks.count("\n+"),
        deletions=hunks.count("\n-"),
        sha=blob[1] if blob else None,
        patch=f"@@{hunks}" if marker else "" if modes.same_content else None,
        mode=modes.after,
        previous_mode=modes.before,
    )
