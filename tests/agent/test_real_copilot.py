"""The whole way through, with the real Copilot CLI and a scripted model."""

import asyncio

import pytest

from crossgate.sandbox.harness import harness
from tests.copilot.cli import offline_copilot
from tests.copilot.model import call, say, shell

SESSION = "0b5e55ed-0000-4000-8000-000000000001"
HOST = "Aayudha-Host: copilot-cli"
RULES = """\
rules:
  - id: green-before-push
    before: {first: {tool: run_tests, succeeded: true}, then: git_push, since: [Edit, Write]}
"""
POLICY = """\
agent_rules: require
reviewers:
  - {app: claude}
  - {app: chatgpt-codex-connector}
  - {app: gemini-code-assist, families: google}
"""


@pytest.fixture
def copilot(machine):
    with offline_copilot(machine.home) as copilot:
        yield copilot


def subagent(model):
    task = {"name": "writer", "description": "Write", "prompt": "Write and commit."}
    return call("task", agent_type="general-purpose", model=model, mode="sync", **task)


def create(machine, name):
    return call("create", path=str(machine.repo / name), file_text="text\n")


def models(*names):
    return [f"Aayudha-Model: {name}" for name in names]


async def test_a_switch_and_a_subagent_are_stamped_and_the_gate_asks_a_third_family(machine, copilot):
    machine.write("AGENTLTL.yaml", RULES)
    machine.crossgate("install --host copilot --apply")
    machine.sh("git add . && git commit -qm 'Set up' && git switch -qc topic")
    # The CLI refuses --trust-folder beside --session-id.
    machine.write(machine.home / ".copilot/config.json", {"trustedFolders": [str(machine.repo)]})

    def work():
        copilot.work(
            create(machine, "a.txt"),
            shell("git add . && git commit -m 'Add a'"),
            cwd=machine.repo,
            flags=["--session-id", SESSION],
        )
        copilot.work(
            subagent("gpt-5.4"),
            shell("echo b > b.txt && git add . && git commit -m 'Add b'"),
            say("Committed."),
            shell("echo c > c.txt && git add . && git commit -m 'Add c' && crossgate declare"),
            cwd=machine.repo,
            model="claude-opus-5.5",
            flags=[f"--resume={SESSION}"],
        )

    await asyncio.to_thread(work)
    rules = f"Crossgate-Rules: {machine.sh('git rev-parse HEAD:AGENTLTL.yaml').stdout.strip()}"
    assert [machine.trailers(f"HEAD~{back}") for back in (3, 2, 1, 0)] == [
        [],
        [HOST, *models("claude-sonnet-5.5"), rules],
        [HOST, *models("gpt-5.4", "claude-opus-5.5", "claude-sonnet-5.5"), rules],
        [HOST, *models("claude-opus-5.5", "gpt-5.4", "claude-sonnet-5.5"), rules],
    ]
    assert "\n".join(machine.trailers()) in copilot.model.heard("tool")[-1]

    messages = machine.sh("git log -3 --reverse -z --format=%B").stdout.split("\0")[:3]
    async with harness() as gate:
        repository = gate.sandbox.add_repository(
            "acme/shop", {".github/crossgate.yml": POLICY, "AGENTLTL.yaml": RULES}
        )
        pull = repository.open_pull(messages)
        pull.review("claude[bot]")
        pull.review("chatgpt-codex-connector[bot]")
        await gate.settle()
        decision = await gate.decision(pull)
        assert decision.builders == ("anthropic", "openai")
        assert (decision.reason, decision.candidates) == ("needs-review", ())

        pull.review("gemini-code-assist[bot]")
        await gate.settle()
        assert pull.check.conclusion == "success"


def test_a_merge_is_denied_a_push_waits_for_green_tests_and_doctor_answers(machine, copilot):
    machine.write("AGENTLTL.yaml", RULES)
    machine.write("run_tests", "#!/bin/sh\ntest -f fixed\n", mode=0o755)
    machine.sh("git init -q --bare ../origin && git remote add origin ../origin")
    machine.crossgate("install --host copilot --apply")
    copilot.work(
        shell("gh pr merge 12 --squash"),
        shell("git push origin HEAD:untested"),
        shell("./run_tests"),
        shell("git push origin HEAD:red"),
        create(machine, "fixed"),
        shell("./run_tests"),
        shell("git push origin HEAD:green"),
        call("crossgate-doctor"),
        cwd=machine.repo,
        flags=["--trust-folder"],
    )
    merge, untested, _, red, *_, doctor = copilot.model.heard("tool")
    assert "Crossgate: Merging a pull request is for a person" in merge
    assert "gh pr merge 12 --squash" in merge
    assert all("Rule 'green-before-push' blocked this call" in told for told in (untested, red))
    assert machine.sh("git -C ../origin branch").stdout.split() == ["green"]
    assert "Copilot CLI 1.0.102" in doctor
    opening = str(copilot.model.requests[0])
    assert all(
        text in opening
        for text in ("- green-before-push [block]", "## Crossgate", "Get a pull request through")
    )


def test_a_users_hooks_need_no_trust_and_finally_is_bounded(machine, copilot):
    machine.write("AGENTLTL.yaml", "use: [tests-before-finishing]")
    machine.crossgate("install --host copilot --user --apply")
    copilot.work(create(machine, "a.txt"), shell("git add . && git commit -m 'Add a'"), cwd=machine.repo)
    assert machine.trailers()[:2] == [HOST, *models("claude-sonnet-5.5")]
    assert sum("Before you finish" in text for text in copilot.model.heard("user")) == 2
    assert "crossgate-doctor" in [tool["function"]["name"] for tool in copilot.model.requests[0]["tools"]]


def test_in_an_untrusted_folder_a_commit_does_not_claim_the_rules(machine, copilot):
    machine.write("AGENTLTL.yaml", RULES)
    machine.crossgate("install --host copilot --apply")
    copilot.work(shell("git add . && git commit -m 'Add all'"), cwd=machine.repo)
    assert machine.trailers() == [HOST, *models("claude-sonnet-5.5")]
