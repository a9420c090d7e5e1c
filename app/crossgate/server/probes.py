"""The routes that an operator's tools poll: liveness, readiness and metrics."""

import asyncio

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from crossgate.service import Gate
from crossgate.store import marks
from crossgate.store.db.database import StoreError
from crossgate.store.marks import Backlog, Lane

_DATABASE_SECONDS = 3


async def _backlog(gate: Gate) -> dict[Lane, Backlog] | None:
    try:
        async with asyncio.timeout(_DATABASE_SECONDS):
            return await gate.context.database.read(marks.backlog, gate.context.clock())
    except (StoreError, TimeoutError):
        return None


async def healthz(gate: Gate, _request: web.Request) -> web.Response:
    """Fail only where a restart would help."""
    return (
        web.Response(text="ok")
        if gate.is_working
        else web.Response(status=503, text="the scheduler has stopped")
    )


async def readyz(gate: Gate, request: web.Request) -> web.Response:
    answers = await _backlog(gate) is not None
    if not (answers and await gate.monitor.can_write()):
        gate.intake.committer.note_refusals()  # While this fails, the load balancer turns deliveries away.
        cause = "cannot be written" if answers else "does not answer"
        return web.Response(status=503, text=f"the database {cause}")
    return await healthz(gate, request)


async def metrics(gate: Gate, _request: web.Request) -> web.Response:
    gauges = gate.context.metrics
    backlog = await _backlog(gate)
    gauges.database_up.set(backlog is not None)
    for stale in (gauges.waiting, gauges.oldest_mark):
        stale.clear()
    for lane, waiting in (backlog or {}).items():
        gauges.waiting.labels(lane.name.lower()).set(waiting.count)
        gauges.oldest_mark.labels(lane.name.lower()).set(waiting.oldest_seconds)
    budgets = [client.budget for client in gate.context.github.installations.values()]
    for api in {api for budget in budgets for api in budget.allowances}:
        gauges.budget_left.labels(api).set(min(b.left(api) for b in budgets if api in b.allowances))
    return web.Response(body=generate_latest(gauges.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})
