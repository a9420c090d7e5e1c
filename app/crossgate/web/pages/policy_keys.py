"""An effective policy as a table."""

import io
from functools import lru_cache
from typing import NamedTuple

from ruamel.yaml import YAML

from crossgate_checks.catalog import Catalog
from crossgate_checks.policy import PolicySet


class Key(NamedTuple):
    name: str
    value: str
    source: str


@lru_cache(maxsize=256)
def policy_keys(files: PolicySet | None, catalog: Catalog) -> list[Key]:
    """Give every key. One that a file sets leaves out what the file left out."""
    if files is None:
        return []
    effective = files.effective(catalog)
    values = effective.policy.model_dump(mode="json")
    written = effective.policy.model_dump(mode="json", exclude_unset=True)
    return [Key(name, _yaml(value), effective.sources[name]) for name, value in (values | written).items()]


def _yaml(value: object) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.width = 1000
    yaml.dump(value, text)
    return text.getvalue().removesuffix("...\n").strip()
