"""The engines' rows in `crossgate doctor`. No model is called, so it costs nothing."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from crossgate.config.catalog import current_catalog
from crossgate.config.reviewer import COPILOT, ReviewSettings
from crossgate.config.settings import PREFIX, SettingsError, from_environment
from crossgate.config.vendors import VENDORS
from crossgate.doctor.rows import Row
from crossgate.reviewer.engines.copilot import INSTALL, TOKEN
from crossgate.reviewer.prices import unpriced_models
from crossgate_checks.model.evidence import UNKNOWN

# Each package comes before its module, since looking for the module fails if the package is missing.
_SDKS = {"anthropic": ["anthropic"], "openai": ["openai"], "google": ["google", "google.genai"]}


def engine_rows() -> list[Row]:
    try:
        settings = from_environment(ReviewSettings)
    except SettingsError as error:
        return [Row("FAIL", "engine", str(error), "Correct that variable; see docs/reviewer.md.")]
    engines = [
        _copilot() if name == COPILOT else _endpoint(name, settings) for name in settings.review_engines
    ]
    return [*engines, *_models(settings)] if engines else []


def _copilot() -> Row:
    if shutil.which("copilot") is None:
        return Row("FAIL", "engine", "The Copilot CLI is not on PATH.", f"Run `{INSTALL}`.")
    if os.environ.get("COPILOT_PROVIDER_BASE_URL"):
        detail = "With a custom provider, the Copilot CLI reports the model asked for, whichever answered."
        return Row("WARN", "engine", detail, f"Put that provider under {PREFIX}REVIEW_ENDPOINTS instead.")
    if not os.environ.get(TOKEN):
        fix = "Set it to a token of an account with a Copilot subscription."
        return Row("FAIL", "engine", f"{TOKEN} is not set, so the Copilot CLI cannot sign in.", fix)
    return Row("PASS", "engine", f"The Copilot CLI is on PATH and {TOKEN} is set. No model was called.")


def _endpoint(name: str, settings: ReviewSettings) -> Row:
    endpoint = settings.endpoint(name)
    if name not in settings.review_endpoints and endpoint.key is None:
        variable = VENDORS[name].keys[0]
        return Row("FAIL", "engine", f"The engine {name} has no key.", f"Set {variable}.")
    if not all(map(find_spec, ("pydantic_ai", *_SDKS[endpoint.extra]))):
        detail = f"The endpoint {name} needs Crossgate's `{endpoint.extra}` extra."
        return Row("FAIL", "engine", detail, f"Run `pip install '.[{endpoint.extra}]'`.")
    return Row("PASS", "engine", f"The endpoint {name} is set. No model was called.")


def _models(settings: ReviewSettings) -> Iterator[Row]:
    for model in settings.review_models:
        if not settings.engines_for(model):
            fix = f"Add it to an endpoint's MODELS, or take it out of {PREFIX}REVIEW_MODELS."
            yield Row("WARN", "reviewer-model", f"No engine serves {model}.", fix)
        elif current_catalog().family_of(model) == UNKNOWN:
            fix = "Give its family under `models` in the policy."
            yield Row(
                "WARN", "reviewer-model", f"The family of {model} is unknown, so it is not chosen.", fix
            )
    for model in unpriced_models(settings):
        detail = f"{model} has no price, so the server does not start with {PREFIX}REVIEW_DAILY_SPEND."
        yield Row("FAIL", "reviewer-model", detail, f"Add it to {PREFIX}REVIEW_PRICES.")
