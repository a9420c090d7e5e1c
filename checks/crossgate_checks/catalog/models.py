"""From a model's name, however it is spelt or routed, to the families behind it."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from crossgate_checks.catalog.entries import Entries
from crossgate_checks.model.evidence import UNKNOWN

_SEPARATORS = re.compile(r"[^a-z0-9#]+")
_PARTS = re.compile(r"[\s,;+&|]+")
_DIGIT = re.compile("[0-9]")
_UNKNOWN = frozenset({UNKNOWN})


def _hyphenated(name: str) -> str:
    return _SEPARATORS.sub("-", name.lower()).strip("-")


def _pattern(word: str) -> str:
    """Match a whole word, or one with a version attached. Claude is in claude3 but not in Claudel."""
    word = _hyphenated(word)
    return word.replace("#", "[0-9]") + ("(?![a-z])" if word[-1].isalpha() else "(?![0-9])")


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    return re.compile(f"-({'|'.join(map(_pattern, words))})")


class ModelNames:
    def __init__(self, entries: Entries) -> None:
        # Each word and its family, filed by first letter.
        self._words: dict[str, list[tuple[re.Pattern[str], str]]] = {}
        for key, family in entries.families.items():
            for word in family.models:
                self._words.setdefault(_hyphenated(word)[0], []).append((re.compile(_pattern(word)), key))
        self._any_family = _any_of(word for family in entries.families.values() for word in family.models)
        self._derived = _any_of(entries.words.derived)
        self._routers = _any_of(entries.words.routers)
        self._publishers = {
            _hyphenated(publisher): key
            for key, family in entries.families.items()
            for publisher in family.publishers
        }
        self._lineages = lru_cache(maxsize=4096)(self._read)

    def lineages(self, model: str, overrides: Mapping[str, str] = {}) -> frozenset[str]:
        """Every family that may be behind a model. Unless that is exactly one, UNKNOWN is among them."""
        return (overridden(model, overrides) if overrides else None) or self._lineages(model)

    def recognises(self, model: str) -> bool:
        return self._lineages(model) != _UNKNOWN

    def is_router(self, model: str) -> bool:
        return self._routers.fullmatch(f"-{_hyphenated(model)}") is not None

    def _read(self, model: str) -> frozenset[str]:
        found: set[str] = set()
        names = []
        for part in _PARTS.split(model):
            # What comes before a slash is only a route, as in gemini/claude-opus-4, unless it has a version.
            *route, last = part.rstrip("/").split("/")
            names += [*(step for step in route if _DIGIT.search(step)), last]
            if route and (publisher := self._publishers.get(_hyphenated(route[-1]))):
                found.add(publisher)
        name = f"-{_hyphenated(' '.join(names))}"
        for start in (match.start(1) for match in self._any_family.finditer(name)):
            found.update(family for word, family in self._words[name[start]] if word.match(name, start))
        if len(found) != 1 or self._derived.search(name) or self._routers.search(name):
            found.add(UNKNOWN)
        return frozenset(found)


def overridden(model: str, overrides: Mapping[str, str]) -> frozenset[str]:
    """The families of the longest patterns that match, with or without the model's route."""
    model = model.strip().lower()
    spellings = {model, model.rpartition("/")[2]}
    matches = [glob for glob in overrides if any(fnmatchcase(name, glob.lower()) for name in spellings)]
    longest = max(map(len, matches), default=0)
    families = frozenset(overrides[glob] for glob in matches if len(glob) == longest)
    return families | _UNKNOWN if len(families) > 1 else families
