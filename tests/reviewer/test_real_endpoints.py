"""What real endpoints send. The recorded replies are replayed whole, or with a verdict for their answer."""

import json

import pytest

from crossgate.reviewer.meter import Usage
from crossgate.sandbox.harness import GivenSettings
from tests.copilot.model import call
from tests.support.endpoint import approve, text_of, verdict
from tests.support.one_review import Watching, added, review_of, submission, words
from tests.support.reviewing import GEMINI, engine_settings
from tests.support.shared_data import shared_file


def recorded(name):
    return json.loads(shared_file(f"model-replies/{name}.json").read_text())


def refusal(status, message, **more):
    return {"status": status, "body": {"error": {"message": message, **more}}}


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("groq-think-in-content", lambda was, now: was.removesuffix("4") + now),
        ("mistral-content-list", lambda was, now: [was[0], {**was[1], "text": now}]),
        ("ollama-json-schema", lambda was, now: now),
    ],
)
async def test_a_verdict_is_read_past_the_models_thinking(model, name, answer):
    def step(request):
        message = (body := recorded(name))["choices"][0]["message"]
        message["content"] = answer(message["content"], approve(request)["content"])
        return {"body": body | {"usage": None}}  # The recorded count is that of a shorter prompt.

    model.script(step)
    attempt = await review_of(submission(), engine_settings(gateway=model))
    assert (attempt.outcome, attempt.reported, model.corrections) == (
        "approved",
        (recorded(name)["model"],),
        [],
    )


async def test_geminis_thinking_is_metered_and_its_call_without_an_id_is_answered(model):
    body = recorded("gemini-usage-without-thinking")
    body["choices"][0]["message"]["tool_calls"][0]["function"]["name"] = "list"
    body["usage"]["prompt_tokens"] += 1000
    body["usage"]["total_tokens"] += 1000
    model.script({"body": body})
    meter = Watching(GivenSettings(**engine_settings(gateway=model)))
    attempt = await review_of(submission(), engine_settings(gateway=model), GEMINI, meter=meter)
    assert (attempt.outcome, meter.events[1]) == ("approved", Usage(GEMINI, body["model"], 1035, 109 - 35))
    *_, asked, answered = model.requests[1]["messages"]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] != ""


@pytest.mark.parametrize(
    ("step", "outcome", "passing", "said"),
    [
        (lambda _: {"status": 429, "body": recorded("openrouter-429-temporary")}, "failed", True, "429"),
        (refusal(429, "Pay.", code="insufficient_quota", type="insufficient_quota"), "quota", False, "quota"),
        (
            lambda _: {"status": 400, "body": recorded("llamacpp-400-context")},
            "failed",
            False,
            "context window",
        ),
        (lambda _: {"body": recorded("llamacpp-json-schema") | {"usage": None}}, "failed", False, "cut off"),
        (lambda _: {"body": recorded("llamacpp-completion")}, "failed", False, "counted 32 tokens"),
        (lambda _: {"body": recorded("openrouter-429-temporary")}, "failed", True, "429"),
    ],
)
async def test_a_failure_is_named(model, step, outcome, passing, said):
    model.script(step)
    attempt = await review_of(submission(), engine_settings(gateway=model))
    assert (attempt.outcome, attempt.passing, len(model.requests)) == (outcome, passing, 1)
    assert said in attempt.detail


@pytest.mark.parametrize(
    "refused",
    [
        refusal(400, "gemma does not support tools"),
        refusal(404, "No endpoints found that support tool use"),
        refusal(422, "Extra inputs are not permitted"),
        refusal(500, "tools param requires --jinja flag"),
    ],
)
async def test_an_endpoint_with_no_tools_reviews_from_the_diff_alone(model, refused):
    model.usual = lambda request: refused if "tools" in request else approve(request)
    attempt = await review_of(submission(), engine_settings(gateway=model))
    assert (attempt.outcome, model.requests[1]["response_format"]["type"]) == ("approved", "json_schema")
    assert "from the diff alone: `the engine takes no tools`" in words(attempt)


@pytest.mark.parametrize(("kept", "outcome"), [(1, "approved"), (0.7, "failed"), (0.1, "failed")])
@pytest.mark.parametrize("by_tool", [False, True], ids=["in the diff", "after a tool"])
async def test_an_endpoint_that_counts_too_few_tokens_has_failed(model, kept, outcome, by_tool):
    text = "\n".join(f"value_{n} = compute({n})" for n in range(400))
    model.script(*[call("read", path="values.py")] * by_tool)
    model.usual = lambda request: verdict(usage={"prompt_tokens": int(len(text_of(request)) / 4 * kept)})(
        request
    )
    submitted = submission(repository={"values.py": text}) if by_tool else submission(added(text))
    attempt = await review_of(submitted, engine_settings(gateway=model))
    assert (attempt.outcome, "dropped part" in attempt.detail) == (outcome, outcome == "failed")
