"""A passing fault is tried again at little cost, and no answer is asked for twice."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from crossgate.reviews.retries import next_try, outcome_of
from crossgate.store.db.database import StoreError
from crossgate.store.records import reviews
from crossgate_checks.history.facts import Change, History
from crossgate_checks.model.attempts import Asked, ReviewAttempt, ReviewOutcome, ReviewPlan
from tests.copilot.model import fail
from tests.reviewer.test_durability import runs
from tests.support.endpoint import approve, reject, text_of
from tests.support.pulls import add_repository
from tests.support.reviewing import BUILTIN, GPT, opened, pushed, until, work
from tests.support.snapshots import NOW
from tests.support.visitor import visitor

FAULT = ReviewAttempt(Asked.MODEL, GPT, ReviewOutcome.FAILED, NOW, "503", passing=True)
CHANGE = Change("head", "main", None)
TRYING = f"Built by Anthropic: waiting for the review by {GPT}, trying again after a fault"
TWO_PARTS = {"a.py": "first = 1\n" * 80, "b.py": "second = 2\n" * 80}


def after(seconds, **changes):
    return outcome_of(replace(FAULT, at=NOW + timedelta(seconds=seconds), **changes), CHANGE, FAULT)


@pytest.mark.parametrize(
    ("seconds", "retry_after", "least", "most"),
    [(0, 0, 8, 10), (100, 0, 80, 100), (2000, 0, 240, 300), (0, 900, 900, 900), (3590, 0, 10, 10)],
)
def test_the_wait_grows_obeys_the_endpoint_and_ends_with_the_hour(seconds, retry_after, least, most):
    [postponed] = after(seconds, retry_after=retry_after)
    assert least <= round(postponed.until - postponed.at, 3) <= most


@pytest.mark.parametrize(("seconds", "retry_after"), [(3600, 0), (600, 3001), (0, float("inf"))])
def test_a_fault_that_outlasts_the_hour_ends_the_tries(seconds, retry_after):
    [made] = after(seconds, retry_after=retry_after)
    assert not made.attempt.passing


def test_a_wait_holds_only_its_own_series_and_not_after_the_clock_is_set_back():
    history, now = History(after(0, retry_after=900)), NOW.timestamp()
    assert next_try(ReviewPlan(retrying=FAULT), history, now) == now + 900
    assert next_try(ReviewPlan(), history, now) == now
    assert next_try(ReviewPlan(retrying=FAULT), history, now - 5000) == now - 5000


async def test_an_hour_of_tries_costs_one_review_and_nothing_at_github_and_a_rerun_tries_again(world, model):
    await world.restart(review_daily_reviews=2)
    model.usual = fail(503)
    pull = await opened(world, "review: {builtin: true, rounds: 1, people: maintainer}")
    assert (pull.check.title, "keeps trying until" in pull.check.summary) == (TRYING, True)
    await world.settle(within=900)
    requests, tries = len(world.sandbox.requests), len(model.requests)
    await world.settle(within=2400)
    assert (len(world.sandbox.requests), len(model.requests) - tries >= 7) == (requests, True)
    await world.settle(within=900)
    assert pull.check.title == "Every review engine failed: needs a person's approval"
    assert (await runs(world, "outcome"), len(model.requests) <= 25) == ([("failed",)], True)
    model.usual = approve
    await world.sweep()
    assert pull.check.conclusion is None
    pull.repository.checks.rerun(pull.head.sha)
    await world.settle()
    assert pull.check.conclusion == "success"


async def test_retry_after_holds_through_events_and_a_restart(either_database, model):
    world = either_database
    model.script(fail(429) | {"headers": {"Retry-After": "900"}})
    pull = await opened(world)
    pull.edit(body="Hurry")
    await world.restart()
    await world.sweep()
    await world.settle(within=850)
    assert (pull.check.title, len(model.requests)) == (TRYING, 1)
    await world.settle(within=900)
    assert (pull.check.conclusion, await runs(world, "outcome")) == ("success", [("approved",)])
    assert "429" not in pull.check.summary


async def test_a_rerun_makes_one_try_at_a_lasting_failure_and_none_at_a_verdict(world, model):
    model.script(fail(401), fail(401), reject)
    pull = await opened(world)
    for tries in (2, 3, 3):
        pull.repository.checks.rerun(pull.head.sha)
        await world.settle(within=600)
        assert len(model.requests) == tries
    assert pull.check.conclusion == "failure"


async def test_only_an_admins_recheck_tries_again(world, model):
    model.script(fail(401))
    pull = await opened(world)
    for login, conclusion in (("maintainer", None), ("admin", "success")):
        world.sandbox.clock.tick()
        async with visitor(world, login) as person:
            await person.post(f"/pulls/{pull.repository.id}/{pull.number}/recheck")
        await world.settle()
        assert pull.check.conclusion == conclusion


async def test_github_failing_for_minutes_costs_no_person(world):
    world.sandbox.faults.fail(match="compare", times=float("inf"))
    pull = await opened(world)
    await world.settle(within=200)
    assert pull.check.title == TRYING
    world.sandbox.faults.clear()
    await world.settle(within=300)
    assert pull.check.conclusion == "success"


async def test_a_try_goes_on_from_the_parts_that_were_answered(world, model):
    await world.restart(review_part_bytes=2000)
    model.script(approve, fail(503))
    pull = await opened(world, commits=[work(**TWO_PARTS)])
    await world.settle(within=60)
    assert pull.check.conclusion == "success"
    assert sum("first = 1" in text_of(request) for request in model.requests) == 1


@pytest.mark.parametrize("interruption", ["restart", "push back", "new pull request"])
async def test_a_part_that_rejected_is_not_asked_again_after_the_review_is_cut_short(
    world, model, interruption
):
    def reject_and_hold(request):
        model.open.clear()
        return reject(request)

    await world.restart(review_part_bytes=2000)
    model.script(reject_and_hold)
    pull = add_repository(world, policy=BUILTIN).open_pull([work(**TWO_PARTS)])
    await until(world, lambda: len(model.requests) == 2)
    if interruption == "restart":
        await world.restart()
    elif interruption == "push back":
        pull.force_push([work(2)])
        await until(world, lambda: len(model.requests) == 3)
        pull.force_push([work(**TWO_PARTS)])
        await until(world, lambda: len(model.requests) == 4)
    else:
        pull.close()
        await world.settle()
        pull = pull.repository.open_pull([work(message=f"Other words\n\n{work().message}", **TWO_PARTS)])
    model.open.set()
    await world.settle()
    assert pull.check.conclusion == "failure"


@pytest.mark.parametrize("failing", ["end", "save"], ids=["a crash before the record", "the answer unstored"])
async def test_an_answer_outlasts_a_failure_to_record_it(world, model, monkeypatch, failing):
    def broken(*_, **__):
        raise StoreError("the disk is full")

    model.script(reject)
    with monkeypatch.context() as patch:
        patch.setattr(reviews, failing, broken)
        pull = await opened(world)
    if failing == "end":
        await world.restart()
    await world.settle(within=60)
    assert (pull.check.conclusion, len(model.requests)) == ("failure", 1)


async def test_an_earlier_rejection_blocks_while_the_follow_up_is_tried(world, model):
    model.script(reject, fail(503))
    pull = await opened(world)
    await pushed(world, pull, work(2))
    assert (pull.check.conclusion, "trying again" in pull.check.title) == ("failure", True)
    await world.settle(within=60)
    assert pull.check.conclusion == "success"
