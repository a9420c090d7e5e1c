"""What a call costs, and the cap that holds before it is made."""

import asyncio

import genai_prices
import pytest

from crossgate.config.settings import SettingsError
from crossgate.reviewer.prices import Usage, cost_of, unpriced_models
from crossgate.sandbox.harness import GivenSettings
from crossgate.store.records import reviews
from tests.copilot.model import fail
from tests.reviewer.test_durability import BUDGET_SPENT, held_review, runs
from tests.support.endpoint import verdict
from tests.support.pulls import add_repository
from tests.support.reviewing import BUILTIN, CLAUDE, GEMINI, GPT, opened, pushed, until, work

# A call may cost 16,000 tokens, and so 0.016. It does cost 100 tokens.
ROOM_FOR_ONE = {"review_prices": "*=0/1", "review_daily_spend": 0.02}


def listed(model, **more):
    return float(genai_prices.calc_price(genai_prices.Usage(input_tokens=1000, **more), model).total_price)


@pytest.mark.parametrize(
    ("asked", "answered", "prices", "expected"),
    [
        pytest.param(GPT, GPT, "", listed(GPT), id="the list price"),
        pytest.param(GPT, GPT, "gpt-*=7/7", 0.007, id="the operator's beats it"),
        pytest.param(GPT, GPT, "gpt-*=0/0", 0, id="a free model"),
        pytest.param(GPT, f"openai/{GPT}-2026-08-01", f"{GPT}=7/7", 0.007, id="another name for it"),
        pytest.param(CLAUDE, "claude-opus-5-5", f"{CLAUDE}=7/7", 0.007, id="another spelling"),
        pytest.param(GPT, f"google/{GEMINI}", "gpt-*=7/7", listed(GEMINI), id="another model answered"),
        pytest.param(GPT, "house-1", "", listed(GPT), id="a model with no price answered"),
        pytest.param("house-1", "", "", None, id="no price at all"),
    ],
)
def test_a_call_is_priced_by_the_model_that_answered(asked, answered, prices, expected):
    assert cost_of(Usage(asked, answered, 1000, 0), GivenSettings(review_prices=prices)) == expected


def test_cached_tokens_have_their_own_list_price():
    cost = cost_of(Usage(CLAUDE, CLAUDE, 1000, 0, cache_read_tokens=900), GivenSettings())
    assert cost == listed(CLAUDE, cache_read_tokens=900) < listed(CLAUDE)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 0.25),
        ({"review_premium_price": 0.04}, 0.25),
        ({"review_credit_price": 0, "review_premium_price": 0.04}, 0.12),
    ],
)
def test_copilot_is_priced_by_its_credits(settings, expected):
    used = Usage(GPT, GPT, 1000, 0, credits=25, premium_requests=3)
    assert cost_of(used, GivenSettings(**settings)) == pytest.approx(expected)


def test_the_default_models_have_prices():
    settings = GivenSettings(review_engines="copilot", review_daily_spend=1)
    assert (len(settings.offered_models), unpriced_models(settings)) == (3, [])


async def test_a_cap_with_an_unpriced_model_stops_the_start(world):
    with pytest.raises(SettingsError, match="add house-1 to CROSSGATE_REVIEW_PRICES"):
        await world.restart(review_models=f"{GPT},house-1", review_daily_spend=5)


async def test_reviews_take_turns_at_what_is_left_of_the_cap(world, model):
    await world.restart(**ROOM_FOR_ONE)
    first = await held_review(world, model)
    second = add_repository(world, "acme/other", BUILTIN).open_pull([work()])
    await until(world, lambda: second.check and "trying again" in second.check.title)
    assert len(model.requests) == 1
    model.open.set()
    await world.settle(within=60)
    assert (first.check.conclusion, second.check.conclusion) == ("success", "success")
    assert await runs(world, "money", "reserved") == [(pytest.approx(0.0001), 0)] * 2


async def test_a_call_that_was_cut_off_stays_counted(world, model):
    await world.restart(**ROOM_FOR_ONE)
    pull = await held_review(world, model)
    assert await runs(world, "reserved") == [(pytest.approx(0.016),)]
    await world.restart()
    await world.settle()
    assert (pull.check.title, len(model.requests)) == (BUDGET_SPENT, 1)


async def test_a_refused_call_is_free_and_one_with_no_count_is_not(world, model):
    await world.restart(**ROOM_FOR_ONE)
    model.script(fail(503), verdict(usage=None))
    pull = await opened(world)
    await world.settle(within=60)
    assert pull.check.conclusion == "success"
    await pushed(world, pull, work(2))
    assert (pull.check.title, len(model.requests)) == (BUDGET_SPENT, 2)


async def test_calls_reserved_at_the_same_time_stay_within_the_cap(either_database):
    database, caps = either_database.service.gate.context.database, reviews.Caps(100, 3, None)
    wanted = [
        reviews.Run(at=0, installation_id=1, repository_id=n, number=1, diff="", model=GPT) for n in range(12)
    ]
    ids = [await database.write(reviews.begin, run, caps) for run in wanted]
    rooms = await asyncio.gather(
        *(
            database.write(reviews.reserve, run, run_id, 3, 1, money=None, reserved=0)
            for run, run_id in zip(wanted, ids, strict=True)
        )
    )
    assert sum(room.now >= 1 for room in rooms) == 3
    assert sum(held for (held,) in await runs(either_database, "reserved")) == 3
