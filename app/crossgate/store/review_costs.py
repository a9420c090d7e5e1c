"""What the built-in reviewer has cost, for the dashboard."""

from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, func, select

from crossgate.store.tables import reviews
from crossgate_checks.obtaining.values import Attempt

LATEST = 50


class Used(Struct, frozen=True):
    reviews: int
    input_tokens: int
    output_tokens: int
    premium_requests: float
    money: float | None
    # Reviews that used tokens and have no price.
    unpriced: int


class Costs(Struct, frozen=True):
    total: Used
    by_model: dict[str, Used]
    by_repository: dict[int, Used]
    # Rows of the table, each with its attempt if it reached one.
    latest: list[tuple[Any, Attempt | None]]


_SUMS = (
    func.count(),
    *(func.coalesce(func.sum(reviews.c[name]), 0) for name in Used.__struct_fields__[1:4]),
    func.sum(reviews.c.money),
    func.count().filter(reviews.c.money.is_(None), reviews.c.input_tokens > 0),
)


def _used(count: int, input_tokens: int, output_tokens: int, *rest: Any) -> Used:
    return Used(count, int(input_tokens), int(output_tokens), *rest)  # PostgreSQL sums these as decimals.


def costs(connection: Connection, repository_ids: Collection[int], since: float) -> Costs:
    chosen = reviews.c.repository_id.in_(repository_ids), reviews.c.at >= since

    def by(column: Any) -> dict[Any, Used]:
        groups = select(column, *_SUMS).where(*chosen).group_by(column).order_by(func.count().desc(), column)
        return {key: _used(*sums) for key, *sums in connection.execute(groups)}

    latest = connection.execute(select(reviews).where(*chosen).order_by(reviews.c.id.desc()).limit(LATEST))
    return Costs(
        latest=[(row, msgspec.json.decode(row.attempt or "null", type=Attempt | None)) for row in latest],
        total=_used(*connection.execute(select(*_SUMS).where(*chosen)).one()),
        by_model=by(reviews.c.model),
        by_repository=by(reviews.c.repository_id),
    )
