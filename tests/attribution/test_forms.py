import re

import pytest

from crossgate_checks.attribution import Identity, read_commit, rules_digest
from crossgate_checks.attribution.reader import MAX_LINE, MAX_LINES
from crossgate_checks.model.evidence import OPENER, Evidence
from crossgate_checks.model.snapshot import Actor
from crossgate_checks.rules.accounts import credit
from tests.attribution.reading import CATALOG, CLAUDE, CODEX, GITHUB, OPUS, PERSON, built_by, commit
from tests.support.shared_data import ROOT

IDENTITIES = [
    ("Claude", "noreply@anthropic.com", "claude-code", "anthropic"),
    ("Opus 4.9", "NoReply@Anthropic.com", "claude-code", "anthropic"),
    ("Claude Code", "support@anthropic.com", "claude-code", "anthropic"),
    ("Claude (MiniMax-M2.1)", "noreply@anthropic.com", "claude-code", "minimax"),
    ("Claude", "support@anthropic.com", "claude-code", "anthropic"),
    ("Kimi K2.5", "noreply@anthropic.com", "claude-code", "moonshot"),
    ("Claude (big-pickle)", "noreply@anthropic.com", "claude-code", "unknown"),
    ("Zorp 3 Large", "noreply@anthropic.com", "claude-code", "unknown"),
    ("claude[bot]", f"41898282+claude[bot]{GITHUB}", "claude-code", "anthropic"),
    ("claude[bot]", f"41898282+github-actions[bot]{GITHUB}", "claude-code", "anthropic"),
    ("Claude", f"242468646+Claude{GITHUB}", "claude-code", "anthropic"),
    ("Copilot", f"198982749+Copilot{GITHUB}", "copilot", "unknown"),
    ("Copilot", f"175728472+Copilot{GITHUB}", "copilot-review", "unknown"),
    ("Copilot", "noreply@github.com", "copilot", "unknown"),
    ("Copilot Autofix", f"62310815+github-advanced-security[bot]{GITHUB}", "copilot-autofix", "unknown"),
    ("renamed[bot]", f"219738659+renamed[bot]{GITHUB}", "roo-code", "unknown"),
    ("opencode-agent[bot]", f"opencode-agent[bot]{GITHUB}", "opencode", "unknown"),
    ("Kiro Agent", f"244629292+kiro-agent{GITHUB}", "kiro", "unknown"),
    ("OpenHands-GPT-5", "openhands@all-hands.dev", "openhands", "openai"),
    ("Devin", "agent-0a1b2c3d@letta.com", "letta", "unknown"),
    ("Mina Okoro (aider)", "mina@example.com", "aider", "unknown"),
    ("aider (openai/proxy/gemini-2.5-pro)", "aider@aider.chat", "aider", "google"),
    ("aider (vertex_ai/claude-3-7-sonnet@20250219)", "noreply@aider.dev", "aider", "anthropic"),
    ("Mina Okoro (gpt-4.1)", "mina@example.com", None, "openai"),
    ("Codex CLI Agent", "noreply@openai.com", "codex", "openai"),
    ("Composer", "noreply@cursor.com", "cursor", "cursor"),
    ("z-ai/glm-5", "noreply@opencode.ai", "opencode", "zhipu"),
    ("Gemini CLI", "noreply@google.com", "gemini-cli", "google"),
    ("Jules", f"161369871+google-labs-jules[bot]{GITHUB}", "jules", "google"),
    ("Qwen-Coder", "qwen-coder@alibabacloud.com", "qwen-code", "alibaba"),
    ("Vibe", "vibe@mistral.ai", "mistral-vibe", "mistral"),
    ("Grok Build", "noreply@x.ai", "grok", "xai"),
    ("Cascade", "cascade@windsurf.ai", "windsurf", "unknown"),
    ("Oz", "oz-agent@warp.dev", "warp", "unknown"),
]


@pytest.mark.parametrize(("name", "address", "tool", "families"), IDENTITIES)
def test_an_agent_as_author_or_co_author(name, address, tool, families):
    for evidence in commit(author=Identity(name, address)), commit(f"Co-authored-by: {name} <{address}>"):
        assert ([piece.tool for piece in evidence], built_by(evidence)) == ([tool], families)


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("Claude Lefort", "claude@example.com"),
        ("Claude", "claude@example.com"),
        ("Devin", "devin@example.com"),
        ("devin1990", "d@example.com"),
        ("kimi2", "k@example.com"),
        ("Gemma Mai", "gm@example.com"),
        ("Kimi", "kimi@example.com"),
        ("Ana Roy-Claudel", "ana@example.com"),
        ("Mina Okoro", "mina@anthropic.com"),
        ("Mina Okoro", "mina@openai.com"),
        ("Mina (Cursor)", "mina@cursor.com"),
        ("A Googler", "noreply@google.com"),
        ("Jules", "jules@google.com"),
        ("llama-3", f"77+llama-3{GITHUB}"),
        ("cursor", f"77+cursor{GITHUB}"),
        ("gemini-cli-robot", "gemini-cli-robot@google.com"),
        ("github-actions[bot]", f"41898282+github-actions[bot]{GITHUB}"),
        ("dependabot[bot]", f"49699333+dependabot[bot]{GITHUB}"),
    ],
)
def test_people_and_plain_bots_are_not_agents(name, address):
    trailers = [f"{key}: {name} <{address}>" for key in ("Co-authored-by", "Signed-off-by")]
    assert commit(*trailers, author=Identity(name, address)) == ()


@pytest.mark.parametrize(
    ("committer", "families"),
    [
        pytest.param(Identity("ForgeCode", "noreply@forgecode.dev"), "unknown", id="a tool that signs there"),
        pytest.param(Identity("Mina (aider)", "mina@example.com"), "", id="a person's edits, saved by Aider"),
        pytest.param(Identity("claude[bot]", f"209825114+claude[bot]{GITHUB}"), "", id="an app's rebase"),
    ],
)
def test_an_agent_only_as_committer(committer, families):
    assert built_by(commit(committer=committer)) == families


LINES = [
    ("CO-AUTHORED-BY: Claude Haiku 5", None, "anthropic"),
    ("Co-authored-by: Claude noreply@anthropic.com.", "claude-code", "anthropic"),
    ("Co-authored-by: Claude <noreply@anthropic.com", "claude-code", "anthropic"),
    (
        "Co-authored-by: Claude [noreply@anthropic.com](mailto:noreply@anthropic.com)",
        "claude-code",
        "anthropic",
    ),
    ("Co-authored-by: Crush &lt;crush@charm.land&gt;", "crush", "unknown"),
    (r"Tidy up\n\nCo-authored-by: Amp <amp@ampcode.com>", "amp", "unknown"),
    ("Signed-off-by: Codex <codex@openai.com>", "codex", "openai"),
    ("Assisted-by: Copilot:gpt-oss:20b", "copilot", "openai"),
    ("Assisted-by: Claude:claude-opus-5 coccinelle sparse", "claude-code", "anthropic"),
    ("Assisted-by: Zorp:command-a-03-2025", "zorp", "cohere"),
    ("Assisted-by: Nova Pro via Crush <crush@charm.land>", "crush", "amazon"),
    ("Assisted-by: Anthropic: Claude Opus 5 via Crush", "crush", "anthropic"),
    ("Assisted-by: Kimi For Coding via Crush", "crush", "moonshot"),
    ("*AI-generated by Claude Code.*", "claude-code", "anthropic"),
    ("*This comment was generated by an AI coding assistant.*", "unnamed-agent", "unknown"),
    ("Session: https://claude.ai/code/session_1", "claude-code", "anthropic"),
    ("Assisted-by: Claude via Crush", "crush", "anthropic"),
    ("Assisted-by: Claude Opus 5 (via Crush)", "crush", "anthropic"),
    ("Assisted-by: OpenCode (nemotron-3-super-free)", "opencode", "nvidia"),
    ("Assisted-by: OpenCode <Llama 4 Scout>", "opencode", "meta"),
    ("Assisted-by: Cursor Grok 5 (supervised)", "cursor", "xai"),
    ("Assisted-by: Cursor (Auto)", "cursor", "unknown"),
    ("Assisted-by: GitHub Copilot (model: phi-4, autonomous)", "copilot", "microsoft"),
    ("Assisted-by: Codex (model: unknown, autonomous)", "codex", "openai"),
    ("Assisted-by: Codex (model: glm-5)", "codex", "zhipu"),
    ("Assisted-by: Codex (Zorp 2 Pro)", "codex", "unknown"),
    ("Assisted-by: zorp-2 via Codex", "codex", "unknown"),
    ("Assisted-by: Claude Code v2.1.3", "claude-code", "anthropic"),
    ("Assisted-by: DeepSeek V5", None, "deepseek"),
    ("Assisted-by: Zorp (autonomous)", "zorp", "unknown"),
    ("Assisted-by: Claude Lefort", "claude lefort", "unknown"),
    ("Assisted-by: AI", "unnamed-agent", "unknown"),
    ("Assisted-by: https://example.com/policy#ai", "unnamed-agent", "unknown"),
    ("Assisted-by: <Model-Name> via Crush", "crush", "unknown"),
    ("Assited-by: Gemini CLI", "gemini-cli", "google"),
    ("Amp-Thread-ID: https://ampcode.com/threads/T-1", "amp", "unknown"),
    ("Copilot-Session: 0a1b2c3d", "copilot", "unknown"),
    ("Entire-Checkpoint: 0a1b2c3d4e5f", "unnamed-agent", "unknown"),
    ("Entire-Agent: Claude Code", "claude-code", "anthropic"),
    ("Entire-Agent: Agent", "unnamed-agent", "unknown"),
    ("Agent-Logs-Url: https://github.com/acme/shop/sessions/1", "unnamed-agent", "unknown"),
    ("Claude-Session: https://claude.ai/code/session_1", "claude-code", "anthropic"),
    ("Made-with: Cursor", "cursor", "unknown"),
    ("Agent-Signature: gpt-6-high on behalf of claude", None, "openai"),
    ("Generated-by: Mistral Vibe", "mistral-vibe", "mistral"),
    ("Generated-by: https://example.com/policy#ai", "unnamed-agent", "unknown"),
    ("Claude-Generated-By: Claude Code (cli/glm-5=100%)", "claude-code", "zhipu"),
    ("Commit-generated-by: GitHub Copilot", "copilot", "unknown"),
    ("AI-Assisted: yes", "unnamed-agent", "unknown"),
    ("AI-Tools: OpenCode", "opencode", "unknown"),
    ("*AI-assisted \u2014 Tool: Codex; model: moonshotai/kimi-k3; version: 1.2.*", "codex", "moonshot"),
    ("Tool: Codex\nModel: mimo-v3", "codex", "xiaomi"),
    ("Coding-Agent: Zorp", "zorp", "unknown"),
    ("Aayudha-Host: Copilot CLI\nAayudha-Model: `gemini-4-pro`", "copilot", "google"),
    ("Replit-Commit-Author: Agent", "replit", "unknown"),
    ("aider: rename the helper", "aider", "unknown"),
    ("🎉 Generated with [Claude Code](https://claude.com/claude-code)", "claude-code", "anthropic"),
    ("Retry twice 🤖 Generated with Codex (#12)", "codex", "openai"),
    (r"\U0001F916 Generated with Codex", "codex", "openai"),
    ("🤖 Generated with [Zorp](https://example.com)", "zorp", "unknown"),
    ("https://claude.ai/code/session_1", "claude-code", "anthropic"),
    ("GENERATED WITH ASSISTANCE OF [OhMyOpenCode](https://example.com)", "sisyphus", "unknown"),
    ("Ultraworked with Sisyphus", "sisyphus", "unknown"),
    ("Generated by qwen3-coder in droid", "droid", "alibaba"),
    ("_This PR was written by an AI coding assistant._", "unnamed-agent", "unknown"),
    ("This PR was generated by Copilot after a long chat", "copilot", "unknown"),
    ("This PR was prepared with the help of\nClaude Code.", "claude-code", "anthropic"),
    ("Made with [Claude\nCode](https://claude.ai/code)", "claude-code", "anthropic"),
    ("AI disclosure: drafted with Codex. I read it.", "codex", "openai"),
    ("Written by Mina \N{LARGE CIRCLE} Letta Code", "letta", "unknown"),
    ("Link to Devin run: https://app.devin.ai/sessions/1", "devin", "unknown"),
    ("<!-- CURSOR_AGENT_PR_BODY_BEGIN -->", "cursor", "unknown"),
    ("[Codex Task](https://chatgpt.com/codex/tasks/task_1)", "codex", "openai"),
    ("*PR created automatically by Jules for task [1](https://example.com)*", "jules", "google"),
]


@pytest.mark.parametrize(("line", "tool", "families"), LINES)
def test_a_trailer_or_footer(line, tool, families):
    evidence = commit(line)
    assert ([piece.tool for piece in evidence], built_by(evidence)) == ([tool], families)


@pytest.mark.parametrize(
    "line",
    [
        "Add Claude Opus 5 and gpt-6 to the price table",
        "claude: retry on overload",
        "ai-agent: retry on overload",
        "model: gpt-6\ntool: codex",
        "Model: gpt-6",
        "    Tool: Codex\n    Model: gpt-6",
        "Tool: hammer\nModel: gpt-6",
        "Reported-by: GitHub Copilot",
        "Reviewed-by: Claude <noreply@anthropic.com>",
        "Codex-Reviewed-By: codex",
        "Executed-By: shop/crew/dave",
        "Assisted-by: Claude Lefort <claude@example.com>",
        "Assisted-by: @mina",
        "Assisted-by: none",
        "Assisted-by:   ",
        "AI-Assisted: no",
        "Generated-by: protoc 25.1",
        "Made-with: love",
        "Generated with Composer",
        "Generated with the Gemini CLI release script",
        "Generated with Crush lines are now optional",
        "Built with warp 0.3",
        "Written by Jules",
        "Written by Mina and Claude",
        "Created by Claude Lefort.",
        "It reads the file that is\nwritten by Claude Code.",
        'Drop the "Generated with Codex" footer',
        "- [ ] Generated with Codex",
        "🤖 Generated by the release script",
        "https://claude.com/claude-code",
        "## Summary by CodeRabbit",
        "<!-- CURSOR_SUMMARY -->\n> <sup>Written by [Cursor\nBugbot](https://cursor.com) for commit",
    ],
)
def test_a_near_miss_is_not_evidence(line):
    assert commit(line) == ()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_squash_is_read_from_top_to_bottom(end):
    lines = [
        "\u0130zmir (#3)",
        "* One",
        f"  {OPUS}",
        "---",
        "* Two",
        "Assisted-by: Crush:glm-5",
        "-" * 9,
        CODEX,
    ]
    assert built_by(read_commit("c1", end.join(lines), PERSON, PERSON, CATALOG)) == "anthropic openai zhipu"


@pytest.mark.parametrize(
    ("line", "families"),
    [
        ("Assisted-by: Codex, Claude Code and Cursor", "anthropic openai unknown"),
        ("Assisted-by: Copilot (opus + gpt-5)", "anthropic openai"),
        ("Generated with Claude Code and Codex", "anthropic openai"),
        ("Aayudha-Model: claude-opus-5, gpt-6", "anthropic openai"),
        ("Aayudha-Model: gpt-6, zorp", "openai unknown"),
        ("Aayudha-Model: deepseek-r1-distill-llama-70b", "deepseek meta unknown"),
        ("Co-authored-by: Codex <noreply@anthropic.com>", "anthropic openai"),
    ],
)
def test_a_line_with_several_builders_keeps_them_all(line, families):
    assert built_by(commit(line)) == families


def test_evidence_keeps_what_was_written():
    line = "Assisted-by: GitHub Copilot (model: GPT-6 Luna)"
    assert commit(f"  {line}") == (Evidence("c1", line, "copilot", "GPT-6 Luna"),)


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([f"Co-authored-by: P <p{n}@example.com>" for n in range(MAX_LINES)], id="many lines"),
        pytest.param([f"Assisted-by: Codex{' ' * MAX_LINE}(glm-5)"], id="a long line"),
        pytest.param([f"Assisted-by: {'Codex, ' * 20}Qwen Code"], id="a long list"),
    ],
)
def test_what_is_past_a_limit_could_be_anyone(lines):
    assert "unknown" in built_by(commit(CLAUDE, *lines))


def test_an_agent_that_opens_a_pull_request_is_evidence():
    opener = Actor(198982749, "copilot-swe-agent", bot=True)
    assert credit(OPENER, "Opened", opener, CATALOG) == Evidence(
        OPENER, "Opened by copilot-swe-agent[bot]", "copilot"
    )
    assert credit(OPENER, "Opened", Actor(7, "claude"), CATALOG) is None


@pytest.mark.parametrize(
    ("trailers", "digest"),
    [
        ("", None),
        ("Crossgate-Rules: 0A1b\r\n", "0a1b"),
        ("Crossgate-Rules: 0a1b\n\n* Two\n\nCrossgate-Rules: 0a1b", "0a1b"),
        ("Crossgate-Rules: 0a1b\nCrossgate-Rules: ffff", None),
        ("Crossgate-Rules:\n0a1b", None),
    ],
)
def test_the_rules_digest(trailers, digest):
    assert rules_digest(f"Retry\n\n{trailers}") == digest


def test_the_manuals_examples():
    manual = (ROOT / "docs/attribution.md").read_text()
    examples = dict(re.findall(r"\| `([^`]+)` \| (\w+) \|\n", manual))
    assert len(examples) > 10
    assert {line: built_by(commit(line)) or "nothing" for line in examples} == examples
    assert built_by(commit(*re.findall(r"```text\n(.*?)```", manual, re.DOTALL))) == "anthropic"
