"""Reads the free text that names an agent: `Tool:model`, `Model via Tool`, `Tool (model: id)` and so on."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from crossgate_checks.catalog import UNNAMED_AGENT, Catalog, Tool
from crossgate_checks.model.evidence import UNKNOWN

_ASIDE = re.compile(
    r"\(?(?:https?://|claude\.(?:ai|com)/)[^\s)>]*+[)>]?|\[bot\]|\[1m\]|=\d++%| on behalf of .*|[*`\"]"
)
_AND = re.compile(" (?:and|[+/\N{LARGE CIRCLE}]) ")
_CLAUSE = re.compile(r"(?:[^(,&]|\([^)]*+\)?|,(?= ?model:))++")
_SEGMENTS = re.compile(r"[ (](?:via|in|using|with|through|running|[-\u2013\u2014]) |[()\[\]<>,;&+|•·]")
_TRIMMED = re.compile(r"(?:\b(?:an?|the) )?([^\W_](?:.*[^\W_])?)", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_VERSION = re.compile(r"(?<![0-9])[0-9](?![0-9])")
# An id such as big-pickle, which is not a version or a UUID, or a title such as Zorp 2 Pro.
_MODEL_SHAPE = re.compile(
    r"(?!v?[0-9]|.*[0-9a-f]{8}-)(?=.*[-/0-9])[\w.:@~/-]++"
    r"|(?!Version )[A-Z][\w-]++ [A-Z]?[0-9](?:\.[0-9]++)?(?: \w++){0,2}"
)
# Words that describe an agent, or how it was run, without naming one.
_FILLER = re.compile(
    r"(?:(?:agents?|ai|app|assist(?:ance|ant|ed)|autonomous|background|beta|bot|cli|cloud|code|coding|desktop"
    r"|editor|extension|help|ide|llm|mode|model|preview|sdk|supervised|tool(?:ing|s)?|web|v?[0-9]++)\b\W*+)++",
    re.IGNORECASE,
)
_TIER = re.compile(
    "chat|coder|coding|flash|for|high|large|latest|lite|max|medium|mini|plus|pro|thinking|turbo|ultra"
)
_NO_MODEL = frozenset({"unknown", "unavailable", "unspecified", "default", "n/a", "none", "synthetic"})
_WORDS_IN_A_NAME = 5
_MOST_SEGMENTS = 8
_MOST_OWNERS = 4


class Credit(NamedTuple):
    """A tool, a model, or the two together."""

    tool: str | None = None
    model: str | None = None
    critic: bool = False
    # It neither takes a model from the lines beside it nor gives them one.
    apart: bool = False


class Mention(Struct):
    """What one clause names."""

    tools: list[Tool] = []
    models: list[str] = []
    # The clause starts with a tool's or a model's name and nothing more, so it is not prose.
    exact: bool = False
    # The name could not be a person's.
    distinctive: bool = False


class _Segment(NamedTuple):
    tool: Tool | None
    model: str | None
    exact: bool


def pair(tools: Collection[Tool], models: Collection[str]) -> set[Credit]:
    """Pair models with the tools named beside them. Among several, a vendor's own also counts alone."""
    owners = sorted(tool.id for tool in tools if models and (len(tools) == 1 or not tool.family))
    del owners[_MOST_OWNERS:]
    paired = {Credit(owner, model) for owner in owners for model in models}
    alone = {Credit(tool.id) for tool in tools if tool.id not in owners}
    return alone | (paired or {Credit(model=model) for model in models})


def credits_of(mentions: Iterable[Mention]) -> set[Credit]:
    return {credit for mention in mentions for credit in pair(set(mention.tools), mention.models)}


def read_mentions(text: str, catalog: Catalog) -> list[Mention]:
    """Read a list of agents, such as `Codex, Crush (glm-5) and Cursor`. There is always one at least."""
    mentions = []
    room = _MOST_SEGMENTS
    for clause in _CLAUSE.findall(_AND.sub(",", _ASIDE.sub("", text))):
        found = filter(None, map(_TRIMMED.search, filter(None, _SEGMENTS.split(clause))))
        segments = [segment[1] for segment in islice(found, room + 1)]
        mentions.append(_read_clause(segments[:room], catalog))
        room -= len(segments) or 1
        if room < 0:  # What is left unread could be anyone.
            return [*mentions, Mention(models=[UNKNOWN])]
    return mentions or [Mention()]


def _read_clause(segments: list[str], catalog: Catalog) -> Mention:
    mention = Mention()
    # Claude, Gemini and Codex are tools when alone, and models when another tool runs them.
    either: dict[str, Tool] = {}
    stranger = None
    for position, segment in enumerate(segments):
        tool, model, exact = _read_segment(segment, catalog, first=position == 0)
        if tool and not model and _is_also_a_model(segment, catalog):
            either[segment] = tool
        elif tool:
            mention.tools.append(tool)
        if model:
            mention.models.append(model)
        if position == 0:
            mention.exact = exact
            stranger = None if tool or model else segment
        if exact and model and _VERSION.search(model):
            mention.distinctive = True
        elif exact and position == 0:
            mention.distinctive = not catalog.is_ambiguous(segment.rstrip("0123456789.-_ "))
    if any(not tool.family and tool.id != UNNAMED_AGENT for tool in mention.tools):
        mention.models += either
    else:
        mention.tools += either.values()
    if stranger and mention.tools and not mention.models and _could_be_a_model(stranger, catalog):
        mention.models.append(stranger)  # As in "Zorp 2 via Codex".
    if mention.tools and all(tool.family for tool in mention.tools):
        mention.models = [m for m in mention.models if _NO_MODEL.isdisjoint((m.lower(), _unrouted(m)))]
    return mention


def _read_segment(segment: str, catalog: Catalog, *, first: bool) -> _Segment:
    """Find a tool, a model or both in text with no brackets, and say whether they are all of it."""
    models = catalog.models
    label, colon, value = (part.strip() for part in segment.partition(":"))
    if colon and label.lower() in ("model", "models"):
        return _Segment(None, value, _is_model_name(value, catalog))
    if colon and (tool := catalog.tool(label)):
        return _Segment(tool, value, True)
    if colon and "/" not in label and not models.recognises(label):
        if first and ": " not in segment:
            return _Segment(Tool(label.lower(), label), value, _is_model_name(value, catalog))
        segment = value  # The label is a vendor's name, or a word such as "Tool".

    tool, name, rest = _leading_tool(segment, catalog)
    if not tool:
        is_model = models.recognises(segment) or (not first and _could_be_a_model(segment, catalog))
        return _Segment(None, segment if is_model else None, is_model and _is_model_name(segment, catalog))
    if not rest or (_FILLER.fullmatch(rest) and not (rest[0].isdigit() and _is_also_a_model(name, catalog))):
        return _Segment(tool, None, True)
    if _is_also_a_model(name, catalog) and len(models.lineages(segment)) == 1:
        exact = _is_model_name(segment, catalog)
        if exact or " " not in segment or models.recognises(rest):
            return _Segment(None, segment, exact)
    if models.recognises(rest) or _could_be_a_model(rest, catalog):
        return _Segment(tool, rest, _is_model_name(rest, catalog))
    return _Segment(tool, None, False)


def _leading_tool(segment: str, catalog: Catalog) -> tuple[Tool | None, str, str]:
    """Split off the longest tool name that starts the text. Before a slash it is only a route."""
    if "/" not in segment.partition(" ")[0]:
        for word in reversed(list(islice(_WORD.finditer(segment), _WORDS_IN_A_NAME))):
            name = segment[: word.end()]
            if tool := catalog.tool(name):
                return tool, name, segment[word.end() :].lstrip(" -_./:")
    return None, "", segment


def _unrouted(model: str) -> str:
    return model.rpartition("/")[2].lower()


def _is_also_a_model(name: str, catalog: Catalog) -> bool:
    return name.isalpha() and catalog.models.recognises(name)


def _could_be_a_model(text: str, catalog: Catalog) -> bool:
    """Whether text that the catalog does not know is a router, or shaped like a model's id."""
    return catalog.models.is_router(text) or bool(
        _MODEL_SHAPE.fullmatch(text) and not _FILLER.fullmatch(text)
    )


def names_a_model(text: str, catalog: Catalog) -> bool:
    """Whether text is a model's name, known or not, and not a sentence or the name of a class."""
    name = text.partition("(")[0].strip()
    is_word = " " not in name and catalog.models.recognises(name)
    return is_word or _is_model_name(name, catalog) or _could_be_a_model(name, catalog)


def is_model_id(text: str) -> bool:
    """Whether a name is spelt like acme-coder or acme/zorp2, and not like a person or the worker crew/max."""
    name = text.rpartition("/")[2]
    return text.islower() and bool(_MODEL_SHAPE.fullmatch(name)) and not _FILLER.fullmatch(name)


def _is_model_name(text: str, catalog: Catalog) -> bool:
    """Tell `Claude Opus 4.6` and `Gemini Pro` from Claude Marchand, claude40412 and a sentence."""
    recognises = catalog.models.recognises
    words = text.split()
    if len(words) > _WORDS_IN_A_NAME or not recognises(text):
        return False
    if _VERSION.search(text):
        # Code names may follow the version, but at most a maker's name comes before the family's.
        return recognises(" ".join(words[:2]))
    parts = _WORD.findall(_unrouted(text))
    known = all(part.isalpha() and (_TIER.fullmatch(part) or recognises(part)) for part in parts)
    return known and catalog.family_of(text) != UNKNOWN
