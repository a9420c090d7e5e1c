"""The shapes of a model's replies. Anything else is no verdict."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from crossgate.reviewer.engine import EngineError, Purpose

# Where a reply may start: on a line of its own, or after the colon that ends a preamble.
_START = re.compile(r"(?:^|:)[ \t]*(?:```(?:json)?[ \t]*)?(?=\{)", re.MULTILINE)
_STARTS_TRIED = 50
_OBJECTION = re.compile(
    r'request\w*[ _-]changes|changes[ _-]requested|"(reject|confirmed|unsure)'
    r'|"severity"\s*:\s*"(serious|steering|critical|major|high|block)',
    re.IGNORECASE,
)


class MalformedError(EngineError):
    """The model may be asked once to put the same reply in the right form."""


class _Ticketed(Struct, frozen=True, forbid_unknown_fields=True):
    ticket: str


class Remark(Struct, frozen=True, forbid_unknown_fields=True):
    file: str
    line: int
    # `steering` is serious, and is never dropped: the same text could steer the second check too.
    severity: Literal["serious", "minor", "steering"]
    why: str


class Reply(_Ticketed, frozen=True):
    findings: list[Remark]
    summary: str
    verdict: Literal["approve", "request_changes", "cannot_see"]
    # The numbers of earlier findings.
    fixed: list[int] = []


class Ruling(Struct, frozen=True, forbid_unknown_fields=True):
    finding: int
    why: str
    result: Literal["confirmed", "refuted", "unsure"]


class Rulings(_Ticketed, frozen=True):
    rulings: list[Ruling]


R = TypeVar("R", bound=_Ticketed)


def _exactly(**fields: object) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _one_of(*words: str) -> dict[str, Any]:
    return {**_TEXT, "enum": list(words)}


def _list_of(item: object) -> dict[str, Any]:
    return {"type": "array", "items": item}


# msgspec's own schema has references and untyped enums, which not every endpoint's strict mode takes.
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_REMARKS = _list_of(
    _exactly(file=_TEXT, line=_NUMBER, severity=_one_of("serious", "minor", "steering"), why=_TEXT)
)
_RULING = _exactly(finding=_NUMBER, why=_TEXT, result=_one_of("confirmed", "refuted", "unsure"))
_VERDICTS = ("approve", "request_changes")
SCHEMAS: dict[Purpose, dict[str, Any]] = {
    "review": _exactly(
        ticket=_TEXT, findings=_REMARKS, fixed=_list_of(_NUMBER), summary=_TEXT, verdict=_one_of(*_VERDICTS)
    ),
    "images": _exactly(
        ticket=_TEXT, findings=_REMARKS, summary=_TEXT, verdict=_one_of(*_VERDICTS, "cannot_see")
    ),
    "check": _exactly(ticket=_TEXT, rulings=_list_of(_RULING)),
}


def read_reply(text: str, ticket: str, shape: type[R]) -> R:
    """Read the one JSON reply that ends the text. It needs the ticket, which a quoted diff lacks."""
    text = text.strip().removesuffix("```")
    for start in islice(_START.finditer(text), _STARTS_TRIED):
        with suppress(msgspec.DecodeError, RecursionError):
            found = msgspec.json.decode(text[start.end() :], type=dict[str, object])
            break
    else:
        raise MalformedError("the reply missed the schema (it does not end with a JSON object)")
    if found.get("ticket") != ticket:
        raise EngineError(
            "the reply lacks this review's ticket: it was copied from the diff, or the prompt was cut short"
        )
    if f'"{ticket}"' in text[: start.end()]:
        raise EngineError("the reply holds more than one answer")
    json.loads(text[start.end() :], object_pairs_hook=_refuse_repeats)
    try:
        return msgspec.convert(found, shape)
    except msgspec.ValidationError as error:
        raise MalformedError(f"the reply missed the schema ({error!s:.120})") from None


def _refuse_repeats(fields: list[tuple[str, object]]) -> None:
    """A parser keeps the last of two verdicts, which may be a badly quoted line of the diff."""
    if len(dict(fields)) < len(fields):
        raise EngineError("the reply holds more than one answer")


def seems_to_object(text: str) -> bool:
    """For a reply that cannot be parsed."""
    return bool(_OBJECTION.search(text))


def objects(reply: Reply | Rulings) -> bool:
    if isinstance(reply, Rulings):
        return any(each.result != "refuted" for each in reply.rulings)
    return reply.verdict == "request_changes" or any(each.severity != "minor" for each in reply.findings)
