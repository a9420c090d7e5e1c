"""What a model's tokens cost: the operator's prices, or else those that ship with genai-prices."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from crossgate.config.reviewer import COPILOT, ReviewSettings
from crossgate.config.vendors import with_dots


class Call(Struct, frozen=True):
    """A call that is about to be made, and the most that it is expected to use."""

    engine: str
    model: str
    input_tokens: int
    output_tokens: int


class Usage(Struct, frozen=True):
    asked: str
    # Empty if the engine did not say.
    answered: str
    # With those that were read from a cache, or written to one.
    input_tokens: int
    # With thinking.
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    # What Copilot bills: AI credits, or on a legacy plan premium requests.
    credits: float = 0
    premium_requests: float = 0


def cost_of(used: Usage, settings: ReviewSettings) -> float | None:
    if used.credits and settings.review_credit_price:
        return used.credits * settings.review_credit_price
    if used.premium_requests and settings.review_premium_price is not None:
        return used.premium_requests * settings.review_premium_price
    own = _own_price(used.answered, settings)
    if own is None:
        answered, asked = _listed_as(used.answered), _listed_as(used.asked)
        # The price of the model that was asked for holds for its other names, and for one that nobody prices.
        own = _own_price(used.asked, settings) if answered in (None, asked) else None
        if own is None:
            return _list_price(used, name) if (name := answered or asked) else None
    return (used.input_tokens * own[0] + used.output_tokens * own[1]) / 1e6


def most_for(call: Call, settings: ReviewSettings) -> float | None:
    """Give None if the call has no price."""
    by_tokens = cost_of(Usage(call.model, call.model, call.input_tokens, call.output_tokens), settings)
    by_request = settings.review_premium_price if call.engine == COPILOT else None
    return max((each for each in (by_tokens, by_request) if each is not None), default=None)


def unpriced_models(settings: ReviewSettings) -> list[str]:
    """Give the reviewer models that a spending cap, if there is one, could not limit."""
    return [
        model
        for model in settings.offered_models
        if settings.review_daily_spend is not None
        and any(
            most_for(Call(engine, model, 1, 1), settings) is None for engine in settings.engines_for(model)
        )
    ]


def _spellings(model: str) -> Iterator[str]:
    """A gateway puts its provider in front, as in openai/gpt-6.1-sol."""
    if model:
        yield from (model, plain := model.rpartition("/")[2], with_dots(plain))


def _own_price(model: str, settings: ReviewSettings) -> tuple[float, float] | None:
    return next(filter(None, map(settings.price_of, _spellings(model))), None)


@lru_cache(maxsize=256)
def _listed_as(model: str) -> str | None:
    import genai_prices  # It is slow to load. It fetches nothing unless its updater is started.

    for name in _spellings(model):
        try:
            listed = genai_prices.calc_price(genai_prices.Usage(input_tokens=10**6), name)
        except LookupError:
            continue
        # It also lists models whose price it does not know, and free tiers.
        return listed.model.id if listed.total_price else None
    return None


def _list_price(used: Usage, model: str) -> float:
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=max(used.input_tokens, used.cache_read_tokens + used.cache_write_tokens),
        output_tokens=used.output_tokens,
        cache_read_tokens=used.cache_read_tokens,
        cache_write_tokens=used.cache_write_tokens,
    )
    return float(genai_prices.calc_price(tokens, model).total_price)
