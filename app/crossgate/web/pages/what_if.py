"""Try a policy on the stored decisions."""

from aiohttp import web

from crossgate.reading.policies import ORGANISATION_REPOSITORY
from crossgate.replay import replay, typed_policy
from crossgate.store import ledger
from crossgate.store.dashboard import summaries
from crossgate.web.base.query import Query, chosen_repositories
from crossgate.web.base.request import Routes, Visit

routes = Routes()
CHANGES_SHOWN = 100
_EXAMPLE = "reviewers:\n  - app: claude\n  - app: chatgpt-codex-connector\nundeclared: any-reviewer\n"


@routes.page("/what-if")
async def edit(visit: Visit) -> web.Response:
    query = Query(visit, "repository", "policy")
    ids, text, as_organisation = query.repository_ids(), visit.request.query.get("policy"), False
    if text is None:
        text, as_organisation = await _present_file(visit, ids)
    return visit.render(
        "what_if.html",
        text=text,
        repository=query.given.get("repository"),
        as_organisation=as_organisation,
        result=None,
    )


async def _present_file(visit: Visit, ids: list[int]) -> tuple[str, bool]:
    """Give the file that is in force there, if it is one, and whether it is the organisation's."""
    rows = await visit.context.database.read(summaries.governed, ids)
    sets = [ledger.decode_policies(data) for data in {row.policies for row in rows} if data]
    own = {file.text for each in sets for file in each.repository}
    if len(own) == len(sets) == 1:
        return own.pop() or "", False
    shared = {file.text for each in sets for file in each.organisation}
    # Its keys show wherever they apply, but its text, comments and all, belongs to its repository.
    readable = set(visit.viewer.repositories.values())
    homes = {f"{row.name.partition('/')[0]}/{ORGANISATION_REPOSITORY}" for row in rows}
    if len(shared) == 1 and homes <= readable:
        return shared.pop() or "", True
    return _EXAMPLE, False


@routes.action("/what-if")
async def try_policy(visit: Visit) -> web.Response:
    form, context = visit.form, visit.context
    text = form.get("policy", "").replace("\r\n", "\n")
    repository, as_organisation = form.get("repository", ""), form.get("place") == "organisation"
    result = await replay(
        context.database,
        context.catalog,
        typed_policy(text),
        chosen_repositories(visit, repository),
        as_organisation=as_organisation,
    )
    return visit.render(
        "what_if.html",
        text=text,
        repository=repository,
        as_organisation=as_organisation,
        result=result,
        lines=text.split("\n"),
        shown=CHANGES_SHOWN,
    )
