"""The one rule for verdicts in doubt, and the ordering of states within a second."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from crossgate.gate.next_step import next_step
from crossgate.reading.doubt import Doubt, DoubtReason, lag_since, newer_delivery, next_look, second_look
from crossgate.store.checks import CheckRow
from crossgate.store.db.rows import digest
from crossgate_checks.history.facts import Change, History, PullState, Transition
from crossgate_checks.history.same_second import OFF, ON, is_overtaken, other_states
from crossgate_checks.report import CheckText, held_report

PASS = CheckText("completed", "success", "Approved", "")
WAIT = CheckText("in_progress", None, "Needs a review", "")
NEUTRAL = CheckText("completed", "neutral", "Observing", "")
HELD = held_report(DoubtReason.SAME_SECOND.value)
NOW = 10_000
TWO_STATES = lag_since(NOW - 2, DoubtReason.SAME_SECOND)
NEWER = newer_delivery(NOW)


def wrote(text, **more):
    return CheckRow(1, "sha", 7, digest(text), text.lets_merge, written_at=NOW - 5, **more)


ROWS = {
    "a new pass is written": (PASS, wrote(WAIT), [], (PASS, True, None)),
    "the same verdict is not written twice": (PASS, wrote(PASS), [], (PASS, False, None)),
    "a newer delivery holds a pass and asks for a read now": (PASS, wrote(WAIT), [NEWER], (None, False, NOW)),
    "it holds observe mode's pass too": (NEUTRAL, wrote(WAIT), [NEWER], (None, False, NOW)),
    "it leaves a standing pass to that read": (PASS, wrote(PASS), [NEWER], (PASS, False, NOW)),
    "it never holds a withdrawal": (WAIT, wrote(PASS), [NEWER], (WAIT, True, NOW)),
    "a lasting doubt says why it waits": (PASS, wrote(WAIT), [TWO_STATES], (HELD, True, NOW + 5)),
    "it says so once": (PASS, wrote(HELD), [TWO_STATES], (HELD, False, NOW + 5)),
    "it takes back a standing pass": (PASS, wrote(PASS), [TWO_STATES], (HELD, True, NOW + 5)),
    "it blocks nothing in observe mode": (NEUTRAL, wrote(NEUTRAL), [TWO_STATES], (NEUTRAL, False, NOW + 5)),
    "it still holds after a minute": (
        PASS,
        wrote(HELD),
        [lag_since(NOW - 60, DoubtReason.SAME_SECOND)],
        (HELD, False, NOW + 30),
    ),
    "a hold that has expired is still watched": (
        PASS,
        wrote(WAIT),
        [replace(TWO_STATES, hold_until=NOW)],
        (PASS, True, NOW + 5),
    ),
    "a doubt that has ended does nothing": (PASS, wrote(WAIT), [lag_since(NOW - 600)], (PASS, True, None)),
    "a write with no reply is made again": (WAIT, wrote(WAIT, pending=True), [], (WAIT, True, None)),
    "it is watched until reads must show it": (
        WAIT,
        wrote(WAIT, doubt_until=NOW - 590),
        [],
        (WAIT, False, NOW + 10),
    ),
    "and no longer": (WAIT, wrote(WAIT, doubt_until=NOW - 600), [], (WAIT, False, None)),
}


@pytest.mark.parametrize(("verdict", "last", "doubts", "expected"), ROWS.values(), ids=ROWS)
def test_the_next_step(verdict, last, doubts, expected):
    step = next_step(verdict, None, last, doubts, NOW)
    assert (step.text, step.write, step.look_again_at) == expected


def test_a_doubt_costs_few_reads_and_the_last_comes_at_its_end():
    doubt, looks = Doubt(DoubtReason.BEHIND, 0, 600, 600), [0]
    while (again := next_look([doubt], looks[-1])) is not None:
        looks.append(again)
    assert looks[-1] == 600
    assert len(looks) <= 15


def test_a_read_with_no_time_is_repeated_after_a_minute_and_after_the_longest_lag():
    assert second_look(0, 0, is_first=True) == (60, 600)
    assert second_look(60, 600, is_first=False) == (600, 600)
    assert second_look(600, 600, is_first=False)[0] is None


AT = datetime(2026, 6, 1, tzinfo=UTC)
PLAIN = PullState(AT, Change("a", "main", None), True, False, ())
RISKY, PUSHED = replace(PLAIN, labels=("risky",)), replace(PLAIN, change=Change("b", "main", None))
LABELLED, UNLABELLED = Transition(AT, "label risky", OFF, ON), Transition(AT, "label risky", ON, OFF)
PUSH = Transition(AT, "head", "a", "b")
CLOSED, EARLIER = replace(PLAIN, is_open=False), AT.replace(year=2025)
BOTH_WAYS = [PLAIN, CLOSED, Transition(AT, "open", ON, OFF), Transition(AT, "open", OFF, ON)]
ORDERS = {
    "closed and reopened, it is open": (PLAIN, [replace(PLAIN, at=EARLIER), *BOTH_WAYS], [], False),
    "reopened and closed, it may not be": (PLAIN, [replace(CLOSED, at=EARLIER), *BOTH_WAYS], [CLOSED], False),
    "a delivered push explains the old head": (PUSHED, [PLAIN, PUSHED, PUSH], [], False),
    "a read from before that push is overtaken": (PLAIN, [PLAIN, PUSHED, PUSH], [PUSHED], True),
    "so is one from before a label": (PLAIN, [PLAIN, RISKY, LABELLED], [RISKY], True),
    "with the label's delivery lost, either may be last": (PLAIN, [PLAIN, RISKY], [RISKY], False),
    "a label added and removed leaves it open": (PLAIN, [PLAIN, RISKY, LABELLED, UNLABELLED], [RISKY], False),
    "a push does not explain a label": (PUSHED, [RISKY, PUSHED, PUSH], [RISKY], False),
    "a state that no delivery had may be the oldest": (PLAIN, [PUSHED], [PUSHED], True),
    "another second has no bearing": (PLAIN, [replace(RISKY, at=EARLIER)], [], False),
}


@pytest.mark.parametrize(("shown", "known", "others", "overtaken"), ORDERS.values(), ids=ORDERS)
def test_the_order_within_a_second(shown, known, others, overtaken):
    history = History(known)
    assert (other_states(shown, history), is_overtaken(shown, history)) == (others, overtaken)
