"""Which pull requests are found in a clone, and what is rebuilt of each."""

import pytest

from crossgate.local.backtest.clone import Clone
from crossgate_checks.model.snapshot import Actor
from tests.support.git_history import (
    CLAUDE,
    CODEX,
    DEPENDABOT,
    GITHUB,
    MINA,
    History,
    app,
    git,
    judged,
    rebuilt,
)

NOOR = "Noor <noor@example.com>"


def subjects(pull):
    return [commit.subject for commit in pull.commits]


def test_each_way_of_merging_gives_the_pull_requests_own_commits_and_files(tmp_path):
    history = History()
    branches = [
        history.work(
            {"message": f"a{n}", "files": {f"a{n}": ""}}, {"message": f"b{n}", "files": {f"b{n}": ""}}
        )
        for n in range(4)
    ]
    history.merge(1, branches[0])
    history.push("A direct push")
    history.squash(2, branches[1])
    history.rebase(3, branches[2])
    history.squash(4, branches[3], ref=False)
    history.ref(5, history.work("Never merged")[-1])
    history.ref(6, history.push("The head of a pull request from main into a release"))
    pulls = rebuilt(history.save(tmp_path))
    assert [(n, subjects(pull), pull.paths, pull.squash_only) for n, pull in pulls.items()] == [
        (4, ["Change things (#4)"], ("a3", "b3"), True),
        (3, ["a2", "b2"], ("a2", "b2"), False),
        (2, ["a1", "b1"], ("a1", "b1"), False),
        (1, ["a0", "b0"], ("a0", "b0"), False),
    ]


@pytest.mark.parametrize(
    ("subject", "numbers"),
    [
        ("Fix the crash (#7) (#12)", [12]),
        ('Revert "Fix the crash (#7)" (#12)', [12]),
        ('Revert "Fix the crash (#7)"', []),
        ('Revert "Merge pull request #7 from acme/crash"', []),
        ("Fix #7", []),
        ("Fix the crash (#12)  \r\n\r\nIn Windows' line endings", [12]),
        ("Fix the crash\n\nFollows on (#7)", []),
        (f"Fix (#{'9' * 5000})", []),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_number_in_a_subject(tmp_path, subject, numbers):
    history = History()
    history.push(subject)
    assert list(rebuilt(history.save(tmp_path))) == numbers


def test_a_merge_is_known_by_its_subject_or_by_its_ref(tmp_path):
    history = History()
    history.push("Add retries (#1)", merging=history.work("one")[-1])
    history.ref(2, head := history.work("two")[-1])
    history.push("Bring in the retries", merging=head)
    history.push("Merge branch 'release/1.0'", merging=history.work("three")[-1])
    assert {n: subjects(pull) for n, pull in rebuilt(history.save(tmp_path)).items()} == {
        2: ["two"],
        1: ["one"],
    }


def test_a_pushed_git_pull_hides_no_pull_request(tmp_path):
    history = History()
    history.squash(1, history.work("one"))
    (local,) = history.work("Local work")
    remote = history.squash(2, history.work("two"))
    history.tip = local
    history.push("Merge branch 'main' of github.com:acme/shop", merging=remote)
    assert list(rebuilt(history.save(tmp_path))) == [2, 1]


def test_a_cherry_pick_to_or_from_a_release_branch_is_no_rebase(tmp_path):
    history = History()
    *_, release = history.work("Release 1", "Release 2")
    history.rebase(1, history.work({"message": "Fix", "authored": 100}))
    history.ref(2, history.work({"message": "Fix", "authored": 100}, start=release)[-1])
    history.ref(3, history.work({"message": "Hotfix", "authored": 200}, start=release)[-1])
    history.push("Hotfix", authored=200)
    assert {n: subjects(pull) for n, pull in rebuilt(history.save(tmp_path)).items()} == {1: ["Fix"]}


def test_a_pull_request_counts_once(tmp_path):
    history = History()
    history.rebase(9, history.work("Start on an issue (#3)", "Finish\rthe issue,\nwrapped (#3)"))
    history.squash(10, history.work("one"))
    history.push("Change things (#10)")
    assert list(rebuilt(history.save(tmp_path))) == [10, 9]


@pytest.mark.parametrize("start", [1, None], ids=["beside it", "on top of it"])
def test_the_ref_of_another_repositorys_number_is_not_taken(tmp_path, start):
    history = History()
    history.squash(1, history.work(CODEX), CODEX, ref=False)
    history.ref(1, history.work(CLAUDE, start=start)[-1])
    assert judged(history.save(tmp_path))[1].builders == ("openai",)


def test_a_ref_fetched_before_the_last_push_hides_no_file(tmp_path):
    history = History()
    marks = history.work({"message": "one", "files": {"a": ""}}, {"message": "two", "files": {"b": ""}})
    history.squash(1, marks)
    history.ref(1, marks[0])
    assert rebuilt(history.save(tmp_path))[1].paths == ("a", "b")


def test_what_was_merged_in_from_the_default_branch_is_not_its_own(tmp_path):
    history = History({"old name": "text\n"})
    (own,) = history.work({"message": "Move", "files": {"old name": None, "new/nämé": "text\n"}})
    other = history.push(CODEX, {"other": ""})
    update = history.commit([own, other], "Merge branch 'main' into topic", {"other": ""})
    history.squash(1, [own, update])
    pull = rebuilt(history.save(tmp_path))[1]
    assert (subjects(pull), pull.paths) == (
        ["Move", "Merge branch 'main' into topic"],
        ("new/nämé", "old name"),
    )


@pytest.mark.parametrize(("files", "gaps"), [(3000, ()), (3001, ("more than 3,000 changed files",))])
def test_githubs_limit_on_files_counts_a_rename_once(tmp_path, files, gaps):
    history = History({f"old/{n}": f"{n}\n" for n in range(files)})
    history.push("Move (#1)", {"old": None} | {f"new/{n}": f"{n}\n" for n in range(files)})
    assert rebuilt(history.save(tmp_path))[1].gaps == gaps


@pytest.mark.parametrize(
    ("author", "opener"),
    [
        (MINA, Actor(501, "mina")),
        (DEPENDABOT, Actor(49699333, "dependabot", bot=True)),
        ("dependabot[bot] <support@dependabot.com>", Actor(49699333, "dependabot", bot=True)),
        (
            "Copilot <198982749+Copilot@users.noreply.github.com>",
            Actor(198982749, "copilot-swe-agent", bot=True),
        ),
        (app("house", 77), Actor(77, "house", bot=True)),
        ("Claude <88+claude@users.noreply.github.com>", Actor(88, "claude")),
    ],
)
def test_the_opener_wrote_the_squash_or_a_merges_first_commit(tmp_path, author, opener):
    history = History()
    history.squash(1, history.work({"message": "one", "by": NOOR}), by=author)
    history.merge(2, history.work({"message": "one", "by": author}, {"message": "two", "by": NOOR}), by=NOOR)
    assert [pull.opener for pull in rebuilt(history.save(tmp_path)).values()] == [opener, opener]


def access(folder):
    return {n: (pull.from_fork, pull.opener_can_write) for n, pull in rebuilt(folder).items()}


def test_an_outsider_works_from_a_fork_and_has_never_merged(tmp_path):
    history = History()
    history.merge(1, history.work("one"), "Acme")
    history.merge(2, history.work({"message": "two", "by": NOOR}), "acme", by=NOOR)
    history.merge(3, history.work({"message": "three", "by": "Eve <eve@example.com>"}), "eve")
    history.merge(4, history.work({"message": "four", "by": "M <mina@example.com>"}), "mina")
    history.merge(5, history.work({"message": "five", "by": NOOR}), "noor-k")
    assert access(history.save(tmp_path)) == {
        1: (False, True),
        2: (False, True),
        3: (True, False),
        4: (True, True),
        5: (True, True),
    }


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ("git@github.com:acme/shop.git", (True, False)),
        ("https://github.example.com/Acme/shop", (True, False)),
        ("https://github.com/noor/shop.git", (False, True)),
        ("/srv/acme/shop", (False, True)),
    ],
)
def test_the_remote_names_the_owner(tmp_path, origin, expected):
    history = History()
    history.merge(1, history.work({"message": "one", "by": NOOR}), "noor")
    git(history.save(tmp_path), "config", "remote.origin.url", origin)
    assert access(tmp_path) == {1: expected}


def test_a_teams_earlier_name_is_no_fork(tmp_path):
    history = History()
    for n in (1, 2, 3):
        history.merge(n, history.work({"message": "one", "by": f"P{n} <p{n}@example.com>"}), "acme-labs")
    git(history.save(tmp_path), "config", "remote.origin.url", "git@github.com:acme/shop.git")
    assert set(access(tmp_path).values()) == {(False, True)}


def test_a_shallow_clone_leaves_out_what_it_has_only_part_of(tmp_path):
    history = History()
    long = history.work(*"abcdef")
    history.squash(1, history.work("one"))
    history.squash(2, history.work("two"))
    history.merge(3, long)
    history.push("Small (#4)", {"small": ""}, committer=GITHUB)
    git(tmp_path, "clone", "--depth=3", f"file://{history.save(tmp_path / 'origin')}", "shallow")
    assert {n: pull.paths for n, pull in rebuilt(tmp_path / "shallow").items()} == {4: ("small",)}


def test_the_default_branch_is_read_from_a_subfolder_of_another_branch(tmp_path):
    history = History(branch="trunk")
    history.push("One (#1)", {"src/a": "", "docs/a": ""})
    history.push("Two (#2)", {"docs/b": ""})
    git(tmp_path, "clone", history.save(tmp_path / "origin"), "work")
    git(tmp_path / "work", "checkout", "-b", "main", "HEAD~")
    git(tmp_path / "work", "branch", "--force", "trunk", "HEAD")  # It has not been pulled.
    pulls = rebuilt(tmp_path / "work" / "src")
    assert {n: pull.paths for n, pull in pulls.items()} == {2: ("docs/b",), 1: ("docs/a", "src/a")}


@pytest.mark.parametrize(("branch", "head"), [("trunk", "trunk"), ("main", "master")])
def test_a_bare_clones_default_branch(tmp_path, branch, head):
    git(History(branch=branch).save(tmp_path), "symbolic-ref", "HEAD", f"refs/heads/{head}")
    with Clone(tmp_path) as clone:
        assert clone.branch == branch
