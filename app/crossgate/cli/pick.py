"""`crossgate pick`: the reviewer model for work that these models built."""

from typing import Annotated

import typer

from crossgate.config.catalog import current_catalog
from crossgate_checks.rules.choice import DEFAULT_REVIEWER_MODELS, pick_reviewers


def command(models: Annotated[list[str], typer.Argument(help="The models that built the change.")]) -> None:
    """Print the first reviewer model of a family that built none of it, or `person`."""
    catalog = current_catalog()
    chosen = pick_reviewers({catalog.family_of(model) for model in models}, DEFAULT_REVIEWER_MODELS, catalog)
    typer.echo(chosen[0] if chosen else "person")
