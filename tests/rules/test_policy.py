import json

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from crossgate_checks.policy import POLICY_PATHS, LastValid, Policy, PolicyFile, effective_policy
from crossgate_checks.text.globs import compile_globs
from tests.support.snapshots import APPS, CATALOG, load

CLEAN = "mode: observe\nreviewers:\n  - app: claude\nmachine_users: [robot]\n"
BOMB = "a0: &a0 [x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\ufeff" + CLEAN, id="a byte order mark"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param("# Ours\n" + CLEAN.replace("\n", "  # why\n\n"), id="comments"),
        pytest.param(f"---\n{CLEAN}---\n", id="document markers"),
        pytest.param(CLEAN.replace("observe", "Observe").replace("robot", "ROBOT"), id="letter case"),
        pytest.param(
            CLEAN.replace("claude", "'@Claude[bot]'").replace("robot", "'@robot'"), id="@ and [bot]"
        ),
        pytest.param("mode: observe\nreviewers: claude\nmachine_users: robot", id="one value for a list"),
        pytest.param(CLEAN + "approvals:\nexempt:\n  paths:\ntools:\n  copilot:\n", id="keys left empty"),
        pytest.param(CLEAN + "approvals: '1'\ncommitters_may_approve: No\n", id="other spellings of scalars"),
        pytest.param(CLEAN.replace("app: claude", "<<: &base {app: claude}"), id="a merge key"),
    ],
)
def test_a_policy_reads_the_same_as_people_save_it(text):
    assert load(text).faults == ()
    assert load(text).policy.model_dump() == load(CLEAN).policy.model_dump()


@pytest.mark.parametrize("text", [None, "", "\ufeff", "# nothing\n", "---\n", "{}"])
def test_no_file_or_an_empty_one_gives_the_defaults(text):
    assert (load(text).policy.model_dump(), load(text).faults) == (Policy().model_dump(), ())


def test_a_branch_that_looks_like_a_number_stays_as_written():
    assert load("person_required: {branches: [1.10, no]}").policy.person_required.branches == ("1.10", "no")


FAULTS = [
    ("\naprovals: 1", 2, "aprovals", "did you mean `approvals`?"),
    ("aprovals:", 1, "aprovals", "did you mean `approvals`?"),
    ("reviewers:\n- app: claude\n  family: meta", 3, "reviewers[0].family", "did you mean `families`?"),
    ("reviewers:\n  app: claude\n  family: meta", 3, "reviewers[0].family", "did you mean `families`?"),
    ("exempt:\n  mode: observe", 2, "exempt.mode", "belongs at the top level"),
    ("mode: obsrve", 1, "mode", "did you mean `observe`?"),
    ("approvals: 0", 1, "approvals", "greater than or equal to 1"),
    ("approvals: true", 1, "approvals", "expected a whole number, not `true`"),
    ("- mode", 1, "", "expected keys with values, not a list"),
    ("reviewers:\n- id: 4", 2, "reviewers[0].app", "required"),
    ("reviewers: GitHub-Actions[bot]", 1, "reviewers[0].app", "can never be a reviewer"),
    ("reviewers: [{app: ci, id: 41898282}]", 1, "reviewers[0].id", "can never be a reviewer"),
    ("reviewers:\n- claude\n- Claude", 3, "reviewers[1]", "listed twice"),
    ("reviewers: [claude, {app: x, id: 209825114}]", 1, "reviewers[1]", "listed twice"),
    ("reviewers: claude, cursor", 1, "reviewers[0].app", "not one app's slug"),
    ("reviewers: [{app: x, families: antropic}]", 1, "reviewers[0].families[0]", "did you mean `anthropic`?"),
    ("reviewers: [{app: x, families: []}]", 1, "reviewers[0].families", "the list is empty"),
    ("tools:\n  cursor: []", 2, "tools.cursor", "the list is empty"),
    ("tools:\n  cursor: all", 2, "tools.cursor[0]", "unknown family"),
    ("tools:\n  cursor: meta\n  Copilot:\n  - meta\n  - claude", 5, "tools.Copilot[1]", "mean `anthropic`?"),
    ("tools: {cursor: meta, Cursor: google}", 1, "tools", "duplicate key"),
    ("models:\n  acme-*: open-ai", 2, "models.acme-*", "did you mean `openai`?"),
    ("locked: [mod]", 1, "locked[0]", "did you mean `mode`?"),
    ("machine_users: acme/bots", 1, "machine_users[0]", "not one account's login"),
    ("exempt:\n  paths: ['**', '!src/**']", 2, "exempt.paths[1]", "cannot be negated"),
    ("exempt:\n  paths: src\\auth", 2, "exempt.paths[0]", "separate folders with `/`"),
    (f"exempt:\n  paths: x{'{a,b}' * 39}", 2, "exempt.paths", "more than 500 patterns"),
    ("exempt:\n  paths: x{1..99999999999}", 2, "exempt.paths", "more than 500 patterns"),
    ("exempt:\n\tpaths: docs", 2, "", "a tab"),
    ("approvals: 1\nmode:\xa0observe\ncritic: show", 2, "", "a no-break space"),
    ("reviewers:\n\xa0\xa0- app: claude", 2, "", "a no-break space"),
    ("reviewers:\n  -\xa0claude", 2, "", "a no-break space"),
    ("approvals:\xa02", 1, "", "a no-break space"),
    ("  approvals: 2\nmode: observe", 2, "", "not in line with the first one"),
    ("```yaml\nmode: observe\n```", 1, "", "code fence"),
    ("reviewers:\n  - app: claude\n   id: 1", 3, "", "check the indentation"),
    ("mode: observe\n\nmode: enforce", 3, "mode", "first set on line 1"),
    ("machine_users: [@robot]", 1, "", "put the value in quotes"),
    ("reviewers: [claude[bot]]", 1, "", "put the value in quotes"),
    ("exempt:\n  paths: **/*.md", 2, "exempt.paths", "put the value in quotes"),
    ("mode: !!python/name:os.getcwd x", 1, "mode", "read as a tag"),
    ("mode: observe\n---\nmode: enforce", 3, "", "a second document"),
    ("\nmode: a\0", 2, "", "U+0000"),
    ("a: &a [*a]", 1, "a[0]", "an alias of nothing"),
    (BOMB, 5, "", "aliases expand to more than"),
    ("mode: " + "[" * 100_000, 1, "mode", "nested more than 20"),
    ("#" * 262_145, 1, "", "the limit is 256 KB"),
]


@pytest.mark.parametrize(("text", "line", "key", "words"), FAULTS, ids=[row[0][:50] for row in FAULTS])
def test_a_fault_names_its_line_key_and_cause(text, line, key, words):
    (fault,) = load(text).faults
    assert (fault.line, fault.key) == (line, key)
    assert words in fault.message


def test_every_fault_of_both_files_is_named():
    faults = load("tools: {cursor: gogle}\nmode: x\ncritc: show", "\napprovals: many").faults
    assert [(fault.origin, fault.line) for fault in faults] == [
        ("repository", 1),
        ("repository", 2),
        ("repository", 3),
        ("organisation", 2),
    ]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ((PolicyFile.from_bytes(POLICY_PATHS[0], CLEAN.encode("utf-16")),), "UTF-8"),
        ((PolicyFile(POLICY_PATHS[0], None, 10**6),), "256 KB"),
        (tuple(PolicyFile(path, "", 0) for path in POLICY_PATHS), "keep only one"),
    ],
)
def test_an_unreadable_file_is_not_an_absent_one(files, words):
    assert words in effective_policy((), files, CATALOG).faults[0].message


def test_a_repositorys_key_replaces_the_organisations_whole():
    effective = load({"exempt": {"paths": "a"}}, {"exempt": {"authors": "b"}, "approvals": 2})
    assert (effective.policy.exempt.authors, effective.policy.approvals) == ((), 2)
    sources = [effective.sources[key] for key in ("exempt", "approvals", "mode")]
    assert sources == ["repository", "organisation", "default"]


def test_a_locked_key_holds_even_at_its_default():
    effective = load({"mode": "observe", "locked": []}, {"locked": "Mode"})
    assert (effective.policy.mode, effective.policy.locked) == ("enforce", ("mode",))
    assert "`mode` is locked" in effective.warnings[0]


@pytest.mark.parametrize(
    ("organisation", "last_mode", "mode"),
    [
        pytest.param(None, None, "enforce", id="an invalid file cannot choose observe"),
        pytest.param(None, "observe", "observe", id="the last valid mode holds"),
        pytest.param({"locked": "mode"}, "observe", "enforce", id="a locked mode beats the last one"),
    ],
)
def test_the_mode_of_an_invalid_policy(organisation, last_mode, mode):
    assert (
        load("mode: observe\nx: 1", organisation, last=last_mode and LastValid(last_mode)).policy.mode == mode
    )


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"reviewers": []}, "only people can approve"),
        ({"reviewers": "coderabbitai"}, "give it `families`"),
        ({"reviewers": "codex"}, "did you mean `chatgpt-codex-connector`?"),
        ({"reviewers": {"app": "claude", "families": "meta"}}, "leaves out `anthropic`"),
        ({"reviewers": {"app": "claude", "accept": "comment"}}, "never counts"),
        ({"person_required": {"labels": "incident, security"}}, "may never match"),
        ({"approvals": 4}, "can give only 3"),
        ({"reviewers": "claude", "unknown_builder": "two-families"}, "can never be met"),
        (
            {"tools": {"copilot": ["anthropic", "openai", "google"]}},
            "no listed app can approve for `copilot`",
        ),
        ({"tools": {"copilto": "meta"}}, "did you mean `copilot`?"),
        ({"models": {"acme-*": "acme"}, "tools": {"cursor": "acme"}}, "independent of every other family"),
    ],
)
def test_a_warning(policy, words):
    (warning,) = load({"reviewers": APPS} | policy).warnings
    assert words in warning


def test_a_glob_built_to_backtrack_finishes():
    assert not compile_globs(("*a" * 99 + "b", "**/a/" * 39 + "b")).match("/".join(["a"] * 999 + ["a" * 250]))


WORDS = [*Policy.model_fields, "app", "families", "paths", "id", "claude", "meta", "1", "<<", "[key]"]
values = st.recursive(
    st.none() | st.sampled_from(WORDS) | st.text("{}[]*,.\\/!-a^:", max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
)
scraps = st.lists(
    st.sampled_from([*WORDS[:4], *"\n\t\r:-?[]{},&*!|>'\"%#\\ ", ": ", "%YAML 1.", "---", "\\U"])
)


@seed(1)
@settings(max_examples=400, deadline=None, database=None)
@given(values.map(json.dumps) | scraps.map("".join))
def test_any_text_gives_faults_or_a_policy_that_reads_back(text):
    effective = load(text)
    if effective.faults:
        assert all(fault.line >= 1 and fault.message for fault in effective.faults)
    else:
        assert load(effective.policy.model_dump_json()).policy.model_dump() == effective.policy.model_dump()
