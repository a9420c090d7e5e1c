"""What snapshots and decisions say of steering files. The ledger stores them."""

from enum import StrEnum

from msgspec import Struct


class SteeringKind(StrEnum):
    # Prose that instructs an agent.
    INSTRUCTIONS = "instructions"
    # What runs or configures something.
    CONFIGURATION = "configuration"


class Route(StrEnum):
    """How a steering file leads to another file."""

    IMPORT = "import"
    MARKDOWN_LINK = "markdown-link"
    SYMLINK = "symlink"


class Imported(Struct, frozen=True):
    """A changed path that steers because of another file."""

    path: str
    route: Route
    source: str
    kind: SteeringKind
