import pytest

from crossgate.sandbox.model.merges import Rules
from crossgate.store.db import tables
from tests.support.autonomy import ALWAYS, approved, asked, finish_check, repository_with
from tests.support.pulls import BY_GPT, CODEX, POLICY, POLICY_PATH


def names(world):
    return [request.name for request in world.sandbox.requests]


async def test_a_pass_is_merged_and_entered_in_the_ledger(world):
    pull = await approved(world, await repository_with(world, ALWAYS))
    assert (pull.state, asked(world)) == ("MERGED", 1)
    [task] = pull.repository.merges.tasks.values()
    assert (task.order.sha, task.order.bypass_rules) == (pull.head.sha, False)
    [entry] = await world.service.gate.context.database.read(
        lambda c: c.execute(tables.merges.select()).all()
    )
    assert (entry.merge_sha, entry.merged_by, entry.passed) == (pull.merge_commit.sha, "crossgate[bot]", True)


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
async def test_the_policys_method_is_used(either, method):
    repository = await repository_with(either, f"merge: {{when: always, method: {method}}}")
    repository.merges.methods = {method}
    assert (await approved(either, repository)).state == "MERGED"


async def test_by_default_it_waits_for_the_label(lite):
    pull = await approved(lite, await repository_with(lite, "merge: {}"))
    assert (pull.state, lite.sandbox.count("Readiness")) == ("OPEN", 0)
    assert "Add the label `automerge`" in pull.check.summary
    pull.edit(labels=["AutoMerge"])
    await lite.settle()
    assert pull.state == "MERGED"


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        pytest.param("", {}, id="merging off"),
        pytest.param(ALWAYS + "mode: observe", {}, id="observe mode"),
        pytest.param(ALWAYS, {"draft": True}, id="a draft"),
        pytest.param(ALWAYS + "aprovals: 2", {}, id="an invalid policy"),
    ],
)
async def test_not_even_an_override_merges(lite, keys, options):
    pull = await approved(lite, await repository_with(lite, keys), by="maintainer", **options)
    await lite.override(pull, "admin")
    await lite.sweep()
    assert (await lite.decision(pull)).verdict == "pass"
    assert (pull.state, asked(lite)) == ("OPEN", 0)
    assert pull.check.title.startswith("Not merged: it is a draft.") == ("draft" in options)


async def test_a_head_that_another_pull_request_holds_back_is_not_merged(lite):
    repository = await repository_with(lite, ALWAYS)
    pull = await approved(lite, repository, checks=["ci"])
    lite.sandbox.webhooks.hold()
    repository.open_pull([], start=pull.head)
    lite.sandbox.webhooks.drop()
    finish_check(pull, "ci")
    await lite.settle(within=60)
    assert (pull.state, (await lite.decision(pull)).reason) == ("OPEN", "shared-head")


async def test_it_merges_when_the_last_other_check_turns_green(lite):
    pull = await approved(lite, await repository_with(lite, ALWAYS), checks=["lint", "test"])
    pull.repository.statuses.set(pull.head.sha, "jenkins", "pending")
    finish_check(pull, "lint", "skipped")
    finish_check(pull, "test", "failure")
    await lite.settle(within=60)
    pull.repository.checks.add(pull.head.sha, "test", "success")
    await lite.settle(within=60)
    assert (pull.state, asked(lite)) == ("OPEN", 0)
    pull.repository.statuses.set(pull.head.sha, "jenkins", "success")
    await lite.settle()
    assert pull.state == "MERGED"


async def test_a_red_check_past_the_first_hundred_holds_it(lite):
    pull = await approved(lite, await repository_with(lite, ALWAYS), checks=[f"job {n}" for n in range(120)])
    for n in range(120):
        finish_check(pull, f"job {n}", "failure" if n == 119 else "success")
    await lite.settle()
    assert pull.state == "OPEN"
    pull.repository.checks.add(pull.head.sha, "job 119", "success")
    await lite.settle()
    assert pull.state == "MERGED"


async def test_a_sweep_merges_when_the_checks_event_was_lost(world):
    pull = await approved(world, await repository_with(world, ALWAYS), checks=["ci"])
    await world.settle(within=600)
    finish_check(pull, "ci")
    world.sandbox.webhooks.drop()
    await world.sweep(full=False)
    assert pull.state == "MERGED"


@pytest.mark.parametrize("case", ["merging off", "no label", "no pass", "turned off since"])
async def test_other_checks_cost_no_request_unless_it_waits_to_merge(lite, case):
    repository = await repository_with(lite, {"merging off": "", "no label": "merge: {}"}.get(case, ALWAYS))
    pull = await approved(lite, repository, by="claude[bot]" if case == "no pass" else CODEX, checks=["ci"])
    if case == "turned off since":
        repository.commit_files({POLICY_PATH: POLICY})
    await lite.settle(within=700)
    lite.sandbox.requests.clear()
    finish_check(pull, "ci")
    repository.statuses.set(pull.head.sha, "jenkins", "success")
    await lite.settle(within=600)
    assert names(lite) == []


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda pull: pull.dismiss(CODEX, by="admin"), id="a dismissal"),
        pytest.param(lambda pull: pull.review("maintainer", "changes_requested"), id="a change request"),
        pytest.param(lambda pull: pull.edit(body="Aayudha-Model: gpt-6-luna"), id="another builder"),
        pytest.param(lambda pull: pull.edit(labels=[]), id="the label removed"),
        pytest.param(
            lambda pull: pull.repository.commit_files({POLICY_PATH: POLICY}), id="merging turned off"
        ),
    ],
)
async def test_it_decides_again_just_before_merging(lite, change):
    pull = await approved(lite, await repository_with(lite, "merge: {}"), checks=["ci"], labels=["automerge"])
    change(pull)
    lite.sandbox.webhooks.drop()
    finish_check(pull, "ci")
    await lite.settle(within=600)
    assert (pull.state, asked(lite)) == ("OPEN", 0)


async def test_a_delivery_during_the_last_read_stops_the_merge(lite):
    pull = await approved(lite, await repository_with(lite, ALWAYS), checks=["ci"])

    async def object_once(request):
        if request.name == "Pull":
            lite.sandbox.faults.on_reply = None
            pull.review("maintainer", "changes_requested")
            await lite.sandbox.webhooks.flush()

    lite.sandbox.faults.on_reply = object_once
    finish_check(pull, "ci")
    await lite.settle(within=60)
    assert (pull.state, pull.check.conclusion, asked(lite)) == ("OPEN", "failure", 0)


async def test_rules_are_kept_even_where_the_app_may_bypass_them(either):
    repository = await repository_with(either, ALWAYS)
    repository.merges.rules["main"] = Rules(("crossgate", "ci"), approvals=1, app_may_bypass=True)
    pull = await approved(either, repository)
    repository.checks.add(pull.head.sha, "ci", "success")
    await either.settle(within=600)
    assert (pull.state, asked(either)) == ("OPEN", 0)
    pull.review("maintainer")
    await either.settle()
    assert pull.state == "MERGED"


async def test_it_waits_while_github_works_out_whether_it_can_merge(lite):
    repository = await repository_with(lite, ALWAYS)
    repository.merges.unknown_reads = 3
    pull = await approved(lite, repository)
    assert pull.state == "OPEN"
    await lite.settle(within=30)
    assert pull.state == "MERGED"


async def test_a_queue_is_joined_once_and_not_again_after_it_drops_out(either):
    repository = await repository_with(either, ALWAYS)
    repository.merges.rules["main"] = Rules(queue=True)
    pull = await approved(either, repository)
    await either.settle(within=60)
    assert repository.queue.newest.check.conclusion == "success"
    assert "Not merged" not in pull.check.title
    repository.queue.remove(pull, by="maintainer")
    await either.settle(within=600)
    await either.sweep()
    assert pull.check.title.startswith("Not merged: it left the merge queue")
    assert asked(either) == 1
    repository.checks.rerun(pull.head.sha)
    await either.settle(within=60)
    assert repository.queue.land() is pull


async def test_a_stack_is_merged_from_the_bottom_and_never_over_one_that_does_not_pass(either):
    repository = await repository_with(either, ALWAYS)
    lower = repository.open_pull([BY_GPT])
    upper = await approved(either, repository, base=lower.branch)
    await either.sweep()
    assert (upper.check.conclusion, asked(either)) == ("success", 0)
    assert "Its base is the branch of `#1`" in upper.check.summary
    lower.review("claude[bot]")
    await either.settle(within=600)
    assert [(pull, pull.base) for pull, _, _ in repository.merges.done] == [(lower, "main"), (upper, "main")]
    assert "gpt-6-luna" in lower.merge_commit.message
    assert "claude-sonnet-5.5" in upper.merge_commit.message


async def test_it_is_not_merged_into_the_branch_of_a_pull_request_that_has_gone(lite):
    repository = await repository_with(lite, ALWAYS)
    lower = repository.open_pull([BY_GPT])
    upper = await approved(lite, repository, base=lower.branch)
    lower.merge()
    await lite.sweep()
    assert (upper.state, asked(lite)) == ("OPEN", 0)


async def test_a_label_from_someone_who_cannot_merge_asks_for_nothing(lite):
    pull = await approved(lite, await repository_with(lite, "merge: {}"))
    pull.edit(labels=["automerge"], by="triager")
    await lite.settle()
    assert (pull.state, asked(lite)) == ("OPEN", 0)
    assert "`triager`" in pull.check.summary
    pull.edit(labels=[], by="maintainer")
    pull.edit(labels=["automerge"], by="maintainer")
    await lite.settle()
    assert pull.state == "MERGED"


async def test_a_stack_that_forms_just_before_the_last_read_is_not_merged(lite):
    repository = await repository_with(lite, ALWAYS)
    lower = repository.open_pull([BY_GPT])
    lower.close()
    repository.advance(branch=lower.branch)
    upper = await approved(lite, repository, base=lower.branch, checks=["ci"])

    async def reopen(request):
        if request.name == "Readiness" and lower.state == "CLOSED":
            lower.reopen()

    lite.sandbox.faults.on_reply = reopen
    finish_check(upper, "ci")
    await lite.settle(within=60)
    assert (lower.state, upper.state, asked(lite)) == ("OPEN", "OPEN", 0)
    assert upper.check.title.startswith("Not merged: it waits for the pull request below it")


async def test_merging_into_a_long_lived_branch_goes_on_after_its_release(lite):
    repository = await repository_with(lite, ALWAYS)
    develop = repository.advance(branch="develop")
    assert (await approved(lite, repository, base="develop")).state == "MERGED"
    release = repository.open_pull([], branch="develop", start=repository.branches["develop"])
    later = await approved(lite, repository, base="develop")
    assert (later.state, develop in release.commits) == ("OPEN", True)
    release.merge(method="merge")
    await lite.settle()
    await lite.sweep(full=False)
    assert later.state == "MERGED"
