"""The list of decisions."""

from aiohttp import web

from crossgate.store.counting import built_by
from crossgate.store.dashboard import search
from crossgate.store.dashboard.search import Position
from crossgate.web.base.query import FILTERS, PAGE_SIZE, Query, builder_names, cursor_for
from crossgate.web.base.request import Routes, Visit
from crossgate_checks.decision import Reason, Verdict

routes = Routes()


@routes.page("/decisions")
async def list_decisions(visit: Visit) -> web.Response:
    query = Query(visit, *FILTERS, "cursor")
    found, more = await visit.context.database.read(
        search.page, query.search(), query.cursor(Position), PAGE_SIZE
    )
    return visit.render(
        "decisions.html",
        query=query,
        found=found,
        next=cursor_for(more),
        verdicts=Verdict,
        reasons=Reason,
        names=builder_names(visit.context.catalog),
        built_by=built_by,
    )
