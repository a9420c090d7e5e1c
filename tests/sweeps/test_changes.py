"""Changes to repositories, teams and stacks that must reach a standing check."""

import pytest

from crossgate.sandbox.git import Change
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH, add_repository, passing_pull, standings


@pytest.mark.parametrize(
    "take_away",
    [
        pytest.param(lambda team, repository: team.set_permission(repository, "read"), id="team demoted"),
        pytest.param(lambda team, repository: team.set_permission(repository, "none"), id="team removed"),
        pytest.param(lambda team, repository: team.owner.remove_member("guest"), id="member removed"),
    ],
)
async def test_access_that_came_through_a_team_is_followed(lite, take_away):
    repository = add_repository(lite)
    team = repository.owner.team("core")
    team.add("guest")
    team.set_permission(repository, "write")
    await lite.settle(within=120)
    pull = await passing_pull(lite, repository, by="guest")
    take_away(team, repository)
    await lite.settle()
    assert (pull.check.conclusion, await standings(lite, pull)) == (None, {"guest": "no-write-access"})


@pytest.mark.parametrize("delivered", [True, False])
@pytest.mark.parametrize(
    "move",
    [
        pytest.param(lambda repository: repository.rename("store"), id="repository renamed"),
        pytest.param(lambda repository: repository.owner.rename("apex"), id="organisation renamed"),
        pytest.param(lambda r: r.transfer(r.sandbox.organisation("other")), id="transferred"),
        pytest.param(lambda r: (r.installation.delete(), r.owner.install()), id="installed anew"),
    ],
)
async def test_a_dismissal_is_followed_to_where_the_repository_is_now(world, move, delivered):
    pull = await passing_pull(world)
    move(pull.repository)
    if not delivered:
        world.sandbox.webhooks.drop()
    pull.dismiss(CODEX)
    await world.settle(within=30)
    assert pull.check.status == "in_progress"
    await world.settle(within=700)
    assert await world.service.gate.next_due() is None


async def test_an_unarchived_repository_is_judged_by_the_policy_that_came_meanwhile(lite):
    defaults = add_repository(lite, "acme/.github")
    pull = await passing_pull(lite, add_repository(lite, policy=""))
    pull.repository.archive()
    await lite.settle()
    defaults.commit_files({POLICY_PATH: POLICY + "approvals: 2\n"})
    await lite.settle(within=30)
    pull.repository.archive(False)
    await lite.settle()
    assert pull.check.status == "in_progress"


async def test_a_sweep_finds_a_suspension_and_its_end_that_were_never_delivered(lite):
    pull = await passing_pull(lite)
    pull.repository.installation.suspend()
    lite.sandbox.webhooks.drop()
    await lite.sweep(full=False)
    await lite.settle(within=30)
    assert await lite.service.gate.next_due() is None
    pull.dismiss(CODEX)
    pull.repository.installation.unsuspend()
    lite.sandbox.webhooks.drop()
    await lite.sweep(full=False)
    assert pull.check.status == "in_progress"


async def test_a_sweep_finds_a_policy_push_that_was_never_delivered(lite):
    pull = await passing_pull(lite)
    pull.repository.commit_files({POLICY_PATH: POLICY + "approvals: 2\n"})
    lite.sandbox.webhooks.drop()
    await lite.sweep(full=False)
    assert pull.check.status == "in_progress"


async def test_the_daily_rotation_finds_a_loss_of_access_that_was_never_delivered(lite):
    pull = await passing_pull(lite, by="maintainer")
    pull.repository.set_permission("maintainer", "read")
    lite.sandbox.webhooks.drop()
    lite.sandbox.clock.advance(25 * 3600)
    await lite.sweep(full=False)
    assert pull.check.status == "in_progress"


async def test_another_default_branch_brings_its_policy(lite):
    pull = await passing_pull(lite)
    pull.repository.advance([Change("Tighten", {POLICY_PATH: POLICY + "approvals: 2\n"})], branch="next")
    pull.repository.set_default_branch("next")
    await lite.settle()
    assert pull.check.status == "in_progress"


async def test_a_stack_follows_its_foot_to_a_branch_that_needs_a_person(world):
    repository = add_repository(world, policy=POLICY + "person_required: {branches: [release]}\n")
    repository.advance(["Cut the release"], branch="release")
    foot = repository.open_pull([BY_CLAUDE])
    middle = repository.open_pull([BY_CLAUDE], base=foot.branch)
    top = await passing_pull(world, repository, base=middle.branch)
    foot.edit(base="release")
    await world.settle()
    assert (top.check.conclusion, (await world.decision(top)).reason) == (None, "needs-person")
    foot.close()
    await world.settle()
    assert top.check.conclusion == "success"
    foot.reopen()
    await world.settle()
    assert top.check.conclusion is None
