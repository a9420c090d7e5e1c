"""The `crossgate` command. Each subcommand is a module here, imported only when it is run."""

import atexit
import gc
import os
import sys


def _leave_at_once(status: int) -> None:
    """Exit without Python's clean-up, which a hook does not need: its files are already closed."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main() -> None:
    arguments = sys.argv[1:]
    # A hook runs before each of an agent's tool calls, and importing Typer takes longer than the hook.
    if arguments[:1] == ["hook"] and len(arguments) > 2 and "--help" not in arguments:
        # A hook is short-lived, and garbage collection would take a fifth of its time.
        gc.disable()
        from crossgate.agent.hook import run_hook

        status = run_hook(arguments[1], arguments[2], arguments[3:])
        atexit.register(_leave_at_once, status)
        sys.exit(status)

    from crossgate.cli.commands import run

    run(arguments)
