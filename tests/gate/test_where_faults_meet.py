"""Two things go wrong at once, and the check must still be right."""

import json
from dataclasses import replace
from math import inf

import pytest

from crossgate.store.records import troubles
from tests.support.pulls import BY_CLAUDE, POLICY, POLICY_PATH, add_repository, passing_pull, waiting_pull

REVIEW = "repository.pullRequest.reviews.nodes.0"
STRICTER = POLICY + "approvals: 2\n"


async def test_a_null_does_not_hide_a_change_request_that_was_only_read(lite):
    pull = await waiting_pull(lite)
    pull.review("admin", "changes_requested")
    lite.sandbox.webhooks.drop()
    await lite.sweep()
    assert pull.check.conclusion == "failure"
    lite.sandbox.faults.oddities.withhold("Pull", REVIEW)
    pull.review("maintainer")
    await lite.settle(within=60)
    assert "Dismiss that review" in pull.check.summary


async def test_a_withheld_reviewer_does_not_hide_their_change_request(lite):
    pull = await waiting_pull(lite)
    lite.sandbox.faults.oddities.withhold("Pull", f"{REVIEW}.author", "FORBIDDEN")
    pull.review("admin", "changes_requested")
    lite.sandbox.webhooks.drop()
    pull.review("maintainer")
    await lite.settle(within=60)
    assert "Dismiss that review" in pull.check.summary
    pull.dismiss("admin")
    await lite.settle(within=700)
    assert pull.check.conclusion == "success"


@pytest.mark.parametrize("path", ["yml.oid", "owner.defaults.databaseId"])
async def test_a_null_in_a_policy_file_does_not_bring_the_default_policy(lite, path):
    if path == "yml.oid":
        repository = add_repository(lite, policy=STRICTER)
    else:
        add_repository(lite, "acme/.github", STRICTER)
        repository = lite.sandbox.add_repository("acme/shop", {"a": "a"})
    for operation in ("Pull", "OpenPulls"):
        lite.sandbox.faults.oddities.withhold(operation, f"repository.{path}")
    lite.sandbox.webhooks.drop()
    pull = repository.open_pull([BY_CLAUDE])
    pull.review("maintainer")
    await lite.settle(within=20)
    assert pull.check.conclusion == "action_required"


async def test_a_new_policy_reaches_a_pass_while_the_listing_keeps_failing(lite):
    pull = await passing_pull(lite)
    lite.sandbox.faults.fail("500", "OpenPulls", times=inf)
    pull.repository.commit_files({POLICY_PATH: POLICY + "# A comment\n"})
    await lite.settle(within=5)
    assert pull.check.conclusion == "success"
    pull.repository.commit_files({POLICY_PATH: STRICTER})
    await lite.settle(within=5)
    assert pull.check.status == "in_progress"


async def test_a_new_policy_reaches_a_pass_that_the_listing_lacks_with_only_the_reserve_left(lite):
    pull = await passing_pull(lite)
    lite.sandbox.faults.oddities.withhold("OpenPulls", "repository.page.nodes.0")
    (client,) = lite.service.gate.context.github.installations.values()
    client.budget.background_ready_at = lambda: inf
    pull.repository.commit_files({POLICY_PATH: STRICTER})
    await lite.settle()
    assert pull.check.status == "in_progress"


@pytest.mark.parametrize("home", ["acme/shop", "acme/.github"])
@pytest.mark.parametrize("delivered", [(0, 1, 2), (2, 0, 1), (0,)], ids=str)
async def test_pushes_in_the_second_of_a_policy_push_show_no_error(lite, home, delivered):
    source, webhooks = add_repository(lite, home), lite.sandbox.webhooks
    repository = source if home == "acme/shop" else lite.sandbox.add_repository("acme/shop", {"a": "a"})
    pull = await passing_pull(lite, repository)
    source.commit_files({POLICY_PATH: POLICY + "# A comment\n"})
    lite.sandbox.clock.step = 0
    source.commit_files({"one": "1"})
    source.commit_files({"two": "2"})
    pushes = [each for each in webhooks.pending if each.event == "push"]
    webhooks.drop()
    for index in delivered:
        await webhooks.send(pushes[index])
    await lite.settle(within=30)
    pull.edit(labels=["anything"])
    await lite.settle(within=30)
    assert pull.check.conclusion == "success"


async def test_a_read_from_between_two_policy_pushes_of_one_second_gives_no_pass(lite):
    pull, webhooks = await waiting_pull(lite), lite.sandbox.webhooks
    pull.review("maintainer")
    pull.repository.commit_files({POLICY_PATH: POLICY + "# A comment\n"})
    lite.sandbox.clock.step = 0
    lite.sandbox.faults.lag(pull.repository)
    pull.repository.commit_files({"one": "1"})
    pull.repository.commit_files({POLICY_PATH: STRICTER})
    first, _lost, last = [each for each in webhooks.pending if each.event == "push"]
    review = next(each for each in webhooks.pending if each.event == "pull_request_review")
    webhooks.drop()
    for delivery in (last, first, review):
        await webhooks.send(delivery)
    await lite.settle(within=30)
    assert pull.check.conclusion != "success"


async def send_damaged(world, event, spoil):
    webhooks = world.sandbox.webhooks
    (delivery,) = [each for each in webhooks.pending if each.event == event]
    webhooks.drop()
    payload = delivery.payload
    spoil(payload)
    assert (await webhooks.send(replace(delivery, body=json.dumps(payload).encode()))).status == 202


async def test_a_damaged_change_request_is_not_lost_to_a_lagging_read(lite):
    pull = await passing_pull(lite)
    lite.sandbox.faults.lag(pull)
    pull.review("maintainer", "changes_requested")
    await send_damaged(lite, "pull_request_review", lambda event: event["pull_request"].update(labels=None))
    await lite.settle(within=5)
    assert pull.check.conclusion != "success"
    lite.sandbox.faults.clear()
    await lite.settle(within=30)
    assert pull.check.conclusion == "failure"


@pytest.mark.parametrize(("label", "result"), [("hold", None), ("other", "success")])
async def test_a_damaged_label_holds_a_pass_only_while_reads_lag(lite, label, result):
    repository = add_repository(lite, policy=POLICY + "person_required: {labels: [hold]}")
    pull = await passing_pull(lite, repository)
    lite.sandbox.faults.lag(pull)
    pull.edit(labels=[label])
    await send_damaged(lite, "pull_request", lambda event: event["pull_request"].update(labels=None))
    await lite.settle(within=5)
    assert pull.check.conclusion is None
    lite.sandbox.faults.clear()
    await lite.settle(within=30)
    assert pull.check.conclusion == result


@pytest.mark.parametrize("home", ["acme/shop", "acme/.github"])
async def test_a_damaged_policy_push_is_not_lost_to_a_lagging_read(lite, home):
    source = add_repository(lite, home)
    repository = source if home == "acme/shop" else lite.sandbox.add_repository("acme/shop", {"a": "a"})
    pull = await passing_pull(lite, repository)
    lite.sandbox.faults.lag(source)
    source.commit_files({POLICY_PATH: STRICTER})
    await send_damaged(lite, "push", lambda event: event.update(commits=None))
    await lite.settle(within=5)
    lite.sandbox.faults.clear()
    await lite.settle(within=30)
    assert pull.check.status == "in_progress"


async def test_an_override_of_an_unreadable_head_holds_in_the_merge_queue(lite):
    repository = add_repository(lite)
    lite.sandbox.faults.fail("500", "Pull", times=inf)
    pull = repository.open_pull([BY_CLAUDE])
    await lite.settle(within=20)
    await lite.override(pull, "admin")
    await lite.settle()
    group = repository.queue.add(pull)
    await lite.settle(within=20)
    assert group.check.conclusion == "success"
    pull.review("maintainer", "changes_requested")
    await lite.settle(within=5)
    assert group.check.conclusion == "action_required"


async def test_a_spent_budget_takes_no_pass_for_a_repositorys_new_description(lite):
    pull = await passing_pull(lite)
    lite.sandbox.faults.fail("limit-403", "OpenPulls", seconds=1800)
    changes = {"changes": {"description": {"from": None}}}
    pull.repository.emit("repository", "edited", "admin", lambda: changes)
    await lite.settle(within=20)
    assert pull.check.conclusion == "success"


async def test_a_trouble_ends_with_the_next_success_though_the_clock_was_set_back(lite):
    pull, database = await waiting_pull(lite), lite.service.gate.context.database
    lite.sandbox.faults.fail("500", "Pull")
    pull.edit(labels=["anything"])
    await lite.settle()
    assert "graphql" in {part for _, part in await database.read(troubles.stored)}
    lite.sandbox.clock.advance(-300)
    await lite.settle(within=5)
    assert "graphql" not in {part for _, part in await database.read(troubles.stored)}
