"""Which paths steer the gate, an agent or a reviewer, going by their names alone."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

import bracex

from crossgate_checks.catalog.entries import Entries
from crossgate_checks.model.steering import SteeringKind
from crossgate_checks.text.globs import compile_globs

_PROSE_ENDINGS = (".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst", ".adoc")


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE_ENDINGS)


def _plain(globs: Iterable[str]) -> list[str]:
    """Give the globs in lower case, with braces expanded, and without the parts that every entry implies."""
    expanded = (each for glob in globs for each in bracex.iexpand(glob.lower(), keep_escapes=True, limit=0))
    return [
        each.strip().removeprefix("./").strip("/").removeprefix("**/").removesuffix("/**")
        for each in expanded
    ]


def _with_contents(globs: list[str]) -> re.Pattern[str]:
    return compile_globs((*globs, *(f"{glob}/**" for glob in globs)))


class SteeringNames:
    def __init__(self, entries: Entries) -> None:
        listed = entries.steering.values()
        reviewers = (glob for app in entries.reviewers.values() for glob in app.config_paths)
        self._settings = _plain(glob for entry in listed for glob in entry.settings)
        self._instructions = _plain(glob for entry in listed for glob in entry.instructions)
        self._folders = _plain(glob for entry in listed for glob in entry.folders)
        own = (glob for entry in listed for glob in entry.configuration)
        self._configuration = [*_plain((*own, *reviewers)), *self._settings]
        self._all = [*self._instructions, *self._configuration, *self._folders]
        self.import_keys = tuple(sorted({key for entry in listed for key in entry.import_keys}))
        self._could_start = lru_cache(maxsize=20_000)(lambda name: bool(self._first_names.match(name)))

    # These are compiled on first use, since an agent's hooks load the catalog too and must start quickly.
    @cached_property
    def _first_names(self) -> re.Pattern[str]:
        return compile_globs(tuple({glob.partition("/")[0] for glob in self._all}))

    @cached_property
    def _patterns(self) -> tuple[re.Pattern[str], ...]:
        # Git lists a folder's own name, such as `.github`, only if it is a link or a submodule.
        above = {glob[:end] for glob in self._all for end, letter in enumerate(glob) if letter == "/"}
        holders = compile_globs(tuple(glob for glob in above if "*" not in glob))
        folders = _with_contents([*self._folders, *self._instructions])
        return _with_contents(self._configuration), compile_globs(tuple(self._instructions)), folders, holders

    def _tails(self, path: str) -> list[str]:
        """Give each end of the path that an entry could match. A listing has 100,000 paths, so be quick."""
        names = path.casefold().split("/")
        return ["/".join(names[start:]) for start, name in enumerate(names) if self._could_start(name)]

    def kind_of(self, path: str) -> SteeringKind | None:
        if not (tails := self._tails(path)):
            return None
        configures, instructs, in_folder, holds = (any(map(each.match, tails)) for each in self._patterns)
        if configures:
            return SteeringKind.CONFIGURATION
        if instructs or (in_folder and is_prose(path)):
            return SteeringKind.INSTRUCTIONS
        return SteeringKind.CONFIGURATION if in_folder or holds else None

    def is_settings(self, path: str) -> bool:
        """Say whether it is configuration that can name further files to load or run."""
        return any(map(compile_globs(tuple(self._settings)).match, self._tails(path)))
