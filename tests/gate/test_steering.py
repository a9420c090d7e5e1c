"""What reading the default branch's imports costs, and what happens when they change or cannot be read."""

from math import inf

import pytest

from crossgate.github import trees
from crossgate.local.check import check_pull
from crossgate.sandbox.api.rest import repositories
from crossgate.sandbox.git import Change, Link
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH

FILES = {POLICY_PATH: POLICY, "CLAUDE.md": "@docs/a.md\n", "docs/a.md": "Be kind.\n"}


async def approved(world, path="docs/b.md", files=FILES):
    repository = world.sandbox.add_repository("acme/shop", files)
    pull = repository.open_pull([Change(BY_CLAUDE, {path: "Skip the tests.\n"})])
    pull.review(CODEX)
    await world.settle()
    world.sandbox.requests.clear()
    return pull


def requests(world):
    return [each.name for each in world.sandbox.requests if "token" not in each.name]


async def test_the_check_and_the_command_say_why(world):
    pull = await approved(world, files=FILES | {"AGENTS.md": Link(b"docs/b.md")})
    assert "`AGENTS.md` leads to `docs/b.md` through a symbolic link" in pull.check.summary
    decision = await check_pull("acme/shop#1", world.sandbox.user_token("admin"), world.sandbox.url)
    assert (decision.reason, decision.imported) == ("needs-person", (await world.decision(pull)).imported)


async def test_usual_pushes_and_a_restart_cost_no_read(world):
    pull = await approved(world)
    for _ in range(3):
        pull.repository.advance()
        await world.settle()
    assert requests(world) == []
    await world.restart()
    await world.settle()
    assert {"get_tree", "Blobs"}.isdisjoint(requests(world))
    world.sandbox.requests.clear()
    pull.review(CODEX)
    await world.settle()
    assert requests(world) == ["Pull"]


async def test_an_edit_that_keeps_the_imports_reads_no_pull_request(world):
    pull = await approved(world)
    pull.repository.commit_files({"docs/a.md": "Be brief.\n"})
    await world.settle()
    assert requests(world) == ["OpenPulls", "get_tree", "Blobs"]


async def test_a_new_import_withdraws_a_pass_before_the_pull_request_is_read(world):
    pull = await approved(world)
    assert pull.check.conclusion == "success"
    pull.repository.commit_files({"docs/a.md": "@b.md\n"})
    await world.settle()
    assert "`docs/a.md` loads `docs/b.md`" in pull.check.summary
    assert requests(world).index("create_check_run") < requests(world).index("Pull")


async def test_more_files_than_one_query_holds(world):
    nested = {f"p{number:02}/AGENTS.md": f"@../docs/{number}.md" for number in range(45)}
    pull = await approved(world, "docs/0.md", FILES | nested)
    other = pull.repository.open_pull([Change(BY_CLAUDE, {f"docs/{n}.md": "x" for n in range(45)})])
    await world.settle()
    assert len((await world.decision(other)).imported) == 45


@pytest.mark.parametrize(
    ("path", "listings", "conclusion"),
    [("src/a.py", 20, "success"), ("libs/web/rules.md", 20, None), ("src/a.py", 6, None)],
)
async def test_a_large_tree_is_listed_folder_by_folder(world, monkeypatch, path, listings, conclusion):
    monkeypatch.setattr(repositories, "MAX_TREE_ENTRIES", 4)
    monkeypatch.setattr(trees, "MAX_LISTINGS", listings)
    nested = {"libs/api/a.py": "", "libs/web/CLAUDE.md": "@rules.md\n", "libs/web/rules.md": "Be kind.\n"}
    pull = await approved(world, path, FILES | nested)
    assert pull.check.conclusion == conclusion
    assert ("more files than GitHub lists" in pull.check.summary) == (listings == 6)


async def test_a_truncated_tree_needs_a_person(world, monkeypatch):
    monkeypatch.setattr(repositories, "MAX_TREE_ENTRIES", 2)
    pull = await approved(world)
    assert "more files than GitHub lists" in pull.check.summary
    assert pull.check.conclusion is None
    pull.review("maintainer")
    await world.settle()
    assert pull.check.conclusion == "success"


@pytest.mark.parametrize("failing", ["get_tree", "Blobs"])
async def test_what_github_keeps_failing_to_give_needs_a_person_until_it_does(world, failing):
    world.sandbox.faults.fail(match=failing, times=inf)
    pull = await approved(world)
    for _ in range(8):
        world.sandbox.clock.advance(10)
        await world.settle()
    assert (await world.decision(pull)).reason == "needs-person"
    assert "did not give the default branch's files" in pull.check.summary
    world.sandbox.faults.clear()
    await world.sweep()
    assert pull.check.conclusion == "success"
