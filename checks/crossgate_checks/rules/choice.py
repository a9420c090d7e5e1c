"""Choose the reviewer models that are independent of a pull request's builders."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType

from crossgate_checks.catalog import Catalog
from crossgate_checks.model.evidence import UNKNOWN

DEFAULT_REVIEWER_MODELS = ("claude-opus-5.5", "gpt-6.1-sol", "gemini-4-argon")


def independent_models(
    builders: Collection[str], models: Sequence[str], catalog: Catalog, overrides: Mapping[str, str]
) -> dict[str, str]:
    """Give each known family that is not among the builders, with the first of its models, in their order."""
    by_family: dict[str, str] = {}
    for model in models:
        if (family := catalog.family_of(model, overrides)) != UNKNOWN and family not in builders:
            by_family.setdefault(family, model)
    return by_family


def pick_reviewers(
    builders: Collection[str],
    models: Sequence[str],
    catalog: Catalog,
    *,
    two_families: bool = False,
    overrides: Mapping[str, str] = MappingProxyType({}),
) -> tuple[str, ...]:
    """Return the first model whose family is not among the builders' families, or nothing for a person.

    An unknown builder goes to a person or, with `two_families`, to two models of different families.
    """
    if UNKNOWN in builders and not two_families:
        return ()
    needed = 2 if UNKNOWN in builders else 1
    chosen = tuple(independent_models(builders, models, catalog, overrides).values())
    return chosen[:needed] if len(chosen) >= needed else ()
