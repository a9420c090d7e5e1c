"""`crossgate install`."""

import shutil
from functools import partial
from typing import Annotated

import typer

from crossgate.agent.hosts import HOSTS
from crossgate.agent.install.commands import ON_PATH
from crossgate.agent.install.scope import plan_install
from crossgate.cli.agent_options import ApplyOption, HostName, UserOption, carry_out


def command(
    host: Annotated[HostName, typer.Option(case_sensitive=False, help="The agent CLI.")],
    user: UserOption = False,
    apply: ApplyOption = False,
) -> None:
    """Add the hooks, commit stamp, MCP server, skill and instructions for an agent CLI."""
    carry_out(partial(plan_install, HOSTS[host]), user=user, apply=apply)
    if not user and not shutil.which(ON_PATH):
        typer.echo("Warning: crossgate is not on PATH, and these hooks do nothing until it is.", err=True)
    if apply:
        typer.echo(f"Run `crossgate doctor` to see whether {HOSTS[host].title} will load the hooks.")
