"""Each kind of fault that the random histories have found, in its smallest form."""

import pytest

from crossgate.sandbox.harness import harness
from tests.gate.build import CODEX, POLICY, POLICY_PATH, add_repository, passing_pull, waiting_pull

GUARDED = POLICY + "person_required: {labels: [risky]}\n"


@pytest.fixture
async def world():
    async with harness() as started:
        yield started


def stop_the_clock(world):
    world.sandbox.clock.tick()
    world.sandbox.clock.step = 0


def successes(repository):
    return [run for run in repository.checks.runs if run.conclusion == "success"]


async def approved_unheard(world):
    """A pull request whose approval, in the present second, is not delivered yet."""
    pull = await waiting_pull(world, add_repository(world, policy=GUARDED))
    stop_the_clock(world)
    pull.review(CODEX)
    return pull


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda pull: pull.push(), id="a push"),
        pytest.param(lambda pull: pull.edit(labels=["risky"]), id="a label that needs a person"),
        pytest.param(lambda pull: pull.edit(draft=True), id="a draft"),
    ],
)
async def test_a_read_that_trails_a_change_of_its_own_second_passes_nothing(world, change):
    pull = await approved_unheard(world)
    world.sandbox.faults.lag(pull.repository)
    change(pull)
    world.sandbox.webhooks.release(reverse=True)  # Before it hears of the change, a pass would be right.
    await world.settle(within=20)
    world.sandbox.faults.clear()
    await world.settle(within=60)
    assert pull.check.status == "in_progress"
    assert successes(pull.repository) == []


async def test_a_harmless_label_in_the_second_of_an_approval_delays_nothing(world):
    pull = await approved_unheard(world)
    pull.edit(labels=["approved"])
    await world.settle()
    assert pull.check.conclusion == "success"


async def test_a_pass_that_waited_for_its_second_to_settle_comes_by_itself(world):
    pull = await approved_unheard(world)
    pull.rebase()
    await world.settle(within=45)
    assert pull.check.conclusion == "success"


async def test_a_reopening_in_the_second_of_the_closing_is_not_missed(world):
    pull = await approved_unheard(world)
    pull.close()
    world.sandbox.faults.lag(pull)
    pull.reopen()
    await world.settle()
    world.sandbox.faults.clear()
    await world.settle(within=45)
    assert pull.check.conclusion == "success"


async def test_a_burst_of_events_does_not_end_the_search_for_a_merge_group(world):
    pull = await passing_pull(world)
    world.sandbox.faults.lag(pull.repository)
    group = pull.repository.queue.add(pull)
    for _ in range(8):
        await world.sweep(full=False)
    world.sandbox.faults.clear()
    await world.settle(within=60)
    assert group.check.conclusion == "success"


async def test_a_sweep_finds_an_unannounced_merge_group_on_any_branch(world):
    repository = add_repository(world)
    repository.advance(branch="release")
    pull = await passing_pull(world, repository, base="release")
    group = repository.queue.add(pull)
    world.sandbox.webhooks.drop()
    await world.sweep(full=False)
    assert group.check.conclusion == "success"


async def test_a_burst_of_events_does_not_end_the_search_for_a_new_pull_request(world):
    repository = add_repository(world)
    await world.settle()
    world.sandbox.faults.lag(repository)
    pull = repository.open_pull()
    for _ in range(11):
        pull.review("maintainer")
        await world.settle()
    world.sandbox.faults.clear()
    await world.settle(within=400)
    assert pull.check.conclusion == "success"


def find_nothing_wrong(pull):
    pull.comment(
        CODEX, f"Codex Review: Didn't find any major issues.\n\nReviewed commit: {pull.head.sha[:10]}"
    )


async def test_a_clean_comment_that_a_read_of_its_second_lacks_is_looked_for_again(world):
    pull = await waiting_pull(world)
    world.sandbox.clock.step = 0
    world.sandbox.faults.lag(pull)
    find_nothing_wrong(pull)
    await world.settle()
    world.sandbox.faults.clear()
    await world.settle(within=45)
    assert pull.check.conclusion == "success"


async def test_a_delivered_dismissal_of_a_review_that_the_read_lacks_passes_nothing(world):
    pull = await approved_unheard(world)
    world.sandbox.faults.lag(pull)
    pull.review("maintainer", "changes_requested")
    world.sandbox.webhooks.drop()
    pull.dismiss("maintainer", by="author")
    await world.settle(within=20)
    assert successes(pull.repository) == []


async def test_a_read_two_pushes_behind_a_policy_of_its_second_is_not_believed(world):
    pull = await passing_pull(world)
    repository = pull.repository
    stop_the_clock(world)
    repository.advance(branch="elsewhere")
    world.sandbox.faults.lag(repository)
    repository.advance()
    repository.commit_files({POLICY_PATH: POLICY + "approvals: 2\n"})
    await world.settle()
    world.sandbox.faults.clear()
    await world.settle(within=45)
    assert pull.check.status == "in_progress"


async def test_a_comment_in_the_second_of_a_retarget_does_not_cover_the_former_base(world):
    repository = add_repository(world)
    first = repository.advance(branch="release")
    pull = await waiting_pull(world, repository, start=first)
    stop_the_clock(world)
    pull.edit(base="release")
    find_nothing_wrong(pull)
    world.sandbox.clock.advance(60)
    pull.edit(base="main")
    await world.settle(within=45)
    assert pull.check.status == "in_progress"


async def test_a_rebase_in_the_second_of_a_retarget_makes_no_author(world):
    repository = add_repository(world)
    repository.advance(branch="release")
    pull = await waiting_pull(world, repository)
    stop_the_clock(world)
    pull.edit(base="release")
    pull.rebase(by="maintainer")
    pull.review("maintainer")
    await world.settle(within=45)
    assert pull.check.conclusion == "success"


async def test_a_restack_after_the_lower_layer_merges_makes_no_author(world):
    lower = await waiting_pull(world)
    upper = await waiting_pull(world, lower.repository, base=lower.branch)
    lower.repository.advance()
    stop_the_clock(world)
    lower.merge()
    lower.restack_those_above("maintainer")
    upper.review("maintainer")
    await world.settle(within=45)
    assert upper.check.conclusion == "success"
