"""The catalog in force: the packaged one, with the user's extension file if there is one."""

import os
from functools import cache
from pathlib import Path

from crossgate_checks.catalog import Catalog, CatalogError, load_catalog

VARIABLE = "CROSSGATE_CATALOG_FILE"


def current_catalog() -> Catalog:
    path = os.environ.get(VARIABLE)
    return _extended_by(path) if path else load_catalog()


@cache  # Read once, so that a file caught half-saved cannot change verdicts in a running app.
def _extended_by(path: str) -> Catalog:
    try:
        return load_catalog(Path(path).read_text(encoding="utf-8"))
    except UnicodeDecodeError as error:
        raise CatalogError(f"{VARIABLE}: {path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise CatalogError(f"{VARIABLE}: {path}: {error.strerror}") from error
    except CatalogError as error:
        raise CatalogError(f"{VARIABLE}: {path}: {error}") from error
