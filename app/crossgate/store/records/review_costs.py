"""What the built-in reviewer has cost, summed by day so that the dashboard need not read each review."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from crossgate.store.db.rows import add_to
from crossgate.store.db.tables import daily_costs
from crossgate.store.records.counting import day_of


def count_start(connection: Connection, run: Mapping[str, Any]) -> None:
    _add(connection, run, reviews=1)


def count_usage(connection: Connection, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    counted = _amounts(before)
    more = {name: amount - counted[name] for name, amount in _amounts(after).items()}
    if any(more.values()):
        _add(connection, after, **more)


def _amounts(run: Mapping[str, Any]) -> dict[str, float]:
    used = {name: run[name] or 0 for name in ("input_tokens", "output_tokens", "premium_requests", "money")}
    priced = run["money"] is not None
    return used | {"priced": int(priced), "unpriced": int(not priced and run["input_tokens"] > 0)}


def _add(connection: Connection, run: Mapping[str, Any], **amounts: float) -> None:
    key = {"day": day_of(run["at"]), "model": run["model"], "repository_id": run["repository_id"]}
    add_to(connection, daily_costs, [key | amounts])
