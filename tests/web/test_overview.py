"""The figures on the overview, against histories whose answers are known."""

import pytest

from crossgate.base.clock import DAY
from crossgate.web.pages.overview import axis_top
from tests.support.pulls import BY_CLAUDE, BY_GPT, CODEX, add_repository, passing_pull, waiting_pull
from tests.support.visitor import visitor


async def overview(world, login="admin", query=""):
    await world.settle()
    async with visitor(world, login) as person:
        return (await person.get(f"/{query}")).words


async def test_each_figure_counts_only_what_the_viewer_can_read(world):
    shop, hidden = add_repository(world), add_repository(world, "acme/hidden")
    shop.set_permission("reader", "read")
    await passing_pull(world, hidden)
    await waiting_pull(world, hidden)
    (await waiting_pull(world, hidden)).merge()
    await passing_pull(world, shop)
    await passing_pull(world, shop, by="maintainer")
    await waiting_pull(world, shop)
    shop.open_pull(["Written by hand"])
    shop.open_pull([BY_GPT], draft=True)
    words = await overview(world, "reader")
    for expected in (
        "Waiting now 2 ",
        "Under 10 min of 2 approved pull requests",
        "Unknown or undeclared 20% of 5 new pull requests",
        "Merged without a pass 0 ",
        "Day Pass Wait Block Error Mon 01 Jun 2 5 0 0",
        "A reviewer app 1",
        "A person's review 1",
        "Approved by Built by OpenAI A person Anthropic 1 1",
    ):
        assert expected in words
    assert "Merged without a pass 1 " in await overview(world)
    assert "Waiting now 2 " in await overview(world, query="?repository=acme/shop")


async def test_a_pull_request_counts_once_however_its_verdict_changes(world):
    pull = add_repository(world).open_pull(["Written by hand"], draft=True)
    await world.settle()
    world.sandbox.clock.advance(3 * DAY)
    pull.edit(draft=False)
    await world.settle()
    for _ in range(2):
        world.sandbox.clock.advance(2 * 3600)
        pull.push([BY_CLAUDE])
        await world.settle()
        pull.edit(body=f"Saved at {pull.head.sha}\n\nAayudha-Model: claude-opus-5")  # Covers every commit.
        await world.settle()
        pull.review(CODEX)
        await world.settle()
    words = await overview(world)
    assert "1 to 4 hours of 1 approved pull request " in words  # Its days as a draft are no wait.
    assert "A known family 1 · 100% An unknown model 0 · 0% Undeclared 0 · 0%" in words
    assert "Built by OpenAI Anthropic 1" in words


async def test_an_approval_from_before_the_installation_is_timed_by_the_review(site):
    repository = add_repository(site, installed=False)
    repository.open_pull([BY_CLAUDE]).review(CODEX)
    site.sandbox.clock.advance(10 * DAY)
    repository.owner.installation.add(repository)
    assert "Under 10 min of 1 approved" in await overview(site)


async def test_the_period_leaves_out_older_work_but_not_what_still_waits(site):
    await waiting_pull(site, (await passing_pull(site)).repository)
    site.sandbox.clock.advance(15 * DAY)
    assert "of 2 new pull requests" in await overview(site)
    words = await overview(site, query="?weeks=2")
    assert ("No decisions in this period" in words, '"@codex review" 15 days' in words) == (True, True)


@pytest.mark.parametrize(("highest", "top"), [(0, 2), (7, 8), (19, 20), (21, 30), (100, 100), (2_501, 3_000)])
def test_an_axis_ends_at_a_round_number(highest, top):
    assert axis_top(highest) == top
