"""The first page."""

from aiohttp import web

from crossgate.web.visit import Routes, Visit

routes = Routes()


@routes.page("/")
async def overview(visit: Visit) -> web.Response:
    return visit.render("base.html")
