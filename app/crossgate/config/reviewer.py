"""The operator's settings for the built-in reviewer."""

import os
import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import (
    AnyHttpUrl,
    BaseModel,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from crossgate.config.vendors import VENDORS, with_dashes, with_dots
from crossgate_checks.rules.choice import DEFAULT_REVIEWER_MODELS

COPILOT = "copilot"
Api = Literal["chat", "anthropic", "openai", "google"]


def _words(written: Any) -> Any:
    return re.findall(r"[^,\s]+", written) if isinstance(written, str) else written


def _prices(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    entries = [re.fullmatch(r"(.+)=([\d.]+)/([\d.]+)", entry) for entry in _words(written)]
    if not all(entries):
        raise ValueError("write each price as MODEL=INPUT/OUTPUT, as in gpt-*=1.25/10")
    return {entry[1]: (entry[2], entry[3]) for entry in entries if entry}


def _names(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    pairs = [entry.partition("=") for entry in _words(written)]
    if not all(model and name for model, _, name in pairs):
        raise ValueError("write each as MODEL=NAME, as in claude-opus-5.5=anthropic/claude-opus-5.5")
    return {model.lower(): name for model, _, name in pairs}


def _token(written: Any) -> Any:
    """Drop the line end or spaces that came with a paste. What is left goes into a header."""
    if not isinstance(written, str):
        return written
    if not re.fullmatch(r"[ -~]+", written.strip()):
        raise ValueError("must be one line of ASCII text; paste it again")
    return written.strip()


Token = BeforeValidator(_token)
Words = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_words)]
Money = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Endpoint(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    url: AnyHttpUrl
    key: Annotated[SecretStr, Token] | None = None
    models: Words = ("*",)
    # What this endpoint calls a model.
    names: Annotated[dict[str, str], NoDecode, BeforeValidator(_names)] = {}

    @property
    def api(self) -> Api:
        return "openai" if self.url.host == "api.openai.com" else "chat"

    @property
    def extra(self) -> str:
        """The package's extra that installs its SDK, which has the same name."""
        return "openai" if self.api == "chat" else self.api

    def name_for(self, model: str) -> str:
        if name := self.names.get(model.lower()):
            return name
        if self.api == "anthropic" or self.url.host == "api.anthropic.com":
            return with_dashes(model)
        if self.url.host == "openrouter.ai":
            for vendor, known in VENDORS.items():
                if any(_matches(model, glob) for glob in known.models):
                    return f"{vendor}/{with_dots(model)}"
        return model


class VendorEndpoint(Endpoint, frozen=True):
    """A vendor's own API, set up by the variables that its SDK reads."""

    vendor: Api

    @property
    def api(self) -> Api:
        return self.vendor


def _vendor_endpoint(name: str) -> VendorEndpoint:
    vendor = VENDORS[name]
    variables = {"url": vendor.url_variable, "key": next(filter(os.environ.get, vendor.keys), vendor.keys[0])}
    given = {field: value for field, variable in variables.items() if (value := os.environ.get(variable))}
    try:
        return VendorEndpoint.model_validate(
            {"vendor": name, "url": vendor.url, "models": vendor.models} | given
        )
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise ValueError(f"{variables[str(fault['loc'][0])]}: {cause}") from None


class PluggedEngine(Endpoint, frozen=True):
    """An engine in this process. Only code can give one."""

    url: AnyHttpUrl = AnyHttpUrl("http://unused.invalid")
    engine: object = Field(exclude=True)


class ReviewSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CROSSGATE_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    review_endpoints: Annotated[dict[str, Endpoint], NoDecode] = {}
    review_engines: Words = ()
    review_models: Words = DEFAULT_REVIEWER_MODELS
    review_image_models: Words = ("gemini-4-argon", "gemini-3.8-flash")
    review_timeout_seconds: int = Field(default=600, gt=0)
    review_reply_tokens: int = Field(default=16_000, gt=0)
    review_tool_calls: int = Field(default=40, gt=0)
    review_tool_bytes: int = Field(default=200_000, gt=0)
    review_tool_tokens: int = Field(default=1_000_000, gt=0)
    review_max_bytes: int = Field(default=400_000, gt=0)
    review_part_bytes: int = Field(default=100_000, ge=1000)
    review_concurrency: int = Field(default=8, gt=0)
    review_daily_reviews: int = Field(default=200, ge=0)
    review_daily_spend: Money | None = None
    review_prices: Annotated[dict[str, tuple[Money, Money]], NoDecode, BeforeValidator(_prices)] = {}
    review_credit_price: Money = 0.01
    review_premium_price: Money | None = None

    @field_validator("review_engines")
    @classmethod
    def _defined(cls, written: tuple[str, ...], known: ValidationInfo) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(name.lower() for name in written))
        for name in names:
            if name == COPILOT or name in known.data.get("review_endpoints", names):
                continue
            if name not in VENDORS:
                built_in = ", ".join(f"`{each}`" for each in (COPILOT, *VENDORS))
                raise ValueError(
                    f"each engine is {built_in}, or a NAME with CROSSGATE_REVIEW_ENDPOINTS__NAME__URL set"
                )
            _vendor_endpoint(name)
        return names

    def endpoint(self, name: str) -> Endpoint:
        """An endpoint of the operator's own may have a vendor's name."""
        return self.review_endpoints.get(name) or _vendor_endpoint(name)

    def engines_for(self, model: str) -> list[str]:
        return [
            name
            for name in self.review_engines
            if name == COPILOT or any(_matches(model, glob) for glob in self._served_by(name))
        ]

    def _served_by(self, name: str) -> tuple[str, ...]:
        return (self.review_endpoints.get(name) or VENDORS[name]).models

    @property
    def offered_models(self) -> tuple[str, ...]:
        return tuple(filter(self.engines_for, self.review_models))

    def price_of(self, model: str) -> tuple[float, float] | None:
        """Give the prices of a million input and output tokens, by the longest pattern that matches."""
        patterns = [glob for glob in self.review_prices if _matches(model, glob)]
        return self.review_prices[max(patterns, key=len)] if patterns else None


def _matches(model: str, glob: str) -> bool:
    return fnmatchcase(model.lower(), glob.lower())
