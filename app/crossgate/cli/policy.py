"""`crossgate policy`: validate a policy file, or print its JSON Schema."""

import json
from typing import Annotated

import typer

from crossgate.catalog import current_catalog
from crossgate_checks.policy import MAX_POLICY_BYTES, PolicyFile, effective_policy, json_schema

command = typer.Typer(no_args_is_help=True, help="Validate a policy file, or print its JSON Schema.")


@command.command()
def validate(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A policy file, or - for stdin.")],
) -> None:
    """Print the effective policy as JSON, or each fault and exit 1."""
    written = PolicyFile.from_bytes(file.name, file.read(MAX_POLICY_BYTES + 1))
    effective = effective_policy((written,), (), current_catalog())
    for fault in effective.faults:
        key = f"{json.dumps(fault.key)[1:-1]}: " if fault.key else ""  # No control characters on a terminal.
        typer.echo(f"{fault.path}: line {fault.line}: {key}{fault.message}", err=True)
    if effective.faults:
        raise typer.Exit(1)
    for warning in effective.warnings:
        typer.echo(f"warning: {warning}", err=True)
    typer.echo(json.dumps(effective.policy.model_dump(mode="json", exclude_none=True), indent=2))


@command.command()
def schema() -> None:
    """Print the JSON Schema, for editors."""
    typer.echo(json.dumps(json_schema(), indent=2))
