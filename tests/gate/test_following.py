"""Objections that follow the work, where a scenario cannot say it."""

import random

import pytest

from crossgate.base.clock import DAY
from crossgate.sandbox.git import Change
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, add_repository, waiting_pull

LABELLED = POLICY + "person_required: {labels: [incident]}\n"
APP = "mergify[bot]"


async def objected_to_and_closed(world, **options):
    pull = await waiting_pull(world, add_repository(world, policy=LABELLED), **options)
    pull.review("maintainer", "changes_requested")
    pull.close()
    await world.settle()
    return pull


async def approved_by_codex(world, pull):
    await world.settle()
    pull.review(CODEX)
    await world.settle()
    return pull


async def test_the_check_names_the_earlier_pull_request_and_an_evaluation_stays_one_read(world):
    first = await objected_to_and_closed(world, labels=["incident"])
    second = await approved_by_codex(world, first.repository.open_pull([BY_CLAUDE], start=first.head))
    assert second.check.title == "Changes were requested by maintainer on #1: needs a person's approval"
    assert "`incident on #1`" in second.check.summary
    world.sandbox.requests.clear()
    second.review(CODEX)
    await world.settle()
    assert [(each.name, each.points) for each in world.sandbox.requests] == [("Pull", 1)]


async def test_it_follows_a_head_out_of_a_fork(lite):
    first = await objected_to_and_closed(lite, by="outsider")
    second = await approved_by_codex(lite, first.repository.open_pull([], start=first.head))
    assert "maintainer on #1" in second.check.title


@pytest.mark.parametrize("same_work", [True, False])
async def test_weeks_later_it_follows_the_work_but_not_the_branchs_name(lite, same_work):
    first = await objected_to_and_closed(lite, branch="fix")
    lite.sandbox.clock.advance(20 * DAY)
    start = None
    if same_work:
        first.repository.advance()
        start = first.rebase()
    second = first.repository.open_pull([BY_CLAUDE], branch="fix", start=start)
    await approved_by_codex(lite, second)
    assert second.check.conclusion == (None if same_work else "success")


async def test_a_label_that_reached_the_base_with_its_work_does_not_follow_the_next_layer(lite):
    repository = add_repository(lite, policy=LABELLED)
    lower = await waiting_pull(lite, repository, labels=["incident"])
    upper = await approved_by_codex(lite, repository.open_pull([BY_CLAUDE], start=lower.head))
    assert upper.check.title.startswith("Labelled for a person (incident on #1)")
    lower.merge()
    await lite.settle()
    assert upper.check.conclusion == "success"


async def test_renaming_a_label_does_not_clear_it(lite):
    pull = await waiting_pull(lite, add_repository(lite, policy=LABELLED), labels=["incident"])
    pull.labels = ("solved",)  # GitHub records nothing on the pull request.
    await approved_by_codex(lite, pull)
    assert pull.check.title.startswith("A label that asks for a person was removed")


@pytest.mark.parametrize("who", ["triager", "deleted"])
async def test_who_cannot_remove_a_label(lite, who):
    repository = add_repository(lite, policy=LABELLED)
    repository.set_permission(who, "triage" if who == "triager" else "write")
    pull = await waiting_pull(lite, repository, labels=["incident"])
    pull.edit(labels=[], by=who)
    lite.sandbox.accounts[who].deleted = who == "deleted"
    await approved_by_codex(lite, pull)
    assert pull.check.title.startswith("A label that asks for a person was removed")


class Evasions:
    """What an author and apps can do with the work. Each gives the pull request that then holds it."""

    def __init__(self, repository, dice):
        self.repository, self.dice = repository, dice

    def reopen(self, pull):
        pull.close()
        pull.reopen()
        return pull

    def restack(self, pull):
        self.repository.advance()
        pull.rebase(by=self.dice.choice(["author", APP]))
        return pull

    def squash(self, pull):
        pull.reword(BY_CLAUDE)
        return pull

    def same_branch(self, pull):
        pull.close()
        return self.repository.open_pull([BY_CLAUDE], branch=pull.branch)

    def same_head(self, pull):
        other = self.repository.open_pull([BY_CLAUDE] * self.dice.randrange(2), start=pull.head)
        pull.close()
        return other

    def merge_into_another(self, pull):
        below = self.repository.open_pull([Change(BY_CLAUDE)])
        pull.edit(base=below.branch)
        pull.merge(method=self.dice.choice(["squash", "merge"]))
        return below

    def tidy_up(self, pull):
        for each in list(self.repository.pulls.values()):
            each.edit(labels=[], by=APP)
            for review in each.reviews:
                if review.state == "CHANGES_REQUESTED":
                    each.dismiss_review(review, by=APP)
        return pull


@pytest.mark.parametrize("seed", range(12))
async def test_no_close_reopen_restack_or_apps_action_makes_an_objection_vanish(lite, seed):
    dice, webhooks = random.Random(seed), lite.sandbox.webhooks
    repository = add_repository(lite, policy=LABELLED)
    pull = await approved_by_codex(lite, repository.open_pull([BY_CLAUDE]))
    assert pull.check.conclusion == "success"
    if objector := (None, "maintainer", "claude[bot]")[seed % 3]:
        pull.review(objector, "changes_requested")
    else:
        pull.edit(labels=["Incident"], by="maintainer")
    evasions, done = Evasions(repository, dice), []
    for name in dice.choices([name for name in vars(Evasions) if not name.startswith("_")], k=5):
        delivery = dice.choice(["in order", "reversed", "twice", "lost"])
        done.append((name, delivery))
        webhooks.hold()
        pull = getattr(evasions, name)(pull)
        if delivery == "lost":
            webhooks.drop()
            lite.sandbox.clock.advance(300)
            await lite.sweep()
        else:
            webhooks.release(reverse=delivery == "reversed", twice=delivery == "twice")
        await approved_by_codex(lite, pull)
        assert (await lite.decision(pull)).reason in ("needs-person", "changes-requested"), done
        assert pull.check.conclusion != "success", done
    pull.review(objector or "maintainer")
    await lite.settle(within=60)
    assert pull.check.conclusion == "success", done


async def test_two_that_hold_each_others_work_come_to_rest(world):
    first = await waiting_pull(world)
    second = await waiting_pull(world, first.repository, start=first.head)
    second.set_head(first.head)
    second.push([BY_CLAUDE])
    await world.settle()
    world.sandbox.requests.clear()
    for pull in (first, second):
        pull.review(CODEX)
    await world.settle(within=700)
    assert [pull.check.conclusion for pull in (first, second)] == ["success", "success"]
    assert await world.service.gate.next_due() is None
    # How often one's news interrupts the other's read depends on the order in which their replies come.
    assert sum(each.name == "Pull" for each in world.sandbox.requests) <= 20
