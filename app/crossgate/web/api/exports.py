"""The decisions as a download, in CSV or JSON Lines."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from aiohttp import web

from crossgate.github.errors import GitHubError
from crossgate.logs import log
from crossgate.store.dashboard import search
from crossgate.store.database import StoreError
from crossgate.web.api import records
from crossgate.web.base.query import FILTERS, Query
from crossgate.web.base.request import PageError, Routes, Visit

routes = Routes()
EXPORT_BATCH = 250


@routes.page("/decisions.csv")
async def export_csv(visit: Visit) -> web.StreamResponse:
    return await _export(visit, "text/csv; charset=utf-8", records.as_csv, records.csv_heading())


@routes.page("/decisions.jsonl")
async def export_json_lines(visit: Visit) -> web.StreamResponse:
    return await _export(visit, "application/x-ndjson", records.as_json_lines)


async def _export(
    visit: Visit, content_type: str, encode: Callable[[Iterable[records.Decision]], bytes], start: bytes = b""
) -> web.StreamResponse:
    wanted, database = Query(visit, *FILTERS).search(), visit.context.database
    found, more = await database.read(search.page, wanted, None, EXPORT_BATCH)
    disposition = f'attachment; filename="crossgate-{visit.request.url.name}"'
    response = await visit.stream({"Content-Type": content_type, "Content-Disposition": disposition})
    try:
        with suppress(ConnectionError):  # The download was cancelled.
            await response.write(start + encode(records.record(visit, each) for each in found))
            while more:
                await _require_same_access(visit, wanted.repository_ids)
                found, more = await database.read(search.page, wanted, more, EXPORT_BATCH)
                await response.write(encode(records.record(visit, each) for each in found))
    except (PageError, GitHubError, StoreError) as error:
        log.warning("an export was cut off", cause=str(error))
        if transport := visit.request.transport:
            transport.abort()  # A clean end would pass part of the file off as the whole.
    return response


async def _require_same_access(visit: Visit, repository_ids: Iterable[int]) -> None:
    """A slow download can outlast the viewer's access."""
    viewer = await visit.site.access.viewer(visit.token)
    if viewer is None or any(id not in viewer.repositories for id in repository_ids):
        raise PageError(403, "the viewer lost access")
