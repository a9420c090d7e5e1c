from tests.copilot.model import fail
from tests.support.browser import assert_accessible, sign_in
from tests.support.endpoint import approve, reject
from tests.support.pulls import add_repository
from tests.support.reviewing import BUILTIN, GPT, opened, pushed, work
from tests.support.visitor import visitor


async def three_reviews(world, model):
    await world.restart(review_prices="gpt-*=2/10", review_daily_spend=20)
    model.script(reject, fail(500), approve)
    pull = await opened(world)
    for version in (2, 3):
        await pushed(world, pull, work(version))


async def test_the_page_adds_up_only_what_the_viewer_can_read(either_database, model):
    world = either_database
    await three_reviews(world, model)
    hidden = add_repository(world, "other/secret", BUILTIN)
    hidden.open_pull([work()])
    hidden.set_permission("maintainer", "none")
    await world.settle()
    assert len(model.requests) == 4
    async with visitor(world, "maintainer") as person:
        words = (await person.get("/costs")).words
    # Three calls were answered: the rejection, its second check, and the approval.
    assert "Reviews 3 3 today (UTC) Money 0.0150" in words
    assert f"{GPT} 3 6,000 300 0 0.0150" in words
    assert "acme/shop 3 6,000 300 0 0.0150" in words
    assert f"{GPT} through gateway Rejected" in words
    assert "secret" not in words


async def test_the_page_is_accessible_empty_and_filled(world, model, page):
    add_repository(world, "acme/quiet")
    await world.settle()
    async with visitor(world, "admin") as person:
        assert "No built-in reviews yet" in (await person.get("/costs")).words
    await three_reviews(world, model)
    await sign_in(page, world.service.url, "admin")
    await page.goto(f"{world.service.url}/costs")
    assert await page.get_by_role("row").count() == 8
    await assert_accessible(page)
