"""Reads the free text that names an agent: `Tool:model`, `Model via Tool`, `Tool (model: id)` and the like."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from crossgate_checks.catalog import UNNAMED_AGENT, Catalog, Tool

_LINK = re.compile(r"\(?(?:https?://|\b[a-z]+\.(?:ai|com|dev)/(?=code\b|claude-code\b))[^\s)>]*[)>]?")
_ASIDE = re.compile(r"\[bot\]|\[1m\]|=\d+%| on behalf of .*|[*`\"\u201c\u201d]", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:[^(,;&]|\([^)]*+\)?)++")
_AND = re.compile(r" and | \+ | / ", re.IGNORECASE)
_SEGMENTS = re.compile(
    r"[()\[\]<>,;&+|]| (?:via|in|using|with|through|on|running|powered by|-|\u2013|\u2014) ", re.IGNORECASE
)
_TRIMMED = re.compile(r"[^\W_](?:.*[^\W_])?")
_WORD = re.compile(r"[^\W_]+")
_ARTICLE = re.compile(r"(?:an?|the) ", re.IGNORECASE)
_VERSION = re.compile(r"(?<![0-9])[0-9](?![0-9])")
_MODEL_ID = re.compile(r"(?!v?[0-9])[\w.:@~]*[-/0-9][\w.:@/-]*")
_LONGEST_TOOL_NAME = 5
_MOST_PARTS = 12

# Words that describe an agent, or how it was run, without naming one.
_FILLER = frozenset(
    [
        "agent",
        "agents",
        "ai",
        "app",
        "assistance",
        "assistant",
        "assisted",
        "autonomous",
        "background",
        "beta",
        "bot",
        "cli",
        "cloud",
        "code",
        "coding",
        "context",
        "desktop",
        "editor",
        "extension",
        "generated",
        "help",
        "human",
        "ide",
        "llm",
        "mode",
        "model",
        "preview",
        "sdk",
        "supervised",
        "tool",
        "tooling",
        "tools",
        "v",
        "version",
        "web",
    ]
)
_TIERS = frozenset(
    [
        "chat",
        "coder",
        "flash",
        "high",
        "large",
        "lite",
        "max",
        "medium",
        "mini",
        "plus",
        "pro",
        "thinking",
        "turbo",
    ]
)
_NO_MODEL = frozenset({"unknown", "default", "n/a", "none", "synthetic", "unspecified"})


class Credit(NamedTuple):
    """A tool, a model, or the two together."""

    tool: str | None = None
    model: str | None = None
    critic: bool = False


class Mention(Struct):
    """What one clause names."""

    tools: list[Tool] = []
    models: list[str] = []
    # The clause's first part is a tool's or a model's name and nothing more, so this is not prose.
    exact: bool = False
    # No person would be called that.
    distinctive: bool = False


def pair(tools: Collection[Tool], models: Collection[str]) -> set[Credit]:
    """Give models to the tools named with them. Among several tools, a vendor's own stays a builder."""
    takers = [tool for tool in tools if len(tools) == 1 or not tool.family] if models else []
    owners: list[str | None] = [tool.id for tool in takers[:_MOST_PARTS]]
    paired = {Credit(owner, model) for owner in owners or [None] for model in models}
    return paired | {Credit(tool.id) for tool in tools if tool.id not in owners}


def credits_of(mentions: Iterable[Mention]) -> set[Credit]:
    return {credit for mention in mentions for credit in pair(set(mention.tools), mention.models)}


def has_filler(text: str) -> bool:
    return not _FILLER.isdisjoint(_WORD.findall(text.lower()))


def read_mentions(text: str, catalog: Catalog) -> list[Mention]:
    """Read a list of agents, such as `Codex, Crush (glm-5) and Cursor`. There is always one at least."""
    text = _ASIDE.sub("", _LINK.sub(" ", text))
    clauses = _CLAUSE.findall(_AND.sub(",", text))
    return [_read_clause(clause, catalog) for clause in clauses[:_MOST_PARTS]] or [Mention()]


def _read_clause(clause: str, catalog: Catalog) -> Mention:
    mention = Mention()
    segments = [found[0] for part in _SEGMENTS.split(clause) if (found := _TRIMMED.search(part))]
    # Claude, Gemini and Codex are tools when alone, and models when another tool runs them.
    either: list[tuple[Tool, str]] = []
    for position, segment in enumerate(segments[:_MOST_PARTS]):
        if article := _ARTICLE.match(segment):
            segment = segment[article.end() :]
        tool, model, exact = _read_segment(segment, catalog, first=position == 0)
        if tool and not model and _is_also_a_model(segment, catalog):
            either.append((tool, segment))
        else:
            mention.tools += [tool] if tool else []
            mention.models += [model] if model else []
        if position == 0:
            mention.exact = exact
        if (
            exact
            and not catalog.is_ambiguous(segment)
            and (position == 0 or (model and _VERSION.search(model)))
        ):
            mention.distinctive = True
    mention.tools = [
        tool for tool in mention.tools if tool.id != UNNAMED_AGENT or len(segments) == 1 or not either
    ]
    if any(not tool.family for tool in mention.tools):
        mention.models += [name for _, name in either]
    else:
        mention.tools += [tool for tool, _ in either]
    if mention.tools and all(tool.family for tool in mention.tools):
        mention.models = [
            model for model in mention.models if model.rpartition("/")[2].lower() not in _NO_MODEL
        ]
    return mention


def _read_segment(segment: str, catalog: Catalog, *, first: bool) -> tuple[Tool | None, str | None, bool]:
    """Find a tool, a model or both in text with no brackets, and say whether they are all of it."""
    before, colon, after = (part.strip() for part in segment.partition(":"))
    if colon and before.lower() in ("model", "models"):
        return None, after, _is_model_name(after, catalog)
    if colon and (tool := catalog.tool(before)):
        return tool, after, True
    if (
        colon
        and first
        and ": " not in segment
        and "/" not in before
        and not catalog.models.recognises(before)
    ):
        return Tool(before.lower(), before), after, _is_model_name(after, catalog)
    tool, name, rest = _leading_tool(segment, catalog)
    if tool and not rest:
        return tool, None, True
    if tool and _is_also_a_model(name, catalog) and len(catalog.models.lineages(segment)) == 1:
        if _is_filler(rest) and not rest[0].isdigit():
            return tool, None, True
        return None, segment, _is_model_name(segment, catalog)
    if tool and (catalog.models.recognises(rest) or catalog.models.is_router(rest)):
        return tool, rest, _is_model_name(rest, catalog)
    if tool:
        return tool, rest if _is_model_id(rest) else None, _is_filler(rest)
    if catalog.models.recognises(segment):
        return None, segment, _is_model_name(segment, catalog)
    is_model = catalog.models.is_router(segment) or _is_model_id(segment)
    return None, segment if is_model and not first else None, False


def _leading_tool(segment: str, catalog: Catalog) -> tuple[Tool | None, str, str]:
    """Split off the longest tool name that starts the text. Before a slash it is only a route."""
    ends = [word.end() for word in islice(_WORD.finditer(segment), _LONGEST_TOOL_NAME)]
    if "/" not in segment.partition(" ")[0]:
        for end in reversed(ends):
            if tool := catalog.tool(segment[:end]):
                return tool, segment[:end], segment[end:].lstrip(" -_./:")
    return None, "", segment


def _is_also_a_model(name: str, catalog: Catalog) -> bool:
    return name.isalpha() and catalog.models.recognises(name)


def _is_filler(text: str) -> bool:
    return all(word in _FILLER or word.lstrip("v").isdigit() for word in _WORD.findall(text.lower()))


def _is_model_id(text: str) -> bool:
    return _MODEL_ID.fullmatch(text) is not None and not _is_filler(text)


def _is_model_name(text: str, catalog: Catalog) -> bool:
    """Tell `Claude Opus 4.6` and `Gemini Pro` from Claude Marchand, claude40412 and a sentence."""
    if not catalog.models.recognises(text):
        return False
    words = text.lower().split()
    if _VERSION.search(text):
        # Code names follow the version, and at most a maker's name comes before the family's.
        return len(words) <= 5 and catalog.models.recognises(" ".join(words[:2]))
    parts = _WORD.findall(text.lower().rpartition("/")[2])
    return all(part.isalpha() and (part in _TIERS or catalog.models.recognises(part)) for part in parts)
