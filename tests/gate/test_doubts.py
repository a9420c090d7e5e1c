"""No pass is written or left standing on a read that something acknowledged has overtaken."""

from functools import partial
from itertools import count

import pytest

from tests.support.pulls import (
    BY_CLAUDE,
    CODEX,
    POLICY,
    POLICY_PATH,
    add_repository,
    passing_pull,
    waiting_pull,
)

GUARDED = POLICY + "person_required: {labels: [risky]}\n"


def successes(repository, since=0):
    return [run for run in repository.checks.runs[since:] if run.conclusion == "success"]


def during_reads(world, changes, name="Pull"):
    """Make and deliver one of these changes during each read."""

    async def interrupt(request):
        if request.name == name and (change := next(changes, None)):
            change()
            await world.sandbox.webhooks.flush()

    world.sandbox.faults.on_reply = interrupt


def stop_the_clock(world):
    world.sandbox.clock.tick()
    world.sandbox.clock.step = 0


@pytest.mark.parametrize("lag", [45, 590])
@pytest.mark.parametrize("delivered", [True, False], ids=["the label is delivered", "a later edit shows it"])
async def test_a_label_in_the_second_of_an_approval_holds_for_as_long_as_reads_lag(lite, lag, delivered):
    pull = await waiting_pull(lite, add_repository(lite, policy=GUARDED))
    stop_the_clock(lite)
    pull.review(CODEX)
    lite.sandbox.faults.lag(pull.repository)
    lite.sandbox.webhooks.muted |= set() if delivered else {"pull_request.labeled"}
    pull.edit(labels=["risky"])
    pull.edit(title="Retry")
    lite.sandbox.webhooks.release(reverse=True)
    await lite.settle(within=lag)
    lite.sandbox.faults.clear()
    await lite.settle(within=900)
    assert (await lite.decision(pull)).reason == "needs-person"
    assert successes(pull.repository) == []


async def test_a_standing_pass_is_taken_back_while_two_states_cannot_be_ordered_and_then_returns(lite):
    pull = await passing_pull(lite, add_repository(lite, policy=GUARDED))
    stop_the_clock(lite)
    pull.edit(draft=True)
    pull.edit(draft=False)
    await lite.settle()
    await lite.settle(within=300)
    assert pull.check.title.startswith("Waiting for GitHub to catch up")
    await lite.settle(within=400)
    assert pull.check.conclusion == "success"


async def test_a_push_that_its_delivery_orders_costs_no_wait(lite):
    pull = await waiting_pull(lite)
    await lite.settle(within=700)
    stop_the_clock(lite)
    pull.review(CODEX)
    pull.rebase()
    await lite.settle()
    assert pull.check.conclusion == "success"
    assert await lite.service.gate.next_due() is None


async def test_new_titles_hold_nothing(lite):
    pull = await waiting_pull(lite)
    seen = []

    def retitle(number):
        seen.append(pull.check.conclusion)
        pull.edit(title=f"Take {number}")

    during_reads(lite, (partial(retitle, number) for number in range(3)))
    pull.review(CODEX)
    await lite.settle()
    assert seen == [None, "success", "success"]


@pytest.mark.parametrize("length", [1, 12])
async def test_a_stream_that_could_withdraw_holds_the_pass_to_its_end(lite, length):
    pull = await waiting_pull(lite, add_repository(lite, policy=GUARDED))
    numbers = count()

    def relabel():
        lite.sandbox.clock.advance(20)
        pull.edit(labels=[f"round-{next(numbers)}"])

    during_reads(lite, iter([*[relabel] * length, partial(pull.review, "maintainer", "changes_requested")]))
    pull.review(CODEX)
    await lite.settle()
    assert (pull.check.conclusion, successes(pull.repository)) == ("failure", [])


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda pull: pull.repository.open_pull([], start=pull.head), id="a neighbour opens"),
        pytest.param(lambda pull: pull.repository.set_permission("maintainer", "read"), id="access ends"),
    ],
)
async def test_what_happens_beside_a_pull_request_during_its_read_holds_its_pass(lite, change):
    pull = await waiting_pull(lite)
    during_reads(lite, iter([partial(change, pull)]))
    pull.review("maintainer")
    await lite.settle(within=30)
    assert (pull.check.conclusion, successes(pull.repository)) == (None, [])


@pytest.mark.parametrize("during", ["Queue", "Pull"])
@pytest.mark.parametrize("what", ["policy", "change request"])
async def test_a_merge_group_does_not_pass_over_what_came_during_its_reads(lite, what, during):
    pull = await passing_pull(lite)
    repository, before = pull.repository, len(pull.repository.checks.runs)

    def change():
        lite.sandbox.faults.lag(repository)
        if what == "policy":
            repository.commit_files({POLICY_PATH: "reviewers: []\n"})
        else:
            pull.review("maintainer", "changes_requested")

    lite.sandbox.webhooks.muted.add("pull_request")
    during_reads(lite, iter([change]), during)
    group = repository.queue.add(pull)
    await lite.settle(within=100)
    lite.sandbox.faults.clear()
    await lite.settle(within=400)
    assert (group.check.conclusion, successes(repository, before)) == ("failure", [])


async def test_a_merge_group_that_reads_show_only_after_minutes_gets_its_check(lite):
    pull = await passing_pull(lite)
    lite.sandbox.webhooks.muted.add("pull_request")
    lite.sandbox.faults.lag(pull.repository)
    group = pull.repository.queue.add(pull)
    await lite.settle(within=500)
    lite.sandbox.faults.clear()
    await lite.settle(within=130)
    assert group.check.conclusion == "success"


async def test_a_new_pull_request_that_reads_show_only_after_minutes_gets_its_check(lite):
    repository = add_repository(lite)
    await lite.settle(within=700)
    lite.sandbox.faults.lag(repository)
    pull = repository.open_pull([BY_CLAUDE])
    await lite.settle(within=550)
    lite.sandbox.faults.clear()
    await lite.settle(within=400)
    assert (await lite.decision(pull)).reason == "needs-review"


async def test_a_withdrawal_that_waits_for_its_retry_is_not_put_off_by_setting_the_clock_back(lite):
    pull = await passing_pull(lite)
    lite.sandbox.faults.fail("500", "Pull")
    pull.dismiss(CODEX)
    await lite.settle()
    assert pull.check.conclusion == "success"
    lite.sandbox.clock.advance(-300)
    await lite.settle(within=2)
    assert pull.check.conclusion is None
