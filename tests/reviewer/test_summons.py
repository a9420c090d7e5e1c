"""Asking listed apps and named people for a review."""

import pytest

from tests.sandbox import specs
from tests.sandbox.conftest import client, sandbox  # noqa: F401
from tests.support.pulls import BY_GPT
from tests.support.reviewing import GPT, opened, pushed, requested, work

RABBIT = "coderabbitai[bot]"
SUMMON = """
reviewers: [{app: sourcery-ai, families: anthropic}, {app: coderabbitai, families: openai}]
review: {summon: [sourcery-ai, coderabbitai]%s}
"""
PEOPLE = "review: {people: ['@Maintainer', author], teams: '@acme/security'}"


def comments(pull):
    return [comment.body for comment in pull.comments]


async def test_an_independent_app_is_summoned_once_for_each_diff(world):
    pull = await opened(world, SUMMON % "")
    assert pull.check.title == "Built by Anthropic: waiting for the review by CodeRabbit"
    pull.repository.advance()
    pull.rebase()
    await world.sweep()
    assert comments(pull) == ["@coderabbitai review"]
    await pushed(world, pull, work(2))
    assert comments(pull) == ["@coderabbitai review"] * 2
    pull.review(RABBIT)
    await world.settle(within=3600)
    assert pull.check.conclusion == "success"


async def test_a_summons_whose_reply_was_lost_is_not_repeated(world):
    world.sandbox.faults.fail(match="create_comment", applied=True)
    pull = await opened(world, SUMMON % "")
    await world.settle(within=60)
    assert comments(pull) == ["@coderabbitai review"]
    assert "Waiting for `coderabbitai` until" in pull.check.summary


async def test_silence_goes_to_a_person_across_a_restart_and_a_late_approval_counts(world):
    pull = await opened(world, SUMMON % ", summon_minutes: 10, people: maintainer")
    await world.restart()
    await world.settle(within=550)
    assert ((await world.decision(pull)).reason, requested(pull)) == ("needs-review", [])
    await world.settle(within=650)
    assert pull.check.title == "The request to CodeRabbit timed out: needs a person's approval"
    assert requested(pull) == ["maintainer"]
    pull.review(RABBIT)
    await world.settle()
    assert pull.check.conclusion == "success"


async def test_the_built_in_reviewer_takes_over_from_a_silent_app(world, model):
    pull = await opened(world, SUMMON % ", builtin: true")
    assert model.requests == []
    await world.settle(within=3600)
    assert (pull.check.conclusion, model.models) == ("success", [GPT])


async def test_an_app_that_objected_is_asked_again_after_a_push(world):
    pull = await opened(world, SUMMON % "")
    pull.review(RABBIT, "changes_requested")
    await world.settle()
    assert len(comments(pull)) == 1
    await pushed(world, pull, work(2))
    assert (len(comments(pull)), pull.check.conclusion) == (2, "failure")


@pytest.mark.parametrize(
    ("families", "expected"), [(", families: google", ["copilot-pull-request-reviewer[bot]"]), ("", [])]
)
async def test_copilot_gets_a_review_request_if_policy_gives_its_family(world, families, expected):
    slug = "copilot-pull-request-reviewer"
    pull = await opened(world, f"reviewers: [{{app: {slug}{families}}}]\nreview: {{summon: {slug}}}")
    assert (requested(pull), comments(pull)) == (expected, [])
    assert ("is never asked" in pull.check.summary) == (not expected)


async def test_no_app_of_a_builders_family_is_summoned(world):
    assert comments(await opened(world, SUMMON % "", [work(), work(2, BY_GPT)])) == []


async def test_a_labelled_outsiders_pull_request_gets_one_independent_app(world, model):
    pull = await opened(world, SUMMON % ", builtin: true", by="outsider")
    assert comments(pull) == []
    pull.edit(labels=["crossgate-review"], by="maintainer")
    await world.settle(within=3600)
    assert (comments(pull), model.requests) == (["@coderabbitai review"], [])
    assert pull.check.title == "Opened without write access: needs a person's approval"


async def test_people_and_teams_are_requested_once_and_never_an_author(world):
    pull = await opened(world, PEOPLE)
    await world.sweep()
    assert requested(pull) == ["maintainer", "security"]


async def test_a_request_that_github_refuses_is_explained(world):
    pull = await opened(world, "review: {people: stranger}")
    assert "may only be requested from collaborators" in pull.check.summary


async def test_a_missing_permission_is_said_and_goes_to_a_person(world):
    world.sandbox.app.permissions["pull_requests"] = "read"
    pull = await opened(world, SUMMON % "")
    assert (
        pull.check.title
        == "GitHub did not let Crossgate ask CodeRabbit for a review: needs a person's approval"
    )
    assert "Pull requests: write" in pull.check.summary


async def test_the_sandboxs_replies_match_githubs_specification(sandbox, client):  # noqa: F811
    sandbox.app.permissions["pull_requests"] = "write"
    pull = sandbox.add_repository().open_pull([work()])
    names = {"owner": "acme", "repo": "shop", "pull_number": 1, "issue_number": 1}
    on_pull = "/repos/{owner}/{repo}/pulls/{pull_number}"
    for method, path, body, status in (
        ("POST", on_pull + "/reviews", {"event": "REQUEST_CHANGES", "body": "No"}, 200),
        ("PUT", on_pull + "/reviews/{review_id}/dismissals", {"message": "Gone"}, 200),
        ("POST", on_pull + "/requested_reviewers", {"reviewers": ["maintainer"]}, 201),
        ("POST", "/repos/{owner}/{repo}/issues/{issue_number}/comments", {"body": "Hello"}, 201),
    ):
        url = path.format(**names, review_id=pull.reviews[0].id if pull.reviews else 0)
        reply = await client.rest(method, url, body)
        assert (reply.status, specs.reply_faults(method, path, status, reply.json)) == (status, [])
