"""`crossgate declare`."""

from typing import Annotated

import typer

from crossgate.agent.hosts import HOSTS
from crossgate.agent.sessions import Session, current_sessions
from crossgate.agent.stamp import stamp_for
from crossgate.cli.agent_options import HostName, fail


def command(
    session: Annotated[
        str | None, typer.Option(help="A session's id. The default is the session that runs this command.")
    ] = None,
    host: Annotated[
        HostName, typer.Option(case_sensitive=False, help="The agent CLI that --session belongs to.")
    ] = HostName.COPILOT,
) -> None:
    """Print the lines that name an agent session's host and models, for a pull request's description."""
    sessions = [Session(HOSTS[host], session)] if session else current_sessions()
    if not sessions:
        fail("No agent is running this command. Have the agent run it, or give --host and --session.")
    stamp = stamp_for(sessions, live=not session)
    for note in stamp.notes:
        typer.echo(f"crossgate: {note}", err=True)
    typer.echo("\n".join(stamp.lines))
