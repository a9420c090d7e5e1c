"""Who looks at a changed image, and what happens when nobody can."""

import pytest

from crossgate.reviewer.review import Earlier
from crossgate.sandbox.git import Change
from tests.copilot.model import fail
from tests.support.endpoint import BUG, approve, verdict
from tests.support.one_review import AFTER, BEFORE, review_of, screenshots, words
from tests.support.pulls import BY_CLAUDE
from tests.support.reviewing import BUILTIN, CLAUDE, GEMINI, GPT, engine_settings
from tests.support.vendors import heard

FLASH = "gemini-3.8-flash"


@pytest.mark.parametrize(
    ("steps", "barred", "asked", "passed_over"),
    [
        pytest.param([], "anthropic", [GEMINI], [], id="the first"),
        pytest.param([fail(404)], "anthropic", [GEMINI, FLASH], [GEMINI], id="the next"),
        pytest.param(
            [verdict("cannot_see"), fail(400)],
            "anthropic",
            [GEMINI, FLASH, GPT],
            [GEMINI, FLASH],
            id="its own",
        ),
        pytest.param(
            [verdict(model=CLAUDE)], "anthropic", [GEMINI, FLASH], [GEMINI], id="answered as the builder"
        ),
        pytest.param([], "google", [GPT], [GEMINI, FLASH], id="never the builder's family"),
    ],
)
async def test_which_model_looks(model, steps, barred, asked, passed_over):
    model.script(approve, *steps)
    attempt = await review_of(screenshots(), engine_settings(gateway=model), barred={barred})
    assert (attempt.outcome, attempt.reported, model.models) == ("approved", (GPT,), [GPT, *asked])
    assert f"looked at by `{asked[-1]}`" in words(attempt)
    assert all(name in said for name, said in zip(passed_over, attempt.fallbacks, strict=True))


async def test_a_finding_about_an_image_rejects(model):
    model.script(approve, verdict("approve", BUG | {"file": "shots/0.png", "line": 0}))
    attempt = await review_of(screenshots(), engine_settings(gateway=model))
    assert (attempt.outcome, attempt.findings[0].in_diff, model.checks) == ("rejected", False, [])


@pytest.mark.parametrize(
    ("status", "outcome", "passing"), [(400, "incomplete", False), (503, "failed", True)]
)
async def test_an_image_that_no_model_saw_is_not_approved(model, status, outcome, passing):
    model.script(approve, *[fail(status)] * 3)
    attempt = await review_of(screenshots(), engine_settings(gateway=model))
    assert (attempt.outcome, attempt.passing) == (outcome, passing)


async def test_every_image_up_to_the_limit_is_shown(model):
    attempt = await review_of(screenshots(21), engine_settings(gateway=model))
    assert (attempt.outcome, attempt.left_out) == (
        "incomplete",
        ("shots/20.png (past the limit of 20 images)",),
    )
    assert sum(heard(request).texts.count("image_url") for request in model.requests) == 40


@pytest.mark.parametrize(("reviewer", "looks"), [(GPT, GPT), (GEMINI, CLAUDE)])
async def test_a_second_verdict_has_another_family_look(model, reviewer, looks):
    settings = engine_settings(gateway=model)
    first = await review_of(screenshots(), settings, CLAUDE)
    earlier = Earlier([first], {"xai"})
    second = await review_of(screenshots(), settings, reviewer, barred={"xai", "anthropic"}, earlier=earlier)
    assert (first.image_models, second.image_models) == ((GEMINI,), (looks,))


async def test_an_updated_screenshot_passes_until_the_family_that_looked_is_named_a_builder(world, model):
    files = {".github/crossgate.yml": BUILTIN, "shot.png": BEFORE + b"\0"}
    pull = world.sandbox.add_repository(files=files).open_pull(
        [Change(BY_CLAUDE, {"shot.png": AFTER + b"\0"})]
    )
    await world.settle()
    look = heard(model.requests[-1])
    assert (pull.check.conclusion, look.shows(BEFORE + b"\0"), look.shows(AFTER + b"\0")) == (
        "success",
        True,
        True,
    )
    pull.reword(f"{BY_CLAUDE}\nAayudha-Model: {GEMINI}")
    await world.settle()
    assert (await world.decision(pull)).reason == "needs-person"
    assert "not independent" in pull.check.title
