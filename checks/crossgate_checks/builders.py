"""From evidence, as it was written, to the families that it stands for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from crossgate_checks.catalog import Catalog, Tool
from crossgate_checks.evidence import BODY, UNKNOWN, Builder, Evidence

_UNKNOWN = frozenset({UNKNOWN})

# The families of the models that one source names, by the tool that each was named for.
_Named = dict[str | None, set[str]]


def resolve(
    evidence: Iterable[Evidence],
    catalog: Catalog,
    *,
    tools: Mapping[str, Collection[str]] = {},
    models: Mapping[str, str] = {},
) -> tuple[Builder, ...]:
    """Give each piece its families, in an order that does not depend on the order given."""

    def tool_of(name: str | None) -> Tool:
        return catalog.tool(name or "") or Tool((name or "").lower(), name or "")

    enabled: dict[str, set[str]] = defaultdict(set)
    for name, families in tools.items():
        enabled[tool_of(name).id].update(families)

    def bounded(families: Iterable[str], tool: Tool) -> set[str]:
        found = set(families)
        return (found - _UNKNOWN) | enabled[tool.id] if UNKNOWN in found and enabled[tool.id] else found

    pieces = [(piece, tool_of(piece.tool)) for piece in sorted(set(evidence), key=_canonical)]
    named: dict[tuple[int | None, str], _Named] = defaultdict(lambda: defaultdict(set))
    for piece, tool in pieces:
        if piece.model and not piece.critic:
            families = bounded(catalog.models.lineages(piece.model, models), tool)
            named[piece.inherited_from, piece.source][tool.id] |= families

    builders = []
    for piece, tool in pieces:
        beside = named[piece.inherited_from, piece.source]
        if piece.model:
            found = set(catalog.models.lineages(piece.model, models))
        elif piece.source != BODY and (in_commit := _named_in_commit(tool, beside)):
            found = in_commit
        else:
            # A body is edited at will, so what it declares fills a gap but takes nothing away.
            found = {family for model in piece.declared for family in catalog.models.lineages(model, models)}
            found |= beside.get(tool.id, set()) | enabled[tool.id] | ({tool.family} if tool.family else set())
        builders.append(Builder(piece, tuple(sorted(bounded(found or _UNKNOWN, tool)))))
    return tuple(builders)


def families_of(builders: Iterable[Builder]) -> frozenset[str]:
    return frozenset(
        family for builder in builders if not builder.evidence.critic for family in builder.families
    )


def _named_in_commit(tool: Tool, named: _Named) -> set[str]:
    if tool.id in named:
        return named[tool.id]
    # A vendor's own agent or a reviewer, beside another agent's model, is a second builder.
    return set() if tool.family or tool.suggests else set().union(*named.values())


def _canonical(piece: Evidence) -> tuple[object, ...]:
    return (
        piece.inherited_from or 0,
        piece.source,
        piece.critic,
        piece.line,
        piece.tool or "",
        piece.model or "",
        piece.declared,
    )
