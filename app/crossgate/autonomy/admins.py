"""Whether a person may use a repository's switches, or its whole organisation's."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection

from crossgate.base.clock import DAY
from crossgate.base.logs import log
from crossgate.gate.overrides import RefusedError
from crossgate.github.errors import GitHubError, NotFoundError, RepositoryNotFoundError
from crossgate.github.payloads import Account
from crossgate.jobs.context import Context
from crossgate.store import repositories
from crossgate.store.autonomy import rights
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.model.snapshot import Actor

NOT_INSTALLED = "Crossgate is not installed on this repository."
_AT_ONCE = 8
_FRESH_ANSWER_SECONDS = 5

# GitHub's yes or no, or why it could not be asked.
Answer = bool | GitHubError


class _Membership(Struct):
    state: str
    role: str


def is_own_account(repository_name: str, who: Actor) -> bool:
    return repository_name.partition("/")[0].lower() == who.login.lower()


def refusal(organisation: bool) -> RefusedError:
    who = "an owner of the organisation" if organisation else "an admin of the repository"
    return RefusedError(f"Only {who} can do this.")


async def _is_allowed(context: Context, row: RepositoryRow, who: Actor, organisation: bool) -> bool:
    repository = context.repository(row)
    if who.bot:
        return False
    if not organisation:
        return await repository.permission(who.login) == "admin"
    if is_own_account(row.name, who):
        return True
    url, owner = "/orgs/{owner}/memberships/{login}", repository.url_names["owner"]
    try:
        found = await repository.client.fetch(_Membership, url, owner=owner, login=who.login)
    except NotFoundError:
        return False
    return (found.state, found.role) == ("active", "admin")


async def ask(
    context: Context, ids: Sequence[int], who: Actor, organisation: bool, seconds: float
) -> list[tuple[RepositoryRow, Answer]]:
    """Ask about each repository within `seconds` in all, and remember the answers. Any no refuses all."""
    found = await context.database.read(lambda connection: [repositories.get(connection, id) for id in ids])
    rows, turns = [row for row in found if row], asyncio.Semaphore(_AT_ONCE)
    if not rows or len(rows) < len(ids):
        raise RefusedError(NOT_INSTALLED)

    async def answer(row: RepositoryRow) -> Answer:
        try:
            async with asyncio.timeout(seconds), turns:
                return await _is_allowed(context, row, who, organisation)
        except TimeoutError:
            return GitHubError("GitHub did not answer in time")
        except GitHubError as error:
            return error

    answers = list(zip(rows, await asyncio.gather(*map(answer, rows)), strict=True))

    def remember(connection: Connection) -> None:
        for row, said in answers:
            if isinstance(said, bool):
                rights.note_answer(connection, who.id, row, organisation, said, context.clock())

    await context.database.write(remember)
    for _, said in answers:
        if said is False:
            raise refusal(organisation)
        if isinstance(said, GitHubError) and (
            isinstance(said, RepositoryNotFoundError) or said.status == 404
        ):
            raise RefusedError(NOT_INSTALLED)
    return answers


async def confirmed_now(
    context: Context, ids: Sequence[int], who: Actor, organisation: bool
) -> list[RepositoryRow]:
    """Check the person's rights with GitHub now. A stored answer is not enough to lift a pause or a hold."""
    answers = await ask(context, ids, who, organisation, _FRESH_ANSWER_SECONDS + len(ids) / _AT_ONCE)
    for _, said in answers:
        if isinstance(said, GitHubError):
            raise RefusedError(f"Nothing has changed, because GitHub must first confirm your rights: {said}.")
    return [row for row, _ in answers]


async def learn_owners(context: Context, installation_id: int) -> None:
    """Store the organisation's owners once a day, so that they can pause while GitHub is down."""
    database, now = context.database, context.clock()
    if now < (await database.read(rights.owners, installation_id)).listed_at + DAY:
        return
    if not (active := await database.read(repositories.active_in, installation_id)):
        return
    (place,) = await database.read(repositories.places, [min(active)])
    url, client = (
        "/orgs/{owner}/members?role=admin&per_page=100",
        context.github.installation(installation_id),
    )
    try:
        found = [each.id async for each in client.each(Account, url, owner=place.owner)]
    except NotFoundError:  # The account belongs to a person, not an organisation.
        found = []
    except GitHubError as error:
        log.warning("the owners could not be listed", cause=str(error))
        return
    await database.write(rights.note_owners, installation_id, found, now)
