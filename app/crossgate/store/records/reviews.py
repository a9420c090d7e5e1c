"""Each run of the built-in reviewer: what it cost, and the one verdict that its diff gets."""

from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, func, insert, select, update

from crossgate.base.clock import DAY
from crossgate.store.db.rows import add_missing, to_json
from crossgate.store.db.tables import installations, reviews
from crossgate.store.records import review_costs
from crossgate_checks.model.attempts import VERDICTS, ReviewAttempt

# The outcomes of a run with no verdict. One that a crash cut short stays STARTED.
STARTED, CANCELLED = "started", "cancelled"


class Run(Struct, frozen=True, kw_only=True):
    at: float
    installation_id: int
    repository_id: int
    number: int
    diff: str
    model: str


class Caps(Struct, frozen=True):
    reviews: int
    spend: float | None
    reviews_in_repository: int | None


def begin(connection: Connection, run: Run, caps: Caps) -> int | str:
    """Book a run against today's caps. Give its id, or say which cap is reached."""
    # Replicas own different repositories of one installation, and must count one after the other.
    add_missing(connection, installations, [{"id": run.installation_id}])
    connection.execute(
        select(installations).where(installations.c.id == run.installation_id).with_for_update()
    )
    today = select(
        func.count(),
        func.coalesce(func.sum(reviews.c.money), 0),
        func.count().filter(reviews.c.repository_id == run.repository_id),
    ).where(reviews.c.installation_id == run.installation_id, reviews.c.at >= run.at - run.at % DAY)
    count, spent, here = connection.execute(today).one()
    if count >= caps.reviews:
        return f"this installation has had its {caps.reviews:,} for today (UTC)"
    if caps.spend is not None and spent >= caps.spend:
        return "this installation has reached its spending cap for today (UTC)"
    if caps.reviews_in_repository is not None and here >= caps.reviews_in_repository:
        return f"this repository has had its {caps.reviews_in_repository:,} for today (UTC)"
    row = msgspec.structs.asdict(run) | {"outcome": STARTED}
    review_costs.count_start(connection, row)
    return int(connection.execute(insert(reviews).returning(reviews.c.id), row).scalar_one())


def end(connection: Connection, run_id: int, attempt: ReviewAttempt | None, **used: Any) -> None:
    ended = {"outcome": attempt.outcome.value, "attempt": to_json(attempt)} if attempt else {}
    ending = update(reviews).where(reviews.c.id == run_id).returning(reviews)
    row = connection.execute(ending, {"outcome": CANCELLED, **ended, **used}).mappings().one()
    review_costs.count_usage(connection, dict(row))


def verdicts_on(connection: Connection, repository_id: int, diff: str) -> list[tuple[int, ReviewAttempt]]:
    """Give each verdict on this diff, with the number of the pull request that it was given in."""
    given = select(reviews.c.number, reviews.c.attempt).where(
        reviews.c.repository_id == repository_id, reviews.c.diff == diff, reviews.c.outcome.in_(VERDICTS)
    )
    rows = connection.execute(given.order_by(reviews.c.id))
    return [(number, msgspec.json.decode(data, type=ReviewAttempt)) for number, data in rows]
