"""`crossgate init`, run as a user runs it."""

import json

import pytest
import yaml

from crossgate.cli.commands import run
from tests.support.git_history import CLAUDE, CURSOR, History, git

POLICY = ".github/crossgate.yml"


@pytest.fixture
def crossgate(capsys):
    def outcome(*arguments):
        with pytest.raises(SystemExit) as ended:
            run([*map(str, arguments)])
        return ended.value.code, *capsys.readouterr()

    return outcome


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    history = History({"src/auth/login.py": "", "src/author/name.py": "", "db/migrations/1.sql": ""})
    changes = [
        {"src/cart.py": "x\n" * 800, "tests/test_cart.py": "x\n" * 900},
        {"src/tax.py": "x\n" * 801},
        {f"src/part_{n}.py": f"{n}\n" for n in range(31)},
        {"src/auth/login.py": "x\n"},
        {"src/author/name.py": "x\n"},
        {"AGENTS.md": "Run the tests.\n"},
    ]
    for number, files in enumerate(changes, 1):
        history.squash(number, history.work({"message": CLAUDE, "files": files}))
    history.squash(7, history.work(CURSOR))
    history.squash(8, history.work("By hand"))
    return history.save(tmp_path_factory.mktemp("origin"))


@pytest.fixture
def clone(origin, tmp_path):
    git(tmp_path, "clone", origin, "clone")
    git(tmp_path / "clone", "fetch", "origin", "+refs/pull/*/head:refs/pull/*/head")
    return tmp_path / "clone"


def comments(text):
    return " ".join(line.strip("# ") for line in text.split("\n") if line.strip().startswith("#"))


@pytest.mark.parametrize(("preset", "free"), [("careful", {1, 5}), ("autonomous", {1, 5, 6, 7, 8})])
def test_it_writes_a_policy_that_frees_what_it_says(crossgate, clone, monkeypatch, preset, free):
    monkeypatch.chdir(clone / "src/auth")
    status, text, _ = crossgate("init", "--preset", preset, "--apply")
    assert (status, (clone / POLICY).read_text()) == (0, text)
    status, output, warnings = crossgate("backtest", clone, "--json")
    result = json.loads(output)
    undrawn = {each["number"] for each in result["items"] if each["causes"] in ([], ["spot-check"])}
    assert (undrawn, warnings) == (free, "")
    assert f"{result['passed']} of 8" in comments(text)
    assert f"{result['agent_passed']} of 7" in comments(text)
    assert "CROSSGATE_REVIEW_ENGINES=" in text


def test_without_apply_it_only_prints(crossgate, clone):
    status, text, advice = crossgate("init", clone)
    assert (status, "--apply" in advice, (clone / ".github").exists()) == (0, True, False)
    paths = {rule["name"]: rule["when"].get("paths") for rule in yaml.safe_load(text)["rules"]}
    assert (paths["authentication"], paths["migrations"]) == (["src/auth"], ["db/migrations"])
    assert "None was found for: billing, infrastructure." in comments(text)


def commit_elsewhere(clone, _outside):
    (clone / POLICY).write_text("approvals: 2\n")
    git(clone, "add", ".")
    git(clone, "-c", "user.name=Mina", "-c", "user.email=mina@example.com", "commit", "-m", "Add a policy")
    git(clone, "checkout", "-b", "topic", "HEAD~")


def link_the_folder(clone, outside):
    (clone / ".github").rmdir()
    (clone / ".github").symlink_to(outside)


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (lambda clone, _: (clone / POLICY).write_text("approvals: 2\n"), "crossgate.yml exists"),
        (lambda clone, _: (clone / ".github/crossgate.yaml").touch(), "crossgate.yaml exists"),
        (lambda clone, outside: (clone / POLICY).symlink_to(outside / "absent"), "crossgate.yml exists"),
        (commit_elsewhere, "on the default branch"),
        (link_the_folder, "symbolic link"),
    ],
)
def test_it_never_overwrites_a_policy_or_writes_through_a_link(crossgate, clone, tmp_path, prepare, cause):
    def contents():
        files = (file for folder in (clone / ".github", outside) for file in folder.glob("*"))
        return {file: file.exists() and file.read_bytes() for file in files}

    (outside := tmp_path / "outside").mkdir()
    (clone / ".github").mkdir()
    prepare(clone, outside)
    before = contents()
    status, output, errors = crossgate("init", clone, "--apply")
    assert (status, output, cause in errors, contents()) == (2, "", True, before)


def test_a_bare_clone_is_read_but_not_written(crossgate, origin):
    assert "2 of 8 (25%)" in comments(crossgate("init", origin)[1])
    status, _, errors = crossgate("init", origin, "--apply")
    assert (status, "no work tree" in errors, (origin / ".github").exists()) == (2, True, False)


def test_a_shallow_clone_says_that_the_share_is_not_known(crossgate, origin, tmp_path):
    git(tmp_path, "clone", "--depth=1", f"file://{origin}", ".")
    status, text, _ = crossgate("init", tmp_path, "--apply")
    assert status == 0
    assert [each for each in ("is not known", "--unshallow") if each not in comments(text)] == []
    assert '"src/auth"' in text


def test_with_no_commits_the_folders_come_from_the_work_tree(crossgate, tmp_path):
    git(tmp_path, "init")
    for folder in ("billing", "build/auth"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.py").touch()
    (tmp_path / ".gitignore").write_text("build\n")
    status, text, _ = crossgate("init", tmp_path, "--apply")
    assert (status, '["billing"]' in text, "build/auth" in text) == (0, True, False)
    assert crossgate("policy", "validate", tmp_path / POLICY)[::2] == (0, "")


def test_a_folder_that_is_no_clone_is_refused(crossgate, tmp_path):
    status, output, errors = crossgate("init", tmp_path, "--apply")
    assert (status, output, errors.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
