"""`crossgate policy`: validate a policy file, or print its JSON Schema."""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from crossgate.config.catalog import current_catalog
from crossgate_checks.policy import MAX_POLICY_BYTES, Fault, PolicyFile, effective_policy, json_schema

command = typer.Typer(no_args_is_help=True, help="Validate a policy file, or print its JSON Schema.")


@command.command()
def validate(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A policy file, or - for stdin.")],
) -> None:
    """Print the effective policy as JSON, or each fault and exit 1."""
    written = PolicyFile.from_bytes(file.name, file.read(MAX_POLICY_BYTES + 1))
    effective = effective_policy((written,), (), current_catalog())
    exit_on_faults(effective.faults, effective.warnings)
    typer.echo(json.dumps(effective.policy.model_dump(mode="json", exclude_none=True), indent=2))


@command.command()
def schema() -> None:
    """Print the JSON Schema, for editors."""
    typer.echo(json.dumps(json_schema(), indent=2))


def exit_on_faults(faults: Sequence[Fault], warnings: Sequence[str]) -> None:
    for fault in faults:
        key = f"{json.dumps(fault.key)[1:-1]}: " if fault.key else ""  # No control characters on a terminal.
        typer.echo(f"{fault.path}: line {fault.line}: {key}{fault.message}", err=True)
    if faults:
        raise typer.Exit(1)
    for warning in warnings:
        typer.echo(f"warning: {warning}", err=True)
