"""Adds and removes one JSON value and leaves the rest of the text alone, so a diff shows only our lines."""

import json
import re
from typing import Any, NamedTuple

Location = tuple[str | int, ...]

_GAP = re.compile(r"[\s,:]*")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+")|//.*|/\*[\s\S]*?\*/')
_scan = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def without_comments(text: str) -> str:
    """Gemini CLI and Copilot CLI allow them in their settings. Every other character keeps its place."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)


def read(text: str, location: Location, kind: type) -> Any:
    """The value at the location, or an empty one. Raises ValueError where the file has another shape."""
    plain = without_comments(text)
    value = json.loads(plain) if plain.strip() else {}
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
    text += "" if without_comments(text).strip() else "\n{}\n" if text.strip() else "{}\n"
    plain = without_comments(text)
    *parents, key = location
    if (start := _find(plain, tuple(parents))) is None:
        return add(text, tuple(parents), [value] if isinstance(key, int) else {key: value})

    indentation = re.search(r"\n([ \t]+)\S", plain)
    step = indentation[1] if indentation else "  "
    written = json.dumps(value, indent=step)
    written = written if isinstance(key, int) else f"{json.dumps(key)}: {written}"
    written = f"\n{written}".replace("\n", "\n" + step * len(location))
    if members := _members(plain, start):
        return f"{text[: members[-1].end]},{written}{text[members[-1].end :]}"
    return f"{text[: start + 1]}{written}\n{step * len(parents)}{text[start + 1 :].lstrip()}"


def remove(text: str, location: Location) -> str:
    """Remove a value, and each container that this leaves with not even a comment."""
    if not location:
        return ""
    plain = without_comments(text)
    start = _find(plain, location[:-1])
    members = [] if start is None else _members(plain, start)
    index = max(index for index, member in enumerate(members) if member.key == location[-1])
    if len(members) == 1:
        rest = text[: members[0].start] + text[members[0].end :]
        emptied = remove(text, location[:-1])
        return emptied if _comments(emptied) == _comments(rest) else rest
    if index == 0:
        return text[: members[0].start] + text[members[1].start :]
    return text[: members[index - 1].end] + text[members[index].end :]


def _comments(text: str) -> list[str]:
    return [found[0] for found in _STRING_OR_COMMENT.finditer(text) if not found[1]]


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
