"""Undeclared work where the app's wiring is the point. The rules are in tests/rules and tests/scenarios."""

import pytest
from msgspec.structs import replace

from crossgate.reading import reader
from crossgate.sandbox.git import Change
from tests.support.autonomy import ALWAYS, approved, repository_with
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH, add_repository

NAMED = "Aayudha-Model: claude-opus-5.5"


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
@pytest.mark.parametrize(("body", "reason"), [(NAMED, "needs-review"), ("", "needs-person")])
async def test_work_that_an_app_merges_in_is_as_declared_as_it_was(lite, method, body, reason):
    repository = add_repository(lite)
    lower = repository.open_pull([BY_CLAUDE], branch="lower")
    upper = repository.open_pull(["Add the export", "Add its tests"], base="lower", body=body)
    await lite.settle()
    lite.sandbox.clock.advance(5)
    upper.merge(by="mergify[bot]", method=method)
    await lite.settle()
    decision = await lite.decision(lower)
    assert (decision.reason, decision.builders) == (reason, ("anthropic",))


async def test_crossgates_own_squash_is_undeclared_wherever_it_is_picked(lite):
    repository = await repository_with(lite, ALWAYS)
    pull = repository.open_pull(["Add the export", BY_CLAUDE])
    pull.review("maintainer")
    await lite.settle()
    picked = await approved(lite, repository, message=pull.merge_commit.message)
    decision = await lite.decision(picked)
    assert (decision.reason, decision.builders) == ("needs-person", ("anthropic",))


async def test_an_inheritance_stored_without_its_work_is_read_again(lite, monkeypatch):
    repository = add_repository(lite)
    repository.open_pull(["Add the export"], branch="export").close()
    await lite.settle()
    with monkeypatch.context() as old_release:
        inherited_from = reader.inherited_from
        old_release.setattr(
            reader, "inherited_from", lambda earlier: replace(inherited_from(earlier), work=None)
        )
        pull = repository.open_pull([BY_CLAUDE], branch="export")
        await lite.settle()
    assert (await lite.decision(pull)).reason == "needs-review"
    pull.review(CODEX)
    await lite.settle()
    assert (await lite.decision(pull)).reason == "needs-person"


@pytest.mark.parametrize(("commits", "earned"), [([BY_CLAUDE], 2), (["Add the export", BY_CLAUDE], 1)])
async def test_one_apps_pass_of_undeclared_commits_earns_nothing(lite, commits, earned):
    repository = await repository_with(lite, "undeclared: any-reviewer\nautonomy: {earn_after: 1}")
    (await approved(lite, repository, by="maintainer")).merge()
    pull = repository.open_pull(commits)
    pull.review(CODEX)
    await lite.settle()
    assert pull.check.conclusion == "success"
    pull.merge()
    repository.advance([Change("Ask for more", {POLICY_PATH: POLICY + "autonomy: {earn_after: 3}"})])
    await lite.settle()
    assert f"{earned} of 3" in (await approved(lite, repository)).check.title
