"""How `rules` and `spot_check` are read, and how an organisation's rules meet a repository's."""

import pytest

from crossgate_checks.policy import Policy
from tests.support.snapshots import load

FIRST = "rules:\n  - name: first\n    require: {person: true}\n  - name: second\n"


@pytest.mark.parametrize(
    ("rest", "line", "message"),
    [
        ("when: {path: auth}\n    require: {person: true}", 5, "did you mean `paths`?"),
        ("require: {form: alice}", 5, "did you mean `from`?"),
        ("require: {person: true}\n    approvals: 2", 6, "belongs under the rule's `require`"),
        ("require: {person: true, paths: auth}", 5, "belongs under the rule's `when`"),
        ("when: {paths: auth}", 4, "this key is required"),
        ("require: {person: false}", 5, "it requires nothing"),
        ("require: {from: , approvals: 2}", 5, "`from` is empty"),
        ("require: {from: [], approvals: 2}", 5, "the list is empty"),
        ("require: {from: '@acme/Security Team'}", 5, 'did you mean `"@acme/security-team"`?'),
        ("require: {from: 'https://github.com/orgs/acme/teams/sec'}", 5, 'did you mean `"@acme/sec"`?'),
        ("require:\n      from: alice, bob", 6, "several names"),
        ("require:\n      from: @acme/security", 6, "quote"),
        ("require: {person: true}\n    when: {built_by: claude}", 6, "did you mean `anthropic`?"),
        ("require: {person: true}\n    when: {built_by: [agents]}", 6, "did you mean `agent`?"),
        ("require: {person: true}\n    when: {lines_over: 2k}", 6, "expected a whole number"),
        ("require: {person: true}\n    when: {files_over: -1}", 6, "greater than or equal to 0"),
        ("require: {person: true}\n    when: {paths: '^auth/.*$'}", 6, "not a regular expression"),
        ("require: {person: true}\n  - {name: First, require: {person: true}}", 6, "name of another rule"),
        ("require: {person: true}\nspot_check: 120%", 6, "less than or equal to 100"),
        ("require: {person: true}\nspot_check: some", 6, "expected a number"),
    ],
)
def test_a_fault_names_its_line(rest, line, message):
    (fault,) = load(f"{FIRST}    {rest}\n").faults
    assert (fault.line, message in fault.message) == (line, True), fault


def test_rules_that_are_keyed_by_name_are_told_to_be_a_list():
    last = load("rules:\n  security:\n    require: {person: true}\n").faults[-1]
    assert (last.line, last.message) == (2, "`rules` is a list; start this rule with `- name: security`")


def rules(*names, **require):
    return {"rules": [{"name": name, "require": require or {"person": True}} for name in names]}


def test_the_limits_are_stated():
    assert load(rules(*map(str, range(100)))).faults == ()
    assert "the limit is 100" in load(rules(*map(str, range(101)))).faults[0].message
    many = [{"name": str(n), "require": {"from": f"@acme/team-{n}"}} for n in range(52)]
    (fault,) = load({"rules": many}).faults
    assert (fault.key, "more than 50 teams" in fault.message) == ("rules[50]", True)


@pytest.mark.parametrize(
    ("repository", "organisation", "names"),
    [
        (rules("own"), rules("shared"), ["shared", "own"]),
        ({"rules": []}, rules("shared"), ["shared"]),
        (rules("same", approvals=1), rules("same"), ["same", "same"]),
        (rules("same"), rules("same"), ["same"]),
        (rules("own"), rules("shared") | {"locked": "rules"}, ["shared", "own"]),
        ({"rules": []}, rules("shared") | {"locked": "rules"}, ["shared"]),
    ],
)
def test_the_rules_of_both_files_apply(repository, organisation, names):
    effective = load(repository, organisation)
    assert ([rule.name for rule in effective.policy.rules], effective.faults) == (names, ())
    assert not any("locked" in each for each in effective.warnings)


def test_a_fault_is_laid_at_the_file_that_has_it():
    wrong = FIRST + "    when: {built_by: antropic}\n    require: {person: true}\n"
    for files, origin in (((wrong, rules("a")), "repository"), ((rules("a"), wrong), "organisation")):
        assert [(fault.origin, fault.line) for fault in load(*files).faults] == [(origin, 5)]


def test_a_policy_that_is_printed_reads_back_the_same():
    written = {"rules": [*rules("a")["rules"], {"name": "b", "require": {"from": "@Acme/Sec"}}]}
    policy = load(written | {"spot_check": "2.5 %"}).policy
    assert policy.spot_check == 2.5
    assert Policy.model_validate(policy.model_dump(mode="json")).model_dump() == policy.model_dump()


@pytest.mark.parametrize(
    ("policy", "warning"),
    [
        (rules("a", **{"from": "claude[bot]"}), "unless it is listed under `reviewers`"),
        (rules("a", **{"from": "alice", "approvals": 2}), "can never be met"),
        ({"instruction_files": "two-families"}, "does nothing without `review.builtin`"),
    ],
)
def test_what_can_never_be_met_gets_a_warning(policy, warning):
    assert any(warning in each for each in load(policy).warnings)
