"""Replies that GitHub's schema allows and that it seldom gives: nulls, broken text and timeouts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from crossgate.sandbox.model.errors import GitHubRefusalError
from crossgate.sandbox.model.payloads import Json


@dataclass
class Oddities:
    # A query that would answer with a longer list than this times out.
    longest_list: int | None = None
    # Bytes of any reply, and what is sent in their place.
    garbled: dict[bytes, bytes] = field(default_factory=dict)
    _nulls: list[tuple[str, list[str | int], str | None]] = field(default_factory=list)

    def withhold(self, operation: str, path: str, error: str | None = None) -> None:
        """Answer null at a path such as `repository.recent.nodes.0`, with an error of this type if given."""
        self._nulls.append((operation, [int(s) if s.isdecimal() else s for s in path.split(".")], error))

    def clear(self) -> None:
        self.longest_list, self.garbled, self._nulls = None, {}, []

    def alter(self, operation: str | None, answer: Json) -> Json:
        if self.longest_list is not None and max(_lengths(answer), default=0) > self.longest_list:
            raise GitHubRefusalError("We couldn't respond to your request in time.", 502)
        for name, path, error in self._nulls:
            if name == operation and _make_null(answer["data"], path) and error:
                answer.setdefault("errors", []).append({"type": error, "path": path, "message": "Withheld"})
        return answer

    def garble(self, body: bytes) -> bytes:
        for old, new in self.garbled.items():
            body = body.replace(old, new)
        return body


def _make_null(value: Any, path: list[str | int]) -> bool:
    try:
        for step in path[:-1]:
            value = value[step]
        value[path[-1]] = None
    except (LookupError, TypeError):
        return False
    return True


def _lengths(value: Any) -> Iterator[int]:
    if isinstance(value, list):
        yield len(value)
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _lengths(item)
