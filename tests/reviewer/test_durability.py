"""Reviews are jobs: they outlast a restart, give way to a push, hold nothing up and stay within a budget."""

import subprocess
import sys

import pytest
from sqlalchemy import select

from crossgate.base.clock import DAY
from crossgate.config.settings import SettingsError
from crossgate.store.db.tables import reviews
from tests.copilot.model import fail, say
from tests.support.endpoint import reject, text_of, verdict
from tests.support.pulls import add_repository, passing_pull
from tests.support.reviewing import BUILTIN, CLAUDE, GPT, opened, pushed, until, work

BUDGET_SPENT = "The daily review budget is spent: needs a person's approval"


async def runs(world, *columns):
    query = select(*(reviews.c[name] for name in columns)).order_by(reviews.c.id)
    return await world.service.gate.context.database.read(lambda connection: connection.execute(query).all())


async def held_review(world, model):
    model.open.clear()
    pull = add_repository(world, policy=BUILTIN).open_pull([work()])
    await until(world, lambda: model.waiting and pull.check)
    return pull


async def test_a_restart_in_the_middle_of_a_review_finishes_it(either_database, model):
    world = either_database
    pull = await held_review(world, model)
    assert pull.check.title == f"Built by Anthropic: waiting for the review by {GPT}"
    await world.stop()
    model.open.set()
    await world.start()
    await world.settle()
    assert (pull.check.conclusion, len(pull.reviews)) == ("success", 1)
    assert await runs(world, "outcome") == [("cancelled",), ("approved",)]


async def test_a_push_cancels_the_outdated_review(world, model):
    pull = await held_review(world, model)
    pull.push([work(2)])
    await until(world, lambda: len(model.requests) == 2)
    model.open.set()
    await world.settle()
    assert "charge(2)" in text_of(model.requests[1])
    assert await runs(world, "outcome") == [("cancelled",), ("approved",)]
    assert [review.commit for review in pull.reviews] == [pull.head]


async def test_closing_cancels_the_review(world, model):
    (await held_review(world, model)).close()
    await world.settle()
    assert await runs(world, "outcome") == [("cancelled",)]


async def test_a_full_review_lane_holds_up_no_evaluation(world, model):
    await world.restart(review_concurrency=2)
    model.open.clear()
    repository = add_repository(world, policy=BUILTIN)
    pulls = [repository.open_pull([work(n)]) for n in range(4)]
    await until(world, lambda: model.waiting == 2 and all(pull.check for pull in pulls))
    other = repository.open_pull()
    other.review("maintainer")
    await until(world, lambda: other.check and other.check.conclusion == "success")
    assert len(model.requests) == 2
    model.open.set()
    await world.settle()
    assert [pull.check.conclusion for pull in pulls] == ["success"] * 4


@pytest.mark.parametrize("applied", [False, True], ids=["lost request", "lost reply"])
async def test_a_failed_post_is_made_once_and_costs_no_second_review(world, model, applied):
    model.script(reject)
    world.sandbox.faults.fail(match="create_review", applied=applied)
    pull = await opened(world)
    await world.settle(within=60)
    assert (pull.check.conclusion, len(pull.reviews), len(model.requests)) == ("failure", 1, 1)


async def test_a_change_request_whose_reply_was_lost_is_still_withdrawn_after_a_fix(world, model):
    def push_at_once(request):
        if request.name == "create_review" and len(model.requests) == 1:
            pull.push([work(2)])

    model.script(reject)
    world.sandbox.faults.fail(match="create_review", applied=True)
    world.sandbox.faults.on_reply = push_at_once
    pull = add_repository(world, policy=BUILTIN).open_pull([work()])
    await world.settle(within=60)
    assert [review.state for review in pull.reviews] == ["DISMISSED", "COMMENTED"]


async def test_a_diff_that_stays_unreadable_goes_to_a_person(world, model):
    world.sandbox.faults.fail(match="compare", times=float("inf"))
    pull = await opened(world)
    await world.settle(within=3700)
    assert (await world.decision(pull)).reason == "needs-person"
    assert "the diff cannot be read" in pull.check.summary


@pytest.mark.parametrize(
    ("step", "title"),
    [
        (fail(401), "Every review engine failed"),
        (say("LGTM"), "Every review engine failed"),
        (fail(402), "The review engine's quota is spent"),
        (verdict(model=CLAUDE), "The review engine answered with a model that is not independent"),
    ],
)
async def test_a_failed_follow_up_goes_to_a_person_whom_the_rejection_does_not_block(
    world, model, step, title
):
    model.script(reject, step)
    pull = await opened(world)
    await pushed(world, pull, work(2))
    await world.sweep()
    assert (pull.check.title, len(model.requests)) == (f"{title}: needs a person's approval", 2)
    pull.review("maintainer")
    await world.settle()
    assert pull.check.conclusion == "success"


async def test_a_timeout_is_tried_again_and_then_goes_to_a_person(world, model):
    model.open.clear()
    pull = await opened(world, "review: {builtin: true, timeout_seconds: 1}")
    assert "trying again" in pull.check.title
    world.sandbox.clock.advance(3600)
    await world.settle()
    assert pull.check.title == "The built-in review timed out: needs a person's approval"


async def test_the_daily_cap_holds_for_an_installation_until_the_next_day(either_database, model):
    world = either_database
    await world.restart(review_daily_reviews=2)
    policy = "review: {builtin: true, daily_reviews: 50}"
    pulls = [add_repository(world, f"acme/r{n}", policy).open_pull([work()]) for n in range(4)]
    elsewhere = add_repository(world, "other/shop", policy).open_pull([work()])
    await world.settle()
    waiting = [pull for pull in pulls if pull.check.title == BUDGET_SPENT]
    assert (len(waiting), len(model.requests), elsewhere.check.conclusion) == (2, 3, "success")
    world.sandbox.clock.advance(DAY)
    await pushed(world, waiting[0], work(2))
    assert waiting[0].check.conclusion == "success"


@pytest.mark.parametrize(
    ("settings", "policy"),
    [({"review_daily_spend": 0.008}, BUILTIN), ({}, "review: {builtin: true, daily_reviews: 1}")],
    ids=["money", "the repository's own cap"],
)
async def test_a_review_is_priced_and_spends_the_budget(world, model, settings, policy):
    await world.restart(review_prices="*=9/9, gpt-*=2/10", review_reply_tokens=200, **settings)
    pull = await opened(world, policy)
    await pushed(world, pull, work(2))
    assert pull.check.title == BUDGET_SPENT
    assert (await runs(world, "input_tokens", "output_tokens", "money"))[0] == (
        2000,
        100,
        pytest.approx(0.005),
    )
    assert len(model.requests) == 1


async def test_setting_an_engine_later_reviews_what_waits(world, model):
    await world.restart(review_engines="")
    pull = await opened(world)
    assert pull.check.title == "The built-in reviewer has no engine: needs a person's approval"
    await world.restart(review_engines="gateway")
    await world.sweep(full=False)
    assert pull.check.conclusion == "success"


async def test_an_engine_is_not_used_until_policy_turns_it_on(world, model):
    pull = await passing_pull(world)
    assert (model.requests, (await world.decision(pull)).review_plan) == ([], None)
    assert world.sandbox.count("compare") == 0


def test_the_server_imports_no_sdk_until_an_engine_needs_it():
    code = "import sys, crossgate.server.run; sys.exit(bool({'openai', 'pydantic_ai'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_an_endpoint_without_the_extra_stops_the_start_and_says_why(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(SettingsError, match="`openai` extra"):
        await world.restart()
