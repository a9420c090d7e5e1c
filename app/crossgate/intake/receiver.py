"""Store, then answer: a delivery gets its 202 only once it is committed."""

from aiohttp import web
from msgspec.structs import replace

from crossgate.base.logs import log
from crossgate.base.metrics import Metrics
from crossgate.intake.bodies import MAX_DELIVERY_BYTES, Bodies, NoRoomError, TooLargeError
from crossgate.intake.damaged import salvage
from crossgate.intake.events import MalformedError, Notice, Translator
from crossgate.intake.storing import Committer

# Set on a request once its signature has been checked.
SIGNED = web.RequestKey("signed", bool)


class Intake:
    def __init__(self, secret: str, translator: Translator, committer: Committer, metrics: Metrics) -> None:
        # Spaces around the secret may have been pasted here only, or on GitHub too.
        self._bodies = Bodies(list({secret, secret.strip()}))
        self._translator, self.committer, self._metrics = translator, committer, metrics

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
        if not (signature.startswith("sha256=") and signature.isascii()):
            return unsigned
        try:
            body = await self._bodies.read_signed(request.content, signature.removeprefix("sha256="))
            if body is None:
                return unsigned
            request[SIGNED] = True
            notices = self._notices(event, body, delivery)
        except TooLargeError:
            return too_large
        except NoRoomError as error:
            log.warning("a body found no room", delivery=delivery, cause=str(error))
            return 503, "There is no room for so large a delivery just now."
        except (MalformedError, web.RequestPayloadError, ConnectionError) as error:
            return 400, f"The delivery is not a JSON event that Crossgate can read: {error}"
        if not notices:
            return 202, "Nothing to do."
        for notice in notices:
            notice.mark = replace(notice.mark, delivery=delivery or None)
        if await self.committer.store(notices):
            return 202, "Stored."
        return 503, "The database did not take the delivery."

    def _notices(self, event: str, body: bytes | bytearray, delivery: str) -> list[Notice]:
        if not event:
            raise MalformedError("the X-GitHub-Event header is missing")
        try:
            notice = self._translator.translate(event, body)
        except MalformedError as error:
            notices = salvage(self._translator, event, body, str(error))
            log.warning("delivery read in part", delivery=delivery, cause=str(error))
            return notices
        return [notice] if notice else []
