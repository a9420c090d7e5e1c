"""What GitHub will never give needs a person, what it gives late does not, and an admin has the last word."""

from math import inf

import pytest

from crossgate.gate.overrides import RefusedError
from crossgate.sandbox.git import Change
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, add_repository, waiting_pull
from tests.support.visitor import as_shown, page_of, visitor

PULL = "repository.pullRequest."


async def only_a_person_passes(world, pull):
    pull.review(CODEX)
    await world.settle()
    assert (pull.check.conclusion, "could not be read in full" in pull.check.summary) == (None, True)
    pull.review("maintainer")
    await world.settle()
    assert pull.check.conclusion == "success"


async def test_a_null_that_could_matter_is_a_gap(lite):
    repository, oddities = add_repository(lite), lite.sandbox.faults.oddities
    for path, error in [
        ("commits.nodes.0", None),
        ("commits.nodes.1", "NOT_FOUND"),
        ("commits.nodes.0.commit.authors.nodes.0", None),
        ("commits.nodes.0.commit.parents.nodes", None),
        ("labels", None),
        ("edits", None),
        ("timeline.nodes", None),
        ("author", "FORBIDDEN"),
    ]:
        oddities.clear()
        oddities.withhold("Pull", PULL + path, error)
        await only_a_person_passes(lite, repository.open_pull([BY_CLAUDE, BY_CLAUDE]))


async def test_a_null_that_cannot_matter_is_dropped(lite):
    repository, oddities = add_repository(lite), lite.sandbox.faults.oddities
    repository.open_pull([BY_CLAUDE], branch="work").close()
    await lite.settle()
    oddities.withhold("Pull", "repository.closed.nodes.0.closedAt")
    oddities.withhold("Pull", "repository.recent.nodes.0")
    oddities.withhold("Pull", PULL + "comments.nodes")
    oddities.withhold("Pull", PULL + "files.nodes.0")
    oddities.withhold("Pull", PULL + "tip.nodes.0.commit.firstSuite.nodes.0", "FORBIDDEN")
    pull = repository.open_pull([BY_CLAUDE], branch="work")
    pull.review(CODEX)
    await lite.settle(within=5)
    assert pull.check.conclusion == "success"


async def test_a_null_does_not_hide_a_change_request_that_was_delivered(lite):
    pull = await waiting_pull(lite)
    lite.sandbox.faults.oddities.withhold("Pull", PULL + "reviews.nodes.0")
    pull.review("admin", "changes_requested")
    pull.review("maintainer")
    await lite.settle(within=60)
    assert pull.check.conclusion == "action_required"
    pull.dismiss("admin")
    await lite.settle(within=700)
    assert pull.check.conclusion == "success"


async def test_text_that_will_not_decode_is_a_gap(world):
    repository = add_repository(world)
    for broken in (rb"\ud800", rb"\u0000", b"\xff"):
        world.sandbox.faults.oddities.garbled = {b"ZZZ": broken}
        change = Change(BY_CLAUDE + "ZZZ", {"ZZZ.py": "ZZZ"})
        await only_a_person_passes(world, repository.open_pull([change], title="ZZZ", body="ZZZ"))


@pytest.mark.parametrize("route", ["get_permission", "MoreComments"])
async def test_a_lasting_refusal_is_a_gap(lite, route):
    lite.sandbox.faults.refuse(route)
    pull = add_repository(lite).open_pull([BY_CLAUDE])
    for _ in range(101):
        pull.comment("author", "A note")
    pull.review("maintainer")
    await lite.settle(within=5)
    assert (pull.check.conclusion, "GitHub does not give" in pull.check.summary) == ("success", True)


async def test_a_page_that_always_times_out_is_a_gap_only_after_minutes_and_until_it_is_given(lite):
    lite.sandbox.faults.fail("502-html", "MoreCommits", times=inf)
    pull = add_repository(lite).open_pull([BY_CLAUDE] * 51)
    pull.review(CODEX)
    await lite.settle(within=120)
    assert pull.check.conclusion == "action_required"
    await lite.settle(within=150)
    assert pull.check.title.startswith("Could not be read in full")
    lite.sandbox.faults.clear()
    await lite.settle(within=130)
    assert pull.check.conclusion == "success"


async def unreadable(world, pull):
    world.sandbox.faults.fail("500", "Pull", times=inf)
    pull.edit(labels=["anything"])
    await world.settle(within=20)
    assert pull.check.conclusion == "action_required"
    return pull


async def test_an_admin_overrides_an_unreadable_head_and_no_other_change(world):
    pull = await unreadable(world, add_repository(world).open_pull([BY_CLAUDE]))
    async with visitor(world, "admin") as admin:
        assert 'name="base" value="main"' in (await admin.get(page_of(pull))).text
        await admin.post(f"{page_of(pull)}/override", reason="Read it by hand", **as_shown(pull))
        await world.settle(within=120)
        assert (pull.check.conclusion, "Read it by hand" in pull.check.summary) == ("success", True)
        assert "Overridden by admin" in (await admin.get(page_of(pull))).words
    pull.repository.advance(["Other work"], branch="release")
    pull.edit(base="release")
    await world.settle()
    assert pull.check.conclusion == "action_required"
    await world.override(pull, "admin")
    await world.settle()
    assert pull.check.conclusion == "success"
    pull.push([BY_CLAUDE])
    await world.settle()
    assert pull.check.conclusion == "action_required"


async def test_an_unreadable_head_is_not_overridden_over_a_change_request(lite):
    pull = await waiting_pull(lite)
    pull.review("maintainer", "changes_requested")
    await lite.settle()
    await unreadable(lite, pull)
    with pytest.raises(RefusedError, match="change request"):
        await lite.override(pull, "admin")
    pull.dismiss("maintainer")
    await lite.settle()
    await lite.override(pull, "admin")
    await lite.settle()
    assert pull.check.conclusion == "success"
    pull.review("maintainer", "changes_requested")
    await lite.settle()
    assert pull.check.conclusion == "action_required"


async def test_the_usual_limits_on_an_override_hold_for_an_unreadable_head(lite):
    repository = add_repository(lite, policy=POLICY + "override: admin-not-author")
    own = await unreadable(lite, repository.open_pull([BY_CLAUDE], by="admin"))
    shared = await unreadable(lite, repository.open_pull([BY_CLAUDE]))
    repository.open_pull([], start=shared.head)
    await lite.settle()
    for pull, by, why in [
        (own, "admin", "policy"),
        (own, "maintainer", "Only an admin"),
        (shared, "admin", "same commit"),
    ]:
        with pytest.raises(RefusedError, match=why):
            await lite.override(pull, by)
