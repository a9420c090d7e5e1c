"""Finds the lines of a text that may credit an agent, in one pass, and turns them into evidence."""

import re
from collections.abc import Iterable
from functools import lru_cache

from crossgate_checks.attribution import lines
from crossgate_checks.attribution.names import Credit, pair
from crossgate_checks.catalog import UNNAMED_AGENT, Catalog, Tool
from crossgate_checks.evidence import UNKNOWN, Evidence

MAX_LINE = 200
MAX_LINES = 500

# Bullets, emoji, emphasis, a ticked box and simple tags. An unticked box is none of these.
_DECORATION = r"(?:[^\w\n<\[`\"'\u201c]++|_|\[x\]|\[(?! ?\])|</?(?:p|li|sub|sup|small|i|em|b|strong|div)>|:[a-z_]{3,20}:|[0-9]{1,3}[.)] ){0,8}+"
_DECLARATION = r"aayudha-(?:host|model|critic-model)|coding-agent|(?-i:Tool|Model)"
_KEY_END = r"[*_]{0,2} ?:"
_TRAILERS = {
    "person": (lines.PERSON_KEYS, lines.read_person_trailer),
    "helper": (lines.HELPER_KEYS, lines.read_helper_trailer),
    "agent": (lines.AGENT_KEYS, lines.read_agent_trailer),
    "maker": (lines.MAKER_KEYS, lines.read_maker_trailer),
}

# A line's credits, or the key and value of a declaration, whose meaning depends on its neighbours.
_Reading = frozenset[Credit] | tuple[str, str]
Found = list[tuple[str, Credit]]


class Reader:
    """Attribution under one catalog. Agents repeat their lines, so each is read once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        markers = "|".join(map(re.escape, sorted(catalog.markers, key=len, reverse=True)))
        keys = "|".join(f"(?P<{kind}>{keys})" for kind, (keys, _) in _TRAILERS.items())
        self._candidates = re.compile(
            rf"\n(?=[^\n]{{7}}){_DECORATION}(?P<text>(?:(?P<marker>{markers})"
            rf"|(?:{keys}|(?P<declaration>{_DECLARATION})){_KEY_END}|{lines.FOOTER})(?P<value>[^\n]*+))",
            re.IGNORECASE,
        )
        self._read_line = lru_cache(maxsize=4096)(self._read_line_anew)
        self.author = lru_cache(maxsize=4096)(self._author)
        self.committer = lru_cache(maxsize=4096)(self._committer)

    def scan(self, text: str) -> Found:
        text = "\n" + text.replace("\\n", "\n").replace("\r", "\n")
        candidates: set[str] = set()
        found: Found = []
        for match in self._candidates.finditer(text):
            candidates.add(match[0][: 2 * MAX_LINE])
            if len(candidates) > MAX_LINES:
                found.append((f"more than {MAX_LINES} attribution lines", Credit(model=UNKNOWN)))
                break
        declarations = []
        for candidate in candidates:
            line, reading = self._read_line(candidate)
            if isinstance(reading, tuple):
                declarations.append((line, *reading))
            else:
                found += [(line, credit) for credit in reading]
        return found + self._declared(declarations) if declarations else found

    def evidence(self, source: str, found: Found) -> tuple[Evidence, ...]:
        if len(found) > 1 and any(self._names_the_agent(credit) for _, credit in found):
            found = [(line, credit) for line, credit in found if credit != (UNNAMED_AGENT, None, False)]
        pieces = {Evidence(source, line, *credit) for line, credit in found}
        return tuple(sorted(pieces, key=lambda piece: (piece.line, piece.tool or "", piece.model or "")))

    def _names_the_agent(self, credit: Credit) -> bool:
        """Whether this explains a line that says only that some agent took part."""
        tool = self._catalog.tools.get(credit.tool or "")
        return not credit.critic and credit.tool != UNNAMED_AGENT and not (tool and tool.suggests)

    def _author(self, name: str, address: str) -> Found:
        credits = lines.read_identity(name[:MAX_LINE], address[:MAX_LINE], self._catalog)
        return [(_shown(f"Author: {name} <{address}>"), credit) for credit in credits]

    def _committer(self, name: str, address: str) -> Found:
        credits = lines.read_committer(name[:MAX_LINE], address[:MAX_LINE], self._catalog)
        return [(_shown(f"Committer: {name} <{address}>"), credit) for credit in credits]

    def _read_line_anew(self, candidate: str) -> tuple[str, _Reading]:
        match = self._candidates.match(candidate)
        return _shown(candidate), self._reading(match) if match else frozenset()

    def _reading(self, match: re.Match[str]) -> _Reading:
        if marker := match["marker"]:
            return frozenset({Credit(self._catalog.markers.get(marker.lower(), UNNAMED_AGENT))})
        value = " ".join(match["value"].split()).strip("*_` ")
        decoration = match.string[1 : match.start("text")]
        if key := match["declaration"]:
            # Indented or listed, these everyday words are settings that someone is describing.
            return frozenset() if decoration and key in ("Tool", "Model") else (key.lower(), value)
        for kind, (_, read) in _TRAILERS.items():
            if match[kind]:
                return frozenset(read(value, self._catalog))
        text = " ".join(match["text"].split())
        return frozenset(lines.read_footer(text, self._catalog, decorated=not decoration.isascii()))

    def _declared(self, declarations: Iterable[tuple[str, str, str]]) -> Found:
        """Join the lines that name a tool to the lines that name a model, wherever each stands."""
        hosts: dict[Tool, str] = {}
        models: dict[str, str] = {}
        plain_models: dict[str, str] = {}
        plain_tools: dict[Tool, str] = {}
        found: Found = []
        for line, key, value in sorted(declarations):
            tool = self._catalog.tool(value)
            if not value:
                continue
            if key == "aayudha-critic-model":
                found.append((line, Credit(model=value, critic=True)))
            elif key == "aayudha-model":
                models[value] = line
            elif key == "model":
                plain_models[value] = line
            elif key == "aayudha-host":
                hosts[tool or Tool(value.lower(), value)] = line
            elif key == "coding-agent" or tool:
                plain_tools[tool or Tool(value.lower(), value)] = line
        if not plain_models:
            plain_tools = {tool: line for tool, line in plain_tools.items() if not line.startswith("Tool")}
        for tools, named in ((hosts, models), (plain_tools, plain_models if plain_tools else {})):
            tool_lines = {tool.id: line for tool, line in tools.items()}
            for credit in pair(tools, named):
                found.append((named[credit.model] if credit.model else tool_lines[credit.tool or ""], credit))
        return found


def _shown(line: str) -> str:
    return line.strip()[:MAX_LINE]


@lru_cache(maxsize=8)
def reader_for(catalog: Catalog) -> Reader:
    return Reader(catalog)
