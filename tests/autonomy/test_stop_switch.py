import asyncio

import pytest

from crossgate.gate.overrides import RefusedError
from tests.support.autonomy import ALWAYS, approved, asked, finish_check, repository_with
from tests.support.pulls import BY_CLAUDE, CODEX


async def pause(world, repository, by="admin", reason="Bad model release", **options):
    actor = world.sandbox.accounts[by].actor
    await world.service.gate.pause(repository.id, by=actor, reason=reason, **options)


async def resume(world, repository, by="admin", **options):
    await world.service.gate.resume(repository.id, by=world.sandbox.accounts[by].actor, **options)
    await world.settle()


def conclusions(*pulls):
    return [pull.check.conclusion for pull in pulls]


async def test_only_what_a_person_passed_stays_passed(lite):
    repository = await repository_with(lite, "exempt: {paths: docs/**}")
    by_app, by_person = await approved(lite, repository), await approved(lite, repository, by="maintainer")
    exempt, overridden = await approved(lite, repository, "docs/a.md"), repository.open_pull()
    group = repository.queue.add(by_app)
    await lite.settle()
    await lite.override(overridden, "admin")
    await pause(lite, repository)
    await lite.settle()
    assert conclusions(by_app, exempt, by_person, overridden, group) == [
        None,
        None,
        "success",
        "success",
        "failure",
    ]
    assert by_app.check.title == "Autonomy is paused: needs a person's approval"
    assert "`admin: Bad model release`" in by_app.check.summary
    await lite.restart()
    later = await approved(lite, repository)
    assert conclusions(later) == [None]
    await resume(lite, repository)
    assert conclusions(by_app, exempt, later) == ["success"] * 3


async def test_an_organisations_pause_covers_its_repositories_and_no_others(world):
    names = ("acme/shop", "acme/blog", "other/shop")
    pulls = [await approved(world, await repository_with(world, "", name)) for name in names]
    shop, blog, _ = (pull.repository for pull in pulls)
    await pause(world, blog)
    await pause(world, shop, organisation=True)
    pulls.append(await approved(world, await repository_with(world, "", "acme/new")))
    await resume(world, shop)
    assert conclusions(*pulls) == [None, None, "success", None]
    await resume(world, shop, organisation=True)
    assert conclusions(*pulls) == ["success", None, "success", "success"]


@pytest.mark.parametrize(
    ("by", "options", "cause"),
    [
        ("author", {}, "Only an admin"),
        ("maintainer", {"organisation": True}, "Only an owner"),
        ("outsider", {"organisation": True}, "Only an owner"),
        ("admin", {"reason": " \n"}, "Give a reason"),
        ("admin", {"reason": "x" * 501}, "the limit is 500"),
    ],
)
async def test_a_pause_is_refused(lite, by, options, cause):
    pull = await approved(lite, await repository_with(lite, ""))
    pull.repository.set_permission("maintainer", "admin")
    with pytest.raises(RefusedError, match=cause):
        await pause(lite, pull.repository, by, **options)
    await lite.sweep()
    assert conclusions(pull) == ["success"]


async def test_a_repositorys_admin_cannot_end_the_organisations_pause(lite):
    repository = await repository_with(lite, "")
    repository.set_permission("maintainer", "admin")
    await pause(lite, repository, organisation=True)
    with pytest.raises(RefusedError, match="Only an owner"):
        await resume(lite, repository, "maintainer", organisation=True)


async def test_a_pass_is_withdrawn_even_if_its_pull_request_cannot_be_read(lite):
    pull = await approved(lite, await repository_with(lite, ""))
    lite.sandbox.faults.fail("500", "Pull", times=100)
    await pause(lite, pull.repository)
    await lite.settle()
    assert pull.check.title == "Autonomy is paused: needs a person's approval"


async def test_withdrawals_do_not_queue_behind_checks_that_only_change_their_words(lite):
    repository = await repository_with(lite, "")
    pulls = [repository.open_pull([BY_CLAUDE]) for _ in range(20)]
    await lite.settle()
    for pull in pulls[7:10]:
        pull.review(CODEX)
    await lite.settle()
    before = len(repository.checks.runs)
    await pause(lite, repository)
    await lite.settle()
    written = [run.sha for run in repository.checks.runs[before:]]
    assert len(written) == 20
    assert {pull.head.sha for pull in pulls[7:10]} <= set(written[:7])


@pytest.mark.parametrize("moment", ["evaluation", "merge"])
async def test_a_pause_during_the_read_is_not_missed(lite, moment):
    repository = await repository_with(lite, ALWAYS)
    pull = await approved(lite, repository, by="claude[bot]", checks=["ci"])
    pull.review("chatgpt-codex-connector[bot]")
    if moment == "merge":
        await lite.settle()

    async def pause_once(request):
        if request.name == "Pull":
            lite.sandbox.faults.on_reply = None
            await pause(lite, repository)

    lite.sandbox.faults.on_reply = pause_once
    finish_check(pull, "ci")
    await lite.settle(within=60)
    assert (pull.check.conclusion, asked(lite)) == (None, 0)
    pull.review("maintainer")
    await lite.settle()
    assert pull.state == "MERGED"


async def test_a_pause_does_not_wait_for_a_failing_search_for_reverts(lite):
    repository = await repository_with(lite, "autonomy: {earn_after: 1}")
    lite.sandbox.faults.fail("500", "Landed", times=100)
    (await approved(lite, repository, by="maintainer")).merge()
    pull = await approved(lite, repository)
    assert conclusions(pull) == ["success"]
    await pause(lite, repository)
    await lite.settle()
    assert conclusions(pull) == [None]


async def test_a_pause_does_not_wait_for_a_search_for_reverts_that_hangs(lite):
    repository = await repository_with(lite, "autonomy: {earn_after: 1}")
    (await approved(lite, repository, by="maintainer")).merge()
    pull, during = await approved(lite, repository), []

    async def hang(request):
        if request.name == "Landed" and not during:
            await pause(lite, repository)
            for _ in range(400):
                if pull.check.conclusion is None:
                    break
                await asyncio.sleep(0.02)
            during.append(pull.check.conclusion)

    lite.sandbox.faults.on_reply = hang
    await lite.sweep(full=False)
    assert during == [None]
