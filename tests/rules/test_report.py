import re
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

from crossgate_checks.decision import CriticStanding, Exemption, PersonRule, Standing, unreadable
from crossgate_checks.model.evidence import Evidence
from crossgate_checks.model.snapshot import Actor, Retraction
from crossgate_checks.report import phrases, report
from crossgate_checks.text.markdown import literal
from tests.support.snapshots import (
    ADMIN,
    CATALOG,
    CLAUDE,
    CODEX,
    DEPENDABOT,
    EARLIER,
    HEAD,
    MAINTAINER,
    NOW,
    RABBIT,
    critic,
    decided,
    model,
    override,
    review,
    tool,
)


def text_of(policy=None, **changes):
    return report(decided(policy, **changes), CATALOG)


def rendered(markdown):
    """Render with GitHub's own parser, letting raw HTML through so that it would be seen."""
    html = cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)
    return ElementTree.fromstring(f"<body>{html}</body>")


def row(expected, policy=None, **changes):
    return pytest.param(expected, policy, changes, id=expected)


@pytest.mark.parametrize(
    ("title", "policy", "changes"),
    [
        row("Built by Anthropic: needs Codex, Gemini or a person"),
        row("Built by Anthropic: needs Codex and Gemini, or 2 people", {"approvals": 2}),
        row("Built by Anthropic: needs 3 approvals, a person's among them", {"approvals": 3}),
        row("Built by Anthropic: approved by Codex", reviews=[review(CODEX)]),
        row("Built by an unknown model: needs a person's approval", evidence=[tool("copilot")]),
        row(
            "Built by an unknown model: needs 2 of Claude, Codex and Gemini, or a person",
            {"unknown_builder": "two-families"},
            evidence=[tool("copilot")],
        ),
        row("No agent declared: needs a person's approval", evidence=[]),
        row("Automated update: needs Claude, Codex, Gemini or a person", opener=DEPENDABOT, evidence=[]),
        row("Opened without write access: needs a person's approval", opener_can_write=False),
        row(
            "Changes requested by maintainer: address them and ask for a new review",
            reviews=[review(MAINTAINER, "changes-requested")],
        ),
        row("Overridden by admin", overrides=[override()]),
        row("Draft: mark it ready for review", draft=True),
        row("No approval needed: it changes only exempt files", {"exempt": {"paths": "**"}}),
        row("The repository's policy is invalid: fix line 1 of .github/crossgate.yml", {"aprovals": 1}),
        row("Waiting for GitHub to say who pushed: Crossgate keeps asking", awaiting_pusher=True),
        row(
            "Observing, would wait. Built by Anthropic: needs Codex, Gemini or a person", {"mode": "observe"}
        ),
    ],
)
def test_the_title_says_what_to_do_next(title, policy, changes):
    assert text_of(policy, **changes).title == title


@pytest.mark.parametrize(
    ("words", "policy", "changes"),
    [
        row("Anthropic: Aayudha-Model: claude-sonnet-5.5 in commit aaaaaaa"),
        row("in the description of #7", evidence=[model("gpt-6-luna", "body", inherited_from=7)]),
        row("Codex (chatgpt-codex-connector): comment @codex review"),
        row("Nothing says who built 1 commit", commits=[EARLIER, HEAD]),
        row("Aayudha-Host: copilot Aayudha-Model: MODEL-NAME", evidence=[tool("copilot")]),
        row('models: {"acme-1": FAMILY}', evidence=[model("acme-1")]),
        row('may pick: tools: {"copilot": [FAMILY]}', evidence=[model("auto", tool="copilot")]),
        row("claude[bot] (Anthropic): same-family", reviews=[review(CLAUDE)]),
        row("the agents or the reviewers: AGENTS.md", paths=["AGENTS.md"]),
        row("line 1, aprovals: unknown key; did you mean approvals?", {"aprovals": 1}),
        row("the family of coderabbitai is unknown", {"reviewers": RABBIT.login}),
        row(
            "admin overrode the verdict: Sole maintainer. It has no effect",
            overrides=[override(coverage="stale")],
        ),
        row(
            "admin retracted Aayudha-Model: claude-sonnet-5.5: Pasted",
            retractions=[Retraction(model("claude-sonnet-5.5").key, ADMIN, "Pasted", NOW)],
        ),
        row("this policy does not count it", evidence=[critic("gpt-6-luna")]),
        row("AGENTLTL.yaml: 0 of 1 agent commit, not aaaaaaa", rules_digest="d"),
        row("the opener is taken as its pusher", pusher_assumed=True),
        row("Decided with no history", has_history=False),
    ],
)
def test_the_summary_explains(words, policy, changes):
    assert words in " ".join("".join(rendered(text_of(policy, **changes).summary).itertext()).split())


@pytest.mark.parametrize(
    ("decision", "status", "conclusion"),
    [
        (decided(reviews=[review(CODEX)]), "completed", "success"),
        (decided(), "in_progress", None),
        (decided({"aprovals": 1}), "completed", "failure"),
        (decided({"aprovals": 1, "mode": "observe"}), "completed", "failure"),
        (unreadable("502"), "completed", "action_required"),
        (unreadable("502", observe=True), "completed", "neutral"),
        (decided({"mode": "observe"}, reviews=[review(CODEX)]), "completed", "neutral"),
    ],
)
def test_only_observe_mode_is_neutral(decision, status, conclusion):
    text = report(decision, CATALOG)
    assert (text.status, text.conclusion) == (status, conclusion)


def test_every_code_has_words():
    assert set(phrases.PERSON_RULES) == set(PersonRule)
    assert set(phrases.STANDINGS) == set(Standing)
    assert set(phrases.CRITICS) == set(CriticStanding)
    assert set(phrases.EXEMPTIONS) == set(Exemption)


def assert_github_would_keep(text):
    assert len(text.title.encode()) <= 255
    assert len(text.summary.encode()) <= 65_535
    assert text.title.isprintable()
    assert "\0" not in text.summary
    assert (text.title, text.summary) == (text.title.strip(), text.summary.strip())


MARKUP = [
    "`",
    "``",
    "```",
    "\n",
    "\r",
    "\n\n",
    " ",
    "|",
    "\\",
    "*",
    "<!--",
    "\0",
    "\u202e",
    "\ud800",
    "{}",
    "-",
]
BAIT = "@EVIL #1 <img src=EVIL> [EVIL](https://EVIL.example) ![EVIL](x) www.EVIL.example :smile: $EVIL$"


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from([*MARKUP, BAIT]), min_size=1, max_size=8).map("".join))
@example("`" * 300 + BAIT)
@example(f"{BAIT}\n|a|b|\n|-|-|\n# {BAIT}")
def test_users_text_stays_text(hostile):
    pieces = [
        Evidence(HEAD, hostile, model=hostile),
        Evidence("body", hostile, tool=hostile, declared=(hostile,)),
    ]
    changes = {
        "evidence": [*pieces, Evidence(EARLIER, hostile, tool=hostile), critic(hostile)],
        "paths": [f".claude/{hostile}"],
        "gaps": [hostile],
        "reviews": [review(Actor(9, hostile), "changes-requested")],
        "overrides": [override(reason=hostile)],
        "retractions": [Retraction(critic(hostile).key, ADMIN, hostile, NOW)],
    }
    policies = [{"tools": {hostile: "meta"}}, {hostile: 1, "mode": hostile, "machine_users": hostile}]
    for decision in [unreadable(hostile), *(decided(policy, **changes) for policy in policies)]:
        text = report(decision, CATALOG)
        assert_github_would_keep(text)
        page = rendered(text.summary)
        assert {element.tag for element in page.iter()} <= {
            "body",
            "h3",
            "p",
            "ul",
            "li",
            "strong",
            "code",
            "br",
        }
        for span in page.iter("code"):
            span.text = ""
        assert not re.search("EVIL|@|#|`", "".join(page.itertext()), re.IGNORECASE)


@pytest.mark.parametrize("text", ["a`b", "`", "`` `", "a\\", "<b>&amp;</b>", "naïve 日本語"])
def test_a_literal_shows_what_was_written(text):
    assert rendered(literal(text)).find("p/code").text == text


def test_a_huge_report_fits_and_says_what_it_left_out():
    wide = [f"{n}" + "😀" * 300 for n in range(400)]
    text = text_of(
        evidence=[*map(model, wide), *map(critic, wide), model("gpt-6-luna")],
        reviews=[
            *(review(Actor(100 + n, name), "commented") for n, name in enumerate(wide)),
            review(Actor(99, "😀" * 300), "changes-requested"),
        ],
        overrides=[override(reason=name * 2) for name in wide],
        has_history=False,
    )
    assert_github_would_keep(text)
    assert text.summary.count("more left out") == 5
    for kept in ("**OpenAI**", "**changes-requested**", "no history"):
        assert kept in text.summary
