"""Trailers that name a tool on one line and its model on another."""

from collections.abc import Iterable
from typing import NamedTuple

from crossgate_checks.attribution.names import Credit, pair
from crossgate_checks.catalog import Catalog, Tool

# "Tool" and "Model" are everyday words: they count only as a pair, and only as trailers are written.
PLAIN_KEYS = ("Tool", "Model")
KEYS = "aayudha-(?:host|model|critic-model)|coding-agent|tool|model"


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


def _joined(hosts: dict[str, str], models: dict[str, str], catalog: Catalog) -> list[tuple[str, Credit]]:
    tools = {catalog.tool(name) or Tool(name.lower(), name.lower()): line for name, line in hosts.items()}
    tool_lines = {tool.id: line for tool, line in tools.items()}
    return [
        (models[credit.model] if credit.model else tool_lines[credit.tool or ""], credit)
        for credit in pair(tools, models)
    ]
