"""Follow imports and symbolic links from a tree's steering files. The caller fetches the blobs."""

import posixpath
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from crossgate_checks.catalog.steering import SteeringNames, is_prose
from crossgate_checks.model.steering import Route, SteeringKind
from crossgate_checks.steering.imports import Imports, Target, wildcards
from crossgate_checks.steering.references import Form, References, references_in

MAX_FILES = 2000
MAX_TARGETS = 10_000
MAX_WILDCARDS = 100
# GitHub's GraphQL cuts a blob's text at this size.
MAX_FILE_BYTES = 512 * 1024
# Linux follows no more links than this in one path.
_MAX_HOPS = 40
_SYMLINK_MODE = "120000"
_MANIFEST_ENDINGS = (".json", ".lock")

# By `Form:blob id`.
Parsed = dict[str, References]
# By blob id. A binary file's text is empty, and that of one over MAX_FILE_BYTES is None.
Texts = Mapping[str, str | None]


class Blob(NamedTuple):
    path: str
    mode: str
    oid: str


class _Lead(NamedTuple):
    """A path still to follow."""

    path: str
    # None for a file that steers by its own name.
    route: Route | None
    source: str
    kind: SteeringKind


class _UnreadError(Exception):
    """A blob is needed first."""


class _LimitError(Exception):
    pass


class ImportSearch:
    def __init__(self, tree: Iterable[Blob], names: SteeringNames, known: Mapping[str, References]) -> None:
        self._names, self._known = names, known
        # Letter case is ignored, as it is in a checkout on macOS or Windows.
        self._blobs: dict[str, list[Blob]] = {}
        for blob in tree:
            self._blobs.setdefault(blob.path.casefold(), []).append(blob)
        self._in_order = sorted(self._blobs)
        # What this search used, which is all that is worth keeping for the next.
        self.parsed: Parsed = {}
        self._wanted: dict[tuple[Form, str], Blob] = {}
        self._targets: dict[tuple[str, Route, SteeringKind, str], Target] = {}
        self._gaps: set[str] = set()
        self._entered: set[tuple[str, str]] = set()
        self._wildcards: dict[str, list[str]] = {}

    def run(self) -> Generator[list[Blob], Texts, Imports]:
        """Yield the blobs that are needed next, be sent their texts, and return what was found."""
        leads = [
            _Lead(blob.path, None, blob.path, kind)
            for path, blobs in self._blobs.items()
            if (kind := self._names.kind_of(path))
            for blob in blobs
        ]
        seen = set(leads)
        try:
            while leads:
                waiting = self._follow_all(leads, seen)
                if len(self.parsed) + len(self._wanted) > MAX_FILES:
                    raise _LimitError(f"{MAX_FILES:,} steering and imported files")
                if self._wanted:
                    texts = yield list({blob.oid: blob for blob in self._wanted.values()}.values())
                    for form, oid in self._wanted:
                        self.parsed[f"{form}:{oid}"] = references_in(
                            texts[oid], form, self._names.import_keys
                        )
                    self._wanted.clear()
                leads = waiting
        except _LimitError as limit:
            return Imports(gaps=(f"the default branch has more than {limit}",))
        return Imports(tuple(sorted(self._targets.values())), tuple(sorted(self._gaps)))

    def _follow_all(self, leads: list[_Lead], seen: set[_Lead]) -> list[_Lead]:
        """Go as far as the blobs at hand allow, and give the leads that need more."""
        waiting = []
        while leads:
            lead = leads.pop()
            try:
                further = [each for each in dict.fromkeys(self._follow(lead)) if each not in seen]
            except _UnreadError:
                waiting.append(lead)
                continue
            seen.update(further)
            leads += further
            if len(self._targets) > MAX_TARGETS or len(seen) > 10 * MAX_TARGETS:
                raise _LimitError(f"{MAX_TARGETS:,} imports and links in its steering files")
        return waiting

    def _follow(self, lead: _Lead) -> Iterator[_Lead]:
        route, source = lead.route or Route.SYMLINK, lead.source
        places = list(self._resolve(lead.path.casefold(), lead))
        for real in places:
            if lead.route in (Route.IMPORT, Route.MARKDOWN_LINK) or real != source.casefold():
                self._protect(real, route, source, lead.kind)
            if "*" in real and route is Route.IMPORT:
                yield from (lead._replace(path=path) for path in self._matching(real))
            # A linked document is opened as a plain file, so no host loads what it refers to.
            if route is not Route.MARKDOWN_LINK:
                for blob in self._blobs.get(real, ()):
                    yield from self._named_by(blob, source if route is Route.SYMLINK else lead.path, lead)
        # Last, because a folder is entered only once, and a missing blob makes all this start again.
        for real in places if route is Route.SYMLINK else ():
            if real not in self._blobs:
                yield from self._inside(real, source)

    def _resolve(self, path: str, lead: _Lead) -> Iterator[str]:
        """Give where a path really is, unless it leaves the repository or loops. Protect each link passed."""
        ways: list[tuple[list[str], list[str]]] = [([], path.split("/"))]
        hops = 0
        while ways and hops <= _MAX_HOPS:
            walked, ahead = ways.pop()
            for place, name in enumerate(ahead, start=1):
                if name == "..":
                    if not walked:
                        break
                    walked.pop()
                elif name not in ("", "."):
                    here = "/".join([*walked, name])
                    blobs = self._blobs.get(here, ())
                    links = [blob for blob in blobs if blob.mode == _SYMLINK_MODE]
                    for link in links:
                        hops += 1
                        if here != lead.source.casefold():
                            self._protect(here, lead.route or Route.SYMLINK, lead.source, lead.kind)
                        ways += [
                            (list(walked), [*target.casefold().split("/"), *ahead[place:]])
                            for target in self._read(link, Form.SYMLINK).imports
                            if not target.startswith("/")
                        ]
                    # `claude.md` can be a plain file beside the link `CLAUDE.md`.
                    if links and len(links) == len(blobs):
                        break
                    walked.append(name)
            else:
                yield "/".join(walked)

    def _inside(self, folder: str, shown_as: str) -> Iterator[_Lead]:
        """Give the files of a linked folder that steer under the link's name."""
        # Keyed by the last part of the name, or a link to its own parent would be entered for ever.
        if (entry := (folder, posixpath.basename(shown_as))) in self._entered:
            return
        self._entered.add(entry)
        start = f"{folder}/" if folder else ""
        after = self._in_order[bisect_left(self._in_order, start) :]
        for path in takewhile(lambda path: path.startswith(start), after):
            name = f"{shown_as}/{path.removeprefix(start)}"
            if kind := self._names.kind_of(name):
                yield _Lead(path, Route.SYMLINK, name, kind)

    def _matching(self, pattern: str) -> list[str]:
        if pattern not in self._wildcards:
            if len(self._wildcards) >= MAX_WILDCARDS:
                raise _LimitError(f"{MAX_WILDCARDS} imports with wildcards")
            self._wildcards[pattern] = list(filter(wildcards(pattern).match, self._blobs))
        return self._wildcards[pattern]

    def _named_by(self, blob: Blob, name: str, lead: _Lead) -> Iterator[_Lead]:
        """`name` is the path that a host opens, which differs from the blob's behind a link."""
        if blob.mode == _SYMLINK_MODE:
            return
        is_settings = self._names.is_settings(name)
        ending, instructs = posixpath.splitext(name)[1].lower(), lead.kind is SteeringKind.INSTRUCTIONS
        # A host follows imports in any text, but in a manifest `@` starts a package's name.
        if not (is_settings or is_prose(name) or (instructs and ending not in _MANIFEST_ENDINGS)):
            return
        found = self._read(blob, Form.SETTINGS if is_settings else Form.PROSE)
        if found.unreadable:
            self._gaps.add(f"{blob.path} on the default branch is over {MAX_FILE_BYTES // 1024} KB")
        for route, paths in ((Route.IMPORT, found.imports), (Route.MARKDOWN_LINK, found.documents)):
            for written in paths:
                kind = SteeringKind.INSTRUCTIONS if is_settings and is_prose(written) else lead.kind
                for path in sorted({*_places(written, name), *_places(written, blob.path)}):
                    yield _Lead(path, route, blob.path, kind)

    def _read(self, blob: Blob, form: Form) -> References:
        key = f"{form}:{blob.oid}"
        if (found := self.parsed.get(key) or self._known.get(key)) is None:
            self._wanted[form, blob.oid] = blob
            raise _UnreadError
        self.parsed[key] = found
        return found

    def _protect(self, path: str, route: Route, source: str, kind: SteeringKind) -> None:
        if route is not Route.SYMLINK and self._names.kind_of(path) in (kind, SteeringKind.CONFIGURATION):
            return  # Its own name protects it as well.
        # One importer is enough for a target, but each link to a folder shows its files under other names.
        key = path, route, kind, source if route is Route.SYMLINK else ""
        target = Target(path, route, source, kind)
        self._targets[key] = min(target, self._targets.get(key, target))


def _places(written: str, file: str) -> Iterator[str]:
    """A path starts at its file's folder. In a tool's own folder, as `.cursor/rules`, also at the project."""
    folders = file.split("/")[:-1]
    starts = [folders, *(folders[:depth] for depth, name in enumerate(folders) if name.startswith("."))]
    for start in [[]] if written.startswith("/") else starts:
        path = posixpath.normpath("/".join([*start, written.lstrip("/")]))
        if path.partition("/")[0] not in (".", ".."):
            yield path


def find_imports(
    tree: Iterable[Blob], names: SteeringNames, read: Callable[[Sequence[Blob]], Texts], known: Parsed
) -> Imports:
    """Run a search with a plain function to read blobs. `known` gains what was parsed, for the next tree."""
    search = ImportSearch(tree, names, known)
    steps = search.run()
    try:
        wanted = next(steps)
        while True:
            wanted = steps.send(read(wanted))
    except StopIteration as done:
        known.update(search.parsed)
        found: Imports = done.value
        return found
