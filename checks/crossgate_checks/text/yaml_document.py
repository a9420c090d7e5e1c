"""Read YAML that people wrote, remembering the line of every key and item.

A scalar stays the text that was written (the branch `1.10` is not the number 1.1), or is None if it is
empty or null. The model that validates the value turns text into numbers and booleans.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from crossgate_checks.text.markdown import literal

MAX_DEPTH = 20
_NULLS = {"", "~", "null", "Null", "NULL"}
_QUOTE_IT = "put the value in quotes"
_PLAIN_SPACE = "a no-break space; use a plain one"
# A web page's spaces, where YAML's syntax was meant. They parse, as part of a key or a value.
_PASTED_SYNTAX = re.compile(r"^-?\xa0|:\xa0")

Location = tuple[str | int, ...]


class YamlError(Exception):
    """The text is not YAML that can be used. The message quotes users' text with `literal`."""

    def __init__(self, line: int, message: str, location: Location = ()) -> None:
        super().__init__(f"line {line}: {message}")
        self.line, self.message, self.location = line, message, location


@dataclass(frozen=True)
class Document:
    value: Any
    lines: dict[Location, int]

    def line(self, location: Sequence[str | int]) -> int:
        """Return the line of this key or item, or of the nearest one that holds it."""
        found: Location = ()
        for part in location:
            # A part that is not there is skipped, as a model may have made a list of a lone value.
            found = (*found, part) if (*found, part) in self.lines else found
        return self.lines.get(found, 1)


def dotted(location: Sequence[str | int]) -> str:
    """Write a location as `reviewers[0].app`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).removeprefix(
        "."
    )


def read_yaml(text: str, *, max_values: int = 200_000) -> Document:
    """Read one document of at most `max_values` values, aliases expanded, or raise YamlError."""
    text = text.removeprefix("\ufeff")
    try:
        return _Reader(YAML(typ="safe", pure=True).parse(text), max_values).document()
    except MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise YamlError(line, f"the control character U+{error.character:04X} is not allowed") from None
    except (AssertionError, ValueError, OverflowError) as error:  # As for `%YAML 1.9` or "\UFFFFFFFF".
        raise YamlError(1, f"this is not valid YAML: {literal(str(error))}") from None


def _syntax_error(error: MarkedYAMLError, text: str) -> YamlError:
    mark = error.problem_mark or error.context_mark
    written = "".join(text.split("\n")[mark.line : mark.line + 1])
    found = text[mark.index : mark.index + 1]
    if found == "\t" or written.lstrip(" ").startswith("\t"):
        return YamlError(mark.line + 1, "a tab is not allowed here; use spaces")
    if found == "`":
        return YamlError(mark.line + 1, "a backtick cannot start a value; remove any Markdown code fence")
    if pasted := re.search(r"^[^#\n]*\xa0", text[: mark.index], re.MULTILINE):
        return YamlError(text.count("\n", 0, pasted.start()) + 1, _PLAIN_SPACE)
    if "<document start>" in (error.problem or "") and found.isalpha():
        return YamlError(mark.line + 1, "this key is not in line with the first one; check the indentation")
    message = f"this is not valid YAML: {literal(error.problem or error.context)}"
    if found in ("@", "*", "%") or "[bot]" in written or "alias" in (error.context or ""):
        message += f"; {_QUOTE_IT}"
    elif "<block" in (error.problem or ""):
        message += "; check the indentation"
    elif error.context_mark and error.context_mark.line != mark.line:
        message += f", in what starts on line {error.context_mark.line + 1}"
    return YamlError(mark.line + 1, message)


class _Anchored(NamedTuple):
    value: Any
    size: int


class _Reader:
    """Builds values from the parser's events, so that a limit stops it before the rest is parsed."""

    def __init__(self, stream: Iterator[Any], max_values: int) -> None:
        self._stream = stream
        self._max_values = max_values
        self._values = 0
        self._anchors: dict[str, _Anchored] = {}
        self._lines: dict[Location, int] = {}

    def document(self) -> Document:
        found = None
        for event in self._stream:
            if isinstance(event, events.NodeEvent) and (value := self._value(event, ())) is not None:
                if found is not None:
                    raise YamlError(_line(event), "a second document starts here; remove the `---` above it")
                found, self._lines[()] = value, _line(event)
        return Document(found, self._lines)

    def _value(self, event: Any, location: Location) -> Any:
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                alias = literal(f"*{event.anchor}")
                raise YamlError(_line(event), f"{alias} is an alias of nothing above; {_QUOTE_IT}", location)
            self._spend(self._anchors[event.anchor].size, event, "aliases expand to")
            return self._anchors[event.anchor].value
        if len(location) > MAX_DEPTH:
            raise YamlError(_line(event), f"nested more than {MAX_DEPTH} levels deep", location[:1])
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise YamlError(_line(event), f"{literal(event.tag)} is read as a tag; {_QUOTE_IT}", location)
        before = self._values
        self._spend(1, event, "the file holds")
        value: Any
        if isinstance(event, events.MappingStartEvent):
            value = self._mapping(location)
        elif isinstance(event, events.SequenceStartEvent):
            value = self._sequence(location)
        else:
            _refuse_pasted_syntax(event)
            value = None if event.implicit[0] and event.value in _NULLS else event.value
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._values - before)
        return value

    def _spend(self, values: int, event: Any, cause: str) -> None:
        self._values += values
        if self._values > self._max_values:
            raise YamlError(_line(event), f"{cause} more than {self._max_values:,} values")

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    def _sequence(self, location: Location) -> list[Any]:
        items = []
        for index, event in enumerate(self._children()):
            self._lines[(*location, index)] = _line(event)
            items.append(self._value(event, (*location, index)))
        return items

    def _mapping(self, location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(event, events.ScalarEvent):
                raise YamlError(_line(event), "a key must be plain text; put it in quotes", location)
            _refuse_pasted_syntax(event)
            here = (*location, event.value)
            if event.value in mapping:
                message = f"duplicate key {literal(event.value)}, first set on line {self._lines[here]}"
                raise YamlError(_line(event), message, here)
            self._lines[here] = _line(event)
            mapping[event.value] = self._value(next(self._stream), here)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise YamlError(self._lines[(*location, "<<")], "`<<` can only merge mappings", location)
            mapping = defaults | mapping
        return mapping


def _refuse_pasted_syntax(scalar: Any) -> None:
    if not scalar.style and _PASTED_SYNTAX.search(scalar.value):
        raise YamlError(_line(scalar), _PLAIN_SPACE)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
