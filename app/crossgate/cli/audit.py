"""`crossgate audit`: who built a local repository's history."""

import json
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from rich.console import Console
from rich.progress import track

from crossgate.base.git import GitError
from crossgate.config.catalog import current_catalog
from crossgate.local.audit.log import Repository
from crossgate.local.audit.tables import plain, render
from crossgate.local.audit.tally import audit


def command(
    path: Annotated[Path, typer.Argument(help="A local clone. The history of its current branch is read.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object in place of the tables.")
    ] = False,
) -> None:
    """Show who built a local repository's history, and which reviewer families would be independent."""
    catalog = current_catalog()
    errors = Console(stderr=True)
    try:
        repository = Repository(path)
        commits = repository.commits()
        if errors.is_terminal:  # Counting walks the history again, so it is done only for a progress bar.
            commits = iter(
                track(commits, "Reading commits", repository.count(), console=errors, transient=True)
            )
        result = audit(commits, catalog, shallow=repository.is_shallow)
    except GitError as error:
        for line in f"Cannot audit {path}: {error}".split("\n"):
            errors.print(plain(line), soft_wrap=True)
        raise typer.Exit(2) from error
    if as_json:
        typer.echo(json.dumps(msgspec.to_builtins(result), indent=2))
    else:
        Console().print(*render(result, catalog), sep="\n")
