"""The read-only JSON API, and its description."""

from importlib.metadata import version
from typing import Annotated, Any, Literal

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from crossgate.github.protection import Binding
from crossgate.store.dashboard import search
from crossgate.store.dashboard.search import Position
from crossgate.web.api import records
from crossgate.web.base.query import FILTERS, PAGE_SIZE, Query, cursor_for
from crossgate.web.base.request import Routes, Visit
from crossgate.web.base.statuses import statuses
from crossgate_checks.decision import Reason, Verdict

routes = Routes()
MAX_LIMIT = 500
_PAGING = {
    "limit": f"How many to give, from 1 to {MAX_LIMIT}. The default is {PAGE_SIZE}.",
    "cursor": "The `next` of the page before, sent with the same filters.",
}
_PARAMETER_SCHEMAS: dict[str, dict[str, object]] = {
    "verdict": {"type": "string", "enum": list(Verdict)},
    "reason": {"type": "string", "enum": list(Reason)},
    "since": {"type": "string", "format": "date"},
    "until": {"type": "string", "format": "date"},
    "open": {"type": "boolean"},
    "limit": {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT},
}


class Decisions(Struct):
    items: list[records.Decision]
    next: Annotated[str | None, Meta(description="The `cursor` of the next page. Null on the last.")]


class Repository(Struct):
    id: int
    name: str
    mode: Annotated[Literal["enforce", "observe"] | None, Meta(description="Null until the policy is read.")]
    policy_valid: bool | None
    check: Annotated[
        Binding | None, Meta(description="How the default branch requires it. Null if not known.")
    ]


class Repositories(Struct):
    items: list[Repository]


class Error(Struct):
    message: str


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")


@routes.api("/api/v1/decisions")
async def list_decisions(visit: Visit) -> web.Response:
    query = Query(visit, *FILTERS, *_PAGING)
    size = query.whole("limit", MAX_LIMIT) or PAGE_SIZE
    found, more = await visit.context.database.read(search.page, query.search(), query.cursor(Position), size)
    return _json(Decisions([records.record(visit, each) for each in found], cursor_for(more)))


@routes.api("/api/v1/repositories")
async def list_repositories(visit: Visit) -> web.Response:
    Query(visit)
    items = [
        Repository(
            each.row.id,
            visit.viewer.repositories[each.row.id],
            each.policy.policy.mode if each.policy else None,
            not each.policy.faults if each.policy else None,
            each.answer.binding,
        )
        for each in await statuses(visit, list(visit.viewer.repositories))
    ]
    return _json(Repositories(items))


@routes.api("/api/v1/openapi.json")
async def describe(_visit: Visit) -> web.Response:
    (decisions, repositories, error), schemas = msgspec.json.schema_components(
        [Decisions, Repositories, Error], ref_template="#/components/schemas/{name}"
    )

    def operation(summary: str, schema: Any, parameters: dict[str, str]) -> dict[str, Any]:
        replies = {
            "200": (summary, schema),
            "400": ("A parameter is wrong, and the message names it", error),
            "401": ("No valid sign-in or token", error),
            "default": ("GitHub or the database did not answer", error),
        }
        get = {
            "summary": summary,
            "parameters": [
                {
                    "name": name,
                    "in": "query",
                    "description": text,
                    "schema": _PARAMETER_SCHEMAS.get(name, {"type": "string"}),
                }
                for name, text in parameters.items()
            ],
            "responses": {
                status: {"description": text, "content": {"application/json": {"schema": body}}}
                for status, (text, body) in replies.items()
            },
        }
        return {"get": get}

    token = {"type": "http", "scheme": "bearer", "description": "A user token of this GitHub App."}
    description = {
        "openapi": "3.1.0",
        "info": {"title": "Crossgate", "version": version("crossgate")},
        "security": [{"userToken": []}],
        "paths": {
            "/api/v1/decisions": operation("Decisions, newest first", decisions, FILTERS | _PAGING),
            "/api/v1/repositories": operation("The repositories that you can read", repositories, {}),
        },
        "components": {"schemas": schemas, "securitySchemes": {"userToken": token}},
    }
    return _json(description)
