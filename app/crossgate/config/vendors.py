"""The vendors whose own APIs are engines, and how each service spells a model's name."""

import re
from typing import NamedTuple


class Vendor(NamedTuple):
    url: str
    # The variables that its own SDK reads.
    url_variable: str
    keys: tuple[str, ...]
    models: tuple[str, ...]


VENDORS = {
    "anthropic": Vendor(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",), ("claude-*",)
    ),
    "openai": Vendor(
        "https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), ("gpt-*", "o[0-9]*")
    ),
    "google": Vendor(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        ("gemini-*",),
    ),
}


def with_dots(model: str) -> str:
    """Spell a model as Copilot and OpenRouter do: claude-opus-5.5. A date at the end is not a version."""
    return re.sub(r"(?<=-\d)-(?=\d\b)", ".", model) if model.startswith("claude-") else model


def with_dashes(model: str) -> str:
    """Spell a model as Anthropic does: claude-opus-5-5."""
    return model.replace(".", "-")
