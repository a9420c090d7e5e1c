"""A pull request's page, and what its buttons do."""

import asyncio
import re
from collections.abc import Awaitable
from contextlib import suppress
from typing import NamedTuple

from aiohttp import web
from markupsafe import Markup
from sqlalchemy import Connection, func, select

from crossgate.gate.admin import MAX_REASON_LENGTH, RefusedError
from crossgate.github.errors import GitHubError
from crossgate.store import ledger, pulls, search, summaries
from crossgate.store.ledger import Entry
from crossgate.store.marks import Kind
from crossgate.store.search import Found
from crossgate.store.summaries import Merged
from crossgate.store.tables import decisions, marks
from crossgate.web.policy_keys import policy_keys
from crossgate.web.query import Query
from crossgate.web.rendering import markdown
from crossgate.web.visit import NOT_FOUND, PageError, Routes, Visit
from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import Decision
from crossgate_checks.overrides import may_override
from crossgate_checks.report.summary import summary
from crossgate_checks.report.title import next_step

routes = Routes()
_PATH = "/pulls/{repository_id}/{number}"
TIMELINE_REACH = 25
_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.05
_HEADING = re.compile(r"^### (.+)$", re.MULTILINE)


class Story(NamedTuple):
    shown: Entry
    latest_id: int
    timeline: list[Found]
    is_open: bool
    is_marked: bool
    merge: Merged | None


def _latest_id(connection: Connection, repository_id: int, number: int) -> int | None:
    # The pull request's own row is forgotten long before its decisions are.
    this = decisions.c.repository_id == repository_id, decisions.c.number == number
    latest: int | None = connection.scalar(select(func.max(decisions.c.id)).where(*this))
    return latest


def _is_marked(connection: Connection, repository_id: int, number: int, now: float) -> bool:
    this = marks.c.scope == repository_id, marks.c.kind == Kind.PULL.value, marks.c.key == str(number)
    return connection.scalar(select(marks.c.key).where(*this, marks.c.due_at <= now)) is not None


def _story(connection: Connection, repository_id: int, number: int, wanted: int | None, now: float) -> Story:
    latest_id = _latest_id(connection, repository_id, number)
    this = decisions.c.repository_id == repository_id, decisions.c.number == number
    entries = ledger.entries(connection, decisions.c.id == (wanted or latest_id), *this)
    if latest_id is None or not entries:
        raise PageError(404, "Crossgate has no such decision on this pull request.")
    row = pulls.get(connection, repository_id, number)
    return Story(
        entries[0],
        latest_id,
        search.around(connection, repository_id, number, entries[0].id, TIMELINE_REACH),
        row.is_open and row.decision_id is not None,
        _is_marked(connection, repository_id, number, now),
        summaries.merge_of(connection, repository_id, number),
    )


def _sections(decision: Decision, catalog: Catalog) -> list[tuple[str, Markup]]:
    """Split the check's own summary, so that the page can never explain less than the check does."""
    parts = ["", *_HEADING.split(summary(decision, catalog))]
    return [(heading, markdown(text)) for heading, text in zip(parts[::2], parts[1::2], strict=True)]


async def _identity(visit: Visit, *, admin: bool = False) -> tuple[int, int]:
    row, number = await visit.repository(admin=admin), visit.number("number")
    if number >= 2**31 or await visit.context.database.read(_latest_id, row.id, number) is None:
        raise PageError(404, NOT_FOUND)
    return row.id, number


async def _show(visit: Visit, wanted: int | None, status: int = 200, refusal: str = "") -> web.Response:
    context, catalog = visit.context, visit.context.catalog
    story = await context.database.read(_story, *await _identity(visit), wanted, context.clock())
    entry = story.shown
    effective = entry.policies.effective(catalog) if entry.policies else None
    allowed = (
        entry.snapshot and effective and may_override(visit.viewer.actor, entry.snapshot, effective.policy)
    )
    return visit.render(
        "pull.html",
        status,
        section="/decisions",
        story=story,
        sections=_sections(entry.decision, catalog),
        next_step=lambda decision: next_step(decision, catalog),
        keys=policy_keys(entry.policies, catalog),
        effective=effective,
        policy_allows=bool(allowed),
        reach=TIMELINE_REACH,
        max_reason=MAX_REASON_LENGTH,
        refusal=refusal,
        action=visit.request.url.name,
        form=visit.form,
    )


@routes.page(_PATH)
async def show_pull(visit: Visit) -> web.Response:
    # GitHub may add parameters of its own to a check's Details link.
    return await _show(visit, Query(visit, "decision", ignore_others=True).whole("decision"))


@routes.action(f"{_PATH}/recheck")
async def recheck(visit: Visit) -> web.Response:
    pull = await _identity(visit)
    return await _act(visit, pull, visit.site.gate.recheck(*pull), "A re-check was asked for.")


@routes.action(f"{_PATH}/override")
async def override(visit: Visit) -> web.Response:
    pull, form = await _identity(visit, admin=True), visit.form
    head, base, reason = (form.get(name, "") for name in ("head", "base", "reason"))
    work = visit.site.gate.override(*pull, by=visit.viewer.actor, head=head, base=base, reason=reason)
    return await _act(visit, pull, work, "Your override is on the record.")


@routes.action(f"{_PATH}/retract")
async def retract(visit: Visit) -> web.Response:
    pull, form = await _identity(visit, admin=True), visit.form
    work = visit.site.gate.retract(
        *pull, by=visit.viewer.actor, key=form.get("key", ""), reason=form.get("reason", "")
    )
    return await _act(visit, pull, work, "Your retraction is on the record.")


async def _act(visit: Visit, pull: tuple[int, int], work: Awaitable[None], notice: str) -> web.Response:
    try:
        await work
    except RefusedError as error:
        return await _show(visit, None, 409, str(error))
    except GitHubError as error:
        return await _show(visit, None, 502, f"{error}. Try again in a moment.")
    # Wait a little for the new verdict, so that the next page shows it.
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while await visit.context.database.read(_is_marked, *pull, visit.context.clock()):  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
    return visit.redirect("/pulls/{}/{}".format(*pull), notice)
