"""`crossgate uninstall`."""

from functools import partial
from typing import Annotated

import typer

from crossgate.agent.hosts import HOSTS
from crossgate.agent.install.scope import plan_uninstall
from crossgate.cli.agent_options import ApplyOption, HostName, UserOption, carry_out


def command(
    host: Annotated[HostName | None, typer.Option(case_sensitive=False, help="Only this agent CLI.")] = None,
    user: UserOption = False,
    apply: ApplyOption = False,
) -> None:
    """Take out what `crossgate install` added, and nothing else."""
    hosts = [HOSTS[host]] if host else list(HOSTS.values())
    carry_out(partial(plan_uninstall, hosts), user=user, apply=apply)
