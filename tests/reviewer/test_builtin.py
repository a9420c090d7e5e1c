"""The built-in reviewer's verdicts, through the real app, the sandbox and a scripted endpoint."""

import pytest

from crossgate.local.check import check_pull
from crossgate.sandbox.git import Change
from crossgate_checks.report import report
from tests.support.endpoint import BUG, approve, reject, text_of, verdict
from tests.support.pulls import BY_CLAUDE, BY_GPT, CODEX, add_repository, standings
from tests.support.reviewing import BUILTIN, GEMINI, GPT, inline_comments, opened, pushed, work
from tests.support.snapshots import CATALOG

OPENAI = "crossgate/openai[bot]"


async def test_claudes_work_passes_with_no_person(world, model):
    pull = await opened(world, title="Charge once", body="Closes a gap.")
    assert pull.check.conclusion == "success"
    assert pull.check.title == "Built by Anthropic: approved by Crossgate's OpenAI reviewer"
    assert (await world.decision(pull)).reason == "cross-family-approval"
    assert await standings(world, pull) == {OPENAI: "counts"}
    (request,), (review,) = model.requests, pull.reviews
    assert request["model"] == GPT
    assert all(text in text_of(request) for text in ("Charge once", "Closes a gap.", "2 +    charge(1)"))
    assert review.state == "COMMENTED"
    assert f"`{GPT}`, through `gateway`, **approved**" in review.body


async def test_a_bug_fails_with_inline_findings_and_a_fix_passes(world, model):
    model.script(verdict("request_changes", BUG, BUG | {"line": 90, "severity": "minor", "why": "Far off."}))
    pull = await opened(world)
    assert pull.check.conclusion == "failure"
    assert inline_comments(pull) == [
        {"path": "src/pay.py", "line": 2, "body": "**Serious**: `It charges twice.`"}
    ]
    assert "`src/pay.py:90` **Minor**: `Far off.`" in pull.reviews[0].body
    assert await standings(world, pull) == {OPENAI: "changes-requested"}

    await pushed(world, pull, work(2))
    assert 'EARLIER FINDING ["src/pay.py",2,"It charges twice."]' in text_of(model.requests[1])
    assert pull.check.conclusion == "success"
    assert [review.state for review in pull.reviews] == ["DISMISSED", "COMMENTED"]


async def test_a_line_that_github_refuses_goes_in_the_body(world, model):
    def push_meanwhile(request):
        world.sandbox.webhooks.muted.add("*")
        pull.push([Change(BY_CLAUDE, {"src/pay.py": "pass\n"})])
        return reject(request)

    model.script(push_meanwhile)
    pull = add_repository(world, policy=BUILTIN).open_pull([work()])
    await world.settle()
    assert inline_comments(pull) == []
    assert "It charges twice." in pull.reviews[0].body


async def test_the_check_command_does_not_list_the_apps_review_and_says_what_it_cannot_see(world, model):
    model.script(reject)
    pull = await opened(world)
    pull.review("house[bot]", body="Fine by me")
    decision = await check_pull("acme/shop#1", world.sandbox.user_token("maintainer"), world.sandbox.api_url)
    assert [str(review.reviewer) for review in decision.reviews] == ["house[bot]"]
    assert "not seen here" in report(decision, CATALOG).summary


async def test_listing_the_app_itself_gives_no_second_reviewer(world, model):
    model.script(reject)
    pull = await opened(world, BUILTIN + "reviewers: [{app: crossgate, families: google}]")
    assert await standings(world, pull) == {OPENAI: "changes-requested"}


@pytest.mark.parametrize(
    ("step", "conclusion"), [(approve, "success"), (reject, "failure")], ids=["approved", "rejected"]
)
async def test_a_diff_gets_one_verdict(either_database, model, step, conclusion):
    world = either_database
    model.script(step)
    model.usual = reject if step is approve else approve
    pull = await opened(world)
    pull.repository.advance()
    for again in (
        lambda: pull.edit(body="Please look again"),
        lambda: pull.reword(BY_CLAUDE + "\n"),
        pull.rebase,
        lambda: (pull.close(), pull.reopen()),
    ):
        again()
        await world.sweep()
        assert pull.check.conclusion == conclusion
    pull.close()
    twin = pull.repository.open_pull([work()])
    await world.settle()
    assert (twin.check.conclusion, len(model.requests), len(pull.reviews)) == (conclusion, 1, 1)
    assert "given in #1" in twin.reviews[0].body


async def test_an_old_diff_pushed_again_gets_its_old_verdict(world, model):
    model.script(reject, approve)
    pull = await opened(world)
    for version, conclusion in ((2, "success"), (1, "failure"), (2, "success")):
        await pushed(world, pull, work(version))
        assert pull.check.conclusion == conclusion
    assert len(model.requests) == 2


async def test_declaring_another_builder_does_not_roll_again(world, model):
    model.script(reject)
    pull = await opened(world)
    twin = pull.repository.open_pull([work(message=BY_GPT)])
    await world.settle()
    assert (twin.check.conclusion, model.models) == ("failure", [GPT])


async def test_twins_opened_together_share_one_review(world, model):
    repository = add_repository(world, policy=BUILTIN)
    twins = [repository.open_pull([work(message=f"{n}: {BY_CLAUDE}")]) for n in range(3)]
    await world.settle()
    assert ([twin.check.conclusion for twin in twins], model.models) == (["success"] * 3, [GPT])


async def test_a_reviewers_family_that_joins_the_builders_is_succeeded(world, model):
    model.script(reject)
    pull = await opened(world)
    await pushed(world, pull, work(2, BY_GPT))
    assert (pull.check.conclusion, model.models) == ("success", [GPT, GEMINI])
    assert "It charges twice." in text_of(model.requests[1])


async def test_an_unknown_builder_gets_two_families(world, model):
    pull = await opened(
        world, BUILTIN + "unknown_builder: two-families", [work(message="x\n\nAayudha-Model: auto")]
    )
    assert (pull.check.conclusion, model.models) == ("success", ["claude-opus-5.5", GPT])


async def test_three_rejected_rounds_go_to_a_person_whose_approval_then_passes(world, model):
    model.usual = reject
    pull = await opened(world, BUILTIN + "reviewers: chatgpt-codex-connector")
    pull.review("maintainer")
    await pushed(world, pull, work(2))
    assert pull.check.conclusion == "failure"
    await pushed(world, pull, work(3))
    assert pull.check.title == "The built-in reviewer rejected 3 rounds: needs a person's approval"
    await pushed(world, pull, work(4))
    pull.review(CODEX)
    await world.settle()
    assert ((await world.decision(pull)).reason, len(model.requests)) == ("needs-person", 3)
    pull.review("maintainer")
    await world.settle()
    assert pull.check.conclusion == "success"
    assert "CHANGES_REQUESTED" not in [review.state for review in pull.reviews]


@pytest.mark.parametrize(("by", "after_a_fix"), [("maintainer", "success"), ("author", None)])
async def test_a_dismissal_goes_to_a_person_and_an_authors_for_good(world, model, by, after_a_fix):
    model.script(reject)
    pull = await opened(world)
    pull.dismiss("crossgate[bot]", by=by)
    await world.settle()
    assert (
        pull.check.title == "The built-in reviewer's change request was dismissed: needs a person's approval"
    )
    await pushed(world, pull, work(2))
    assert pull.check.conclusion == after_a_fix


async def test_observe_mode_posts_nothing_that_blocks(world, model):
    model.script(reject)
    pull = await opened(world, BUILTIN + "mode: observe")
    assert (pull.check.conclusion, [review.state for review in pull.reviews]) == ("neutral", ["COMMENTED"])


async def test_an_outsider_costs_nothing_until_a_writer_adds_the_label(world, model):
    repository = add_repository(world, policy=BUILTIN)
    pull = repository.open_pull([work()], by="outsider")
    for by in ("outsider", "labeler[bot]"):
        pull.edit(labels=[], by=by)
        pull.edit(labels=["crossgate-review"], by=by)
        await world.settle()
        assert model.requests == []
        assert "adds the label `crossgate-review`" in pull.check.summary
    pull.edit(labels=[], by="maintainer")
    pull.edit(labels=["Crossgate-Review"], by="maintainer")
    await world.settle()
    assert (model.models, (await world.decision(pull)).reason) == ([GPT], "needs-person")


async def test_a_draft_is_reviewed_when_it_is_ready(world, model):
    pull = await opened(world, draft=True)
    assert model.requests == []
    pull.edit(draft=False)
    await world.settle()
    assert pull.check.conclusion == "success"


async def test_a_binary_file_cannot_be_approved(world, model):
    pull = await opened(world, commits=[work(**{"logo.png": b"\0\1"})])
    assert pull.check.title == "The built-in reviewer could not read every file: needs a person's approval"
    assert "`logo.png (binary, or with no text diff)`" in pull.reviews[0].body


async def test_a_plain_rename_and_an_empty_file_can(world, model):
    repository = world.sandbox.add_repository(files={".github/crossgate.yml": BUILTIN, "old.py": "x = 1\n"})
    pull = repository.open_pull([Change(BY_CLAUDE, {"__init__.py": ""}, rename={"old.py": "new.py"})])
    await world.settle()
    assert pull.check.conclusion == "success"
    assert 'FILE "new.py" (renamed from "old.py")' in text_of(model.requests[0])


async def test_files_past_githubs_list_cannot_be_approved(world, model):
    pull = await opened(world, commits=[work(**{f"src/f{n}.py": f"{n}\n" for n in range(305)})])
    assert (await world.decision(pull)).reason == "needs-person"
    assert "6 more (GitHub does not list them)" in pull.check.summary


async def test_without_the_permission_the_check_holds_the_findings_and_says_why(world, model):
    world.sandbox.app.permissions["pull_requests"] = "read"
    model.script(reject)
    pull = await opened(world)
    assert (pull.check.conclusion, pull.reviews) == ("failure", ())
    assert "It charges twice." in pull.check.summary
    assert "Pull requests: write" in pull.check.summary


async def test_two_verdicts_from_one_asked_model_are_both_posted(world, model):
    model.script(verdict(model=GEMINI), reject)
    pull = await opened(world, BUILTIN + "approvals: 2")
    assert (model.models, pull.check.conclusion) == ([GPT, GPT], "failure")
    assert [review.state for review in pull.reviews] == ["COMMENTED", "CHANGES_REQUESTED"]


async def test_a_change_request_outlasts_a_typo_in_the_policy_but_not_turning_it_off(world, model):
    model.script(reject)
    pull = await opened(world)
    for policy, state in (("review: {bultin: true}", "CHANGES_REQUESTED"), ("approvals: 1", "DISMISSED")):
        pull.repository.advance([Change("Edit the policy", {".github/crossgate.yml": policy})])
        await world.settle()
        assert [review.state for review in pull.reviews] == [state]
