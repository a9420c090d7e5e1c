"""Repositories and installations come, move and go; policies and people's access change."""

from math import inf

import pytest

from crossgate.gate.overrides import RefusedError
from crossgate.sandbox.git import Change
from tests.support.pulls import (
    BY_CLAUDE,
    CODEX,
    POLICY,
    POLICY_PATH,
    add_repository,
    passing_pull,
    standings,
    waiting_pull,
)

STRICTER = {POLICY_PATH: POLICY + "approvals: 2\n"}


async def test_installing_evaluates_the_open_pull_requests(world):
    owner = world.sandbox.organisation("acme", install=False)
    repository = add_repository(world, policy=POLICY + "undeclared: any-reviewer", installed=False)
    approved, moved = repository.open_pull([BY_CLAUDE]), repository.open_pull([BY_CLAUDE])
    approved.review(CODEX)
    moved.review(CODEX)
    repository.advance(["Other work"])
    moved.update_branch(files={"src/slipped.py": "x\n"})
    owner.install().add(repository)
    await world.settle()
    assert approved.check.conclusion == "success"
    assert await standings(world, moved) == {CODEX: "stale"}


async def test_a_renamed_repository_keeps_its_history_even_if_its_name_is_taken(world):
    pull = await waiting_pull(world)
    pull.reword("No trailer now")
    await world.settle()
    pull.repository.rename("store")
    add_repository(world).open_pull()
    pull.review("claude[bot]")
    world.sandbox.webhooks.drop()
    await world.service.gate.recheck(pull.repository.id, pull.number)
    await world.settle(within=5)
    assert await standings(world, pull) == {"claude[bot]": "same-family"}


async def test_a_transferred_repository_follows_its_new_organisations_policy(world):
    pull = await passing_pull(world)
    add_repository(world, "other/.github", "approvals: 2\n")
    pull.repository.transfer(world.sandbox.owner("other"))
    await world.settle(within=5)
    assert pull.check.status == "in_progress"


async def test_what_is_out_of_reach_is_dropped_and_caught_up_on_its_return(world):
    pull = await passing_pull(world)
    repository, installation = pull.repository, pull.repository.installation
    ways = [
        (installation.suspend, installation.unsuspend),
        (lambda: installation.remove(repository), lambda: installation.add(repository)),
    ]
    for leave, come_back in ways:
        pull.edit(title="Changed just before")
        leave()
        await world.settle(within=30)
        assert await world.service.gate.next_due() is None
        pull.dismiss(CODEX)
        come_back()
        await world.settle(within=30)
        assert pull.check.status == "in_progress"
        pull.review(CODEX)
        await world.settle()
        assert pull.check.conclusion == "success"


async def test_nothing_is_retried_for_ever_once_archived_or_deleted(world):
    for name, end in enumerate(
        [lambda r: r.archive(), lambda r: r.delete(), lambda r: r.installation.delete()]
    ):
        pull = await waiting_pull(world, add_repository(world, f"acme/shop{name}"))
        pull.review(CODEX)
        end(pull.repository)
        await world.settle(within=30)
        assert await world.service.gate.next_due() is None


async def test_an_organisations_policy_push_withdraws_passes_everywhere(world):
    defaults = add_repository(world, "acme/.github")
    pulls = [await passing_pull(world, add_repository(world, f"acme/{name}", "")) for name in "ab"]
    defaults.commit_files(STRICTER)
    await world.settle()
    assert [pull.check.status for pull in pulls] == ["in_progress", "in_progress"]


async def test_a_stricter_policy_withdraws_a_pass_before_any_read_of_the_pull_request(world):
    pull = await passing_pull(world)
    world.sandbox.requests.clear()
    pull.repository.commit_files(STRICTER)
    await world.settle()
    assert [request.name for request in world.sandbox.requests[:3]] == [
        "OpenPulls",
        "create_check_run",
        "Pull",
    ]


async def test_a_looser_policy_passes_nothing_without_a_new_read(world):
    pull = await waiting_pull(world, add_repository(world, policy=STRICTER[POLICY_PATH]))
    pull.review(CODEX)
    await world.settle()
    world.sandbox.faults.fail("500", "Pull", times=inf)
    pull.repository.commit_files({POLICY_PATH: POLICY})
    await world.settle(within=5)
    assert pull.check.conclusion is None
    world.sandbox.faults.clear()
    await world.settle(within=60)
    assert pull.check.conclusion == "success"


async def test_an_organisations_policy_that_drops_out_of_sight_is_not_taken_as_absent(world):
    defaults = add_repository(world, "acme/.github", "approvals: 1\n")
    pull = await passing_pull(world)
    defaults.installation.remove(defaults)
    await world.settle()
    assert pull.check.conclusion == "action_required"
    assert ".github" in pull.check.summary
    pull.repository.installation.add(defaults)
    await world.settle(within=10)
    assert pull.check.conclusion == "success"


async def test_an_invalid_policy_stays_neutral_after_an_observing_one(world):
    repository = add_repository(world, policy="mode: observe\n")
    pull = repository.open_pull([BY_CLAUDE])
    await world.settle()
    repository.commit_files({POLICY_PATH: "aprovals: 1\n"})
    await world.settle()
    assert (pull.check.conclusion, (await world.decision(pull)).reason) == ("neutral", "invalid-policy")


async def test_leaving_a_team_withdraws_an_approval_and_rereads_nothing_else(world):
    repository = add_repository(world)
    team = repository.owner.team("core")
    team.add("guest")
    team.set_permission(repository, "write")
    await world.settle(within=120)
    await passing_pull(world, repository)
    pull = await passing_pull(world, repository, by="guest")
    world.sandbox.requests.clear()
    team.remove("guest")
    await world.settle()
    assert await standings(world, pull) == {"guest": "no-write-access"}
    assert world.sandbox.count("Pull") == 1


async def test_an_opener_who_loses_write_access_needs_a_person(world):
    pull = await passing_pull(world)
    pull.repository.set_permission("author", "read")
    await world.settle()
    assert (await world.decision(pull)).reason == "needs-person"


async def test_a_merge_queue_moves_on_as_its_members_merge_or_fail(world):
    repository = add_repository(world)
    first, second = await passing_pull(world, repository), await passing_pull(world, repository)
    ahead, behind = repository.queue.add(first), repository.queue.add(second)
    await world.settle()
    assert (ahead.check.conclusion, behind.check.conclusion) == ("success", "success")
    repository.queue.land()
    await world.settle()
    assert (ahead.check.conclusion, behind.check.conclusion) == ("success", "success")
    second.review("maintainer", "changes_requested")
    await world.settle()
    assert (ahead.check.conclusion, behind.check.conclusion) == ("success", "failure")


async def test_a_sweep_finds_a_merge_group_whose_delivery_was_lost(world):
    pull = await passing_pull(world)
    group = pull.repository.queue.add(pull)
    world.sandbox.webhooks.drop()
    await world.sweep(full=False)
    assert group.check.conclusion == "success"


async def passing_pull_at_the_reserve(world):
    repository = add_repository(world)
    await world.settle()
    world.sandbox.limits.budget(repository.installation.id, "graphql").used = 4000
    return await passing_pull(world, repository)


async def test_adding_one_repository_spends_none_of_the_reserve_on_the_others(world):
    await passing_pull_at_the_reserve(world)
    added = add_repository(world, "acme/docs", installed=False).open_pull([BY_CLAUDE])
    world.sandbox.requests.clear()
    world.sandbox.organisation("acme").installation.add(added.repository)
    await world.settle()
    assert {each.variables["name"] for each in world.sandbox.requests if each.name == "OpenPulls"} == {"docs"}


async def test_adding_the_organisations_policy_repository_withdraws_passes_elsewhere(world):
    pull = await passing_pull_at_the_reserve(world)
    defaults = world.sandbox.add_repository("acme/.github", {POLICY_PATH: "approvals: 2"}, installed=False)
    defaults.owner.installation.add(defaults)
    await world.settle()
    assert pull.check.status == "in_progress"


async def test_a_policy_that_cannot_be_parsed_keeps_the_last_ones_safeguards(world):
    repository = add_repository(world, policy="override: never\nmachine_users: maintainer\n")
    pull = await waiting_pull(world, repository)
    repository.advance([Change(files={POLICY_PATH: "override: [never"})])
    pull.review("maintainer")
    await world.settle(within=60)
    assert await standings(world, pull) == {"maintainer": "machine-user"}
    with pytest.raises(RefusedError, match="override: never"):
        await world.override(pull, "admin")
