"""The `crossgate` command. Each subcommand is a module here, imported only when it is run."""

import atexit
import gc
import sys


def main() -> None:
    arguments = sys.argv[1:]
    # A hook runs before each of an agent's tool calls, and importing Typer takes longer than the hook.
    if arguments[:1] == ["hook"] and len(arguments) > 2 and "--help" not in arguments:
        # It is over in a moment, and searching for cycles, at exit too, would take a fifth of that.
        gc.disable()
        atexit.register(gc.freeze)
        from crossgate.agent.hook import run_hook

        sys.exit(run_hook(arguments[1], arguments[2], arguments[3:]))

    from crossgate.cli.commands import run

    run(arguments)
