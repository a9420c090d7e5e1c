"""The `crossgate` command. Each subcommand is a module here, imported only when it is run."""

import atexit
import gc
import os
import sys


def _leave_at_once(status: int) -> None:
    """A hook has closed its files by now, and need not wait for Python to take its modules apart."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main() -> None:
    arguments = sys.argv[1:]
    # A hook runs before each of an agent's tool calls, and importing Typer takes longer than the hook.
    if arguments[:1] == ["hook"] and len(arguments) > 2 and "--help" not in arguments:
        # It is over in a moment, and searching for cycles would take a fifth of that.
        gc.disable()
        from crossgate.agent.hook import run_hook

        status = run_hook(arguments[1], arguments[2], arguments[3:])
        atexit.register(_leave_at_once, status)
        sys.exit(status)

    from crossgate.cli.commands import run

    run(arguments)
