"""The GitHub App's manifest, app.yml."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

_PACKAGE = Path(__file__).parents[1]
# A wheel has a copy inside the package. An editable install reads the one at the repository's root.
_FOLDER = _PACKAGE if (_PACKAGE / "app.yml").exists() else _PACKAGE.parents[1]
MANIFEST: dict[str, Any] = YAML(typ="safe").load(_FOLDER / "app.yml")
