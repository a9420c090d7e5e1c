"""The ways to reach a model. Pydantic AI and each vendor's SDK are loaded only for an engine that is set."""

from typing import cast

from crossgate.config.reviewer import COPILOT, PluggedEngine, ReviewSettings
from crossgate.config.settings import PREFIX, SettingsError
from crossgate.config.vendors import VENDORS
from crossgate.reviewer.engine import Engine
from crossgate.reviewer.engines.copilot import CopilotEngine


def engine_named(name: str, settings: ReviewSettings) -> Engine:
    if name == COPILOT:
        return CopilotEngine()
    endpoint = settings.endpoint(name)
    if isinstance(endpoint, PluggedEngine):
        return cast(Engine, endpoint.engine)
    if name not in settings.review_endpoints and endpoint.key is None:
        raise SettingsError(f"{PREFIX}REVIEW_ENGINES: the engine {name} needs {VENDORS[name].keys[0]}")
    try:
        from crossgate.reviewer.engines.api import ApiEngine

        return ApiEngine(name, endpoint)
    except ImportError:
        cause = f"{name} needs Crossgate's `{endpoint.extra}` extra: pip install '.[{endpoint.extra}]'"
        raise SettingsError(f"{PREFIX}REVIEW_ENGINES: {cause}") from None
