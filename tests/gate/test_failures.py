"""GitHub fails, lags or limits: the gate closes, says why, and recovers."""

from math import inf

import pytest

from crossgate.base.clock import DAY
from crossgate.sandbox.harness import harness
from tests.support.pulls import (
    BY_CLAUDE,
    CODEX,
    POLICY,
    POLICY_PATH,
    add_repository,
    passing_pull,
    waiting_pull,
)


async def test_a_pass_that_an_event_questions_and_nothing_confirms_is_withdrawn(world):
    pull = await passing_pull(world)
    world.sandbox.faults.fail("502-html", "Pull", times=inf)
    pull.edit(labels=["anything"])
    await world.settle(within=2)
    assert pull.check.conclusion == "action_required"
    assert "502" in pull.check.summary
    world.sandbox.faults.clear()
    await world.settle(within=60)
    assert pull.check.conclusion == "success"


async def test_one_failed_read_does_not_disturb_a_pass(world):
    pull = await passing_pull(world)
    run = pull.check
    world.sandbox.faults.fail("500", "Pull")
    pull.edit(labels=["anything"])
    await world.settle(within=60)
    assert pull.check is run


async def test_a_sweeps_failed_read_withdraws_nothing(world):
    pull = await passing_pull(world)
    world.sandbox.faults.fail("500", "Pull", times=inf)
    await world.sweep()
    await world.settle(within=120)
    assert world.sandbox.count("Pull") > 6
    assert pull.check.conclusion == "success"


async def test_with_graphql_used_up_a_pass_is_withdrawn_through_rest(world):
    pull = await passing_pull(world)
    world.sandbox.faults.fail("limit-403", "Pull", seconds=600)
    pull.dismiss(CODEX)
    await world.settle()
    assert pull.check.conclusion == "action_required"
    await world.settle(within=700)
    assert pull.check.status == "in_progress"


async def test_a_read_from_before_a_dismissal_is_not_believed(world):
    pull = await passing_pull(world)
    world.sandbox.faults.lag(pull, reads=2)
    pull.dismiss(CODEX)
    await world.settle(within=5)
    assert pull.check.status == "in_progress"


async def test_a_read_from_before_a_policy_push_gives_no_pass(world):
    pull = await waiting_pull(world)
    pull.review(CODEX)
    world.sandbox.faults.lag(pull.repository, reads=4)
    pull.repository.commit_files({POLICY_PATH: POLICY + "approvals: 2\n"})
    world.sandbox.webhooks.release(reverse=True)
    await world.settle(within=60)
    assert "success" not in [run.conclusion for run in pull.repository.checks.runs]
    assert (await world.decision(pull)).approvals == 1


async def test_a_pass_whose_reply_was_lost_is_still_withdrawn(world):
    pull = await waiting_pull(world)
    world.sandbox.faults.fail("disconnect", "update_check_run", applied=True)
    pull.review(CODEX)
    await world.settle()
    assert pull.check.conclusion == "success"
    world.sandbox.faults.fail("500", "Pull", times=inf)
    pull.dismiss(CODEX)
    await world.settle(within=5)
    assert pull.check.conclusion == "action_required"


async def test_a_dismissal_during_the_read_holds_the_pass_back(world):
    pull = await waiting_pull(world)

    async def dismiss_once(request):
        world.sandbox.faults.on_reply = None
        pull.dismiss(CODEX)
        await world.sandbox.webhooks.flush()

    world.sandbox.faults.on_reply = dismiss_once
    pull.review(CODEX)
    await world.settle()
    assert "success" not in [run.conclusion for run in pull.repository.checks.runs]


async def test_a_delivery_that_failed_is_asked_for_again(world):
    pull = await waiting_pull(world)
    world.sandbox.webhooks.failing = 1
    pull.review(CODEX)
    await world.settle()
    pull.repository.advance(["Other work"])
    pull.rebase()  # Now only the delivery can show what was approved.
    await world.settle()
    assert pull.check.status == "in_progress"
    await world.sweep(full=False)
    assert pull.check.conclusion == "success"
    await world.sweep(full=False)
    assert world.sandbox.count("redeliver") == 1


async def test_a_usual_sweep_reads_only_what_changed(world):
    repository = add_repository(world)
    await passing_pull(world, repository)
    changed = await passing_pull(world, repository)
    changed.dismiss(CODEX)
    world.sandbox.webhooks.drop()
    world.sandbox.requests.clear()
    await world.sweep(full=False)
    assert changed.check.status == "in_progress"
    assert world.sandbox.count("Pull") == 1


async def test_a_waiting_run_is_renewed_before_github_makes_it_stale(world):
    pull = await waiting_pull(world)
    first = pull.check
    world.sandbox.clock.advance(2 * DAY)
    await world.sweep(full=False)
    assert pull.check is first
    world.sandbox.clock.advance(11 * DAY)
    await world.sweep(full=False)
    assert pull.check is not first
    assert pull.check.status == "in_progress"


async def test_a_sweep_leaves_a_reserve_for_events():
    async with harness() as world:
        world.sandbox.limits.per_hour = 80
        repository = add_repository(world)
        await world.settle()
        world.sandbox.webhooks.muted = {"*"}
        pulls = [repository.open_pull([BY_CLAUDE]) for _ in range(45)]
        world.sandbox.webhooks.muted = set()
        await world.sweep()
        unchecked = [pull for pull in pulls if pull.check is None]
        unchecked[0].review(CODEX)
        await world.settle()
        assert unchecked[0].check.conclusion == "success"
        for _ in range(3):
            world.sandbox.clock.advance(3600)
            await world.settle()
        assert all(pull.check for pull in pulls)


async def test_one_installations_rate_limit_does_not_hold_up_another(world):
    limited = await waiting_pull(world, add_repository(world, "noisy/shop"))
    other = await waiting_pull(world)
    noisy = limited.repository.installation.id
    world.sandbox.faults.fail("secondary-429", lambda request: request.installation_id == noisy, seconds=300)
    limited.review(CODEX)
    other.review(CODEX)
    await world.settle()
    assert (limited.check.conclusion, other.check.conclusion) == (None, "success")
    await world.settle(within=400)
    assert limited.check.conclusion == "success"


@pytest.mark.parametrize("whole_suite", [False, True])
@pytest.mark.parametrize("by", ["author", "outsider"])
async def test_a_rerun_evaluates_again_and_writes_a_new_run(whole_suite, by):
    async with harness() as world:
        pull = (
            await passing_pull(world, by="maintainer") if by == "author" else await waiting_pull(world, by=by)
        )
        before = pull.check
        pull.repository.checks.rerun(pull.head.sha, whole_suite=whole_suite)
        await world.settle()
        assert pull.check is not before
        assert pull.check.title == before.title
