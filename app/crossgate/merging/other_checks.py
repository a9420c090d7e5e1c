"""Which of a head's other checks hold its merge, and which have yet to start. There is no I/O here."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from crossgate.github.rollup import Check, CheckKind


class OtherChecks(Struct, frozen=True):
    """The names of a head's other checks, by state. The running one that started last comes first."""

    failed: tuple[str, ...] = ()
    running: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


def deciding(checks: Iterable[Check]) -> list[Check]:
    """Give the newest run of each app, workflow and name. GitHub keeps the ones that these replaced."""
    oldest_first = sorted(checks, key=lambda check: check.database_id)
    return list({check.series: check for check in oldest_first}.values())


def expected(
    earlier_heads: Sequence[set[CheckKind]],
    merged: Sequence[set[CheckKind]],
    unmerged: Sequence[set[CheckKind]],
    *,
    has_any: bool,
) -> set[CheckKind]:
    """Give the checks that a head should get, from those on its earlier heads and on other pull requests."""
    # The merged ones also count alone, as a burst of new pull requests may have only their quickest checks.
    usual = _usual(merged) | _usual([*merged, *unmerged])
    known = usual.union(*earlier_heads)
    # If each pull request gets different checks, expect them all until the first one shows that CI has
    # started.
    return known if known or has_any else known.union(*merged, *unmerged)


def _usual(pulls: Sequence[set[CheckKind]]) -> set[CheckKind]:
    """Give the checks that at least half had, ignoring pull requests whose CI may not have started."""
    counts = Counter(kind for pull in pulls for kind in pull)
    with_checks = sum(map(bool, pulls))
    return {kind for kind, count in counts.items() if 2 * count >= with_checks}


def sort_checks(present: Iterable[Check], wanted: set[CheckKind]) -> OtherChecks:
    newest = deciding(present)
    latest_first = sorted(newest, key=lambda check: (-check.database_id, check.name))
    return OtherChecks(
        failed=_names(check for check in newest if not (check.is_green or check.is_running)),
        running=tuple(dict.fromkeys(check.name for check in latest_first if check.is_running)),
        missing=_names(wanted - {check.kind for check in newest}),
    )


def _names(checks: Iterable[Check | CheckKind]) -> tuple[str, ...]:
    return tuple(sorted({check.name for check in checks}))
