"""A pause's reason is shown only in the private repository from which it was given."""

import pytest

from tests.autonomy.test_stop_switch import pause, resume
from tests.support.pulls import add_repository, passing_pull
from tests.support.visitor import visitor

REASON = "A key leaked"


def ever_quoted(repository):
    runs = (repository.checks.by_id(run.id) for run in repository.checks.runs)
    return any(REASON in f"{run.title} {run.summary}" for run in runs)


@pytest.mark.parametrize("private", [True, False])
async def test_no_other_repository_and_no_public_check_quotes_it(lite, private):
    here = add_repository(lite, private=private)
    others = [add_repository(lite, "acme/site", private=False), add_repository(lite, "acme/tools")]
    pulls = [await passing_pull(lite, repository) for repository in (here, *others)]
    here.queue.add(pulls[0])
    await pause(lite, here, reason=REASON, organisation=True)
    await lite.sweep()
    assert all("An admin has paused autonomy" in pull.check.summary for pull in pulls)
    assert [ever_quoted(each) for each in (here, *others)] == [private, False, False]
    async with visitor(lite, "maintainer") as reader:
        pages = [(await reader.get(f"/autonomy/{each.id}")).words for each in (here, *others)]
    assert [REASON in page for page in pages] == [True, False, False]


@pytest.mark.parametrize("case", ["paused", "resumed", "delivery lost"])
async def test_a_repository_that_turns_public_loses_it_from_every_run(world, case):
    repository = add_repository(world)
    closed, pushed = await passing_pull(world, repository), await passing_pull(world, repository)
    await pause(world, repository, reason=REASON)
    await world.settle()
    closed.close()
    pushed.push()
    await (resume(world, repository) if case == "resumed" else world.settle())
    assert ever_quoted(repository)
    repository.make_public()
    if case == "delivery lost":
        world.sandbox.webhooks.drop()
        await world.sweep(full=False)
    await world.settle()
    assert not ever_quoted(repository)
