"""A stamp names everyone whose work is in the commit, and nobody else. Real git makes each commit."""

import time

import pytest

from crossgate.agent.hosts import Moment
from crossgate_checks.attribution import Identity, read_commit
from crossgate_checks.catalog import load_catalog
from crossgate_checks.rules.builders import families_of, resolve
from tests.agent.machine import SESSION, json_lines, tool_call

GPT, OPUS = "gpt-6-luna", "claude-opus-5.5"
AS = {"codex": {"CODEX_THREAD_ID": SESSION}, "claude": {"CLAUDE_CODE_SESSION_ID": SESSION}}
PAY = "echo 'charge(card, total)' >> shop.py"
MINE = "echo 'greeting = hello' >> shop.py"
COMMIT = "git add -A && git commit -qm Work"


@pytest.fixture(autouse=True)
def shop(machine):
    codex = {"type": "turn_context", "payload": {"model": GPT}}
    machine.write(machine.home / f".codex/sessions/2026/1/1/rollout-x-{SESSION}.jsonl", json_lines(codex))
    claude = {"type": "assistant", "message": {"model": OPUS}}
    machine.write(machine.home / f".claude/projects/p/{SESSION}.jsonl", json_lines(claude))
    machine.write("shop.py", "import bank\n")
    machine.write("old.py", "legacy()\n")
    machine.sh(COMMIT)
    machine.hook("codex", Moment.START)


def tick():
    time.sleep(0.02)  # File times come from a coarse clock.


def runs(machine, line, host="codex", *, call=None, ends=True, **fields):
    """An agent runs a command, between its hooks."""
    call = (call or tool_call(line, host=host)) | fields
    tick()
    assert machine.hook(host, Moment.BEFORE_TOOL, **call) == {}
    machine.sh(line, cwd=fields.get("cwd"), **AS[host])
    if ends:
        assert machine.hook(host, Moment.AFTER_TOOL, **call) == {}
    tick()


def named(machine, line=COMMIT, by=None, cwd=None, **variables):
    done = machine.sh(line, cwd=cwd, **AS.get(by, {}), **variables)
    assert "crossgate:" not in done.stderr
    return {each.split()[1] for each in machine.trailers(cwd=cwd) if each.startswith("Aayudha-Model")}


@pytest.mark.parametrize(
    "line",
    [
        PAY,
        "echo 'x = 1' > 'néw \"file\".py'",
        "rm old.py",
        "git mv old.py new.py",
        "chmod +x old.py",
        "printf '\\0\\1' > logo.png",
        "touch empty",
        "sed -i /bank/d shop.py",
    ],
)
def test_work_done_in_the_shell_is_named_once(machine, line):
    runs(machine, line)
    assert named(machine) == {GPT}
    assert named(machine, f"{MINE} && {COMMIT}") == set()


def test_an_edit_tool_answers_only_for_its_own_file(machine):
    call = tool_call({"file_path": str(machine.repo / "shop.py")}, "Edit", "claude")
    runs(machine, f"{PAY} && echo meanwhile > notes", "claude", call=call)
    assert named(machine, "git add notes && git commit -qm Notes") == set()
    assert named(machine, by="codex") == {GPT, OPUS}


def test_an_agent_that_only_looks_is_not_named(machine):
    machine.sh(MINE)
    runs(machine, "cat shop.py && git status && git diff")
    assert named(machine, f"echo more > notes && {COMMIT}") == set()


@pytest.mark.parametrize(
    "touch_up",
    [
        "sed -i 's/total/total_due/' shop.py",
        "sed -i 's/(card, /(\\n    card,\\n    /' shop.py",
        "git stash -q && echo x > notes && git add notes && git commit -qm Notes && git stash pop -q",
        "git diff > ../p && git checkout -q . && git commit -q --allow-empty -m Other && git apply ../p",
        "git switch -qc topic",
        "! GIT_EDITOR=false git commit -a",
    ],
)
def test_work_is_still_known_after(machine, touch_up):
    runs(machine, PAY)
    machine.sh(touch_up)
    assert named(machine) == {GPT}


def test_a_new_file_is_still_known_after_a_stash_and_a_rename(machine):
    runs(machine, "echo 'refund(card)' > refund.py")
    assert named(machine, f"git stash -qu && {MINE} && {COMMIT}") == set()
    assert named(machine, f"git stash pop -q && mv refund.py back.py && {COMMIT}") == {GPT}


@pytest.mark.parametrize("undo", ["git checkout -q .", "git reset -q --hard", "git stash -q"])
def test_work_that_was_put_away_is_not_named(machine, undo):
    runs(machine, PAY)
    assert named(machine, f"{undo} && {MINE} && {COMMIT}") == set()


def test_each_partial_commit_names_its_own_authors(machine):
    runs(machine, f"{PAY} && echo 'modern()' >> old.py")
    runs(machine, "echo 'a note' > notes", "claude")
    assert named(machine, "git commit -qm One shop.py") == {GPT}
    assert named(machine, "git add notes && git commit -qm Two") == {OPUS}
    assert named(machine, "git commit -qam Three") == {GPT}


def test_part_of_a_file(machine):
    machine.sh(f"{MINE} && git add shop.py")
    call = tool_call({"file_path": "shop.py"}, "Edit", "claude")
    runs(machine, PAY, "claude", call=call)
    assert named(machine, "git commit -qm Mine") == set()
    assert named(machine) == {OPUS}


def test_an_agent_that_commits_its_work_is_not_named_again(machine):
    runs(machine, PAY)
    runs(machine, COMMIT, ends=False)
    assert named(machine, f"sed -i s/total/totals/ shop.py && {COMMIT}") == set()


def test_a_call_that_never_ended_counts_once(machine):
    runs(machine, PAY, ends=False)
    assert named(machine) == {GPT}
    assert named(machine, f"{MINE} && {COMMIT}") == set()


def test_a_commit_from_a_sandbox_that_cannot_write_in_the_home(machine):
    runs(machine, PAY, ends=False)
    (note,) = machine.home.glob(".local/state/crossgate/open-calls/*")
    note.with_suffix(".counted").symlink_to(machine.home / "nowhere/file")  # Not even root can write it.
    assert named(machine, by="codex") == {GPT}


def test_a_background_command_is_watched_until_the_turn_ends(machine):
    runs(
        machine,
        "true",
        "claude",
        call=tool_call({"command": "gen", "run_in_background": True}, "Bash", "claude"),
    )
    machine.sh(PAY)
    machine.hook("claude", Moment.FINISH)
    assert named(machine, "echo mine > notes && git add notes && git commit -qm Notes") == set()
    assert named(machine) == {OPUS}


def test_linked_worktrees_are_kept_apart_until_work_moves(machine):
    second = machine.repo.parent / "second"
    machine.sh("git worktree add -q ../second")
    runs(machine, f"cd ../second && {PAY}")
    assert named(machine, f"{MINE} && {COMMIT}") == set()
    assert named(machine, cwd=second) == {GPT}
    runs(machine, "echo 'modern()' >> old.py", cwd=str(second))
    assert named(machine, f"git -C ../second stash -q && git stash pop -q && {COMMIT}") == {GPT}


def test_the_first_commit_of_a_repository_that_the_agent_made(machine):
    runs(machine, f"git init -q ../new && cd ../new && {PAY}")
    assert named(machine, cwd=machine.repo.parent / "new") == {GPT}


@pytest.mark.parametrize("flags", ["-a", "-av"])
def test_a_person_in_the_editor_can_write_above_the_stamp_or_abort(machine, flags):
    before = machine.sh("git rev-parse HEAD").stdout
    runs(machine, PAY)
    assert "empty commit message" in machine.sh(f"git commit {flags}", check=False, GIT_EDITOR="true").stderr
    assert machine.sh("git rev-parse HEAD").stdout == before
    assert named(machine, f"git commit {flags}", GIT_EDITOR="sed -i 1s/^/Pay/") == {GPT}
    assert machine.sh("git log -1 --format=%s").stdout == "Pay\n"
    machine.crossgate("uninstall --apply")
    assert not any(b"crossgate" in each.read_bytes() for each in machine.repo.glob(".git/hooks/*"))


REPLACEMENTS = [
    "git reset -q --soft main && git commit -qm All",
    f"git reset -q HEAD~ && git reset -q HEAD~ && echo more > notes && {COMMIT}",
    "git switch -q main && git merge -q --squash topic && git commit -qm All",
    "git switch -q main && git cherry-pick -n main..topic && git commit -qm All",
    "git switch -q main && git checkout -q topic -- . && git commit -qm All",
    "git reset -q --soft HEAD~ && git commit -q --amend -m All",
    "GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi main",
    "GIT_SEQUENCE_EDITOR='sed -i 2s/pick/squash/' GIT_EDITOR=true git rebase -qi main",
]


@pytest.mark.parametrize("how", REPLACEMENTS)
@pytest.mark.parametrize(("first", "expected"), [(GPT, {GPT, OPUS}), (None, {"unknown", OPUS})])
def test_replaced_commits_pass_on_their_stamps_or_their_lack_of_one(machine, how, first, expected):
    stamp = f"-m 'Aayudha-Model: {first}'" if first else ""
    machine.sh(f"git switch -qc topic && {PAY} && {COMMIT} {stamp}")
    machine.sh(f"echo 'check()' > test.py && {COMMIT} -m 'Aayudha-Model: {OPUS}'")
    assert named(machine, how) == expected
    assert named(machine, f"{MINE} && {COMMIT}") == set()


def test_a_commit_that_is_split_names_its_builder_in_each_part_and_no_other(machine):
    machine.sh(
        f"{PAY} && echo 'modern()' >> old.py && {COMMIT} -m 'Aayudha-Model: {GPT}' && git reset -q HEAD~"
    )
    assert named(machine, "echo mine > notes && git add notes && git commit -qm Notes") == set()
    assert named(machine, "git commit -qm One shop.py") == named(machine) == {GPT}


def test_a_commit_that_was_thrown_away_is_not_named(machine):
    machine.sh(f"{PAY} && {COMMIT} -m 'Aayudha-Model: {GPT}' && git reset -q --hard HEAD~")
    assert named(machine, f"{MINE} && {COMMIT}", by="claude") == {OPUS}


def test_a_persons_squash_of_their_own_commits_gets_no_stamp(machine):
    assert named(machine, f"{MINE} && {COMMIT} && git reset -q --soft HEAD~2 && {COMMIT}") == set()


def test_an_agent_that_amends_a_persons_commit_does_not_vouch_for_it(machine):
    assert named(machine, "git commit -q --amend -m Reworded", by="claude") == {OPUS, "unknown"}


def test_declare_does_not_vouch_for_unstamped_commits(machine):
    def vouches(more=""):
        return "Aayudha-Model: unknown" not in machine.crossgate(
            f"declare --host codex --session {SESSION} {more}"
        )

    machine.sh(f"git switch -qc topic && {PAY} && {COMMIT} -m 'Aayudha-Model: {GPT}'")
    machine.sh(
        f"git switch -q main && echo x > notes && {COMMIT} && git switch -q topic && git merge -qm M main"
    )
    assert vouches()
    machine.sh(f"{MINE} && {COMMIT} && git switch -qc stacked")
    assert not vouches()
    assert vouches("--base topic")
    assert "Cannot list" in machine.crossgate(f"declare --session {SESSION} --base nowhere", status=1)


def families(machine):
    """What the gate makes of the last commit."""
    person, catalog = Identity("Dev", "dev@example.com"), load_catalog()
    message = machine.sh("git log -1 --format=%B").stdout
    return families_of(resolve(read_commit("HEAD", message, person, person, catalog), catalog))


@pytest.mark.parametrize(
    ("mention", "family"),
    [
        ("Co-authored-by: Codex <codex@openai.com>", "openai"),
        ("Co-authored-by: aider (gemini-2.5-pro) <aider@aider.chat>", "google"),
        ("Co-authored-by: Amp <amp@ampcode.com>", "unknown"),
        ("Aayudha-Model: claude-opus-5.5\nCo-authored-by: Codex <codex@openai.com>", "openai"),
    ],
)
def test_a_replaced_commit_keeps_the_agents_that_it_named_outside_a_stamp(machine, mention, family):
    machine.sh(f"{MINE} && git commit -qam Work -m '{mention}'")
    machine.sh("git commit -q --amend -m Again", **AS["claude"])
    assert families(machine) == {"anthropic", family}


def test_a_mention_that_the_message_keeps_needs_a_line_only_beside_another_agent(machine):
    mention = "Co-authored-by: Amp <amp@ampcode.com>"
    machine.sh(f"{MINE} && git commit -qam Work -m '{mention}' && git commit -q --amend --no-edit")
    assert machine.trailers() == [mention]
    machine.sh("git commit -q --amend --no-edit", **AS["claude"])
    assert families(machine) == {"anthropic", "unknown"}


def test_an_agent_with_no_model_does_not_vouch_for_an_unstamped_commit(machine):
    machine.sh(f"{MINE} && git commit -qam Mine")
    machine.sh(f"{PAY} && git commit -qam Work -m 'Assisted-by: codex:unknown'")
    machine.sh("git reset -q --soft HEAD~2 && git commit -qm Both")
    assert families(machine) == {"openai", "unknown"}
