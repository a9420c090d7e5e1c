"""A squash has the builders that its commits had."""

from itertools import combinations

import msgspec
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from crossgate_checks.attribution import Identity, read_commit
from crossgate_checks.attribution.squash import MAX_SECTIONS
from crossgate_checks.model.evidence import Evidence
from crossgate_checks.rules.merging import trailers
from tests.attribution.reading import CATALOG, CLAUDE, CODEX, COPILOT, CURSOR, GITHUB, OPUS, PERSON, built_by
from tests.support.snapshots import decided

GLM_IN_CLAUDE = "Co-authored-by: Claude (glm-5) <noreply@anthropic.com>"
GPT_IN_COPILOT = "Assisted-by: Copilot:gpt-6"
DASHES = "-" * 9
AGENT = Identity("Copilot", f"198982749+Copilot{GITHUB}")
STAMPS = [
    "",
    CLAUDE,
    CODEX,
    COPILOT,
    CURSOR,
    OPUS,
    GLM_IN_CLAUDE,
    GPT_IN_COPILOT,
    f"{CURSOR}\n{OPUS}",
    f"{COPILOT}\nModel: kimi-k3",
    "Aayudha-Host: copilot",
    "Aayudha-Host: claude-code",
    "Aayudha-Host: opencode\nAayudha-Model: gemini-4-pro",
    "Prompted-by: @mina",
]


def read(*paragraphs, author=PERSON):
    return read_commit("c1", "\n\n".join(filter(None, paragraphs)), author, PERSON, CATALOG)


def by_github(messages):
    lines = [line for message in messages for line in message.splitlines() if line.startswith("Co-auth")]
    gathered = "\n".join(dict.fromkeys(lines))
    return ["Retry (#7)", *(f"* {message}" for message in messages), gathered and DASHES, gathered]


def logged(message, author=PERSON):
    heading = f"commit {'a1' * 20}\nAuthor: {author.name} <{author.email}>\nDate:   Mon Mar 2 10:00:00 2026"
    return heading + "\n" + "".join(f"\n    {line}" for line in message.splitlines())


def by_merge(messages):
    return ["Squashed commit of the following:", *map(logged, messages)]


def by_rebase(messages):
    return [f"# This is the commit message #{n}:\n\n{message}" for n, message in enumerate(messages)]


@seed(10)
@settings(max_examples=200, deadline=None)
@given(
    stamps=st.lists(st.sampled_from(STAMPS), min_size=2, max_size=4),
    squash=st.sampled_from([by_github, by_merge, by_rebase]),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_a_squash_has_the_families_of_its_commits(stamps, squash, end):
    messages = [f"Step {n}\n\n{stamp}".strip() for n, stamp in enumerate(stamps)]
    apart = {family for message in messages for family in built_by(read(message)).split()}
    whole = "\n\n".join(filter(None, squash(messages))).replace("\n", end)
    assert set(built_by(read(whole)).split()) == apart


BOTH = "anthropic unknown"
LAYOUTS = {
    "gathered co-authors": (["Retry (#7)", "Why.", DASHES, f"{CURSOR}\n{OPUS}"], BOTH),
    "one that no commit shows": (["Retry (#7)", "* A", "* B", OPUS, DASHES, f"{CURSOR}\n{OPUS}"], BOTH),
    "gathered with no dashes": (["Retry (#7)", "* A", "* B", OPUS, CURSOR], BOTH),
    "only the subjects kept": (["Retry (#7)", "* A\n* B", f"{CURSOR}\n{OPUS}"], BOTH),
    "a title with no number": (["Retry", "* A", CURSOR, "* B", OPUS], BOTH),
    "messages simply joined": (["A", CURSOR, "B", OPUS], BOTH),
    "a description's footer": (["Retry (#7)", "Made with Cursor", DASHES, OPUS], BOTH),
    "a stamp on git's message": ([*by_merge([f"A\n\n{OPUS}"]), CURSOR], BOTH),
    "an author in git's message": (["Retry", logged("A", AGENT), logged(f"B\n\n{OPUS}")], BOTH),
    "an author beside its model": ([*by_merge([]), logged(f"A\n\n{OPUS}", AGENT)], "anthropic"),
    "a quoted commit": (["Fix a regression from", logged("A", AGENT)], ""),
    "a description that declares": (["Retry (#7)", GPT_IN_COPILOT, DASHES, COPILOT], "openai"),
    "a description's unnamed agent": (["Retry (#7)", "Written by an AI.", DASHES, OPUS], "anthropic"),
    "one commit with a list": (["Retry", "* A", "* B", f"{CURSOR}\n{OPUS}"], "anthropic"),
    "a bullet with spaces": (["Retry (#7)", "*   A\n*   B", OPUS], "anthropic"),
}


@pytest.mark.parametrize(("paragraphs", "families"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout(paragraphs, families):
    assert built_by(read(*paragraphs)) == families


@pytest.mark.parametrize(
    ("paragraphs", "families"),
    [
        pytest.param(["* A", "* B", OPUS], BOTH, id="not another tool's model"),
        pytest.param(["* A", GPT_IN_COPILOT, "* B", GPT_IN_COPILOT], "openai", id="its own, in every commit"),
        pytest.param(["* A", GPT_IN_COPILOT, "* B"], "openai unknown", id="a silent commit may be its work"),
        pytest.param([OPUS], "anthropic", id="the model of the only commit"),
    ],
)
def test_what_the_author_of_a_squash_ran(paragraphs, families):
    assert built_by(read("Retry (#7)", *paragraphs, author=AGENT)) == families


def test_a_tool_marked_unknown_keeps_its_vendor_or_what_policy_gives_it():
    lines = "Assisted-by: claude-code:unknown\nAssisted-by: claude-code:glm-5\nAssisted-by: amp:unknown"
    assert built_by(read("Retry", lines), tools={"amp": ["google"]}) == "anthropic google zhipu"


def test_parts_are_stored_and_evidence_without_them_resolves_as_one_commit():
    evidence = read("Retry (#7)", "* A", CURSOR, "* B", OPUS)
    stored = msgspec.to_builtins(evidence)
    assert built_by(msgspec.convert(stored, list[Evidence])) == BOTH
    older = [{key: value for key, value in piece.items() if key != "part"} for piece in stored]
    assert built_by(msgspec.convert(older, list[Evidence])) == "anthropic"


@seed(10)
@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*STAMPS, "T (#7)", "* ", "* A", DASHES, " ", logged("A"), *["\n"] * 9])))
def test_no_layout_loses_a_model(pieces):
    assert "deepseek" in built_by(read("".join(pieces), "Assisted-by: Crush:deepseek-v5"))


def test_commits_past_the_limit_could_be_anyones():
    commits = [logged(OPUS)] * MAX_SECTIONS
    assert built_by(read("Retry", *commits[:-2])) == "anthropic"
    assert built_by(read("Retry", *commits, logged("A", Identity("Codex", "codex@openai.com")))) == BOTH


@pytest.mark.parametrize("stamps", list(combinations(STAMPS[1:], 2)))
def test_crossgates_own_squash_has_the_families_of_its_commits(stamps):
    evidence = [
        piece
        for n, stamp in enumerate(stamps)
        for piece in read_commit(f"c{n}", f"Step\n\n{stamp}", PERSON, PERSON, CATALOG)
    ]
    credits = [line for stamp in stamps for line in stamp.splitlines() if line.startswith("Co-auth")]
    for tools in {}, {"cursor": ["xai"], "copilot": ["meta"]}:
        lines = [*trailers(decided({"tools": tools}, evidence=evidence)), *credits]
        squashed = built_by(read("Retry (#7)", "* A\n* B", "\n".join(lines)), tools=tools)
        before, after = set(built_by(evidence, tools=tools).split()), set(squashed.split())
        # Beside an unknown model, a tool may also have run any that policy gives it.
        possible = {family for each in tools.values() for family in each if "unknown" in before}
        assert before <= after <= before | possible
