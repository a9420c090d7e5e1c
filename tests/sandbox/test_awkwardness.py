"""The ways in which GitHub is not what a client would hope."""

import pytest

from crossgate.sandbox.git import Change
from crossgate.sandbox.model.errors import GitHubRefusalError
from tests.sandbox.client import READ

SHOP = '{ repository(owner: "acme", name: "shop") { %s } }'


async def test_the_commit_list_ends_at_250_and_only_paged_compare_goes_on(client, repo):
    pull = repo.open_pull(["Work"] * 260)
    commits = (await client.fields(pull, "commits(last: 1) { totalCount nodes { commit { oid } } }"))[
        "commits"
    ]
    assert commits == {"totalCount": 250, "nodes": [{"commit": {"oid": pull.commits[249].sha}}]}
    compare = f"/repos/acme/shop/compare/main...{pull.head.sha}"
    assert len((await client.get(compare)).json["commits"]) == 250
    pages = await client.every_page(f"{compare}?per_page=100")
    assert [commit["sha"] for page in pages for commit in page["commits"]] == [c.sha for c in pull.commits]
    assert ["files" in page for page in pages] == [True, False, False]


async def test_file_lists_end_at_300_and_3000(client, repo):
    pull = repo.open_pull([Change("Many", {f"f{number}": "x" for number in range(3001)})])
    assert len((await client.get("/repos/acme/shop/compare/main...pr-1")).json["files"]) == 300
    assert sum(map(len, await client.every_page("/repos/acme/shop/pulls/1/files?per_page=500"))) == 3000
    assert await client.fields(pull, "changedFiles files { totalCount }") == {
        "changedFiles": 3001,
        "files": {"totalCount": 3000},
    }


@pytest.mark.parametrize(
    ("summary", "status"), [("x" * 65_535, 201), ("é" * 32_768, 422)], ids=["fits", "bytes"]
)
async def test_a_summary_is_measured_in_bytes(client, repo, summary, status):
    reply = await client.post_check(
        repo, repo.open_pull().head.sha, output={"title": "T", "summary": summary}
    )
    assert reply.status == status


async def test_a_completed_run_does_not_reopen_but_a_new_run_replaces_it(client, repo):
    pull = repo.open_pull()
    run = (await client.post_check(repo, pull.head.sha, conclusion="success")).json
    patched = await client.rest("PATCH", run["url"], {"status": "in_progress"})
    assert (patched.status, pull.check.status, pull.check.conclusion) == (200, "completed", "success")
    await client.post_check(repo, pull.head.sha, status="in_progress")
    assert repo.open_pull([], start=pull.head).check.status == "in_progress"


def test_a_run_left_incomplete_for_14_days_goes_stale(sandbox, repo):
    pull = repo.open_pull()
    repo.checks.add(pull.head.sha, "crossgate", status="in_progress", app=sandbox.app)
    sandbox.clock.advance(14 * 86_400 - 1)
    assert pull.check.conclusion is None
    sandbox.clock.advance(1)
    assert pull.check.conclusion == "stale"


async def test_a_bot_has_a_different_login_in_each_api(sandbox, client, repo):
    pull = repo.open_pull(by="copilot-swe-agent[bot]")
    pull.review("claude[bot]")
    pull.review("claude")
    rest = (await client.get("/repos/acme/shop/pulls/1")).json["user"]
    assert (rest["login"], rest["id"], rest["type"]) == ("Copilot", 198982749, "Bot")
    assert await client.fields(
        pull, "author { login } reviews(first: 5) { nodes { author { __typename login } } }"
    ) == {
        "author": {"login": "copilot-swe-agent"},
        "reviews": {
            "nodes": [{"author": {"__typename": kind, "login": "claude"}} for kind in ("Bot", "User")]
        },
    }


async def test_a_deleted_account_is_null_or_the_ghost(sandbox, client, repo):
    pull = repo.open_pull()
    sandbox.accounts["author"].deleted = True
    assert await client.fields(pull, "author { login }") == {"author": None}
    assert (await client.get("/repos/acme/shop/pulls/1")).json["user"]["id"] == 10137


@pytest.mark.parametrize("state", ["approved", "changes_requested"])
def test_an_opener_cannot_judge_their_own_pull_request(repo, state):
    with pytest.raises(GitHubRefusalError, match="your own pull request"):
        repo.open_pull().review("author", state)


async def test_a_forks_pushes_leave_no_activity_and_no_suite(sandbox, client):
    repo = sandbox.add_repository(private=False)
    pull = repo.open_pull(by="outsider")
    pull.push(by="outsider")
    assert (await client.get("/repos/acme/shop/activity?ref=pr-1")).json == []
    assert (await client.get("/repos/outsider/shop/activity?ref=pr-1")).status == 404
    assert pull.head.sha not in repo.checks.suites
    suite = (await client.post_check(repo, pull.head.sha)).json["check_suite"]
    assert (suite["pull_requests"], suite["head_branch"]) == ([], None)


async def test_activity_names_each_pusher_and_times_can_tie(sandbox, client, repo):
    sandbox.clock.step = 0.25
    pull = repo.open_pull()
    pull.force_push(by="maintainer")
    pushes = (await client.get("/repos/acme/shop/activity?ref=refs/heads/pr-1")).json
    assert [(push["activity_type"], push["actor"]["login"]) for push in pushes] == [
        ("force_push", "maintainer"),
        ("branch_creation", "author"),
    ]
    assert pushes[0]["timestamp"] == pushes[1]["timestamp"]


async def test_the_original_body_and_the_last_99_are_kept_unless_erased(client, repo):
    pull, selection = repo.open_pull(body="original"), "userContentEdits(first: 100) { nodes { diff } }"
    assert await client.fields(pull, selection) == {"userContentEdits": {"nodes": []}}
    for number in range(120):
        pull.edit(body=str(number))
    pull.delete_revision(1)
    bodies = [edit["diff"] for edit in (await client.fields(pull, selection))["userContentEdits"]["nodes"]]
    assert bodies == [*map(str, range(119, 21, -1)), None, "original"]


async def test_a_pull_request_on_anothers_branch_joins_its_stack(client, repo):
    repo.advance(branch="release")
    lower = repo.open_pull(base="release", branch="lower")
    assert await client.fields(lower, "stack { baseRefName }") == {"stack": None}
    upper = repo.open_pull(base="lower")
    assert await client.fields(upper, "stack { baseRefName }") == {"stack": {"baseRefName": "release"}}
    lower.merge()
    repo.branches.delete("lower")
    assert await client.fields(upper, "baseRefName timelineItems(first: 9) { nodes { __typename } }") == {
        "baseRefName": "release",
        "timelineItems": {"nodes": [{"__typename": "AutomaticBaseChangeSucceededEvent"}]},
    }


def test_pushes_to_a_closed_pull_request_arrive_only_with_its_reopening(sandbox, repo):
    pull = repo.open_pull()
    pull.close()
    sandbox.webhooks.drop()
    pull.push()
    pull.push()
    pull.reopen()
    sent = [each.payload for each in sandbox.webhooks.pending if each.event == "pull_request"]
    assert [(each["action"], each["pull_request"]["commits"]) for each in sent] == [("reopened", 3)]


def test_merge_groups_chain_and_are_rebuilt_when_one_ahead_leaves(repo):
    first, second, third = (repo.queue.add(repo.open_pull()) for _ in range(3))
    assert (second.head.parents, third.head.parents) == ((first.head,), (second.head,))
    assert second.branch == f"gh-readonly-queue/main/pr-2-{first.head.sha}"
    second.pull.push()
    assert [(group.pull.number, group.head.parents) for group in repo.queue.groups[1:]] == [
        (3, (first.head,))
    ]
    assert (repo.queue.land().state, repo.branches["main"]) == ("MERGED", first.head)


@pytest.mark.parametrize(
    ("selection", "kind"),
    [
        ("pullRequests { nodes { number } }", "MISSING_PAGINATION_BOUNDARIES"),
        ("pullRequests(first: 101) { nodes { number } }", "EXCESSIVE_PAGINATION"),
        (
            "pullRequests(first: 100) { nodes { commits(first: 100) { nodes { commit "
            "{ authors(first: 100) { nodes { name } } } } } } }",
            "MAX_NODE_LIMIT_EXCEEDED",
        ),
        ("pullRequest(number: 9) { number }", "NOT_FOUND"),
    ],
)
async def test_graphql_refuses_with_a_200(client, repo, selection, kind):
    reply = await client.graphql(SHOP % selection)
    assert (reply.status, reply.json["errors"][0]["type"]) == (200, kind)


async def test_a_query_costs_its_possible_fetches_over_100(sandbox, client, repo):
    inner = "labels(first: 1) { totalCount } comments(first: 1) { totalCount } files(last: 1) { totalCount }"
    reply = await client.graphql(SHOP % f"pullRequests(first: 100) {{ nodes {{ {inner} }} }}")
    assert (reply.headers["x-ratelimit-remaining"], sandbox.requests[-1].points) == ("4997", 3)


async def test_the_usual_read_costs_one_point(sandbox, client, repo):
    repo.open_pull()
    variables = {"owner": "acme", "name": "shop", "number": 1, "branch": "pr-1", "check": "crossgate"}
    reply = await client.graphql(READ, "Pull", **variables)
    assert reply.json["data"]["repository"]["pullRequest"]["number"] == 1
    assert (sandbox.count("Pull"), sandbox.requests[-1].points) == (1, 1)
