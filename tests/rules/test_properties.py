from itertools import combinations

from hypothesis import assume, given, seed, settings
from hypothesis import strategies as st

from crossgate_checks.policy.apps import ListedApp, disjoint_apps
from crossgate_checks.report import report
from tests.support.snapshots import (
    APPS,
    CATALOG,
    CLAUDE,
    CODEX,
    EARLIER,
    GEMINI,
    HEAD,
    HOUSE,
    MAINTAINER,
    MAINTAINER2,
    critic,
    decided,
    model,
    pushed_by,
    review,
    tool,
)

QUICK = settings(max_examples=200, deadline=None, database=None)
OWN_MODEL = {CLAUDE: "claude-opus-5.5", CODEX: "gpt-6-luna", GEMINI: "gemini-4-argon"}
REVIEWERS = [MAINTAINER, MAINTAINER2, HOUSE, *OWN_MODEL]

policies = st.fixed_dictionaries(
    {
        "reviewers": st.sampled_from([["meta"], ["openai"], ["meta", "google"]]).map(
            lambda families: [*APPS, {"app": "house", "families": families}]
        ),
        "approvals": st.sampled_from([1, 1, 2, 3]),
        "unknown_builder": st.sampled_from(["person", "two-families"]),
        "undeclared": st.sampled_from(["person", "two-families", "any-reviewer"]),
        "critic": st.sampled_from(["show", "count"]),
        "agent_rules": st.sampled_from(["show", "show", "require"]),
        "tools": st.sampled_from([{}, {"copilot": ["anthropic"]}]),
    }
)
sources = st.sampled_from([HEAD, EARLIER, "body"])
names = st.sampled_from([*OWN_MODEL.values(), "auto"])
pieces = (
    st.builds(model, names, sources)
    | st.builds(critic, names, sources)
    | st.builds(tool, st.sampled_from(["copilot", "codex"]), sources)
)
reviews = st.builds(
    review,
    st.sampled_from(REVIEWERS),
    st.sampled_from(["approved", "approved", "approved", "dismissed", "commented"]),
    st.sampled_from(["current", "carried-over", "stale"]),
)
pulls = st.fixed_dictionaries(
    {
        "commits": st.just([EARLIER, HEAD]),
        "evidence": st.lists(pieces, max_size=4),
        "reviews": st.lists(reviews, max_size=3),
        "authors": st.lists(st.sampled_from(REVIEWERS).map(pushed_by), max_size=1),
        "paths": st.sampled_from([["src/a.py"], ["src/a.py"], ["AGENTS.md"]]),
    }
)


def plus(pull, **more):
    return pull | {key: [*pull[key], *added] for key, added in more.items()}


def assert_it_still_waits(policy, pull, approval):
    assume(decided(policy, **pull).verdict == "wait")
    assert decided(policy, **plus(pull, reviews=[approval])).verdict == "wait"


@seed(1)
@QUICK
@given(policies, pulls, st.sampled_from(list(OWN_MODEL)), sources)
def test_a_same_family_approval_never_turns_a_wait_into_a_pass(policy, pull, app, source):
    assert_it_still_waits(policy, plus(pull, evidence=[model(OWN_MODEL[app], source)]), review(app))


@seed(2)
@QUICK
@given(policies, pulls, st.sampled_from(REVIEWERS))
def test_an_authors_approval_never_turns_a_wait_into_a_pass(policy, pull, author):
    assert_it_still_waits(policy, plus(pull, authors=[pushed_by(author)]), review(author))


@seed(3)
@QUICK
@given(policies, pulls, st.sampled_from(REVIEWERS))
def test_a_stale_approval_never_turns_a_wait_into_a_pass(policy, pull, reviewer):
    assert_it_still_waits(policy, pull, review(reviewer, coverage="stale"))


@seed(4)
@QUICK
@given(policies, pulls, st.data())
def test_the_order_of_commits_and_evidence_does_not_matter(policy, pull, data):
    shuffled = pull | {key: data.draw(st.permutations(pull[key])) for key in ("commits", "evidence")}
    first, second = decided(policy, **pull), decided(policy, **shuffled)
    assert first == second
    assert report(first, CATALOG) == report(second, CATALOG)


@seed(5)
@QUICK
@given(policies, pulls)
def test_it_needs_review_exactly_when_the_apps_could_pass_it(policy, pull):
    before = decided(policy, **pull)
    assume(before.verdict == "wait")
    apps = [HOUSE, *OWN_MODEL]
    after = decided(policy, **plus(pull, reviews=map(review, apps)))
    assert (before.reason == "needs-review") == (after.verdict == "pass")
    asked = decided(
        policy, **plus(pull, reviews=[review(app) for app in apps if app.login in before.candidates])
    )
    assert asked.verdict == after.verdict


@seed(6)
@QUICK
@given(st.lists(st.frozensets(st.sampled_from("abcdefghijklmn"), min_size=1, max_size=3), max_size=7))
def test_the_choice_of_disjoint_apps_is_the_largest(family_sets):
    def disjoint(sets):
        return all(a.isdisjoint(b) for a, b in combinations(sets, 2))

    chosen = disjoint_apps(ListedApp(str(n), n, families, ()) for n, families in enumerate(family_sets))
    assert disjoint([app.families for app in chosen])
    assert not any(map(disjoint, combinations(family_sets, len(chosen) + 1)))
