"""Each area's standing, and the stop switch."""

from collections.abc import Awaitable

from aiohttp import web
from sqlalchemy import Connection

from crossgate.gate.admin import MAX_REASON_LENGTH, RefusedError
from crossgate.store import ledger, pauses, standings
from crossgate.store.dashboard import summaries
from crossgate.store.outcomes import Effect
from crossgate.store.repositories import RepositoryRow
from crossgate.web.base.request import PageError, Routes, Visit
from crossgate_checks.autonomy import areas_of
from crossgate_checks.catalog import Catalog

routes = Routes()
_RESETS = {
    Effect.CHANGES_REQUESTED: "was merged after a person had requested changes",
    Effect.NO_PASS: "was merged without a pass",
    Effect.REVERTED: "was reverted",
    Effect.UNREADABLE: "The history could not be read in full, so a revert may have been missed",
}


@routes.page("/autonomy")
async def list_autonomy(visit: Visit) -> web.Response:
    read, catalog = visit.context.database.read, visit.context.catalog
    paused = await read(pauses.paused_scopes)
    rows = [
        (
            row.id,
            ledger.decode_policies(row.policies or "{}").effective(catalog).policy,
            not paused.isdisjoint((row.id, -row.installation_id)),
        )
        for row in await read(summaries.governed, list(visit.viewer.repositories))
        if row.active
    ]
    return visit.render("autonomy_list.html", rows=rows)


@routes.page("/autonomy/{repository_id}")
async def show_autonomy(visit: Visit) -> web.Response:
    return await _show(visit, await visit.repository())


@routes.action("/autonomy/{repository_id}/pause")
async def pause(visit: Visit) -> web.Response:
    row, reason = await visit.repository(admin=True), visit.form.get("reason", "")
    work = visit.site.gate.pause(row.id, by=visit.viewer.actor, reason=reason, organisation=_is_wide(visit))
    return await _act(visit, row, work, "Autonomy is paused. Passes that no person gave are being withdrawn.")


@routes.action("/autonomy/{repository_id}/resume")
async def resume(visit: Visit) -> web.Response:
    row = await visit.repository(admin=True)
    work = visit.site.gate.resume(row.id, by=visit.viewer.actor, organisation=_is_wide(visit))
    return await _act(
        visit, row, work, "That pause has ended. Waiting pull requests are being looked at again."
    )


def _is_wide(visit: Visit) -> bool:
    scope = visit.form.get("scope")
    if scope not in ("repository", "organisation"):
        raise PageError(400, "Choose whether this is for the repository or the organisation.")
    return scope == "organisation"


async def _act(visit: Visit, row: RepositoryRow, work: Awaitable[None], notice: str) -> web.Response:
    try:
        await work
    except RefusedError as refusal:
        return await _show(visit, row, 409, str(refusal))
    return visit.redirect(f"/autonomy/{row.id}", notice)


async def _show(visit: Visit, row: RepositoryRow, status: int = 200, problem: str = "") -> web.Response:
    stored = await visit.context.database.read(_stored, row, visit.context.catalog)
    fixed = {"resets": _RESETS, "max_reason": MAX_REASON_LENGTH}
    return visit.render(
        "autonomy.html", status, id=row.id, problem=problem, form=visit.form, **fixed, **stored
    )


def _stored(connection: Connection, row: RepositoryRow, catalog: Catalog) -> dict[str, object]:
    policy = ledger.policies_in_force(connection, row.id).effective(catalog).policy
    areas = []
    if autonomy := policy.autonomy:
        found = standings.tally(connection, row.id, autonomy).standings
        areas = [
            (name, autonomy.areas.get(name, ()), found[key]) for key, name in areas_of(autonomy).names.items()
        ]
    paused = pauses.with_reasons(connection, row.id, row.installation_id)
    return {"policy": policy, "areas": areas, "pauses": paused}
