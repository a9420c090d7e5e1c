"""Where the gate binds and under which policy, and what merged in spite of it."""

from aiohttp import web

from crossgate.clock import DAY
from crossgate.store.dashboard import summaries
from crossgate.store.dashboard.summaries import MergePosition
from crossgate.web.base.query import PAGE_SIZE, Query, cursor_for
from crossgate.web.base.request import Routes, Visit
from crossgate.web.base.statuses import status_of, statuses
from crossgate.web.pages.policy_keys import policy_keys

routes = Routes()
RECENT_DAYS = 30
_MERGES_SHOWN = 10


@routes.page("/repositories")
async def list_repositories(visit: Visit) -> web.Response:
    read, ids = visit.context.database.read, list(visit.viewer.repositories)
    found = await statuses(visit, ids)
    return visit.render(
        "repositories.html",
        statuses=sorted(found, key=lambda each: (not each.binds_nothing, not each.needs_attention)),
        unpassed=await read(summaries.unpassed_counts, ids, visit.context.clock() - RECENT_DAYS * DAY),
        recent_days=RECENT_DAYS,
        merges=await read(summaries.unpassed_merges, ids, None, _MERGES_SHOWN),
    )


@routes.page("/repositories/{repository_id}")
async def show_repository(visit: Visit) -> web.Response:
    read, ids = visit.context.database.read, [(await visit.repository()).id]
    [row] = await read(summaries.governed, ids)
    status = status_of(visit, row, (await visit.site.enforcement.of([row]))[row.id])
    return visit.render(
        "repository.html",
        shown=status,
        keys=policy_keys(status.files, visit.context.catalog),
        merges=await read(summaries.unpassed_merges, ids, None, _MERGES_SHOWN),
    )


@routes.action("/repositories/{repository_id}/recheck")
async def recheck_rules(visit: Visit) -> web.Response:
    [row] = await visit.context.database.read(summaries.governed, [(await visit.repository()).id])
    await visit.site.enforcement.refresh(row)
    return visit.redirect(f"/repositories/{row.id}", "GitHub was asked for the branch's rules again.")


@routes.page("/merges")
async def list_merges(visit: Visit) -> web.Response:
    query = Query(visit, "repository", "cursor")
    merges = await visit.context.database.read(
        summaries.unpassed_merges, query.repository_ids(), query.cursor(MergePosition), PAGE_SIZE + 1
    )
    more = None
    if len(merges) > PAGE_SIZE:
        last, _ = merges[PAGE_SIZE - 1]
        more = MergePosition(last.at, last.repository_id, last.number)
    return visit.render(
        "merges.html", section="/repositories", query=query, merges=merges[:PAGE_SIZE], next=cursor_for(more)
    )
