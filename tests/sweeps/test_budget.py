"""GitHub's points go only to what has moved, and running out of them takes no good pass away."""

from math import inf
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from sqlalchemy import func, select, update

from crossgate.base.clock import DAY
from crossgate.config.catalog import current_catalog
from crossgate.gate.neighbours import Kept, is_unmoved
from crossgate.gate.policies import meaning_of
from crossgate.sandbox.faults import CHECK_WRITES
from crossgate.store.db import tables
from crossgate.store.records import ledger
from crossgate_checks.policy import PolicyFile, PolicySet
from tests.support.autonomy import ALWAYS, approved, finish_check, repository_with
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH, add_repository, passing_pull
from tests.support.spending import points, quiet_organisation, whole_life

RULES = "approvals: 2\nreviewers: [claude]\nmodels: {a-*: openai, b-*: google}\n"


def meaning(own, shared=""):
    files = [(PolicyFile.from_bytes(POLICY_PATH, text.encode()),) if text else () for text in (own, shared)]
    return meaning_of(PolicySet(*files), current_catalog())


@pytest.mark.parametrize(
    ("own", "shared", "same"),
    [
        pytest.param(f"# Why\n{RULES}", "", True, id="a comment"),
        pytest.param(RULES.replace("\n", "\r\n"), "", True, id="line ends"),
        pytest.param(
            "models: {b-*: google, a-*: openai}\nreviewers: claude\napprovals: 2", "", True, id="order"
        ),
        pytest.param(RULES + "mode: enforce\nreview: {rounds: 3}", "", True, id="defaults spelt out"),
        pytest.param(RULES.replace("[claude]", "[{app: 'Claude'}]"), "", True, id="quotes and case"),
        pytest.param(RULES, "approvals: 3", True, id="a key that the repository replaces"),
        pytest.param(RULES, "approvals: 3\nlocked: approvals", False, id="a key that it cannot replace"),
        pytest.param(RULES + "review: {rounds: 2}", "", False, id="a nested value"),
        pytest.param(RULES + "aprovals: 1", "", False, id="a fault"),
    ],
)
def test_a_policys_digest_is_of_its_meaning(own, shared, same):
    assert (meaning(own, shared) == meaning(RULES)) is same


def queries(world):
    return [request.name for request in world.sandbox.requests if request.resource == "graphql"]


def spend_all(world, repository):
    world.sandbox.limits.budget(repository.installation.id, "graphql").used = 5000


async def ledger_rows(world):
    count = select(func.count()).select_from(tables.decisions)
    return await world.service.gate.context.database.read(lambda connection: connection.scalar(count))


async def test_a_quiet_organisation_costs_one_point_and_its_daily_reading_is_spread(world):
    await quiet_organisation(world, 4)
    world.sandbox.requests.clear()
    await world.restart(sweep_seconds=900)
    await world.settle()
    assert (queries(world), points(world)) == (["Survey"], 1)
    world.sandbox.clock.advance(DAY)
    await world.settle()
    assert world.sandbox.count("Pull") == 1
    await world.settle(within=5 * 900)
    assert world.sandbox.count("Pull") == 4


async def test_a_new_installations_repositories_share_their_last_look(lite):
    repositories = [add_repository(lite, f"acme/r{n}") for n in range(3)]
    await lite.settle(within=100)
    pull = repositories[0].open_pull([BY_CLAUDE])
    lite.sandbox.webhooks.drop()
    lite.sandbox.requests.clear()
    await lite.settle(within=700)
    assert (pull.check.status, lite.sandbox.count("OpenPulls")) == ("in_progress", 1)


async def test_rewording_a_policy_reads_no_pull_request_and_adds_no_decision(lite):
    defaults, pulls = await quiet_organisation(lite, 2)
    rows = await ledger_rows(lite)
    lite.sandbox.requests.clear()
    defaults.commit_files({POLICY_PATH: f"# Why\n{POLICY}"})
    await lite.settle()
    pulls[0].repository.commit_files({POLICY_PATH: "approvals: 1\n"})
    await lite.settle()
    assert queries(lite) == ["Survey", "OpenPulls"]
    await lite.sweep()
    assert (await ledger_rows(lite), sum(map(lite.sandbox.count, CHECK_WRITES))) == (rows, 0)


async def upgrade(world):
    as_before = update(tables.pulls).values(governed_by="0" * 32)
    await world.service.gate.context.database.write(lambda connection: connection.execute(as_before))
    world.sandbox.webhooks.drop()
    world.sandbox.requests.clear()
    await world.restart(sweep_seconds=900)
    await world.settle(within=30)


async def test_after_an_upgrade_all_passes_are_read_and_the_rest_in_turn_unless_their_policy_changed(lite):
    _, pulls = await quiet_organisation(lite, 6)
    for pull in pulls[:4]:
        pull.dismiss(CODEX)
        await lite.settle()
    pulls[3].repository.commit_files({POLICY_PATH: "approvals: 2\n"})
    await upgrade(lite)
    read = {each.variables["name"] for each in lite.sandbox.requests if each.name == "Pull"}
    assert (read >= {"r3", "r4", "r5"}, len(read)) == (True, 4)
    assert [pull.check.conclusion for pull in pulls[4:]] == ["success", "success"]


async def test_after_an_upgrade_a_pass_that_todays_rules_refuse_goes_even_if_it_cannot_be_read(lite):
    _, (good, refused) = await quiet_organisation(lite, 2)

    def pass_with_no_review(connection):
        last = ledger.latest(connection, refused.repository.id, refused.number)
        assert ledger.append(connection, replace(last, snapshot=replace(last.snapshot, reviews=())))

    await lite.service.gate.context.database.write(pass_with_no_review)
    lite.sandbox.faults.fail("limit-403", "Pull", seconds=600)
    await upgrade(lite)
    assert (good.check.conclusion, refused.check.conclusion) == ("success", "action_required")


async def test_a_repository_deleted_during_a_sweep_does_not_hide_the_others(lite):
    _, pulls = await quiet_organisation(lite, 3)
    pulls[2].dismiss(CODEX)

    def delete_one(request):
        if request.name == "Survey":
            lite.sandbox.faults.on_request = None
            pulls[0].repository.delete()
            lite.sandbox.webhooks.drop()

    lite.sandbox.webhooks.drop()
    lite.sandbox.faults.on_request = delete_one
    await lite.sweep(full=False)
    assert pulls[2].check.status == "in_progress"


async def test_a_survey_that_keeps_failing_gives_way_to_single_listings(lite):
    pull = await passing_pull(lite)
    await lite.settle(within=700)
    pull.dismiss(CODEX)
    lite.sandbox.webhooks.drop()
    lite.sandbox.faults.fail("502-html", "Survey", times=inf)
    await lite.sweep(full=False)
    await lite.settle(within=30)
    assert pull.check.status == "in_progress"


async def test_a_merge_that_waits_is_read_only_when_its_checks_have_moved(lite):
    pull = await approved(lite, await repository_with(lite, ALWAYS), checks=["lint", "docs", "tests"])
    for _ in range(2):
        await lite.sweep(full=False)
        await lite.settle(within=700)
        lite.sandbox.clock.advance(900)
    lite.sandbox.requests.clear()
    await lite.sweep(full=False)
    finish_check(pull, "lint")
    finish_check(pull, "docs")
    await lite.settle()
    assert queries(lite) == ["Survey", "MergeStates"]
    finish_check(pull, "tests")
    lite.sandbox.webhooks.drop()
    await lite.sweep(full=False)
    assert pull.state == "MERGED"


async def test_a_spent_budget_withdraws_only_for_what_could_change_the_verdict(lite):
    pull = await passing_pull(lite)
    await lite.settle(within=700)
    spend_all(lite, pull.repository)
    pull.edit(title="Another title")
    pull.review("maintainer", "commented")
    add_repository(lite, "acme/docs")
    await lite.sweep(full=False)
    await lite.settle(within=60)
    assert pull.check.conclusion == "success"
    pull.dismiss(CODEX)
    await lite.settle()
    assert pull.check.conclusion == "action_required"


async def test_a_new_policy_is_applied_to_stored_snapshots_when_no_pull_request_can_be_read(lite):
    repository = add_repository(lite)
    risky, harmless = (
        await passing_pull(lite, repository, labels=["risky"]),
        await passing_pull(lite, repository),
    )
    lite.sandbox.faults.fail("limit-403", "Pull", seconds=600)
    repository.commit_files({POLICY_PATH: POLICY + "person_required: {labels: risky}\n"})
    await lite.settle(within=60)
    assert (risky.check.conclusion == "success", harmless.check.conclusion) == (False, "success")


async def test_a_noisy_repository_leaves_the_reserve_but_still_loses_its_passes(lite):
    lite.sandbox.limits.per_hour = 50
    quiet, noisy = add_repository(lite, "acme/quiet"), await passing_pull(lite)
    for n in range(50):
        noisy.edit(title=f"Take {n}")
        await lite.settle()
    assert lite.sandbox.limits.budget(quiet.installation.id, "graphql").remaining >= 14
    assert noisy.check.conclusion == "success"
    noisy.dismiss(CODEX)
    await passing_pull(lite, quiet)
    assert (noisy.check.conclusion, "its share" in noisy.check.summary) == ("action_required", True)
    await lite.settle(within=3700)
    assert noisy.check.status == "in_progress"


@pytest.mark.parametrize(("count", "one_by_one"), [(20, False), (34, True)])
async def test_pull_requests_on_one_head_cost_in_proportion(lite, count, one_by_one):
    first = add_repository(lite).open_pull([BY_CLAUDE])
    await lite.settle(within=700)
    lite.sandbox.requests.clear()
    for _ in range(count - 1):
        first.repository.open_pull([], start=first.head)
        if one_by_one:
            await lite.settle()
    await lite.settle()
    assert len((await lite.decision(first)).same_head) == count - 1
    assert points(lite) <= (2 if one_by_one else 3) * count


async def test_a_pass_never_rests_on_a_neighbours_read_from_the_second_of_its_last_change(lite):
    first = add_repository(lite).open_pull([BY_CLAUDE])
    second = first.repository.open_pull([], start=first.head)
    await lite.settle()
    clock = lite.sandbox.clock
    clock.tick()
    step, clock.step = clock.step, 0
    first.review(CODEX)
    await lite.settle()
    updated_at = first.updated_at
    first.dismiss(CODEX)
    assert first.updated_at == updated_at
    lite.sandbox.webhooks.drop()
    clock.step = step
    second.review("maintainer")
    await lite.settle()
    assert second.check.status == "in_progress"


async def test_pull_requests_that_are_opened_and_approved_in_turn_on_one_head_cost_in_proportion(lite):
    first, costs = await passing_pull(lite), []
    await lite.settle(within=700)
    for _ in range(8):
        lite.sandbox.requests.clear()
        lite.sandbox.clock.advance(2)
        pull = first.repository.open_pull([], start=first.head)
        await lite.settle()
        lite.sandbox.clock.advance(2)
        pull.review("maintainer")
        await lite.settle()
        assert pull.check.conclusion == "success"
        costs.append(points(lite))
    assert max(costs) <= 5


def listed(*changes):
    nodes = [SimpleNamespace(number=number, head_ref_oid="a", updated_at=at) for number, at in changes]
    return SimpleNamespace(nodes=nodes, flawed=False)


def others(since, count=30):
    return [(100 + n, since + n) for n in range(count)]


@pytest.mark.parametrize(
    ("recent", "ended", "unmoved"),
    [
        pytest.param([(1, 10)], [], True, id="listed as it was"),
        pytest.param([(1, 60)], [], False, id="listed with a later time"),
        pytest.param(others(49), others(49), True, id="absent from all that changed since"),
        pytest.param(others(50), [], False, id="more have changed than are listed"),
        pytest.param(others(49), others(50), False, id="more have ended than are listed"),
        pytest.param(others(49), [(1, 60)], False, id="closed"),
        pytest.param(others(0, 29), [], False, id="absent from all that are open"),
    ],
)
def test_what_the_lists_prove_of_a_neighbour(recent, ended, unmoved):
    earlier = SimpleNamespace(read=SimpleNamespace(pull_request=listed((1, 10)).nodes[0]))
    kept = Kept(SimpleNamespace(reading=earlier), None, frozenset(), complete_before=50)
    assert is_unmoved(kept, SimpleNamespace(recent=listed(*recent), ended=listed(*ended))) is unmoved


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda pull: pull.dismiss("maintainer"), id="a dismissal"),
        pytest.param(lambda pull: pull.repository.set_permission("maintainer", "read"), id="lost access"),
    ],
)
async def test_a_neighbours_undelivered_change_holds_a_pass_however_settled_its_last_read(lite, change):
    first = add_repository(lite).open_pull([BY_CLAUDE])
    first.review("maintainer")
    await lite.settle(within=700)
    lite.sandbox.clock.advance(60)
    second = first.repository.open_pull([], start=first.head)
    await lite.settle()
    lite.sandbox.clock.advance(60)
    change(first)
    lite.sandbox.webhooks.drop()
    second.review("admin")
    await lite.settle()
    assert second.check.status == "in_progress"


async def test_a_plain_life_costs_a_point_for_each_event_that_matters(lite):
    await whole_life(lite)
    assert points(lite) == 10
