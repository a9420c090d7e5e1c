"""Who a session belongs to when GitHub cannot say."""

from contextlib import suppress

from sqlalchemy import Connection

from crossgate.store.autonomy import rights
from crossgate.store.db.database import StoreError
from crossgate.store.db.rows import digest
from crossgate.web.base.request import PageRequest
from crossgate_checks.model.snapshot import Actor


def remember(page: PageRequest, who: Actor) -> None:
    page.session["user"] = [who.id, who.login]


async def admin(page: PageRequest) -> Actor | None:
    """Give the person, if they were an admin anywhere and their sign-in is not known to have ended."""
    if "user" not in page.session or "token" not in page.session:
        return None
    who, token, now = Actor(*page.session["user"]), digest(page.session["token"]), page.context.clock()

    def is_admin(connection: Connection) -> bool:
        signed_in = rights.is_signed_in(connection, who.id, token, now)
        return signed_in and bool(rights.of(connection, who.id).admin_of)

    return who if await page.context.database.read(is_admin) else None


async def end(page: PageRequest) -> None:
    """A copy of the cookie must not come back to life in an outage."""
    if (user := page.session.pop("user", None)) and (token := page.session.get("token")):
        with suppress(StoreError):
            await page.context.database.write(rights.end_sign_in, user[0], digest(token))
