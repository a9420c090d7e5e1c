"""An engine over a model API. Pydantic AI runs the tool loop, and every call passes through `_Watched`."""

import re
from dataclasses import replace
from typing import Any

import msgspec
import pydantic_ai
from pydantic_ai import Agent, BinaryContent, ModelRetry, Tool, UsageLimits
from pydantic_ai.exceptions import AgentRunError, ModelHTTPError
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolReturnPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from crossgate.config.reviewer import Endpoint
from crossgate.config.settings import PREFIX
from crossgate.reviewer.engine import EngineError, ModelReply, Prompt, plausible
from crossgate.reviewer.engines.clients import client_for
from crossgate.reviewer.engines.failures import explained, may_be_billed, may_refuse_tools, unusable
from crossgate.reviewer.meter import Call, Meter, Usage
from crossgate.reviewer.reply import SCHEMAS, MalformedError, Reply, Rulings, read_reply
from crossgate.reviewer.tools import TOOLS, Toolbox

pydantic_ai.BANNER_ENABLED = False
_WORD_OR_BREAK = re.compile(r"[^\W_]+|\n\s*")


def fewest_tokens(text: str) -> int:
    """Give a lower bound: one token for each word and line break, and at most one for five characters."""
    return min(_WORD_OR_BREAK.subn("", text)[1], len(text) // 5)


class ApiEngine:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self._name, self._endpoint, self._client = name, endpoint, client_for(endpoint)

    async def ask(self, model: str, prompt: Prompt, meter: Meter) -> ModelReply:
        cap = meter.settings.review_reply_tokens
        wrapped = self._client.model(self._endpoint.name_for(model))
        watched = _Watched(
            wrapped, Call(self._name, model, 0, cap), prompt, meter, self._endpoint.api == "chat"
        )
        tools = [_tool(prompt.tools, name) for name in TOOLS] if prompt.tools else []
        agent = Agent(watched, instructions=prompt.instructions, tools=tools, retries=2)
        agent.instrument = False
        agent.output_validator(watched.in_form)
        images = [BinaryContent(image.data, media_type=image.media_type) for image in prompt.images]
        try:
            result = await agent.run(
                [prompt.material, *images] if images else prompt.material,
                model_settings=ModelSettings(max_tokens=cap),
                # The toolbox ends a loop sooner. This bounds the turns in which no tool runs.
                usage_limits=UsageLimits(request_limit=meter.settings.review_tool_calls + 20),
            )
        except AgentRunError as error:
            raise explained(error) from None
        *earlier, last = watched.answered
        return ModelReply(result.output, last, earlier, watched.refused_tools)

    async def close(self) -> None:
        await self._client.close()


def _tool(toolbox: Toolbox, name: str) -> Tool[Any]:
    async def call(**arguments: object) -> str:
        return await toolbox.call(name, arguments)

    tool = Tool.from_schema(call, name, TOOLS[name].description, TOOLS[name].schema, sequential=True)
    tool.strict = False
    return tool


class _Watched(WrapperModel):
    """One conversation's model. It meters each call, and notices a prompt that did not arrive whole."""

    def __init__(self, wrapped: Model, call: Call, prompt: Prompt, meter: Meter, is_compatible: bool) -> None:
        super().__init__(wrapped)
        self._call, self._prompt, self._meter, self._is_compatible = call, prompt, meter, is_compatible
        self._corrected = False
        self._last_total = 0
        self.answered: list[str] = []
        self.refused_tools = False

    def in_form(self, text: str) -> str:
        try:
            read_reply(text, self._prompt.ticket, Rulings if self._prompt.purpose == "check" else Reply)
        except MalformedError as error:
            if self._corrected:
                raise
            self._corrected = True
            raise ModelRetry(f"{error}. Give the same judgement as the one JSON object asked for.") from None
        return text

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        expected = max(self._prompt.expected_tokens(), self._last_total)
        await self._meter.reserve(msgspec.structs.replace(self._call, input_tokens=expected))
        settings, parameters = self._shaped(model_settings or {}, model_request_parameters)
        try:
            response = await self.wrapped.request(messages, settings, parameters)
        except ModelHTTPError as error:
            offered = self._is_compatible and parameters.function_tools and not self.answered
            if not (offered and may_refuse_tools(error)):
                raise
            self.refused_tools = True
            self._meter.release()
            return await self.request(messages, model_settings, model_request_parameters)
        except Exception as error:
            if may_be_billed(error):
                self._meter.assume_spent()
            if isinstance(error, AgentRunError | EngineError):
                raise
            # The library trips over a 200 that lacks the fields of its API.
            raise unusable(error) from None
        self._note(response, expected)
        self._require_whole(messages, response)
        for call in response.tool_calls:  # JSON that is not an object then reaches the tool, which says so.
            call.args = call.args_as_dict()
        return response

    def _shaped(
        self, settings: ModelSettings, parameters: ModelRequestParameters
    ) -> tuple[ModelSettings, ModelRequestParameters]:
        """Offer the tools while they last, and have the server enforce the reply's schema where it can."""
        toolbox, profile = self._prompt.tools, self.wrapped.profile
        concluding = self._corrected or self.refused_tools or (toolbox and toolbox.spent)
        if concluding and self._is_compatible:
            parameters = replace(parameters, function_tools=[])
        elif concluding and toolbox:
            settings = settings | {"tool_choice": "none"}
        # On many servers a schema silently rules out any call of a tool. Older Geminis refuse the pair.
        takes_both = not self._is_compatible and profile.get("google_supports_tool_combination", True)
        if profile.get("supports_json_schema_output") and (takes_both or not parameters.function_tools):
            shape = OutputObjectDefinition(SCHEMAS[self._prompt.purpose], name="review", strict=True)
            parameters = replace(parameters, output_mode="native", output_object=shape)
        return settings, parameters

    def _note(self, response: ModelResponse, expected: int) -> None:
        used = response.usage
        counts = plausible(
            used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens
        )
        self.answered.append(response.model_name or "")
        if any(counts):
            self._meter.add(Usage(self._call.model, self.answered[-1], *counts))
        else:
            self._meter.assume_spent()
        self._last_total = used.total_tokens
        if self._prompt.tools:
            self._prompt.tools.tokens += used.total_tokens or expected

    def _require_whole(self, messages: list[ModelMessage], response: ModelResponse) -> None:
        results = (
            str(part.content) for m in messages for part in m.parts if isinstance(part, ToolReturnPart)
        )
        sent = fewest_tokens("\n".join([self._prompt.instructions, self._prompt.material, *results]))
        if 0 < (counted := response.usage.input_tokens) < sent:
            raise EngineError(
                f"it dropped part of the prompt: it counted {counted:,} tokens of at least {sent:,};"
                f" raise its context window, or lower {PREFIX}REVIEW_PART_BYTES"
            )
        if not response.tool_calls:
            self._prompt.drafts.append(response.text or "")
        if response.finish_reason in ("content_filter", "error"):
            raise EngineError(f"the reply was cut off by its provider ({response.finish_reason})")
        if response.finish_reason == "length":
            raise EngineError(
                f"the reply was cut off, by the context window or by {PREFIX}REVIEW_REPLY_TOKENS"
                f" ({self._call.output_tokens:,})"
            )
