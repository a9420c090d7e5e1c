"""Trailers that name a tool on one line and its model on another."""

from collections.abc import Iterable
from typing import NamedTuple

from crossgate_checks.attribution.names import Credit, names_a_model, pair
from crossgate_checks.catalog import Catalog, Tool

# "Tool" and "Model" are everyday words: they count as a pair, written as trailers are.
# "Model" also counts beside another sign of an agent.
PLAIN_KEYS = ("Tool", "Model")
KEYS = "aayudha-(?:host|model|critic-model)|coding-agent|tool|model"
# The key given to "model" when it is in another case, in bold or in a list.
LOOSE_MODEL = "loose-model"
LONE_KEYS = ("model", LOOSE_MODEL)


class Declaration(NamedTuple):
    line: str
    key: str
    value: str


def read_declarations(declarations: Iterable[Declaration], catalog: Catalog) -> list[tuple[str, Credit]]:
    """Join the lines that name a tool to the lines that name a model, wherever each stands."""
    found = []
    # For each key, the line that gave each value.
    given: dict[str, dict[str, str]] = {}
    for line, key, value in sorted(declarations):
        if key == "aayudha-critic-model":
            found.append((line, Credit(model=value, critic=True)))
        else:
            given.setdefault(key, {})[value] = line
    found += _joined(given.get("aayudha-host", {}), given.get("aayudha-model", {}), catalog)
    agents, models = given.get("coding-agent", {}), given.get("model", {})
    if models:
        agents |= {name: line for name, line in given.get("tool", {}).items() if catalog.tool(name)}
    return found + _joined(agents, models, catalog) if agents else found


def read_lone_models(
    declarations: Iterable[Declaration], text: str, signs: set[str], catalog: Catalog
) -> list[tuple[str, Credit]]:
    """Read the `Model` lines of a text in which other lines, its `signs`, credit an agent.

    A line away from the trailers may be part of a bug report, so it counts but is given to no tool.
    """
    lone = [
        each
        for each in sorted(declarations)
        if each.key in LONE_KEYS and each.line not in signs and names_a_model(each.value, catalog)
    ]
    if not lone:
        return []
    *earlier, last = (set(map(str.strip, part.split("\n"))) for part in text.strip().split("\n\n"))
    trailers = last.union(*(lines for lines in earlier if not signs.isdisjoint(lines)))
    return [
        (line, Credit(model=value, apart=line not in trailers))
        for line, key, value in lone
        if key == "model" or line in trailers
    ]


def _joined(hosts: dict[str, str], models: dict[str, str], catalog: Catalog) -> list[tuple[str, Credit]]:
    tools = {catalog.tool(name) or Tool(name.lower(), name.lower()): line for name, line in hosts.items()}
    tool_lines = {tool.id: line for tool, line in tools.items()}
    return [
        (models[credit.model] if credit.model else tool_lines[credit.tool or ""], credit)
        for credit in pair(tools, models)
    ]
