"""Store, then answer: a delivery gets its 202 only once it is committed."""

import asyncio
import time
from collections.abc import Callable, Sequence

from aiohttp import web
from gidgethub import ValidationFailure
from gidgethub.sansio import validate_event
from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.base.clock import Clock
from crossgate.base.logs import log
from crossgate.base.metrics import Metrics
from crossgate.intake.events import MalformedError, Notice, Translator
from crossgate.store import groups, history, marks, merging, pulls, repositories, steering
from crossgate.store.autonomy import reported_reverts
from crossgate.store.db.database import Database, StoreError
from crossgate.store.marks import Kind, Mark

MAX_DELIVERY_BYTES = 25 * 1024 * 1024
# GitHub gives up after 10 seconds.
_COMMIT_SECONDS = 8
_ANNOUNCE_SECONDS = 0.05


class Intake:
    def __init__(
        self,
        secret: str,
        translator: Translator,
        database: Database,
        clock: Clock,
        metrics: Metrics,
        on_stored: Callable[[], None],
    ) -> None:
        self._secret, self._translator, self._database = secret, translator, database
        self._clock, self._metrics, self._on_stored = clock, metrics, on_stored
        self._waiting: list[tuple[Notice, asyncio.Future[bool]]] = []
        self._committer: asyncio.Task[None] | None = None
        self._announced_at = 0.0

    async def receive(self, request: web.Request) -> web.Response:
        event = request.headers.get("X-GitHub-Event", "")
        # Neither header is signed.
        delivery = request.headers.get("X-GitHub-Delivery", "")[:64].encode("ascii", "replace").decode()
        status, text = await self._accept(request, event, delivery)
        self._metrics.deliveries.labels(status).inc()
        if status == 202:
            log.debug("delivery accepted", delivery=delivery, github_event=event[:64])
        else:
            log.warning("delivery refused", delivery=delivery, status=status, cause=text)
        return web.Response(status=status, text=text)

    async def _accept(self, request: web.Request, event: str, delivery: str) -> tuple[int, str]:
        too_large = 413, "The delivery is over GitHub's own limit of 25 MB."
        unsigned = 401, "X-Hub-Signature-256 is missing or does not match the webhook secret."
        signature = request.headers.get("X-Hub-Signature-256", "")
        if (request.content_length or 0) > MAX_DELIVERY_BYTES:
            return too_large
        if not (signature.startswith("sha256=") and signature.isascii()):  # gidgethub would take SHA-1.
            return unsigned
        try:
            body = await request.read()
            validate_event(body, signature=signature, secret=self._secret)
            if not event:
                raise MalformedError("the X-GitHub-Event header is missing")
            notice = self._translator.translate(event, body)
        except web.HTTPRequestEntityTooLarge:
            return too_large
        except ValidationFailure:
            return unsigned
        except (MalformedError, web.RequestPayloadError, ConnectionError) as error:
            return 400, f"The delivery is not a JSON event that Crossgate can read: {error}"
        if notice is None:
            return 202, "Nothing to do."
        notice.mark = replace(notice.mark, delivery=delivery or None)
        return (
            (202, "Stored.")
            if await self._store(notice)
            else (503, "The database did not take the delivery.")
        )

    def _store(self, notice: Notice) -> asyncio.Future[bool]:
        stored: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((notice, stored))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_waiting())
        return stored

    async def _commit_waiting(self) -> None:
        """Deliveries that arrive during one commit share the next."""
        while self._waiting:
            batch, self._waiting = self._waiting, []
            committed = False
            try:
                async with asyncio.timeout(_COMMIT_SECONDS):
                    await self._database.write(store_notices, [notice for notice, _ in batch], self._clock())
                committed = True
                self._announce()
            except (StoreError, TimeoutError) as error:
                log.error("deliveries were not stored", count=len(batch), cause=str(error) or "timed out")
            except Exception:
                log.exception("deliveries were not stored", count=len(batch))
            for _, stored in batch:
                if not stored.done():
                    stored.set_result(committed)

    def _announce(self) -> None:
        """Say at once that there is work, unless more is being stored: then one word serves many commits."""
        now = time.monotonic()
        if not self._waiting or now > self._announced_at + _ANNOUNCE_SECONDS:
            self._announced_at = now
            self._on_stored()


def store_notices(connection: Connection, notices: Sequence[Notice], now: float) -> None:
    _carry_imports_over(connection, notices)
    # Marks go first: their row locks keep an evaluation that is finishing from dropping a head added here.
    reverts = [(n.repository.id, n.mark, n.revert) for n in notices if n.repository and n.revert]
    wanted = [mark for notice in notices for mark in _marks(connection, notice)]
    # The search for a revert must not wait for the other job that its delivery brings, which may fail.
    wanted += [mark.about(Kind.AUTONOMY, scope=id, depth=marks.Depth.THOROUGH) for id, mark, _ in reverts]
    marks.add(connection, wanted, now)
    for id, _, revert in reverts:
        reported_reverts.add(connection, id, revert)
    mentioned = {
        n.repository.id: (n.mark.installation_id, n.repository.full_name) for n in notices if n.repository
    }
    repositories.note_mentioned(connection, mentioned)

    about_pulls = sorted(
        ((n.mark.scope, int(n.mark.key), n) for n in notices if n.mark.kind is Kind.PULL),
        key=lambda each: each[:2],
    )
    branches = {(scope, number): n.branch or "" for scope, number, n in about_pulls}
    pulls.add_new(connection, branches)
    pulls.index(connection, {(scope, n.open_head, number) for scope, number, n in about_pulls if n.open_head})
    history.save_all(
        connection, [(scope, number, fact) for scope, number, n in about_pulls for fact in n.learnt]
    )

    for notice in notices:
        if notice.new_group:
            groups.add(connection, notice.mark.scope, notice.new_group)
        if notice.destroyed_group:
            groups.remove(connection, notice.mark.scope, notice.destroyed_group)
        if notice.policy_push:
            of_organisation = notice.mark.kind is Kind.INSTALLATION
            id = notice.mark.installation_id if of_organisation else notice.mark.scope
            repositories.note_policy_push(connection, id, notice.policy_push, of_organisation=of_organisation)


def _carry_imports_over(connection: Connection, notices: Sequence[Notice]) -> None:
    """A push that leaves the imports as they were costs no read, now or at the next evaluation."""
    pushes = [(notice.listed_push, notice) for notice in notices if notice.listed_push]
    # One order for every transaction, so that replicas do not deadlock.
    for push, notice in sorted(pushes, key=lambda each: each[0].repository_id):
        if steering.carry_over(connection, push) and notice.only_for_imports:
            notice.policy_push, notice.keeps_imports = None, True


def _marks(connection: Connection, notice: Notice) -> list[Mark]:
    mark = notice.mark
    if mark.kind is Kind.MERGE:  # Another app's check matters only to a merge that waits for it.
        waiting = merging.waiting_on(connection, mark.scope, mark.key)
        return [mark] if any(each.awaits_a_start or not notice.check_started for each in waiting) else []
    if notice.keeps_imports or (
        notice.only_for_imports and not steering.has_open_pulls(connection, mark.scope)
    ):
        return []
    if notice.rerun is None:
        return [mark]
    # A fork's check names no pull request, so the SHA is all there is to go by.
    if notice.rerun in groups.live(connection, mark.scope):
        return [mark.about(Kind.GROUP, notice.rerun)]
    on_head = [
        mark.about(Kind.PULL, number) for number in pulls.on_head(connection, mark.scope, notice.rerun)
    ]
    return on_head or [replace(mark, depth=marks.Depth.USUAL)]
