import pytest

from tests.attribution.reading import body, built_by

HINT = "Aayudha-Model: gpt-6"
REAL = "Aayudha-Model: claude-opus-5"
MARKER = "<!-- CURSOR_AGENT_PR_BODY_BEGIN -->"

HIDDEN = {
    "comment": f"<!-- For example:\n\n{HINT}\n-->",
    "comment that starts mid-line": f"Model <!-- such as\n{HINT}\n-->",
    "comment of one line": f"<!-- {HINT} -->",
    "unfilled field": "Aayudha-Model: <!-- gpt-6 -->",
    "fence": f"```text\n{HINT}\n```",
    "tilde fence": f"~~~\n{HINT}\n```\n{HINT}\n~~~~",
    "fence in a longer fence": f"````\n```\n{HINT}\n```\n````",
    "fence in a list": f"- ```\n  {HINT}\n  ```",
    "quote": f"> {HINT}\n>> {HINT}",
    "quote in a list": f"1. > {HINT}",
    "HTML quote": f'<BLOCKQUOTE class="a">\n<p>{HINT}</p>\n</blockquote>',
    "nested HTML quotes": f"<blockquote><blockquote>a</blockquote>\n{HINT}\n</blockquote>",
    "HTML code": f"<pre>\n{HINT}\n</pre>",
    "unticked boxes": f"- [ ] {HINT}\n* [] {HINT}\n\u2610 {HINT}",
    "marker in a fence": f"```\n{MARKER}\n```",
    "marker in a quote": f"> {MARKER}\n\n<blockquote>\n{MARKER}\n</blockquote>",
    "marker in a code span": f"Cursor writes `{MARKER}` first.",
}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("hidden", HIDDEN.values(), ids=HIDDEN)
def test_what_declares_nothing_hides_only_itself(hidden, end):
    assert body(hidden.replace("\n", end)) == ()
    assert built_by(body(f"{hidden}\n{REAL}\n{hidden}".replace("\n", end))) == "anthropic"


VISIBLE = {
    "after a fence that never closes": f"```\ncode\n{REAL}",
    "after a comment that never closes": f"<!-- hint\n{REAL}",
    "after a quote that never closes": f"<blockquote>\n{REAL}",
    "after a stray closing tag": f"</blockquote>\n{REAL}",
    "after an empty comment": f"<!-->\n{REAL}\n-->",
    "between code spans that show a comment": f"Use `<!--`\n{REAL}\nand `-->`",
    "between paragraphs that mention a comment": f"It opens with <!--\n\n{REAL}\n\nand ends with -->",
    "between fences that show a comment": f"```\n<!--\n```\n{REAL}\n```\n-->\n```",
    "between comments that show a fence": f"<!--\n```\n-->\n{REAL}\n<!--\n```\n-->",
    "between one-line fences": f"```a```\n{REAL}\n```b```",
    "after a list item's unclosed fence": f"- ```\n  code\n\n{REAL}\n\n```\ncode\n```",
    "after a quote's unclosed fence": f"> ```\n\n{REAL}\n\n```\ncode\n```",
    "in a ticked box": f"- [X] {REAL}",
    "around a comment": "Aayudha-Model: <!-- such as gpt-6 --> claude-opus-5",
    "in bold, with a code span": "**Aayudha-Model:** `claude-opus-5`",
    "as a code span": f"`{REAL}`",
    "in HTML": f"<details><summary>Who</summary><p>Hello<br>{REAL}</p></details>",
    "in small print": "<sub>🤖 Generated with Claude Code</sub>",
    "after a byte order mark": f"\ufeff{REAL}",
}


@pytest.mark.parametrize("text", VISIBLE.values(), ids=VISIBLE)
def test_a_declaration_counts(text):
    assert built_by(body(text)) == "anthropic"


def test_a_tools_own_comment_counts():
    assert [piece.tool for piece in body(f"Adds retry. {MARKER}")] == ["cursor"]


@pytest.mark.parametrize("text", [f"Aayudha-Host: copilot\n{HINT}", "Assisted-by: Copilot:gpt-6"])
def test_a_model_is_declared_for_its_tool(text):
    assert [(piece.source, piece.tool, piece.model) for piece in body(text)] == [("body", "copilot", "gpt-6")]
