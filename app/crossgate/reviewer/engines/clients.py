"""A Pydantic AI model for each kind of API. No SDK tries a request again: the review's job does that."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from crossgate.config.reviewer import Endpoint

# The review's own time limit ends a call long before this. The SDKs treat "none" as their default.
_SECONDS = 86_400


class Client(NamedTuple):
    model: Callable[[str], Model]
    close: Callable[[], Awaitable[None]]


def client_for(endpoint: Endpoint) -> Client:
    # Make the client. It always gets a key, or the SDK would send one from its variable to another host.
    key = endpoint.key.get_secret_value().strip() if endpoint.key else "none"
    http = httpx2.AsyncClient(timeout=httpx2.Timeout(_SECONDS, connect=20), follow_redirects=True)
    http.event_hooks["response"].append(_stay_at_the_endpoint)
    make = {"anthropic": _anthropic, "google": _google, "openai": _openai, "chat": _chat}[endpoint.api]
    return Client(make(str(endpoint.url), key, http), http.aclose)


async def _stay_at_the_endpoint(response: httpx2.Response) -> None:
    """A redirect sends the code again, and Google's key with it. Without its target it is a plain failure."""
    if response.has_redirect_location:
        here = response.request.url
        there = here.join(response.headers["Location"])
        allowed = (here.scheme, here.host, here.port), ("https", here.host, None)
        if (there.scheme, there.host, there.port) not in allowed:
            del response.headers["Location"]


def _anthropic(url: str, key: str, http: httpx2.AsyncClient) -> Callable[[str], Model]:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(base_url=url, api_key=key, http_client=http, max_retries=0)
    provider = AnthropicProvider(anthropic_client=sdk)
    # Each turn sends the whole conversation again, and only Anthropic must be asked to cache it.
    settings = AnthropicModelSettings(anthropic_cache=True)
    return lambda name: AnthropicModel(name, provider=provider, settings=settings)


def _google(url: str, key: str, http: httpx2.AsyncClient) -> Callable[[str], Model]:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    once = HttpRetryOptions(attempts=1)
    provider = GoogleProvider(api_key=key, base_url=url, http_client=http, retry_options=once)
    return lambda name: GoogleModel(name, provider=provider)


def _openai(url: str, key: str, http: httpx2.AsyncClient) -> Callable[[str], Model]:
    """OpenAI's newer models take tools together with reasoning only through the Responses API."""
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(
        openai_client=AsyncOpenAI(base_url=url, api_key=key, http_client=http, max_retries=0)
    )
    settings: ModelSettings = OpenAIResponsesModelSettings(openai_store=False)
    return lambda name: OpenAIResponsesModel(name, provider=provider, settings=settings)


def _chat(url: str, key: str, http: httpx2.AsyncClient) -> Callable[[str], Model]:
    from openai import AsyncOpenAI

    from crossgate.reviewer.engines.compatible import CompatibleModel, CompatibleProvider

    sdk = AsyncOpenAI(base_url=url, api_key=key, http_client=http, max_retries=0)
    provider = CompatibleProvider(openai_client=sdk)
    return lambda name: CompatibleModel(name, provider=provider)
