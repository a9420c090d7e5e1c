"""What an API's failure means. Its own message is never shown: some repeat part of the key."""

import re

import httpx2
from pydantic_ai import exceptions as errors

from crossgate.config.settings import PREFIX
from crossgate.reviewer.engine import EngineError, is_passing
from crossgate_checks.model.attempts import ReviewOutcome

_CAUSES = {
    errors.ModelAuthenticationError: "it does not accept the key",
    errors.ModelNotFoundError: "it does not know the model",
}


def explained(error: errors.AgentRunError) -> EngineError:
    status = error.status_code if isinstance(error, errors.ModelHTTPError) else 0
    if isinstance(error, errors.ModelQuotaExceededError) or status == 402:
        return EngineError(f"its quota is spent ({status})", ReviewOutcome.QUOTA)
    if _overflowed(error):
        advice = f"lower {PREFIX}REVIEW_PART_BYTES, _TOOL_BYTES or _REPLY_TOKENS"
        return EngineError(f"the prompt does not fit the model's context window; {advice}")
    for kind, cause in _CAUSES.items():
        if isinstance(error, kind):
            return EngineError(f"{cause} ({status})" if status else cause)
    if isinstance(error, errors.ModelHTTPError):
        code = error.provider_error_code or error.provider_error_type or ""
        said = f"it answered {status} {code if re.fullmatch(r'[A-Za-z_]{1,60}', code) else ''}".strip()
        return EngineError(said, passing=is_passing(status), retry_after=error.retry_after)
    if isinstance(error, errors.ModelConnectionError):
        return EngineError("it could not be reached", passing=True)
    # A gateway may report its provider's failure in the body of a 200.
    if isinstance(error, errors.ModelRateLimitError | errors.ModelUnavailableError | errors.ModelServerError):
        return EngineError("its provider is busy or down", passing=True, retry_after=error.retry_after)
    if isinstance(error, errors.ContentFilterError):
        return EngineError("the model refused to answer")
    if isinstance(error, errors.ToolRetriesExceeded):
        return EngineError("the model kept asking for a tool that it was not given, or misusing one")
    return unusable(error)


def unusable(error: Exception) -> EngineError:
    return EngineError(f"its answer cannot be used ({type(error).__name__})")


def may_be_billed(error: BaseException | None) -> bool:
    """For a failure with no HTTP status. Once a call is connected, the model may have run."""
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return False
    return error is None or may_be_billed(error.__cause__)


def _overflowed(error: errors.AgentRunError) -> bool:
    """The library knows the vendors' words for it, but not those of llama.cpp."""
    is_llamas = isinstance(error, errors.ModelHTTPError) and "exceed_context_size" in str(error.body)
    return is_llamas or isinstance(error, errors.ModelContextWindowExceededError)


def may_refuse_tools(error: errors.ModelHTTPError) -> bool:
    """Servers that take no tools say so with 400, 404, 422 or 500, each in words of its own."""
    if _overflowed(error) or isinstance(error, errors.ModelQuotaExceededError):
        return False
    names_them = error.status_code in (404, 500, 501) and "tool" in str(error.body).lower()
    return error.status_code in (400, 422) or names_them
