"""Where the gate binds and under which policy, and what merged in spite of it."""

from collections.abc import Sequence
from typing import NamedTuple

from aiohttp import web

from crossgate.clock import DAY
from crossgate.github.protection import Binding
from crossgate.reading.policies import PolicySet
from crossgate.store import ledger, summaries
from crossgate.store.summaries import Governed, MergePosition
from crossgate.web.bindings import Answer
from crossgate.web.decisions import PAGE_SIZE
from crossgate.web.policy_keys import policy_keys
from crossgate.web.query import Query, cursor_for
from crossgate.web.visit import Routes, Visit
from crossgate_checks.policy import EffectivePolicy

routes = Routes()
RECENT_DAYS = 30
_MERGES_SHOWN = 10


class Status(NamedTuple):
    row: Governed
    # Both are None until the repository has been read.
    files: PolicySet | None
    policy: EffectivePolicy | None
    answer: Answer

    @property
    def observes(self) -> bool:
        return self.policy is not None and self.policy.policy.mode == "observe"

    @property
    def binds_nothing(self) -> bool:
        return self.observes or self.answer.binding in (Binding.NOT_REQUIRED, Binding.OTHER_APP)

    @property
    def needs_attention(self) -> bool:
        invalid = self.policy is not None and bool(self.policy.faults)
        return self.binds_nothing or invalid or self.answer.binding is Binding.UNPINNED


def _status(visit: Visit, row: Governed, answer: Answer) -> Status:
    files = ledger.decode_policies(row.policies) if row.policies else None
    return Status(row, files, files.effective(visit.context.catalog) if files else None, answer)


async def statuses(visit: Visit, ids: Sequence[int]) -> list[Status]:
    rows = [row for row in await visit.context.database.read(summaries.governed, ids) if row.active]
    answers = await visit.site.bindings.of(rows)
    return [_status(visit, row, answers[row.id]) for row in rows]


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
    status = _status(visit, row, (await visit.site.bindings.of([row]))[row.id])
    return visit.render(
        "repository.html",
        shown=status,
        keys=policy_keys(status.files, visit.context.catalog),
        merges=await read(summaries.unpassed_merges, ids, None, _MERGES_SHOWN),
    )


@routes.action("/repositories/{repository_id}/recheck")
async def recheck_rules(visit: Visit) -> web.Response:
    [row] = await visit.context.database.read(summaries.governed, [(await visit.repository()).id])
    await visit.site.bindings.refresh(row)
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
