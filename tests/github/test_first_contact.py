"""Ways in which the real GitHub differs from its plainest reading."""

from datetime import datetime, timedelta

import pytest

from crossgate.github.content_budget import CONTENT_PER_HOUR, ContentBudget
from crossgate.github.errors import GitHubError, RateLimitedError
from crossgate.github.landed import landed_since
from crossgate.github.reviews import PullReviews
from crossgate.sandbox.clock import Clock
from crossgate.sandbox.faults import writes_check
from crossgate.sandbox.model import pull_payloads
from crossgate.sandbox.model.merges import Rules
from crossgate.sandbox.world import Sandbox
from crossgate.store import repositories
from crossgate.web.setup.ruleset import ruleset
from tests.support.autonomy import ALWAYS, approved, repository_with
from tests.support.pulls import CODEX, add_repository, passing_pull, waiting_pull


async def as_the_app_sees(world, repository):
    context = world.service.gate.context
    return context.repository(await context.database.read(repositories.get, repository.id))


def results(pull):
    return [run.conclusion for run in pull.repository.checks.on(pull.head.sha)]


async def test_the_ruleset_lets_a_new_repository_have_its_first_push():
    async with Sandbox() as sandbox:
        repository = sandbox.add_repository("acme/new", {})
        first = repository.branches.tips.pop("main")
        repository.merges.import_ruleset(ruleset(sandbox.app.id, for_organisation=True))
        repository.branches.move("main", first, "admin")
        assert repository.branches["main"] is first


async def test_a_query_that_times_out_asks_for_smaller_pages(lite):
    repository = add_repository(lite)
    for _ in range(14):
        repository.open_pull(["Work"]).merge(by="maintainer")
    await lite.settle()
    pull, github = await passing_pull(lite, repository), await as_the_app_sees(lite, repository)
    lite.sandbox.faults.oddities.longest_list = 12
    for _ in range(2):
        with pytest.raises(GitHubError, match="502"):
            await landed_since(github, 0)
    landed, whole = await landed_since(github, 0)
    assert (len(landed.page.nodes), whole) == (14, True)

    lite.sandbox.faults.oddities.longest_list = 30
    for _ in range(40):
        pull.comment("author", "A note")
    pull.review("maintainer", "changes_requested")
    await lite.settle(within=10)
    assert (await lite.decision(pull)).reason == "changes-requested"


async def test_a_queue_is_joined_where_the_asynchronous_route_refuses_the_app(lite):
    repository = await repository_with(lite, ALWAYS)
    repository.merges.rules["main"], repository.merges.async_cannot_enqueue = Rules(queue=True), True
    assert repository.merges.is_queued(await approved(lite, repository))


async def test_a_refused_comment_pauses_comments_and_no_check(lite):
    pull = await waiting_pull(lite)
    lite.sandbox.owner("acme").installation.accept_permissions(pull_requests="write")
    await lite.settle()
    lite.sandbox.limits.content_per_hour = 0
    github = PullReviews(await as_the_app_sees(lite, pull.repository), pull.number)
    for _ in range(2):
        with pytest.raises(RateLimitedError):
            await github.comment("Please review")
    pull.review(CODEX)
    await lite.settle()
    assert (pull.check.conclusion, lite.sandbox.count("create_comment")) == ("success", 1)


def test_comments_wait_until_the_hour_has_room():
    clock = Clock()
    budget, began = ContentBudget(clock), clock()
    for _ in range(CONTENT_PER_HOUR):
        budget.spend()
        clock.advance(1)
    with pytest.raises(RateLimitedError) as raised:
        budget.spend()
    assert raised.value.retry_at == pytest.approx(began + 3600, abs=1)
    clock.advance(3600 - CONTENT_PER_HOUR)
    budget.spend()


async def test_an_open_run_is_completed_in_place_and_only_a_completed_one_is_replaced(lite):
    pull = await passing_pull(lite)
    assert results(pull) == ["success"]
    pull.dismiss(CODEX)
    await lite.settle()
    assert results(pull) == ["success", None]
    lite.sandbox.faults.fail("500", "Pull", times=6)
    pull.edit(labels=["anything"])
    await lite.settle(within=120)
    assert results(pull) == ["success", "action_required", None]


async def test_a_pass_that_may_land_late_finds_its_run_closed(lite):
    pull = await waiting_pull(lite)
    run = pull.check
    lite.sandbox.faults.fail("disconnect", writes_check)
    pull.review(CODEX)
    await lite.settle()
    pull.dismiss(CODEX)
    await lite.settle(within=5)
    pull.repository.checks.update(run, "success", status="completed")
    assert results(pull) == ["cancelled", None]


async def test_a_read_that_shows_a_completed_run_as_open_does_not_hide_a_withdrawal(lite):
    pull = await passing_pull(lite)
    stale = {b'"status":"COMPLETED","conclusion":"SUCCESS"': b'"status":"IN_PROGRESS","conclusion":null'}
    lite.sandbox.faults.oddities.garbled = stale
    pull.dismiss(CODEX)
    await lite.settle()
    assert results(pull) == ["success", None]


@pytest.mark.parametrize("is_shown", [True, False])
async def test_an_issue_that_is_a_second_ahead_of_its_pull_request_gives_no_error(
    lite, monkeypatch, is_shown
):
    def ahead(*given, plain=pull_payloads.comment_event):
        event = plain(*given)
        later = datetime.fromisoformat(event["issue"]["updated_at"]) + timedelta(seconds=1)
        return event | {"issue": event["issue"] | {"updated_at": later.isoformat()}}

    monkeypatch.setattr(pull_payloads, "comment_event", ahead)
    pull = await passing_pull(lite, by="maintainer")
    pull.comment(
        CODEX, f"Codex Review: Didn't find any major issues.\n\n**Reviewed commit:** `{pull.head.sha[:10]}`"
    )
    if not is_shown:
        lite.sandbox.faults.oddities.garbled = {b'"body":"Codex Review': b'"body":"Other'}
    await lite.settle(within=30)
    assert pull.check.conclusion == ("success" if is_shown else None)
    await lite.settle(within=600)
    assert pull.check.conclusion == "success"
