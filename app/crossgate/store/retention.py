"""Forget what is past its retention, a little at a time so that intake never waits long."""

from sqlalchemy import Connection, delete, exists, select, tuple_

from crossgate.store.tables import checks, decisions, facts, heads, merges, pulls, repositories

_BATCH = 500


def forget_history(connection: Connection, before: float) -> bool:
    """Drop the facts of pull requests that are long closed or out of reach. Say whether more may be left."""
    retired = pulls.c.repository_id.in_(select(repositories.c.id).where(~repositories.c.active))
    old = select(pulls.c.repository_id, pulls.c.number).where(
        ~pulls.c.is_open | retired, pulls.c.evaluated_at < before
    )
    keys = [tuple(row) for row in connection.execute(old.limit(_BATCH))]
    for table in (facts, heads, pulls):
        connection.execute(delete(table).where(tuple_(table.c.repository_id, table.c.number).in_(keys)))
    in_use = exists().where(heads.c.repository_id == checks.c.repository_id, heads.c.sha == checks.c.sha)
    check_key = checks.c.repository_id, checks.c.sha
    unused = select(*check_key).where(checks.c.written_at < before, ~in_use).limit(_BATCH)
    dropped = connection.execute(delete(checks).where(tuple_(*check_key).in_(unused))).rowcount
    return _BATCH in (len(keys), dropped)


def forget_decisions(connection: Connection, before: float) -> bool:
    """Drop old ledger entries, but never an open pull request's last. Say whether more may be left."""
    connection.execute(delete(merges).where(merges.c.at < before))
    current = select(pulls.c.decision_id).where(pulls.c.is_open, pulls.c.decision_id.is_not(None))
    old = select(decisions.c.id).where(decisions.c.at < before, decisions.c.id.not_in(current)).limit(_BATCH)
    return connection.execute(delete(decisions).where(decisions.c.id.in_(old))).rowcount == _BATCH
