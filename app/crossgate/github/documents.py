"""The text of the .graphql files here, as it is sent."""

import re
from collections.abc import Hashable, Mapping
from functools import cache
from importlib import resources
from typing import Any

from cachetools import TTLCache

from crossgate.base.clock import Clock

MOST_HALVINGS = 4
_SMALL_PAGES_SECONDS = 3600
_PAGE_SIZE = re.compile(r"(?<=first: )\d+")


@cache
def document(name: str, enterprise_server: bool, halvings: int = 0) -> str:
    """A line marked `# paged` asks for a list whose further pages are read, so its page can be smaller."""
    words = []
    for line in resources.files(__package__).joinpath(f"{name}.graphql").read_text("utf-8").splitlines():
        code, _, note = line.partition("#")
        if note == " paged":
            code = _PAGE_SIZE.sub(lambda size: str(max(int(size[0]) >> halvings, 1)), code)
        if not (enterprise_server and note == " not on Enterprise Server"):
            words += code.split()
    return " ".join(words)


class PageSizes:
    """The queries that timed out lately. After each timeout, the next try asks for pages half the size."""

    def __init__(self, clock: Clock) -> None:
        self._halvings: TTLCache[Hashable, int] = TTLCache(1000, _SMALL_PAGES_SECONDS, clock)

    def halvings(self, operation: str, variables: Mapping[str, Any]) -> int:
        return self._halvings.get(_subject(operation, variables), 0)

    def halve(self, operation: str, variables: Mapping[str, Any]) -> None:
        halvings = self.halvings(operation, variables) + 1
        self._halvings[_subject(operation, variables)] = min(halvings, MOST_HALVINGS)


def _subject(operation: str, variables: Mapping[str, Any]) -> Hashable:
    return operation, *map(variables.get, ("owner", "name", "number", "id"))
