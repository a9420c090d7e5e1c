"""Adds and removes one JSON value and leaves the rest of the text alone, so a diff shows only our lines."""

import json
import re
from typing import Any, NamedTuple

Location = tuple[str | int, ...]

_GAP = re.compile(r"[\s,:]*")
_scan = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def read(text: str, location: Location, kind: type) -> Any:
    """The value at the location, or an empty one. Raises ValueError where the file has another shape."""
    value = json.loads(text.strip() or "{}")
    for depth, key in enumerate(location):
        if not isinstance(value, dict):
            raise ValueError(f"{_name(location[:depth])} is not a JSON object")
        if key not in value:
            return kind()
        value = value[key]
    if not isinstance(value, kind):
        raise ValueError(f"{_name(location)} is not a JSON {'array' if kind is list else 'object'}")
    return value


def add(text: str, location: Location, value: object) -> str:
    """Add a value at the end of its container, creating those that are missing. An integer means a list."""
    text = text if text.strip() else "{}\n"
    *parents, key = location
    if (start := _find(text, tuple(parents))) is None:
        return add(text, tuple(parents), [value] if isinstance(key, int) else {key: value})

    indentation = re.search(r"\n([ \t]+)\S", text)
    step = indentation[1] if indentation else "  "
    written = json.dumps(value, indent=step)
    written = written if isinstance(key, int) else f"{json.dumps(key)}: {written}"
    written = f"\n{written}".replace("\n", "\n" + step * len(location))
    if members := _members(text, start):
        return f"{text[: members[-1].end]},{written}{text[members[-1].end :]}"
    return f"{text[: start + 1]}{written}\n{step * len(parents)}{text[start + 1 :].lstrip()}"


def remove(text: str, location: Location) -> str:
    """Remove a value, and each container that this leaves empty."""
    if not location:
        return ""
    start = _find(text, location[:-1])
    members = [] if start is None else _members(text, start)
    index = max(index for index, member in enumerate(members) if member.key == location[-1])
    if len(members) == 1:
        return remove(text, location[:-1])
    if index == 0:
        return text[: members[0].start] + text[members[1].start :]
    return text[: members[index - 1].end] + text[members[index].end :]


def _find(text: str, location: Location) -> int | None:
    start = _skip(text, 0)
    for key in location:
        starts = {member.key: member.value_start for member in _members(text, start)}
        if key not in starts:
            return None
        start = starts[key]
    return start


def _members(text: str, container: int) -> list[_Member]:
    members: list[_Member] = []
    start = _skip(text, container + 1)
    while text[start] not in "]}":
        key, key_end = _scan(text, start) if text[container] == "{" else (len(members), start)
        value_start = _skip(text, key_end)
        members.append(_Member(key, start, value_start, _scan(text, value_start)[1]))
        start = _skip(text, members[-1].end)
    return members


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _name(location: Location) -> str:
    return ".".join(map(str, location)) or "the file"
