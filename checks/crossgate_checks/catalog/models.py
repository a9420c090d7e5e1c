"""From a model's name, however it is spelt or routed, to the families behind it."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from crossgate_checks.catalog.entries import Entries
from crossgate_checks.evidence import UNKNOWN

_SEPARATORS = re.compile(r"[^a-z0-9#]+")
_UNKNOWN = frozenset({UNKNOWN})


def _hyphenated(name: str) -> str:
    return _SEPARATORS.sub("-", name.lower()).strip("-")


def _any_of(words: Iterable[str]) -> str:
    """Match a whole word, or one with a version attached. Claude is in claude3 but not in Claudel."""
    choices = (_hyphenated(word).replace("#", r"\d") for word in words)
    return (
        "|".join(
            word + (r"(?!\d)" if word.endswith(r"\d") or word[-1].isdigit() else "(?![a-z])")
            for word in choices
        )
        or "(?!)"
    )


class ModelNames:
    def __init__(self, entries: Entries) -> None:
        self._families = list(entries.families)
        groups = [family.models for family in entries.families.values()]
        self._patterns = [re.compile(f"-(?:{_any_of(words)})") for words in groups]
        self._any_family = re.compile(f"-(?:{_any_of(word for words in groups for word in words)})")
        self._derived = re.compile(f"-(?:{_any_of(entries.words.derived)})")
        self._routers = re.compile(f"-(?:{_any_of(entries.words.routers)})")
        self._publishers = {
            _hyphenated(publisher): key
            for key, family in entries.families.items()
            for publisher in family.publishers
        }
        self._lineages = lru_cache(maxsize=4096)(self._read)

    def lineages(self, model: str, overrides: Mapping[str, str] = {}) -> frozenset[str]:
        """Every family that may be behind a model. Unless that is exactly one, UNKNOWN is among them."""
        if overrides and (families := _overridden(model.strip().lower(), overrides)):
            return families if len(families) == 1 else families | _UNKNOWN
        return self._lineages(model)

    def recognises(self, model: str) -> bool:
        return self._lineages(model) != _UNKNOWN

    def is_router(self, model: str) -> bool:
        return self._routers.fullmatch(f"-{_hyphenated(model)}") is not None

    def _read(self, model: str) -> frozenset[str]:
        # All before the last slash may be only a route, as in openai/proxy/gemini-2.5-pro.
        *route, name = model.rstrip("/").split("/")
        name = f"-{_hyphenated(name)}"
        found: set[str] = set()
        if self._any_family.search(name):
            found = {
                key for key, words in zip(self._families, self._patterns, strict=True) if words.search(name)
            }
        if route and (publisher := self._publishers.get(_hyphenated(route[-1]))):
            found.add(publisher)
        if len(found) != 1 or self._derived.search(name) or self._routers.search(name):
            found.add(UNKNOWN)
        return frozenset(found)


def _overridden(model: str, overrides: Mapping[str, str]) -> frozenset[str]:
    """The families of the longest patterns that match, with or without the model's route."""
    spellings = {model, model.rpartition("/")[2]}
    matches = [glob for glob in overrides if any(fnmatchcase(name, glob.lower()) for name in spellings)]
    longest = max(map(len, matches), default=0)
    return frozenset(overrides[glob] for glob in matches if len(glob) == longest)
