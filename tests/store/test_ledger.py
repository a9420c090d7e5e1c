"""The ledger's last row is the pull request as it was last read."""

from sqlalchemy import update

from crossgate.replay import replay, typed_policy
from crossgate.store.db import tables
from crossgate.store.db.rows import digest
from crossgate.store.records import ledger
from tests.store.contents import connected, contents
from tests.store.make_fixture import a_pull_request_with_a_past
from tests.support.autonomy import approved, repository_with
from tests.support.pulls import POLICY, add_repository, passing_pull, waiting_pull
from tests.support.visitor import as_shown, page_of, visitor


def stored(world, table="decisions"):
    return contents(world.settings["database_url"])[table]


async def test_after_a_change_of_base_the_page_shows_it_and_override_works(lite):
    repository = add_repository(lite)
    repository.advance(["Cut the release"], branch="release")
    pull = await waiting_pull(lite, repository)
    pull.edit(base="release")
    await lite.settle()
    async with visitor(lite, "admin") as admin:
        page = await admin.get(page_of(pull))
        assert "into release" in page.words
        assert 'name="base" value="release"' in page.text
        await admin.post(f"{page_of(pull)}/override", reason="Urgent", **as_shown(pull))
    await lite.settle()
    assert pull.check.conclusion == "success"


async def test_a_merge_under_a_pass_that_outlasted_a_change_of_base_is_a_clean_merge(lite):
    repository = await repository_with(lite, "autonomy: {earn_after: 1}\n")
    repository.advance(["Cut the release"], branch="release")
    pull = await approved(lite, repository, "src/one.py", by="maintainer")
    repository.advance(["Cut the next"], branch="next")
    for base in ("release", "next"):  # The second change leaves the decision as it is.
        pull.edit(base=base)
        await lite.settle()
    assert pull.check.conclusion == "success"
    pull.merge()
    await lite.settle()
    assert [row.passed for row in stored(lite, "merges")] == [True]
    assert [row.effect for row in stored(lite, "outcomes")] == ["clean"]


async def test_a_new_title_shows_and_the_list_the_counts_and_the_timeline_agree(lite):
    pull = await passing_pull(lite, title="First name")
    pull.edit(title="Second name")
    await lite.settle()
    async with visitor(lite, "admin") as admin:
        page = (await admin.get(page_of(pull))).words
        listed = (await admin.get("/decisions")).words
        standing = (await admin.get("/decisions?open=true")).words
    assert ("Second name" in page, page.count("same decision")) == (True, 1)
    assert (listed.count("First name"), listed.count("Second name")) == (2, 1)
    assert (standing.count("First name"), standing.count("Second name")) == (0, 1)
    (day,) = (row._asdict() for row in stored(lite, "daily_counts"))
    assert (day["wait"], day["pass"]) == (1, 2)
    assert (day["known"], day["in_10_minutes"]) == (1, 1)  # Still one pull request, approved once.
    assert [row.pulls for row in stored(lite, "weekly_approvals")] == [1]


async def test_a_new_title_does_not_restart_the_wait(lite):
    pull = await waiting_pull(lite)
    (before,) = stored(lite, "pulls")
    lite.sandbox.clock.advance(3600)
    pull.edit(title="Another name")
    await lite.settle()
    (after,) = stored(lite, "pulls")
    assert (after.waiting_since, after.decision_id) == (before.waiting_since, before.decision_id + 1)


async def test_what_if_sees_a_later_label(lite):
    pull = await passing_pull(lite)
    pull.edit(labels=["risky"])
    await lite.settle()
    context, proposed = lite.service.gate.context, POLICY + "person_required: {labels: [risky]}\n"
    result = await replay(context.database, context.catalog, typed_policy(proposed), [pull.repository.id])
    assert [(each.before.verdict, each.after.verdict) for each in result.changes] == [("pass", "wait")]


async def test_equal_reads_add_nothing_and_an_upgrade_adds_one_row(lite):
    repository = add_repository(lite)
    await a_pull_request_with_a_past(lite, repository)
    (pull,) = repository.open_pulls
    count = len(stored(lite))

    async def rows_added():
        for _ in range(2):
            await lite.restart()
            await lite.service.gate.recheck(repository.id, pull.number)
            await lite.sweep()
        return len(stored(lite)) - count

    assert await rows_added() == 0
    with connected(lite.settings["database_url"]) as connection:
        last = ledger.latest(connection, repository.id, pull.number)
        without_snapshot = digest((last.head, last.decision, last.policies))
        connection.execute(update(tables.pulls).values(decision_digest=without_snapshot))
    assert await rows_added() == 1
