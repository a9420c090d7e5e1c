"""An OpenAI-compatible endpoint, with structured output. Only a configured one imports this module."""

import msgspec
import openai
from msgspec import Struct

from crossgate.config.reviewer import Endpoint
from crossgate.reviewer.engine import QUOTA_STATUSES, EngineError, ModelReply, Prompt, Tokens
from crossgate.reviewer.meter import Call, Meter, Usage
from crossgate.reviewer.reply import SCHEMA
from crossgate_checks.model.attempts import ReviewOutcome


class _Message(Struct):
    content: str | None = None
    tool_calls: list[object] | None = None


class _Choice(Struct):
    message: _Message


class _Usage(Struct):
    prompt_tokens: Tokens = 0
    completion_tokens: Tokens = 0


class _Completion(Struct):
    """The SDK takes a reply's shape on trust, and a gateway may send anything."""

    choices: list[_Choice]
    model: str = ""
    usage: _Usage | None = None


class EndpointEngine:
    def __init__(self, endpoint: Endpoint) -> None:
        # With no key given, the SDK would send OPENAI_API_KEY, which may be meant for another endpoint.
        key = endpoint.key.get_secret_value().strip() if endpoint.key else "none"
        self._client = openai.AsyncOpenAI(
            base_url=str(endpoint.url), api_key=key, max_retries=1, timeout=None
        )
        self._completions = self._client.chat.completions.with_raw_response

    async def ask(self, model: str, prompt: Prompt, meter: Meter) -> ModelReply:
        await meter.reserve(Call("endpoint", model, len(prompt.material) // 3, 16_000))
        try:
            response = await self._completions.create(
                model=model,
                messages=[
                    {"role": "system", "content": prompt.instructions},
                    {"role": "user", "content": prompt.material},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "review", "strict": True, "schema": SCHEMA},
                },
            )
            completion = msgspec.json.decode(response.http_response.content, type=_Completion)
        except openai.APIStatusError as error:
            # Its message is left out: some repeat part of the key.
            outcome = ReviewOutcome.QUOTA if error.status_code in QUOTA_STATUSES else ReviewOutcome.FAILED
            raise EngineError(
                f"it answered {error.status_code} {error.code or ''!s:.60}".strip(),
                outcome,
                passing=error.status_code == 429 or error.status_code >= 500,
            ) from None
        except openai.OpenAIError:
            raise EngineError("it could not be reached", passing=True) from None
        except msgspec.DecodeError:
            raise EngineError("its answer is not a chat completion") from None
        if used := completion.usage:
            meter.add(Usage(model, completion.model, used.prompt_tokens, used.completion_tokens))
        if not completion.choices or completion.choices[0].message.tool_calls:
            raise EngineError("the model asked for a tool" if completion.choices else "its answer is empty")
        return ModelReply(completion.choices[0].message.content or "", completion.model)

    async def close(self) -> None:
        await self._client.close()
