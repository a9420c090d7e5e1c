"""Teams and CODEOWNERS through the real app: what is read, and what follows a change."""

from math import inf

import pytest

from crossgate.base.clock import DAY
from crossgate.local.check import check_pull
from crossgate.replay import replay, typed_policy
from crossgate.sandbox.git import Change
from crossgate.sandbox.scenarios.file import read_scenarios
from crossgate_checks.owners.file import MAX_BYTES
from crossgate_checks.text.yaml_document import YamlError
from tests.sandbox import specs
from tests.sandbox.conftest import client, sandbox  # noqa: F401
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH, add_repository, passing_pull
from tests.support.reviewing import requested

FROM_TEAM = 'rules: [{name: security, require: {from: "@Acme/Security"}}]\n'
BY_OWNERS = "rules: [{name: owners, require: {code_owners: true}}]\n"
FILE = ".github/CODEOWNERS"


def project(world, policy=BY_OWNERS, owners="* @acme/security\n", **files):
    repository = world.sandbox.add_repository("acme/shop", {POLICY_PATH: policy, FILE: owners, **files})
    team = repository.owner.team("security")
    team.members.update(world.sandbox.accounts[login] for login in ("Ada", "maintainer2"))
    team.grants[repository.id] = "write"
    return repository, team


async def approved(world, repository, *logins, change=BY_CLAUDE, **options):
    pull = repository.open_pull([change], **options)
    await world.settle()
    for login in logins:
        pull.review(login)
    await world.settle()
    return pull


def passes(pull):
    return pull.check.conclusion == "success"


def requests(world):
    return [request.name for request in world.sandbox.requests]


async def test_a_usual_evaluation_makes_one_read_and_other_policies_read_no_owners(lite):
    repository, _ = project(lite, owners="* @acme/security @admin\n")
    pull = await approved(lite, repository, "maintainer")
    lite.sandbox.clock.advance(30)
    lite.sandbox.requests.clear()
    pull.review("ada")
    await lite.settle()
    assert (passes(pull), requests(lite)) == (True, ["Pull", "update_check_run"])
    assert lite.sandbox.requests[0].points == 1

    other = lite.sandbox.add_repository("acme/plain", {POLICY_PATH: POLICY, FILE: "* @acme/security"})
    other.advance(branch="next")
    await passing_pull(lite, other, base="next")
    assert not {"OwnerFiles", "get_blob", "list_team_members"} & set(requests(lite))
    lite.sandbox.requests.clear()
    other.advance([Change("Own", {FILE: "* @admin"})], branch="next")
    await lite.settle()
    assert requests(lite) == []


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda team, _: team.remove("maintainer2"), id="the approver leaves"),
        pytest.param(lambda team, repository: team.set_permission(repository, "read"), id="it loses access"),
        pytest.param(lambda team, _: team.make_secret(), id="it becomes secret"),
        pytest.param(lambda team, _: team.delete(), id="it is deleted"),
    ],
)
async def test_a_change_of_team_withdraws_the_pass(lite, change):
    repository, team = project(lite, owners="* @acme/security @admin\n")
    pull = await approved(lite, repository, "maintainer2")
    assert passes(pull)
    change(team, repository)
    await lite.settle()
    assert not passes(pull)
    assert ("on line 1 of CODEOWNERS does not exist" in pull.check.summary) == (not repository.owner.teams)
    await lite.settle(within=700)
    assert (passes(pull), await lite.service.gate.next_due()) == (False, None)


async def test_a_child_teams_member_counts_until_they_leave_though_the_listing_lags(world):
    repository, team = project(world, FROM_TEAM)
    pull = await approved(world, repository, "maintainer")
    child = repository.owner.team("keys")
    child.parent = team
    child.add("maintainer")
    await world.settle()
    assert passes(pull)
    world.sandbox.clock.advance(5)
    team.listed_as = team.everyone
    child.remove("maintainer")
    await world.settle(within=90)
    assert "does not yet show" in pull.check.title + pull.check.summary
    team.listed_as = None
    await world.settle(within=700)
    assert (await world.decision(pull)).reason == "needs-person"


async def test_a_lost_departure_gives_no_new_pass_and_the_daily_reading_ends_an_old_one(lite):
    repository, team = project(lite, FROM_TEAM)
    old = await approved(lite, repository, "maintainer2")
    team.remove("maintainer2")
    lite.sandbox.webhooks.drop()
    lite.sandbox.clock.advance(61)
    assert (passes(await approved(lite, repository, "maintainer2")), passes(old)) == (False, True)
    team.add("maintainer2")
    await lite.settle(within=700)
    team.remove("maintainer2")
    lite.sandbox.webhooks.drop()
    lite.sandbox.clock.advance(DAY + 1)
    await lite.sweep(full=False)
    assert not passes(old)


@pytest.mark.parametrize(("base", "lost_for"), [("main", 900), ("release", DAY + 1)])
async def test_a_change_of_the_base_branchs_file_is_followed_when_delivered_lagging_or_lost(
    world, base, lost_for
):
    repository, _ = project(world)
    repository.advance(branch="release")
    own = Change(BY_CLAUDE, {"a.py": "x\n", FILE: "* @maintainer\n"})
    pull = await approved(world, repository, "maintainer", change=own, base=base)
    assert not passes(pull), "its own CODEOWNERS has no say"

    def give_to(login):
        world.sandbox.clock.advance(5)
        repository.advance([Change("Hand over", {FILE: f"* @{login}\n"})], branch=base, by="admin")

    give_to("maintainer")
    await world.settle()
    assert passes(pull)
    world.sandbox.faults.lag(repository)
    give_to("admin")
    await world.settle(within=30)
    assert not passes(pull)
    world.sandbox.faults.clear()
    give_to("maintainer")
    await world.settle(within=700)
    assert passes(pull)
    give_to("admin")
    world.sandbox.webhooks.drop()
    world.sandbox.clock.advance(lost_for)
    await world.sweep(full=False)
    assert not passes(pull)


async def test_the_first_file_is_read_whole_and_both_names_of_a_rename_need_their_owners(lite):
    long = "# Filler\n" * 70_000 + "/old/ @acme/security\n/new/ ADMIN@example.com\n/new/ maintainer\n"
    others = {"CODEOWNERS": long, "docs/CODEOWNERS": "* @maintainer", "old/a.py": "x\n"}
    repository, _ = project(lite, **others)
    repository.commit_files({FILE: None}, by="admin")
    move = Change(BY_CLAUDE, {}, {"old/a.py": "new/a.py"})
    pull = await approved(lite, repository, "maintainer", "admin", change=move)
    assert not passes(pull)
    assert "Line 70003 of `CODEOWNERS` is skipped" in pull.check.summary
    pull.review("ada")
    await lite.settle()
    assert passes(pull)
    repository.commit_files({FILE: "* @ada\n".ljust(MAX_BYTES + 1)})
    await lite.settle()
    assert (passes(pull), "larger than 3 MB" in pull.check.summary) == (False, True)


async def test_a_stack_needs_the_owners_on_the_branch_at_its_foot(lite):
    repository, _ = project(lite)
    lower = repository.open_pull([Change(BY_CLAUDE, {FILE: "* @maintainer\n"})])
    upper = repository.open_pull([BY_CLAUDE], base=lower.branch)
    upper.review("maintainer")
    await lite.settle()
    assert not passes(upper)
    upper.review("ada")
    await lite.settle()
    assert passes(upper)


async def test_an_author_who_is_the_only_owner_with_access_needs_another_person(lite):
    repository, _ = project(lite, POLICY + BY_OWNERS, "* @Author @departed\n")
    pull = await approved(lite, repository, CODEX)
    assert (await lite.decision(pull)).reason == "needs-person"
    pull.review("maintainer")
    await lite.settle()
    assert passes(pull)


async def test_teams_that_cannot_be_had_meet_nothing_and_the_check_says_why(lite):
    policy = 'rules: [{name: any, require: {from: ["@acme/securty", "@other/security", "@acme/security"]}}]'
    repository, _ = project(lite, policy)
    lite.sandbox.faults.fail(match=lambda request: request.path.endswith("/security/members"), times=inf)
    pull = await approved(lite, repository, "ada")
    await lite.settle(within=60)
    for words in ("did you mean @acme/security?", "not a team of the account that owns", "cannot be read"):
        assert words in pull.check.summary
    lite.sandbox.faults.clear()
    await lite.settle(within=700)
    assert (passes(pull), await lite.service.gate.next_due()) == (True, None)


async def test_a_personal_account_and_a_missing_permission_are_explained(lite):
    personal = lite.sandbox.owner("pat")
    personal.install()
    own = add_repository(lite, "pat/site", FROM_TEAM.replace("Acme", "pat"))
    assert "does not exist" in (await approved(lite, own, "maintainer")).check.summary
    del lite.sandbox.app.permissions["members"]
    assert "Members: read" in (await approved(lite, project(lite, FROM_TEAM)[0], "ada")).check.summary


async def test_those_who_can_meet_a_rule_are_asked_once_when_it_is_ready(lite):
    lite.sandbox.app.permissions["pull_requests"] = "write"
    named = "rules: [{name: a, require: {code_owners: true, from: [stranger, author, admin]}}]"
    repository, _ = project(lite, named, "* @acme/security @departed\n")
    pull = await approved(lite, repository, draft=True)
    assert requested(pull) == []
    pull.edit(draft=False)
    await lite.settle()
    assert (requested(pull), "stranger" in pull.check.summary) == (["admin", "security"], True)
    pull.push([BY_CLAUDE])
    await lite.sweep()
    assert requested(pull) == ["admin", "security"]
    repository.commit_files({POLICY_PATH: f"{named}\nmode: observe"})
    assert requested(await approved(lite, repository)) == []


async def test_check_reads_teams_and_replay_says_what_was_not_read(lite):
    repository, _ = project(lite, FROM_TEAM)
    await approved(lite, repository, "ada")
    token = lite.sandbox.user_token("maintainer")
    assert (await check_pull("acme/shop#1", token, lite.sandbox.api_url)).verdict == "pass"
    context = lite.service.gate.context
    same, other = [
        await replay(context.database, context.catalog, typed_policy(text), [repository.id])
        for text in (POLICY + FROM_TEAM, POLICY + BY_OWNERS)
    ]
    assert (same.changes, "had not been read" in str(same.warnings)) == ([], False)
    assert other.warnings[-1].startswith("CODEOWNERS had not been read for 1 changed decision")


def test_a_scenarios_teams_are_read_however_they_are_written(tmp_path):
    path = tmp_path / "story.yml"
    text = "scenarios:\n  - name: x\n    steps: [open]\n    teams: %s\n"
    path.write_text(text % '{"@acme/Core": "@ada", empty: null}')
    assert read_scenarios(path)[0].teams == {"core": ["ada"], "empty": []}
    path.write_text(text % "{other/core: [ada]}")
    with pytest.raises(YamlError, match="slug of a team"):
        read_scenarios(path)


async def test_the_sandboxs_teams_match_githubs_specification(sandbox, client):  # noqa: F811
    repository = sandbox.add_repository("acme/shop")
    team, child = repository.owner.team("core"), repository.owner.team("keys")
    child.parent = team
    child.add("ada")
    team.set_permission(repository, "write")
    names, token = {"org": "acme", "team_slug": "keys", "owner": "acme", "repo": "shop"}, await client.token()
    one = "/orgs/{org}/teams/{team_slug}"
    for path in ("/orgs/{org}/teams", one, f"{one}/members", "/repos/{owner}/{repo}/commits"):
        reply = await client.send("GET", path.format_map(names), token)
        assert (reply.status, bool(reply.json), specs.reply_faults("GET", path, 200, reply.json)) == (
            200,
            True,
            [],
        )
    team.make_secret()
    child.delete()
    assert [fault for each in sandbox.webhooks.pending for fault in specs.webhook_faults(each)] == []
