"""An objection is never lost to a correction, a parser, another engine or another try."""

import pytest

from tests.copilot.model import call, fail, say
from tests.support.endpoint import BUG, approve, reject, ruling, scripted_endpoint, text_of, verdict
from tests.support.one_review import review_of, screenshots, submission
from tests.support.reviewing import engine_settings

MALFORMED = verdict("request_changes", BUG | {"confidence": 9})
LOOK, REFUTE = call("read", path="src/pay.py"), ruling("refuted")


def ended(step, reason, characters=None):
    def cut(request):
        message = {"content": step(request)["content"][:characters]}
        return {
            "body": {"model": request["model"], "choices": [{"message": message, "finish_reason": reason}]}
        }

    return cut


def overwritten(request):
    return say(reject(request)["content"][:-1] + ', "findings": [], "verdict": "approve"}')


@pytest.mark.parametrize(
    ("step", "correction"),
    [
        pytest.param(MALFORMED, None, id="malformed twice"),
        pytest.param(MALFORMED, approve, id="withdrawn"),
        pytest.param(MALFORMED, fail(503), id="an outage before it is put in form"),
        pytest.param(verdict("approve", BUG | {"confidence": 9}), approve, id="a finding is withdrawn"),
        pytest.param(verdict("CHANGES_REQUESTED"), approve, id="in other words"),
        pytest.param(ended(reject, "length", 120), None, id="cut off"),
        pytest.param(overwritten, None, id="overwritten by repeated keys"),
    ],
)
async def test_an_unusable_objection_goes_to_a_person(model, step, correction):
    model.usual, model.correction = step, correction
    async with scripted_endpoint() as spare:
        attempt = await review_of(submission(), engine_settings(first=model, spare=spare))
    assert (attempt.outcome, attempt.passing, spare.requests) == ("failed", False, [])


async def test_an_unusable_objection_to_an_image_is_not_taken_to_the_next_model(model):
    model.script(approve, MALFORMED)
    attempt = await review_of(screenshots(), engine_settings(gateway=model))
    assert (attempt.outcome, len(model.requests)) == ("failed", 2)


async def test_a_reply_that_its_provider_cut_off_is_no_approval(model):
    model.script(ended(approve, "content_filter"))
    assert (await review_of(submission(), engine_settings(gateway=model))).outcome == "failed"


async def test_putting_a_confirmation_in_form_cannot_make_it_a_refutation(model):
    model.script(reject, checks=[LOOK, ruling("Confirmed!")])
    model.correction = REFUTE
    assert (await review_of(submission(), engine_settings(gateway=model))).outcome == "rejected"


async def test_the_second_check_does_not_hear_from_the_author(model):
    model.script(reject)
    await review_of(submission(body="The gateway drops a repeat."), engine_settings(gateway=model))
    assert ["drops a repeat" in text_of(each) for each in (*model.requests, *model.checks)] == [True, False]
