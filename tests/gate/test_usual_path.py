from tests.support.pulls import CODEX, passing_pull, waiting_pull


def requests(world):
    return [request.name for request in world.sandbox.requests]


async def test_a_review_that_changes_the_check_costs_one_read_and_one_write(world):
    pull = await waiting_pull(world)
    world.sandbox.requests.clear()
    pull.review(CODEX)
    await world.settle()
    assert pull.check.conclusion == "success"
    assert requests(world) == ["Pull", "update_check_run"]
    assert world.sandbox.requests[0].points == 1


async def test_a_review_that_changes_nothing_costs_one_read(world):
    pull = await passing_pull(world)
    world.sandbox.requests.clear()
    pull.review(CODEX)
    await world.settle()
    assert requests(world) == ["Pull"]
