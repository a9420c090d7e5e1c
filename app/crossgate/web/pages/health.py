"""Whether the gate keeps up, for the viewer's repositories."""

from typing import NamedTuple

from aiohttp import web

from crossgate.github.budget import EVENT_RESERVE
from crossgate.store import notes
from crossgate.store.dashboard import summaries
from crossgate.store.marks import Lane
from crossgate.sweeps import redelivery
from crossgate.web.base.request import SIGNED_IN

routes = web.RouteTableDef()
_QUEUES_SHOWN = 20
_API_NAMES = {"core": "REST", "graphql": "GraphQL"}


class Limit(NamedTuple):
    owner: str
    api: str
    left: int
    limit: int
    resets_at: float


@routes.get("/health")
async def health(request: web.Request) -> web.Response:
    user = request[SIGNED_IN]
    context, names = user.context, user.viewer.repositories
    read = context.database.read
    rows = await read(summaries.governed, list(names))
    owners = {row.installation_id: names[row.id].partition("/")[0] for row in rows}
    queued = await read(summaries.queued, list(names), context.clock())
    check = await read(notes.get, redelivery.NOTE, redelivery.DeliveryCheck)
    failed = [
        attempt
        for attempt in (check.newest_failed if check else ())
        if attempt.repository_id in names or (not attempt.repository_id and attempt.installation_id in owners)
    ]
    limits = [
        Limit(owner, _API_NAMES[api], client.budget.left(api), allowance.limit, allowance.resets_at)
        for installation_id, owner in owners.items()
        if (client := context.github.installations.get(installation_id))
        for api, allowance in sorted(client.budget.allowances.items())
    ]
    return user.render(
        "health.html",
        is_working=user.site.gate.is_working,
        queued=queued,
        shown=_QUEUES_SHOWN,
        events=[each for each in queued if each.lane == Lane.EVENT],
        lanes={lane.value: lane.name.capitalize() for lane in Lane},
        limits=limits,
        reserve=EVENT_RESERVE,
        checked_at=check.checked_at if check else None,
        failed=failed,
    )
