"""A pull request's page, and what its buttons do."""

import asyncio
import re
from collections.abc import Awaitable
from contextlib import suppress

from aiohttp import web
from markupsafe import Markup

from crossgate.gate.admin import MAX_REASON_LENGTH, RefusedError
from crossgate.github.errors import GitHubError
from crossgate.store.dashboard import pull_page
from crossgate.web.base.query import Query
from crossgate.web.base.rendering import markdown
from crossgate.web.base.request import NOT_FOUND, PageError, Routes, Visit
from crossgate.web.pages.policy_keys import policy_keys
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


def _sections(decision: Decision, catalog: Catalog) -> list[tuple[str, Markup]]:
    """Split the check's own summary, so that the page can never explain less than the check does."""
    parts = ["", *_HEADING.split(summary(decision, catalog))]
    return [(heading, markdown(text)) for heading, text in zip(parts[::2], parts[1::2], strict=True)]


async def _identity(visit: Visit, *, admin: bool = False) -> tuple[int, int]:
    row, number = await visit.repository(admin=admin), visit.number("number")
    if number >= 2**31 or await visit.context.database.read(pull_page.latest_id_of, row.id, number) is None:
        raise PageError(404, NOT_FOUND)
    return row.id, number


async def _show(visit: Visit, wanted: int | None, status: int = 200, refusal: str = "") -> web.Response:
    context, catalog = visit.context, visit.context.catalog
    pull = await _identity(visit)
    story = await context.database.read(pull_page.story, *pull, wanted, TIMELINE_REACH, context.clock())
    if story is None:
        raise PageError(404, "Crossgate has no such decision on this pull request.")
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
            while await visit.context.database.read(pull_page.is_marked, *pull, visit.context.clock()):  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
    return visit.redirect("/pulls/{}/{}".format(*pull), notice)
