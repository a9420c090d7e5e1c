"""What rules, instruction files and spot checks need from GitHub, the reviewer and the store."""

from types import SimpleNamespace

import pytest

from crossgate.github.shapes import ChangedFile
from crossgate.reading.contents import read_changes
from crossgate.reading.gaps import Gaps
from crossgate.reviewer.scripted import ScriptedEngine, plugged
from crossgate.sandbox.git import Change, Link
from crossgate.sandbox.harness import harness
from crossgate.store import notes
from crossgate_checks.history.facts import History
from crossgate_checks.rules.spot_check import lot_of
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH, add_repository
from tests.support.reviewing import reviewing


def change(files):
    return Change(BY_CLAUDE, files)


@pytest.mark.parametrize("small_files", [0, 120, 320])
async def test_lines_are_counted_in_each_list_that_github_gives(small_files):
    policy = POLICY + "rules: {name: large, when: {lines_over: 0}, require: {person: true}}\n"
    async with harness() as world:
        before = {POLICY_PATH: policy, "old.py": "kept\n" * 50, "edited.py": "a\nb\n"}
        files = {f"small/{n}.py": f"{n}\n" for n in range(small_files)}
        files |= {"old.py": None, "new.py": "kept\n" * 50} if small_files else {}
        files |= {"edited.py": "a\nc\nd\n", "logo.png": b"\x89PNG\0\n\n"}
        pull = world.sandbox.add_repository("acme/shop", before).open_pull([change(files)])
        await world.settle()
        (because,) = (await world.decision(pull)).requirements[1].because
        assert because.subjects == (str(3 + small_files), "0")


async def test_a_file_whose_lines_github_leaves_out_has_an_unknown_size():
    files = SimpleNamespace(
        nodes=[ChangedFile("a", "ADDED", 2, 0), ChangedFile("huge", "ADDED", 0, 0)], flawed=False
    )
    pull = SimpleNamespace(files=files, changed_files=2, additions=90_000, deletions=0)
    changes = await read_changes(None, pull, Gaps(History(), "head"))
    assert [file.lines for file in changes.files] == [2, None]


SKILL = ".claude/skills/ship/SKILL.md"
HEADING = "---\nname: ship\nallowed-tools: Read\n" + "".join(f"# note {n}\n" for n in range(9)) + "---\n"


@pytest.mark.parametrize(
    ("files", "reason", "reviews"),
    [
        ({SKILL: HEADING + "Ship it with care.\n"}, "cross-family-approval", 2),
        ({SKILL: HEADING.replace("Read", "Bash") + "Ship it.\n"}, "needs-person", 1),
        ({SKILL: None, ".claude/skills/other/SKILL.md": HEADING + "Ship it.\n"}, "needs-person", 1),
        ({"AGENTS.md": Link(b"src/notes.txt")}, "needs-person", 1),
    ],
)
async def test_the_reviewer_is_told_and_passes_only_prose(files, reason, reviews):
    prompts = []

    async def approve(_model, prompt):
        prompts.append(prompt.instructions)
        return []

    policy = "review: {builtin: true}\ninstruction_files: two-families\n"
    async with reviewing(**plugged(ScriptedEngine(approve))) as world:
        repository = world.sandbox.add_repository(
            "acme/shop", {POLICY_PATH: policy, SKILL: HEADING + "Ship it.\n"}
        )
        pull = repository.open_pull([change(files)])
        await world.settle()
        assert (await world.decision(pull)).reason == reason
        assert ["instruct coding agents" in each for each in prompts] == [True] * reviews
        assert ("covers only plain prose" in pull.check.summary) == (reason == "needs-person")


def test_lots_are_even_and_depend_on_the_secret():
    first, second = ({n for n in range(5000) if lot_of(secret, 1, n) < 10} for secret in "ab")
    assert 430 < len(first) < 570
    assert len(first & second) < 80


async def first_is_picked(world):
    """Give a repository with a secret that picks #1 at 10%, and spares the next few."""
    repository = add_repository(world, policy=POLICY + "spot_check: 10\n")
    secret = next(
        each
        for each in map(str, range(10_000))
        if [lot_of(each, repository.id, n) < 10 for n in range(1, 5)] == [True, False, False, False]
    )
    await world.service.gate.context.database.write(notes.save, "spot-check-secret", secret)
    return repository


async def approved_by_codex(world, repository, files, **options):
    pull = repository.open_pull([change(files)], **options)
    await world.settle()
    assert "spot check" not in pull.check.title + pull.check.summary
    pull.review(CODEX)
    await world.settle()
    return pull


@pytest.mark.parametrize(
    ("files", "branch"), [({"b.py": "2\n"}, "work"), ({"a.py": "2\n"}, "afresh")], ids=["branch", "files"]
)
async def test_a_pick_outlasts_closing_until_a_person_approves(files, branch):
    async with harness() as world:
        repository = await first_is_picked(world)
        first = await approved_by_codex(world, repository, {"a.py": "1\n"}, branch="work")
        assert first.check.title == "Drawn for a spot check: needs a person's approval"
        first.close()
        await world.settle()
        other = await approved_by_codex(world, repository, {"c.py": "1\n"})
        again = await approved_by_codex(world, repository, files, branch=branch)
        assert (other.check.conclusion, again.check.status) == ("success", "in_progress")
        again.review("maintainer")
        await world.settle()
        assert (await world.decision(again)).spot_check.outcome == "agreed"
        later = await approved_by_codex(world, repository, {"a.py": "3\n"})
        assert later.check.conclusion == "success"


async def test_a_disagreement_is_recorded_and_a_restart_keeps_the_secret():
    async with harness() as world:
        repository = add_repository(world, policy=POLICY + "spot_check: 100\n")
        pull = await approved_by_codex(world, repository, {"a.py": "1\n"})
        secret = await world.service.gate.context.database.read(notes.get, "spot-check-secret", str)
        await world.stop()
        await world.start()
        pull.review("maintainer", "CHANGES_REQUESTED")
        await world.settle()
        spot = (await world.decision(pull)).spot_check
        assert (spot.outcome, str(spot.people[0]), str(spot.reviewers[0].reviewer)) == (
            "disagreed",
            "maintainer",
            CODEX,
        )
        assert len(secret) == 64
        assert await world.service.gate.context.database.read(notes.get, "spot-check-secret", str) == secret
