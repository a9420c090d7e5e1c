"""The list of decisions."""

from aiohttp import web

from crossgate.store.dashboard import search
from crossgate.store.dashboard.search import Position
from crossgate.store.records.counting import built_by
from crossgate.web.base.query import CURSOR, FILTERS, PAGE_SIZE, Query, builder_names, cursor_for
from crossgate.web.base.request import SIGNED_IN
from crossgate_checks.decision import Reason, Verdict

routes = web.RouteTableDef()


@routes.get("/decisions")
async def list_decisions(request: web.Request) -> web.Response:
    user = request[SIGNED_IN]
    query = Query(user, *FILTERS, CURSOR)
    found, more = await user.context.database.read(
        search.page, query.search(), query.cursor(Position), PAGE_SIZE
    )
    return user.render(
        "decisions.html",
        query=query,
        found=found,
        next=cursor_for(more),
        verdicts=Verdict,
        reasons=Reason,
        names=builder_names(user.context.catalog),
        built_by=built_by,
    )
