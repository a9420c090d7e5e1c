"""Chat completions as gateways and local servers speak them, which is more loosely than OpenAI."""

import re
from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider

from crossgate.reviewer.engine import plausible

_OPENAIS_OWN = re.compile(r"gpt-\d|o\d")


class CompatibleProvider(OpenAIProvider):
    @staticmethod
    def model_profile(model_name: str) -> ModelProfile:
        """A name says little about what the server behind it takes, so send only what most do."""
        return OpenAIModelProfile(
            supports_json_schema_output=True,
            openai_supports_strict_tool_definition=False,
            # OpenAI's models refuse `max_tokens`, and many servers know no other name for it.
            openai_chat_supports_max_completion_tokens=bool(_OPENAIS_OWN.match(model_name)),
        )


class CompatibleModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        """Fill in the fields that a server may leave out, since nothing depends on them."""
        if not response.choices and isinstance(fault := getattr(response, "error", None), dict):
            # OpenRouter has sent its 200 by the time that its provider fails.
            code = fault.get("code")
            raise ModelHTTPError(code if isinstance(code, int) else 502, self.model_name, fault)
        response.id, response.object, response.model = (
            response.id or "",
            "chat.completion",
            response.model or "",
        )
        for index, choice in enumerate(response.choices or ()):
            choice.index = index
            if choice.message:
                choice.message.role = "assistant"
        if used := response.usage:
            # The library would take a count that it cannot use for none at all.
            given = (used.prompt_tokens or 0, used.completion_tokens or 0, used.total_tokens or 0)
            used.prompt_tokens, written, total = plausible(*given)
            # Gemini counts its thinking only in the total.
            used.completion_tokens = max(written, total - used.prompt_tokens)
            used.total_tokens = used.prompt_tokens + used.completion_tokens
        return super().validate_completion(response)
