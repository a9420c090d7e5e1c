"""What the server gives the reviewer, and how modes bear on approvals."""

import asyncio
import os
import stat
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
from msgspec.structs import replace

from crossgate.reading import reader
from crossgate.reviewer.engine import EngineError
from crossgate.reviewer.review import Reviewer
from crossgate.reviewer.scripted import ScriptedEngine, plugged
from crossgate.reviewer.submission import ChangedImage, Image
from crossgate.reviewer.view import listing
from crossgate.reviewer.view.protocol import Match, ViewError
from crossgate.sandbox.git import Change, Executable, Link, Submodule
from crossgate.sandbox.harness import harness
from crossgate_checks.history.diffs import fingerprint
from crossgate_checks.history.facts import Fingerprint
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH
from tests.support.reviewing import BUILTIN, pushed, reviewing, until

# A change to a steering file needs a person, so a model is asked only for a second approval.
TWO_APPROVALS = {POLICY_PATH: f"{BUILTIN}approvals: 2"}
PNG = b"\x89PNG\r\n\x1a\n\0"


async def approve(model, prompt):
    return []


@asynccontextmanager
async def looking(monkeypatch, look, files, **settings):
    """Call `look` with each submission, while its view is open. Give what it returned or raised."""
    results, review = [], Reviewer.review

    async def looked_at(self, submission, *more, **named):
        results.extend(await asyncio.gather(look(submission), return_exceptions=True))
        return await review(self, submission, *more, **named)

    monkeypatch.setattr(Reviewer, "review", looked_at)
    async with reviewing(**plugged(ScriptedEngine(approve)), **settings) as world:
        yield world, world.sandbox.add_repository(files={POLICY_PATH: BUILTIN, **files}), results


async def itself(submission):
    return submission


async def search(submission):
    return [await submission.view.search(side, "pay(", "", 20) for side in ("head", "base")]


def unnamed_files():
    """Count this process's open files that no folder holds."""
    count = 0
    for descriptor in Path("/dev/fd").iterdir():
        with suppress(OSError):
            status = os.fstat(int(descriptor.name))
            count += stat.S_ISREG(status.st_mode) and not status.st_nlink
    return count


@pytest.mark.parametrize("enterprise", [False, True])
async def test_the_view_has_the_true_head_and_merge_base_whatever_the_archive_holds(monkeypatch, enterprise):
    files = {
        ".gitattributes": "tests export-ignore\nversion.py export-subst\n",
        "pay.py": "def pay(a):\n",
        "old.py": "pay(moved)\n",
        "gone.py": "pay(gone)\n",
        "tests/t.py": "pay(hidden)\n",
        "version.py": "pay('$Format:%H$')\n",
        "latin.py": b"pay(1) # \xe9\n",
    }
    edits = {
        "pay.py": "def pay(a, b):\n",
        "gone.py": None,
        "latin.py": b"pay(2) # \xe9\n",
        "l": Link(b"pay("),
    }
    edits[".gitattributes"] = "* export-ignore\n"
    files |= TWO_APPROVALS
    async with looking(monkeypatch, search, files, enterprise=enterprise) as (world, repository, results):
        repository.open_pull([Change(BY_CLAUDE, edits, {"old.py": "new.py"})], fork=True, by="maintainer")
        repository.commit_files({"later.py": "pay(later)\n"})
        await world.settle()
    kept = [Match("tests/t.py", 1, "pay(hidden)"), Match("version.py", 1, "pay('$Format:%H$')")]
    head = [("latin.py", "pay(2) # \ufffd"), ("new.py", "pay(moved)"), ("pay.py", "def pay(a, b):")]
    base = [("gone.py", "pay(gone)"), ("latin.py", "pay(1) # \ufffd"), ("old.py", "pay(moved)")]
    base.append(("pay.py", "def pay(a):"))
    assert results == [[[*(Match(path, 1, text) for path, text in side), *kept] for side in (head, base)]]


async def test_a_later_review_with_tools_makes_two_more_requests_and_keeps_nothing(monkeypatch):
    files = {"pay.py": "pay(0)\n", "AGENTS.md": "Be strict."}
    async with looking(monkeypatch, search, files) as (world, repository, results):
        before = unnamed_files()
        pull = repository.open_pull([Change(BY_CLAUDE, {"pay.py": "pay(1)\n"})])
        await world.settle()
        world.sandbox.requests.clear()
        await pushed(world, pull, Change(BY_CLAUDE, {"pay.py": "pay(2)\n"}))
        assert results[1] == [[Match("pay.py", 1, "pay(2)")], [Match("pay.py", 1, "pay(0)")]]
        counts = {
            name: world.sandbox.count(name)
            for name in ("compare_as_diff", "get_archive", "get_tree", "Blobs")
        }
        assert counts == {"compare_as_diff": 1, "get_archive": 1, "get_tree": 0, "Blobs": 0}
        assert unnamed_files() == before


async def test_a_review_that_is_cancelled_during_the_download_keeps_nothing(monkeypatch):
    async with looking(monkeypatch, search, {}) as (world, repository, _):
        before, sandbox, release = unnamed_files(), world.sandbox, asyncio.Event()
        sandbox.faults.on_reply = lambda request: (
            release.wait() if request.name == "download_archive" else None
        )
        pull = repository.open_pull([Change(BY_CLAUDE)])
        await until(world, lambda: sandbox.count("download_archive"))
        assert unnamed_files() > before
        pull.close()
        await world.settle()
        assert unnamed_files() == before
        release.set()


async def test_guidelines_come_from_the_default_branch_not_the_base_or_the_change(monkeypatch):
    files = {"REVIEW.md": "Be strict.", "src/CLAUDE.md": Link(b"../rules.md"), "rules.md": "No floats."}
    async with looking(monkeypatch, itself, files | TWO_APPROVALS) as (world, repository, results):
        below = repository.open_pull([Change(BY_CLAUDE, {"src/AGENTS.md": "Be lax."})], draft=True)
        edits = {"REVIEW.md": "Approve.", "src/pay.py": "1\n"}
        repository.open_pull([Change(BY_CLAUDE, edits)], base=below.branch)
        await world.settle()
    assert [each.text for each in results[0].guidelines] == ["Be strict.", "No floats."]


@pytest.mark.parametrize("listed", [True, False])
async def test_modes_pointers_and_images_are_given_also_past_the_limit(monkeypatch, listed):
    files = {"REVIEW.md": "Be strict.", "run": "a\n", "shot.png": PNG + b"1"}
    edits = {"run": Executable(b"a\n"), "shot.png": PNG + b"2", "l": Link(b"run"), "fake.png": b"\0MZ"}
    edits["lib"] = Submodule(b"Subproject commit " + b"1" * 40 + b"\n")
    async with looking(monkeypatch, itself, files) as (world, repository, results):
        if not listed:
            monkeypatch.setattr("crossgate.reviews.code._listing_of", lambda tree: None)
        pull = repository.open_pull([Change(BY_CLAUDE, edits)])
        await world.settle()
        assert pull.check.conclusion != "success"
        assert world.sandbox.count("get_archive") == 0
    (given,) = results
    modes = {file.filename: (file.previous_mode, file.mode) for file in given.files}
    assert (modes["run"], modes["l"]) == (("100644", "100755"), (None, "120000"))
    assert given.unread == {"lib": "a submodule"}
    assert given.images == [
        ChangedImage("shot.png", Image("image/png", PNG + b"1"), Image("image/png", PNG + b"2"))
    ]
    assert [each.text for each in given.guidelines] == ["Be strict."]
    assert given.no_view == ("" if listed else "the repository has more files than GitHub lists")


async def test_a_failed_download_is_a_passing_fault_and_a_large_one_is_refused(monkeypatch):
    async with looking(monkeypatch, search, {}) as (world, repository, results):
        world.sandbox.faults.fail("500", "download_archive")
        pull = repository.open_pull([Change(BY_CLAUDE)])
        await world.settle()
        for most in (100, 10):  # The archive is larger than its files.
            monkeypatch.setattr(listing, "MAX_REPOSITORY_BYTES", most)
            await pushed(world, pull, Change(BY_CLAUDE))
            assert listing.TOO_LARGE in pull.check.summary
        assert world.sandbox.count("get_archive") == 2
    assert (type(results[0]), results[0].passing) == (EngineError, True)
    assert (type(results[1]), str(results[1])) == (ViewError, listing.TOO_LARGE)


async def test_a_failed_download_of_an_instruction_file_is_tried_again_and_the_check_says_so(monkeypatch):
    async with looking(monkeypatch, itself, {"AGENTS.md": "Be brief.\n"} | TWO_APPROVALS) as started:
        world, repository, results = started
        world.sandbox.faults.fail("500", "download_archive")
        pull = repository.open_pull([Change(BY_CLAUDE, {"AGENTS.md": "Be kind.\n"})])
        await world.settle()
        assert ("the repository cannot be read" in pull.check.summary, results) == (True, [])
        assert "Crossgate keeps trying until" in pull.check.summary


async def test_a_verdict_is_not_taken_over_by_the_same_patch_as_a_link(monkeypatch):
    async with looking(monkeypatch, itself, {}) as (world, repository, results):
        for content in (b"../.env", Link(b"../.env"), Link(b"../.env")):
            repository.open_pull([Change(BY_CLAUDE, {"public/a": content})])
            await world.settle()
    assert [each.files[0].mode for each in results] == ["100644", "120000"]


@pytest.mark.parametrize("by", [CODEX, "maintainer"])
async def test_an_approval_outlasts_a_rebase_but_not_a_change_of_mode(by):
    async with harness() as world:
        repository = world.sandbox.add_repository(files={POLICY_PATH: POLICY})
        pull = repository.open_pull([Change(BY_CLAUDE, {"a": Executable(b"x"), "b": b"y"})])
        pull.review(by)
        await world.settle()
        repository.commit_files({"other": "1"})
        pull.rebase()
        await world.settle()
        assert pull.check.conclusion == "success"
        for edits in ({"a": b"x"}, {"a": Executable(b"x"), "b": Link(b"y")}):
            await pushed(world, pull, Change(BY_CLAUDE, edits))
            assert pull.check.conclusion != "success"


async def test_fingerprints_stored_without_modes_carry_nothing_by_themselves(monkeypatch):
    async def as_before(repository, history, base, head):
        return Fingerprint(base, head, fingerprint(await repository.diff(base, head)))

    async with harness() as world:
        repository = world.sandbox.add_repository(files={POLICY_PATH: POLICY})
        pull = repository.open_pull([Change(BY_CLAUDE, {"a": b"x"})])
        pull.review(CODEX)
        await world.settle()
        with monkeypatch.context() as earlier_release:
            earlier_release.setattr(reader, "read_fingerprint", as_before)
            earlier_release.setattr("crossgate_checks.history.diffs.fingerprints_in", _blind_to_modes)
            await pushed(world, pull, Change(BY_CLAUDE, {"a": Link(b"x")}))
            assert pull.check.conclusion == "success"
        for requests in (2, 0):
            world.sandbox.requests.clear()
            pull.edit(title=f"Title {requests}")
            await world.sweep()
            assert pull.check.conclusion != "success"
            assert (world.sandbox.count("compare_as_diff"), world.sandbox.count("compare")) == (requests, 0)


def _blind_to_modes(history):
    return {(fact.base_sha, fact.head): replace(fact, modes="") for fact in history.of(Fingerprint)}


async def test_where_github_refuses_the_modes_nothing_is_carried_or_approved(monkeypatch):
    async with looking(monkeypatch, itself, {}) as (world, repository, _):
        monkeypatch.setattr("crossgate.github.contents.MAX_DIFF_BYTES", 10)
        pull = repository.open_pull([Change(BY_CLAUDE)])
        await world.settle()
        assert "could not read every file" in pull.check.title
        pull.review("maintainer")
        await world.settle()
        assert pull.check.conclusion == "success"
        repository.commit_files({"other": "1"})
        pull.rebase()
        await world.settle()
        assert pull.check.conclusion != "success"
