"""GitHub's rules for connections: a page size on each, a node limit, and a cost in points."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any, NamedTuple

import graphql

from crossgate.sandbox.api.graphql.resolvers import refusal

MAX_PAGE_SIZE = 100
MAX_NODES = 500_000
# A page size, or the name of the variable that holds it.
Size = int | str


class Connection(NamedTuple):
    name: str
    size: Size
    inside: tuple[Size, ...]


def _size(field: graphql.FieldNode) -> Size | None:
    for argument in field.arguments or ():
        if argument.name.value in ("first", "last"):
            if isinstance(argument.value, graphql.VariableNode):
                return argument.value.name.value
            return int(graphql.value_from_ast_untyped(argument.value) or 0)
    return None


def connections(
    schema: graphql.GraphQLSchema, document: graphql.DocumentNode, operation: graphql.OperationDefinitionNode
) -> list[Connection]:
    fragments = {
        each.name.value: each
        for each in document.definitions
        if isinstance(each, graphql.FragmentDefinitionNode)
    }

    def walk(
        selections: graphql.SelectionSetNode, parent: Any, inside: tuple[Size, ...]
    ) -> Iterator[Connection]:
        for given in selections.selections:
            node = fragments[given.name.value] if isinstance(given, graphql.FragmentSpreadNode) else given
            if isinstance(node, graphql.FragmentDefinitionNode | graphql.InlineFragmentNode):
                narrowed = schema.get_type(node.type_condition.name.value) if node.type_condition else parent
                yield from walk(node.selection_set, narrowed, inside)
            elif (
                isinstance(node, graphql.FieldNode)
                and node.selection_set
                and node.name.value in parent.fields
            ):
                name, size = node.name.value, _size(node)
                result = graphql.get_named_type(parent.fields[name].type)
                if size is not None:
                    yield Connection(name, size, inside)
                elif "first" in parent.fields[name].args and not _only_counts(node.selection_set):
                    message = (
                        f"You must provide a `first` or `last` value to paginate the `{name}` connection."
                    )
                    raise refusal("MISSING_PAGINATION_BOUNDARIES", message)
                yield from walk(node.selection_set, result, inside if size is None else (*inside, size))

    return list(walk(operation.selection_set, schema.get_root_type(operation.operation), ()))


def _only_counts(selections: graphql.SelectionSetNode) -> bool:
    return all(
        isinstance(node, graphql.FieldNode) and node.name.value == "totalCount"
        for node in selections.selections
    )


def cost(paged: list[Connection], variables: Mapping[str, Any]) -> int:
    def value(size: Size) -> int:
        given = variables.get(size) if isinstance(size, str) else size
        return given if isinstance(given, int) else 0

    fetches = nodes = 0
    for name, size, inside in paged:
        if not 1 <= value(size) <= MAX_PAGE_SIZE:
            message = f"Requesting {value(size)} records on the `{name}` connection is outside 1 to 100."
            raise refusal("EXCESSIVE_PAGINATION", message)
        times = prod(map(value, inside))
        fetches += times
        nodes += times * value(size)
    if nodes > MAX_NODES:
        raise refusal("MAX_NODE_LIMIT_EXCEEDED", f"This query requests up to {nodes:,} possible nodes.")
    return max((fetches + 50) // 100, 1)
