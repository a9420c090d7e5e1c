"""Which pull requests share work, so that an objection on one reaches the others."""

from collections.abc import Collection
from functools import cache
from itertools import cycle

from sqlalchemy import BigInteger, Connection, Integer, ReturnsRows, bindparam, func, select, union, update

from crossgate.store.db.rows import add_missing, fetch
from crossgate.store.db.tables import facts, followers, past_heads, pulls

_REPOSITORY, _NUMBER = bindparam("repository_id", type_=BigInteger), bindparam("number", type_=Integer)
# `Relative` facts are not counted, or two pull requests that follow each other would keep marking each other.
_IS_OWN = ~facts.c.data.startswith('{"type":"Relative"')
_OWN_COUNT = (
    select(func.count())
    .where(facts.c.repository_id == pulls.c.repository_id, facts.c.number == pulls.c.number, _IS_OWN)
    .scalar_subquery()
)
_PASS_ON = (
    update(pulls)
    .where(pulls.c.repository_id == bindparam("of_repository"), pulls.c.number == bindparam("of_number"))
    .where(pulls.c.facts_passed_on.is_distinct_from(_OWN_COUNT))
    .values(facts_passed_on=_OWN_COUNT)
    .returning(pulls.c.number)
)
_FACT_COUNTS = (
    select(facts.c.number, func.count())
    .where(facts.c.repository_id == _REPOSITORY, facts.c.number.in_(bindparam("numbers", expanding=True)))
    .where(_IS_OWN)
    .group_by(facts.c.number)
)
_ITS_HEADS = select(past_heads.c.sha).where(
    past_heads.c.repository_id == _REPOSITORY, past_heads.c.number == _NUMBER
)
_SHARING = union(
    select(followers.c.number).where(followers.c.repository_id == _REPOSITORY, followers.c.source == _NUMBER),
    select(past_heads.c.number).where(
        past_heads.c.repository_id == _REPOSITORY, past_heads.c.sha.in_(_ITS_HEADS.correlate(None))
    ),
).subquery()
_CONCERNED = select(_SHARING.c.number).where(
    select(pulls.c.is_open)
    .where(pulls.c.repository_id == _REPOSITORY, pulls.c.number == _SHARING.c.number)
    .scalar_subquery()
)


def with_heads(connection: Connection, repository_id: int, shas: Collection[str]) -> set[tuple[int, str]]:
    """Give each pull request that has ever had one of these commits as its head, with that commit."""
    # Repeated up to a power of two, so that a few statements serve for any number of commits.
    size = 1 << (len(shas) - 1).bit_length()
    padded = {f"sha{n}": sha for n, sha in zip(range(size), cycle(shas))}
    found = fetch(connection, _with_heads(size), repository_id=repository_id, **padded) if shas else ()
    return {(number, sha) for number, sha in found}


@cache
def _with_heads(size: int) -> ReturnsRows:
    among = past_heads.c.sha.in_([bindparam(f"sha{n}") for n in range(size)])
    return select(past_heads.c.number, past_heads.c.sha).where(
        past_heads.c.repository_id == _REPOSITORY, among
    )


def fact_counts(connection: Connection, repository_id: int, numbers: Collection[int]) -> dict[int, int]:
    """Count each pull request's facts. Facts are only added, so the same count means that nothing is new."""
    found = connection.execute(_FACT_COUNTS, {"repository_id": repository_id, "numbers": list(numbers)})
    return {number: count for number, count in found}  # noqa: C416


def has_news(connection: Connection, repository_id: int, number: int) -> bool:
    """Say whether anything was learnt about a pull request since this was last asked."""
    return bool(fetch(connection, _PASS_ON, of_repository=repository_id, of_number=number))


def note_heads(connection: Connection, repository_id: int, number: int, shas: Collection[str]) -> None:
    rows = [{"repository_id": repository_id, "sha": sha, "number": number} for sha in sorted(shas)]
    add_missing(connection, past_heads, rows)


def follow(connection: Connection, repository_id: int, number: int, sources: Collection[int]) -> None:
    rows = [{"repository_id": repository_id, "source": each, "number": number} for each in sorted(sources)]
    add_missing(connection, followers, rows)


def concerned(connection: Connection, repository_id: int, number: int) -> set[int]:
    """Give the other open pull requests that may hold this one's work."""
    return {
        other for (other,) in fetch(connection, _CONCERNED, repository_id=repository_id, number=number)
    } - {number}
