"""The operator's settings for the built-in reviewer."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import AnyHttpUrl, BaseModel, BeforeValidator, Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from crossgate_checks.rules.choice import DEFAULT_REVIEWER_MODELS

COPILOT = "copilot"


def _words(written: Any) -> Any:
    return re.findall(r"[^,\s]+", written) if isinstance(written, str) else written


def _prices(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    entries = [re.fullmatch(r"(.+)=([\d.]+)/([\d.]+)", entry) for entry in _words(written)]
    if not all(entries):
        raise ValueError("write each price as MODEL=INPUT/OUTPUT, as in gpt-*=1.25/10")
    return {entry[1]: (entry[2], entry[3]) for entry in entries if entry}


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
    review_timeout_seconds: int = Field(default=300, gt=0)
    review_max_bytes: int = Field(default=400_000, gt=0)
    review_part_bytes: int = Field(default=100_000, ge=1000)
    review_concurrency: int = Field(default=8, gt=0)
    review_daily_reviews: int = Field(default=200, ge=0)
    review_daily_spend: Money | None = None
    review_prices: Annotated[dict[str, tuple[Money, Money]], NoDecode, BeforeValidator(_prices)] = {}
    review_premium_price: Money | None = None

    @field_validator("review_engines")
    @classmethod
    def _defined(cls, written: tuple[str, ...], known: ValidationInfo) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(name.lower() for name in written))
        for name in names:
            if name != COPILOT and name not in known.data.get("review_endpoints", names):
                raise ValueError(
                    f"each engine is `{COPILOT}`, or a NAME with CROSSGATE_REVIEW_ENDPOINTS__NAME__URL set"
                )
        return names

    def engines_for(self, model: str) -> list[str]:
        return [
            name
            for name in self.review_engines
            if name == COPILOT or any(_matches(model, glob) for glob in self.review_endpoints[name].models)
        ]

    @property
    def offered_models(self) -> tuple[str, ...]:
        return tuple(filter(self.engines_for, self.review_models))

    def price_of(self, model: str) -> tuple[float, float] | None:
        """Give the prices of a million input and output tokens, by the longest pattern that matches."""
        patterns = [glob for glob in self.review_prices if _matches(model, glob)]
        return self.review_prices[max(patterns, key=len)] if patterns else None


def _matches(model: str, glob: str) -> bool:
    return fnmatchcase(model.lower(), glob.lower())
