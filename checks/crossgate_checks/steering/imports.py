"""What a branch's steering files import or link to, and which of a change's paths that protects."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from re import Pattern

from msgspec import Struct
from wcmatch import glob

from crossgate_checks.catalog.steering import SteeringNames
from crossgate_checks.model.steering import Imported, Route, SteeringKind
from crossgate_checks.text.globs import compile_globs


class Target(Struct, frozen=True, omit_defaults=True, order=True):
    # In lower case. It need not exist, and an import may have `*` in it.
    path: str
    route: Route
    # The file that imports it, or the name under which a symbolic link shows it.
    source: str
    kind: SteeringKind


class Imports(Struct, frozen=True, omit_defaults=True):
    targets: tuple[Target, ...] = ()
    # What could not be read, each as a phrase.
    gaps: tuple[str, ...] = ()


def folders_above(path: str) -> Iterator[str]:
    """Give `a/b`, `a` and the root, which is empty, for `a/b/c`."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def wildcards(path: str) -> Pattern[str]:
    return compile_globs((glob.escape(path, unix=True).replace(r"\*", "*"),))


class _Index:
    def __init__(self, imports: Imports) -> None:
        self._exact: dict[str, list[Target]] = {}
        self._above: dict[str, Target] = {}
        self._patterns = [(wildcards(each.path), each) for each in imports.targets if "*" in each.path]
        for target in imports.targets:
            self._exact.setdefault(target.path, []).append(target)
            self._above.update(dict.fromkeys(folders_above(target.path), target))

    def reasons(self, path: str, names: SteeringNames) -> Iterator[Imported]:
        folded = path.casefold()
        matching = (target for pattern, target in self._patterns if pattern.match(folded))
        for target in (*self._exact.get(folded, ()), *matching):
            yield Imported(path, target.route, target.source, target.kind)
        # A link or a submodule in a folder's place decides what is found below it.
        if below := self._above.get(folded):
            yield Imported(path, below.route, below.source, SteeringKind.CONFIGURATION)
        for folder in folders_above(folded):
            for link in self._exact.get(folder, ()):
                shown_as = f"{link.source}/{folded.removeprefix(folder).lstrip('/')}"
                if link.route is Route.SYMLINK and (kind := names.kind_of(shown_as)):
                    yield Imported(path, link.route, link.source, kind)


_index = lru_cache(maxsize=64)(_Index)


def imported_among(paths: Iterable[str], imports: Imports, names: SteeringNames) -> tuple[Imported, ...]:
    """Give one reason for each path that has any: configuration first, since it is the stricter kind."""
    if not imports.targets:
        return ()
    index = _index(imports)
    found = (list(index.reasons(path, names)) for path in paths)
    return tuple(
        min(reasons, key=lambda each: each.kind is SteeringKind.INSTRUCTIONS) for reasons in found if reasons
    )
