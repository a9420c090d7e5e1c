"""What the built-in reviewer has cost in the repositories that the viewer can read."""

from aiohttp import web

from crossgate.store.counting import day_of
from crossgate.store.dashboard.costs import costs
from crossgate.web.base.request import Routes, Visit

DAYS = 30
routes = Routes()


@routes.page("/costs")
async def review_costs(visit: Visit) -> web.Response:
    context, readable = visit.context, list(visit.viewer.repositories)
    today, settings = day_of(context.clock()), context.settings
    return visit.render(
        "costs.html",
        days=DAYS,
        costs=await context.database.read(costs, readable, today, DAYS),
        has_engine=bool(settings.review_engines),
        daily_reviews=settings.review_daily_reviews,
        daily_spend=settings.review_daily_spend,
    )
