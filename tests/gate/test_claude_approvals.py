import pytest

from crossgate_checks.rules.claude_approvals import approves_unread
from tests.support.pulls import BY_GPT, add_repository, standings

APPROVES = "verdict: {claude: approves, seats: 0}"


def rule(text, top=""):
    return f"version: 1\n{top}\nrules:\n  - {{purpose: Any, paths: ['**'], {text}}}\n"


def overridden(condition):
    return rule(f"verdict: {{claude: comments, seats: 2}}, override: [{{if: '{condition}', {APPROVES}}}]")


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        pytest.param(rule(APPROVES), True, id="by path alone"),
        pytest.param(overridden("pr/diff_lines <= 20"), True, id="by size"),
        pytest.param(overridden("claude/code_review = pass"), False, id="after its review"),
        pytest.param(overridden("pr/diff_lines < 9 AND claude/code_review = pass"), False, id="and more"),
        pytest.param(overridden("claude/code_review = pass OR pr/diff_lines < 9"), True, id="or instead"),
        pytest.param(overridden("claude/code_review != pass"), True, id="when its review failed"),
        pytest.param(rule("verdict: {claude: comments, seats: 2}"), False, id="it never approves"),
        pytest.param(rule(APPROVES, "mode: observe"), False, id="it only observes"),
        pytest.param(
            rule(f"mode: enforce, {APPROVES}", "mode: observe"), True, id="but one rule is enforced"
        ),
        pytest.param(rule("use: ['@lax']", f"locals: {{lax: {{{APPROVES}}}}}"), True, id="through a local"),
        pytest.param("rules: [", True, id="not YAML"),
        pytest.param(None, True, id="too large to read"),
    ],
)
def test_whether_claude_may_approve_what_no_model_read(text, unread):
    assert approves_unread(text) is unread


async def test_claudes_approval_counts_only_while_its_rules_ask_for_its_review(lite):
    repository = add_repository(lite)
    pull = repository.open_pull([BY_GPT])
    pull.review("claude[bot]")
    for text, standing in [(rule(APPROVES), "by-rule"), (overridden("claude/code_review = pass"), "counts")]:
        await lite.settle()
        repository.commit_files({".claude/approvals.yml": text})
        await lite.settle()
        assert await standings(lite, pull) == {"claude[bot]": standing}
        assert (pull.check.conclusion == "success") is (standing == "counts")
