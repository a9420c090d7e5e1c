"""The stamp hook is there before each commit, and at no cost to anyone else's hooks."""

import shutil
import sys

import pytest

from crossgate.agent.commit_line import may_commit
from crossgate.agent.hosts import Moment
from tests.agent.machine import tool_call
from tests.agent.test_install import STAMP, agent_commits, set_up_husky
from tests.support.needs import missing

HOOK = ".git/hooks/prepare-commit-msg"
OLD_RELAY = (
    '#!/bin/sh\nown="$(git rev-parse --git-common-dir 2>/dev/null)/hooks/${0##*/}"\n'
    '[ ! -x "$own" ] || exec "$own" "$@"\n'
)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git commit", True),
        ("pytest&&git -C 'my shop' -c a.b=c --no-pager commit -m x", True),
        ("uv run /usr/bin/git merge x", True),
        ("sh -c 'git pull'", True),
        ("git status; echo commit", False),
        ("git log --grep commit", False),
    ],
)
def test_which_lines_may_commit(line, expected):
    assert may_commit(line) is expected


@pytest.mark.parametrize(
    "loss",
    [
        f"mv {HOOK} {HOOK}.old && printf '#!/bin/sh\\ntouch .git/ran' > {HOOK} && chmod +x {HOOK}",
        f"sed -i 's/^command/# command/' {HOOK}",
        f"chmod -x {HOOK}",
        "rm -r .git/hooks",
        "git config core.hooksPath .githooks",
        "git config --global core.hooksPath '~/hooks'",
        "printf '[core]\\nhooksPath = tools/hooks' > ~/later",
    ],
)
def test_a_lost_hook_is_put_back_with_nothing_to_commit_and_taken_out_again(machine, loss):
    machine.sh("git config --global include.path '~/later'")
    machine.hook("copilot", Moment.START)
    machine.sh(loss)
    assert not machine.refusal("git commit -m Work")
    assert agent_commits(machine) == STAMP
    assert (machine.repo / ".git/ran").exists() == ("touch" in loss)
    assert machine.sh("git status --porcelain").stdout == ""
    machine.crossgate("uninstall --user --apply")
    assert agent_commits(machine) == []
    assert "Crossgate" not in (machine.repo / ".git/info/exclude").read_text()


@pytest.mark.parametrize("line", ["git -C '../my tree' commit", "cd .. && cd my\\ tree && git commit"])
def test_husky_in_a_new_worktree(machine, line):
    set_up_husky(machine)
    machine.hook("copilot", Moment.START)
    machine.sh("git worktree add -q -b second '../my tree'")
    assert not machine.refusal(line)
    assert agent_commits(machine, machine.repo.parent / "my tree") == STAMP
    assert machine.sh("git -C '../my tree' status --porcelain").stdout == ""


def test_a_line_that_loses_the_hook_and_then_commits(machine):
    assert "call of its own" in machine.refusal("npx lefthook install && git commit -m x")
    assert not machine.refusal("git commit -m 'Run lefthook install' && git push")
    assert not machine.refusal("git worktree add ../b && git -C ../b commit -m x")
    line = "npm install && git commit -m x"
    assert not machine.refusal(line)
    set_up_husky(machine)
    assert (
        "git commit --amend"
        in machine.hook("copilot", Moment.AFTER_TOOL, **tool_call(line))["additionalContext"]
    )
    assert agent_commits(machine) == STAMP
    assert "call of its own" in machine.refusal("git worktree add ../b && git -C ../b commit -m x")


def test_a_committed_hook_is_left_alone_and_the_commit_refused_until_install(machine):
    machine.write(".githooks/prepare-commit-msg", "#!/bin/sh\n", mode=0o755)
    machine.sh("git add . && git commit -qm Hooks && git config core.hooksPath .githooks")
    assert "will not be stamped" in machine.hook("copilot", Moment.START)["additionalContext"]
    assert "crossgate install --host copilot" in machine.refusal("git commit -m x")
    assert not machine.refusal("git status")
    assert machine.sh("git status --porcelain").stdout == ""
    machine.crossgate("install --host copilot --apply")
    assert not machine.refusal("git commit -m x")


@pytest.mark.parametrize("value", ["/dev/null", "''"])
def test_hooks_that_are_switched_off_stay_off_and_the_commit_is_refused(machine, value):
    machine.sh(f"git config core.hooksPath {value}")
    assert "switches every git hook off" in machine.refusal("git commit -m x")


def test_install_turns_a_sessions_hook_into_one_to_commit(machine):
    machine.sh("git config core.hooksPath .githooks")
    machine.hook("copilot", Moment.START)
    machine.crossgate("install --host copilot --apply")
    assert "?? .githooks/" in machine.sh("git status --porcelain").stdout
    assert "command -v crossgate " in (machine.repo / ".githooks/prepare-commit-msg").read_text()


def test_a_program_that_goes_by_its_own_name_is_not_renamed(machine):
    script = "#!/usr/bin/env ruby\nrun File.basename($0)\n"
    hook = machine.write(HOOK, script, mode=0o755)
    assert "may depend on its own name" in machine.refusal("git commit -m x")
    assert hook.read_text() == script


@pytest.mark.parametrize("own", ["", "#!/bin/sh\ntouch ran\n", f"#!{sys.executable}\nopen('ran', 'w')\n"])
def test_a_hook_that_pre_commit_set_aside_still_runs_and_is_cleaned(machine, own):
    if own:
        machine.write(HOOK, own, mode=0o755)
    machine.crossgate("install --host copilot --apply")
    machine.sh(f"mv {HOOK} {HOOK}.legacy")
    theirs = '#!/bin/sh\n[ ! -x "$0.legacy" ] || "$0.legacy" "$@"\n'
    machine.write(HOOK, theirs, mode=0o755)
    assert not machine.refusal("git commit -m x")
    assert agent_commits(machine) == STAMP
    assert (machine.repo / "ran").exists() == bool(own)
    machine.crossgate("uninstall --apply")
    left = {
        each.suffix: each.read_text() for each in machine.repo.glob(f"{HOOK}*") if each.suffix != ".sample"
    }
    assert left == {"": theirs} | ({".legacy": own} if own else {})


def set_old_hooks_path(machine):
    folder = machine.home / ".config/crossgate/git-hooks"
    for name in ("pre-commit", "pre-push", "post-commit", "prepare-commit-msg"):
        machine.write(folder / name, OLD_RELAY, mode=0o755)
    machine.sh(f"git config --global core.hooksPath {folder}")
    return folder


@pytest.mark.parametrize(
    "command", ["install --host claude --user", "install --host gemini", "uninstall --user", "uninstall"]
)
def test_the_old_global_setting_is_undone_and_the_users_scanner_runs_again(machine, command):
    machine.write(machine.home / "scan/pre-commit", "#!/bin/sh\nexit 1\n", mode=0o755)
    machine.write(machine.home / "work", "[core]\nhooksPath = ~/scan\n")
    machine.sh(f"git config --global includeIf.gitdir:{machine.repo}/.path '~/work'")
    settings = (machine.home / ".gitconfig").read_text()
    folder = set_old_hooks_path(machine)
    machine.sh("git commit -q --allow-empty -m Unscanned")
    assert "FAIL hooks-path" in " ".join(machine.crossgate("doctor", status=1).split())
    assert "stops Git LFS" in machine.hook("claude", Moment.START)["systemMessage"]

    assert "git lfs push --all" in machine.crossgate(f"{command} --apply")
    assert (machine.home / ".gitconfig").read_text() == settings
    assert not folder.exists()
    assert machine.sh("git commit --allow-empty -m Scanned", check=False).returncode == 1


def test_a_hook_that_the_user_put_in_the_old_folder_is_kept_and_pointed_out(machine):
    own = machine.write(set_old_hooks_path(machine) / "pre-commit", "#!/bin/sh\nscan\n")
    assert f"{own} is not as Crossgate wrote it" in machine.crossgate("uninstall --user --apply")
    assert list(own.parent.iterdir()) == [own]


@pytest.mark.parametrize("upgraded", [False, True])
def test_git_lfs_uploads_an_agents_stamped_commit(machine, upgraded):
    if not shutil.which("git-lfs"):
        missing("git-lfs is not installed")
    machine.sh("git lfs install --skip-repo")
    if upgraded:
        set_old_hooks_path(machine)
    machine.crossgate("install --host copilot --user --apply")
    machine.hook("copilot", Moment.START)
    machine.sh("git lfs track '*.bin' && echo weights > model.bin && git add .")
    assert agent_commits(machine) == STAMP
    remote = machine.repo.parent / "remote.git"
    machine.sh(
        f"git init -q --bare {remote} && git remote add origin file://{remote} && git push -q origin main"
    )
    assert [each.read_text() for each in remote.glob("lfs/objects/*/*/*")] == ["weights\n"]


def test_packages_that_set_up_hooks_are_installed_apart_from_the_commit(machine):
    machine.write("package.json", {"scripts": {"test": "jest"}})
    assert not machine.refusal("npm install && git commit -m x")
    machine.write("package.json", {"scripts": {"prepare": "husky"}})
    for install in ("npm install", "npm ci", "pnpm add left-pad", "yarn"):
        assert "call of its own" in machine.refusal(f"{install} && git commit -m x")
    assert not machine.refusal("npm test && git commit -m 'Run npm install before git push'")
