"""The shape of a model's reply. Anything else is no verdict."""

import re
from typing import Literal

import msgspec
from msgspec import Struct

from crossgate.reviewer.engine import EngineError

_CODE_BLOCK = re.compile(r"```(?:json)?\s(.*)```", re.DOTALL)


class Remark(Struct, frozen=True, forbid_unknown_fields=True):
    file: str
    line: int
    severity: Literal["serious", "minor"]
    why: str


class Reply(Struct, frozen=True, forbid_unknown_fields=True):
    ticket: str
    findings: list[Remark]
    summary: str
    verdict: Literal["approve", "request_changes"]

    @property
    def objects(self) -> bool:
        return self.verdict != "approve" or any(each.severity == "serious" for each in self.findings)


def _exactly(**fields: object) -> dict[str, object]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


# msgspec's own schema has references and untyped enums, which not every endpoint's strict mode takes.
_TEXT = {"type": "string"}
_REMARK = _exactly(
    file=_TEXT, line={"type": "integer"}, severity={**_TEXT, "enum": ["serious", "minor"]}, why=_TEXT
)
SCHEMA = _exactly(
    ticket=_TEXT,
    findings={"type": "array", "items": _REMARK},
    summary=_TEXT,
    verdict={**_TEXT, "enum": ["approve", "request_changes"]},
)


def read_reply(text: str, ticket: str) -> Reply:
    """The whole text must be the reply: JSON that is searched for could be a quotation from the diff."""
    block = _CODE_BLOCK.fullmatch(text.strip())
    try:
        reply = msgspec.json.decode(block[1] if block else text, type=Reply)
    except (msgspec.DecodeError, RecursionError) as error:
        raise EngineError(f"the reply missed the schema ({error!s:.120})") from None
    if reply.ticket != ticket:
        raise EngineError(
            "the reply lacks this review's ticket: it was copied from the diff, or the prompt was cut short"
        )
    return reply
