"""Pausing autonomy for a repository or its whole organisation, and resuming it."""

from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.base.logs import log
from crossgate.gate.overrides import RefusedError, checked_reason, installed_repository
from crossgate.github.errors import GitHubError, NotFoundError
from crossgate.github.shapes import Id
from crossgate.jobs.context import Context
from crossgate.store import marks, repositories
from crossgate.store.autonomy import pauses
from crossgate.store.marks import Kind, Mark, Scope
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.model.snapshot import Actor, Pause


class _Visibility(Id):
    is_private: bool


class _Membership(Struct):
    state: str
    role: str


async def owns_organisation(context: Context, row: RepositoryRow, who: Actor) -> bool:
    repository = context.repository(row)
    owner = repository.url_names["owner"]
    if owner.lower() == who.login.lower():  # A person's own account.
        return True
    url = "/orgs/{owner}/memberships/{login}"
    try:
        found = await repository.client.fetch(_Membership, url, owner=owner, login=who.login)
    except NotFoundError:
        return False
    return (found.state, found.role) == ("active", "admin")


async def _is_private(context: Context, row: RepositoryRow) -> bool:
    """A pause must not fail for want of this answer."""
    with suppress(GitHubError):
        return (await context.repository(row).read_from("merge", _Visibility, "Visibility")).is_private
    return False


async def pause(context: Context, repository_id: int, by: Actor, reason: str, organisation: bool) -> None:
    now = datetime.fromtimestamp(int(context.clock()), UTC)
    made = Pause(by, checked_reason(reason), now, organisation, given_in=repository_id)
    await _switch(context, repository_id, by, organisation, made)


async def resume(context: Context, repository_id: int, by: Actor, organisation: bool) -> None:
    await _switch(context, repository_id, by, organisation, None)


async def _switch(
    context: Context, repository_id: int, by: Actor, organisation: bool, made: Pause | None
) -> None:
    row = await installed_repository(context, repository_id)
    if organisation and (by.bot or not await owns_organisation(context, row, by)):
        raise RefusedError("Only an owner of the organisation can do this.")
    if not organisation and (by.bot or await context.repository(row).permission(by.login) != "admin"):
        raise RefusedError("Only an admin of the repository can do this.")
    if made:
        made = replace(made, quoted=await _is_private(context, row))

    def store(connection: Connection) -> None:
        scope, now = Scope.installation(row.installation_id) if organisation else row.id, context.clock()
        ids = repositories.active_in(connection, row.installation_id) if organisation else {row.id}
        marks.add(connection, [Mark(id, Kind.PAUSE, "", row.installation_id) for id in ids], now)
        if made:
            pauses.begin(connection, scope, made)
        else:
            pauses.end(connection, scope, by, now)

    await context.database.write(store)
    log.info(
        "autonomy paused" if made else "autonomy resumed",
        repository=row.name,
        by=by.login,
        organisation=organisation,
    )
