"""What the built-in reviewer has cost in the repositories that the viewer can read."""

from aiohttp import web

from crossgate.store.dashboard.costs import costs
from crossgate.store.records.counting import day_of
from crossgate.web.base.request import SIGNED_IN

DAYS = 30
routes = web.RouteTableDef()


@routes.get("/costs")
async def review_costs(request: web.Request) -> web.Response:
    user = request[SIGNED_IN]
    context, readable = user.context, list(user.viewer.repositories)
    today, settings = day_of(context.clock()), context.settings
    return user.render(
        "costs.html",
        days=DAYS,
        costs=await context.database.read(costs, readable, today, DAYS),
        has_engine=bool(settings.review_engines),
        daily_reviews=settings.review_daily_reviews,
        daily_spend=settings.review_daily_spend,
    )
