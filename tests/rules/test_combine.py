import pytest

from crossgate_checks.combine import combine, worst
from crossgate_checks.decision import unreadable
from crossgate_checks.report import group_report, report
from tests.support.snapshots import CATALOG, CODEX, decided, review

PASSES, WAITS = decided(reviews=[review(CODEX)]), decided()
BLOCKS = decided(reviews=[review(CODEX, "changes-requested")])
OBSERVED = decided({"mode": "observe"})


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        pytest.param(PASSES, WAITS, id="a wait holds a pass"),
        pytest.param(WAITS, BLOCKS, id="a block holds a wait"),
        pytest.param(BLOCKS, unreadable("502"), id="an error holds a block"),
    ],
)
def test_the_worst_verdict_is_shared(better, worse):
    combined = combine({1: better, 2: worse})
    assert (combined[1].verdict, combined[1].reason) == (worse.verdict, "shared-head")
    assert (combined[2].verdict, combined[2].reason) == (worse.verdict, worse.reason)
    assert worst(combined) == 2
    assert report(combined[2], CATALOG).title.startswith("#2 holds back #1 ")
    assert report(combined[1], CATALOG).title.startswith("Held back by #2 ")


def test_equals_keep_their_reasons_and_the_oldest_reports():
    combined = combine({9: PASSES, 3: PASSES})
    assert {decision.reason for decision in combined.values()} == {"cross-family-approval"}
    assert worst(combined) == 3


def test_one_pull_request_is_left_alone():
    assert combine({1: WAITS}) == {1: WAITS}


def test_a_head_is_not_neutral_while_one_pull_request_is_enforced():
    combined = combine({1: OBSERVED, 2: WAITS})
    assert report(combined[worst(combined)], CATALOG).status == "in_progress"


@pytest.mark.parametrize(
    ("members", "conclusion"),
    [
        pytest.param({1: PASSES, 2: PASSES}, "success", id="all pass"),
        pytest.param({1: PASSES, 2: WAITS}, "failure", id="a wait fails, so that the queue moves on"),
        pytest.param({1: unreadable("502")}, "failure", id="an unreadable member fails"),
        pytest.param({}, "failure", id="an empty group proves nothing"),
        pytest.param({1: PASSES, 2: OBSERVED}, "success", id="an observed member does not block"),
        pytest.param({1: OBSERVED}, "neutral", id="observe mode is neutral"),
    ],
)
def test_a_merge_group(members, conclusion):
    text = group_report(members, CATALOG)
    assert (text.status, text.conclusion) == ("completed", conclusion)


def test_a_failed_group_names_the_pull_request_to_fix():
    assert group_report({1: PASSES, 2: WAITS}, CATALOG).title == "Get #2 to pass, then queue again"
