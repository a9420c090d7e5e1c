"""The read-only tools of one conversation, the same through every engine, and their limits."""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from crossgate.config.reviewer import ReviewSettings
from crossgate.reviewer.engine import EngineError
from crossgate.reviewer.view.protocol import Side, View, ViewError

# Copilot CLI puts a result of over 20 kB in a file, which the model has no tool to open.
RESULT_BYTES = 16_000
_LINE_CHARACTERS = 2000
_LINES, _MATCHES = 400, 100
# Calls past the limit that are refused before the model is taken to be in a loop. One turn may hold several.
_REFUSALS = 10
_Line = Annotated[int, Meta(ge=1, le=10**9)]


class _Read(Struct):
    path: str
    first: _Line = 1
    last: _Line = 10**9
    side: Side = "head"


class _Search(Struct):
    text: Annotated[str, Meta(min_length=1, max_length=500)]
    under: str = ""
    side: Side = "head"


class _List(Struct):
    folder: str = ""
    side: Side = "head"


class _Diff(Struct):
    path: str
    first: _Line = 1


class Tool(Struct, frozen=True):
    arguments: type[_Read | _Search | _List | _Diff]
    description: str

    @property
    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = msgspec.json.schema_components([self.arguments])[1][self.arguments.__name__]
        # Some servers refuse a choice that has no type.
        typed = {name: {"type": "string"} | each for name, each in schema["properties"].items()}
        return {"type": "object", "properties": typed, "required": schema["required"]}


_SIDES = "`side` is head (with the change) or base (before it)."
TOOLS = {
    "read": Tool(_Read, f"Read up to {_LINES} lines of a file, from `first` to `last`. {_SIDES}"),
    "search": Tool(
        _Search, f"Find the lines that hold this exact text, everywhere or `under` a path. {_SIDES}"
    ),
    "list": Tool(_List, f"List a folder, by default the root. {_SIDES}"),
    "diff": Tool(_Diff, "Show the diff of a changed file, from its row number `first`."),
}


class Toolbox:
    def __init__(self, view: View, diffs: Mapping[str, str], seal: str, settings: ReviewSettings) -> None:
        self._view, self._diffs, self._seal, self._settings = view, diffs, seal, settings
        self._calls = self._refusals = 0
        # The bytes of all results, and the tokens of all model calls, which the engine adds.
        self.given = self.tokens = 0
        self.showed_code = False

    @property
    def spent(self) -> bool:
        settings = self._settings
        return (
            self._calls >= settings.review_tool_calls
            or self.given >= settings.review_tool_bytes
            or self.tokens >= settings.review_tool_tokens
        )

    async def call(self, name: str, arguments: Mapping[str, object]) -> str:
        if self.spent:
            self._refusals += 1
            if self._refusals > _REFUSALS:
                raise EngineError(f"the model went on calling tools after its limit, at {self._calls} calls")
            return "The tools' limit is reached. Call no more tools, and give your reply now."
        self._calls += 1
        try:
            given = {key: value for key, value in arguments.items() if value is not None}
            rows = await self._answer(msgspec.convert(given, TOOLS[name].arguments, strict=False))
        except (msgspec.ValidationError, ViewError) as error:
            rows = [f"ERROR {_quoted(str(error))}"]
        result = "\n".join([f"BEGIN RESULT {self._seal}", *_within_limit(rows), f"END RESULT {self._seal}"])
        self.given += len(encoded := result.encode(errors="replace"))
        return encoded.decode()

    async def _answer(self, asked: _Read | _Search | _List | _Diff) -> list[str]:
        """Run a tool. No row starts with the repository's text, so none can fake the result's end."""
        match asked:
            case _Read(path, first, last, side):
                last = max(first, min(last, first + _LINES - 1))
                excerpt = await self._view.read(side, _from_root(path), first, last)
                self.showed_code |= bool(excerpt.lines)
                numbered = (f"{number:>5} {line}" for number, line in enumerate(excerpt.lines, first))
                return [f"The file has {excerpt.total_lines} lines.", *numbered]
            case _Search(text, under, side):
                found = await self._view.search(side, text, _from_root(under), _MATCHES + 1)
                self.showed_code |= any(each.line for each in found)
                count = f"More than {_MATCHES}" if len(found) > _MATCHES else len(found)
                rows = (f"{_quoted(each.path)}:{each.line}: {each.text}" for each in found[:_MATCHES])
                return [f"{count} lines match.", *rows]
            case _List(folder, side):
                entries = await self._view.list(side, _from_root(folder))
                return [f"{len(entries)} entries.", *(f"{e.kind} {_quoted(e.name)}" for e in entries)]
            case _Diff(path, first):
                if (diff := self._diffs.get(_from_root(path))) is None:
                    raise ViewError("the diff shows no such file")
                every = diff.removesuffix("\n").split("\n")
                return [f"From row {first} of {len(every)}.", *every[first - 1 :]]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _from_root(path: str) -> str:
    return "/".join(name for name in path.split("/") if name not in ("", "."))


def _within_limit(rows: list[str]) -> Iterable[str]:
    room = RESULT_BYTES
    for count, row in enumerate(rows):
        shown = row if len(row) <= _LINE_CHARACTERS else f"{row[:_LINE_CHARACTERS]} (line cut short)"
        room -= len(shown.encode(errors="replace")) + 1
        if room < 0:
            yield f"Cut short after {count - 1} rows. Ask for the rest, or for less."
            return
        yield shown
