"""Ways to get a second roll or an approval of something unread, and ways out of a rejection."""

import pytest

from crossgate.sandbox.git import Change
from crossgate.store.ownership import SoleOwner
from tests.support.endpoint import BUG, approve, reject, text_of, verdict
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY_PATH, add_repository
from tests.support.reviewing import BUILTIN, GPT, opened, pushed, until, work

UNREAD = "The built-in reviewer could not read every file: needs a person's approval"


async def test_an_approval_of_a_full_list_of_files_does_not_cover_one_past_it(world, model):
    pull = await opened(world, commits=[work(**{f"src/f{n}.py": f"{n}\n" for n in range(299)})])
    await pushed(world, pull, Change(BY_CLAUDE, {"zz/unread.py": "steal()\n"}))
    assert pull.check.title == UNREAD


async def test_emptying_a_binary_file_cannot_be_approved(world, model):
    repository = world.sandbox.add_repository(files={POLICY_PATH: BUILTIN, "keys.db": b"\0\1"})
    pull = repository.open_pull([Change(BY_CLAUDE, {"keys.db": b""})])
    await world.settle()
    assert pull.check.title == UNREAD


async def test_a_server_that_drops_the_start_of_a_long_prompt_cannot_approve(world, model):
    def sees_only_the_end(request):
        last_word = text_of(request).split()[-1]
        return approve({"messages": [{"content": f"BEGIN DATA {last_word}"}]})

    model.script(sees_only_the_end)
    assert (await opened(world)).check.title.startswith("Every review engine failed")


async def replaced(world, pull, change=None):
    pull.close()
    successor = pull.repository.open_pull([change] if change else [], branch=pull.branch, start=pull.head)
    await world.settle()
    return successor


async def test_rounds_and_findings_pass_to_a_new_pull_request_from_the_branch(either_database, model):
    world = either_database
    model.script(reject, reject, reject)
    pull = await opened(world)
    for version in (2, 3, 4):
        pull = await replaced(world, pull, work(version))
    assert pull.check.title == "The built-in reviewer rejected 3 rounds: needs a person's approval"
    assert "Rejections in #1, #2 and #3 count here too." in pull.check.summary
    assert ["It charges twice." in text_of(request) for request in model.requests] == [False, True, True]


async def test_a_new_pull_request_does_not_take_a_rejected_diff_to_an_app_instead(world, model):
    model.script(reject)
    pull = await opened(world, "reviewers: chatgpt-codex-connector\n" + BUILTIN)
    pull.close()
    successor = pull.repository.open_pull([], branch=pull.branch, start=pull.head)
    successor.review(CODEX)
    await world.settle()
    assert (successor.check.conclusion, len(model.requests)) == ("failure", 1)
    assert "given in #1" in successor.reviews[-1].body
    await pushed(world, successor, work(2))
    assert successor.check.conclusion == "success"


async def test_a_fix_that_was_approved_still_passes_in_a_new_pull_request(world, model):
    model.script(reject)
    pull = await opened(world)
    await pushed(world, pull, work(2))
    assert ((await replaced(world, pull)).check.conclusion, len(model.requests)) == ("success", 2)


async def test_a_replica_that_lost_the_repository_gives_no_second_verdict(world, model, monkeypatch):
    def lose_it(request):
        leases.clear()
        return reject(request)

    def lease(self, scope):
        leases.append(this := object())
        return lambda: this in leases

    leases = []
    monkeypatch.setattr(SoleOwner, "lease", lease)
    model.script(lose_it, approve)
    pull = await opened(world)
    await world.settle(within=60)
    assert (pull.check.conclusion, len(pull.reviews), len(model.requests)) == ("failure", 1, 1)


async def rejected_again(world):
    pull = await opened(world)
    await pushed(world, pull, work(2))
    await pushed(world, pull, work(1))
    return pull


async def rejected_while_observing(world):
    pull = await opened(world, BUILTIN + "mode: observe")
    pull.repository.commit_files({POLICY_PATH: BUILTIN})
    await world.settle()
    return pull


async def rejected_without_the_permission(world):
    world.sandbox.app.permissions["pull_requests"] = "read"
    return await opened(world)


@pytest.mark.parametrize("story", [rejected_again, rejected_while_observing, rejected_without_the_permission])
async def test_a_person_can_lift_a_rejection_that_has_no_review_to_dismiss(world, model, story):
    model.script(reject)
    pull = await story(world)
    world.sandbox.clock.advance(5)
    for by in ("outsider", CODEX):
        pull.review(by)
    await world.settle()
    assert pull.check.conclusion == "failure"
    assert "no change request to dismiss" in pull.check.summary
    pull.review("maintainer")
    await world.settle()
    assert pull.check.conclusion == "success"


async def test_a_persons_approval_does_not_lift_a_change_request(world, model):
    model.script(reject)
    pull = await opened(world)
    world.sandbox.clock.advance(5)
    pull.review("maintainer")
    await world.settle()
    assert (pull.check.conclusion, "to dismiss" in pull.check.summary) == ("failure", False)


async def test_a_new_base_cancels_the_review(world, model):
    model.open.clear()
    repository = add_repository(world, policy=BUILTIN)
    other = repository.open_pull([work(0)], draft=True)
    pull = repository.open_pull([work()])
    await until(world, lambda: model.waiting)
    pull.edit(base=other.branch)
    await until(world, lambda: len(model.requests) == 2)
    assert len(pull.reviews) == 0
    model.open.set()


async def test_a_gateways_name_for_the_model_does_not_escape_the_spending_cap(world, model):
    await world.restart(review_prices="gpt-*=2/10", review_daily_spend=0.005)
    model.usual = verdict(model=f"openai/{GPT}")
    pull = await opened(world)
    await pushed(world, pull, work(2))
    assert pull.check.title.startswith("The daily review budget is spent")


@pytest.mark.parametrize("tokens", [10**30, -(10**9)])
async def test_an_impossible_token_count_is_one_failed_review(world, model, tokens):
    def step(request):
        choices = [{"message": approve(request)}]
        return {"body": {"model": GPT, "choices": choices, "usage": {"prompt_tokens": tokens}}}

    model.usual = step
    pull = await opened(world)
    assert (pull.check.title.startswith("Every review engine failed"), len(model.requests)) == (True, 1)


async def test_a_change_request_on_a_diff_with_no_fingerprint_outlasts_a_rebase(world, model):
    model.script(reject)
    pull = await opened(world, commits=[work(**{f"src/z{n}.py": f"{n}\n" for n in range(300)})])
    pull.repository.advance()
    pull.rebase()
    await world.settle()
    assert (pull.check.conclusion, len(model.requests)) == ("failure", 1)
    assert [review.state for review in pull.reviews] == ["CHANGES_REQUESTED"]


async def test_the_longest_replies_fit_in_the_check_and_the_reviews(world, model):
    remarks = [BUG | {"line": n, "severity": "minor", "why": "🐛" * 2000} for n in range(100, 140)]
    model.usual = verdict("approve", *remarks, summary="🐛" * 2000)
    pull = await opened(world, BUILTIN + "approvals: 2")
    assert (pull.check.conclusion, len(pull.reviews)) == ("success", 2)
    assert max(len(pull.check.summary.encode()), *(len(each.body) for each in pull.reviews)) < 65_536
