"""The steering files among a pull request's changes."""

from msgspec.structs import replace

from crossgate_checks.catalog import Catalog
from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.model.steering import SteeringKind
from crossgate_checks.steering.imports import Imports, imported_among


def with_imports(snapshot: Snapshot, imports: Imports, catalog: Catalog) -> Snapshot:
    imported = imported_among(snapshot.paths, imports, catalog.steering)
    return replace(snapshot, imported=imported, import_gaps=imports.gaps)


def steering_changes(snapshot: Snapshot, catalog: Catalog) -> dict[str, SteeringKind]:
    """Give each changed path that steers, with its kind. Configuration wins where it is both."""
    kinds = {path: kind for path in snapshot.paths if (kind := catalog.steering.kind_of(path))}
    for each in snapshot.imported:
        if kinds.get(each.path) is not SteeringKind.CONFIGURATION:
            kinds[each.path] = each.kind
    return kinds
