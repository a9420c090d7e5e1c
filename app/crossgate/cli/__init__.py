"""The `crossgate` command. Each subcommand is a module here, imported only when it is run."""

import sys


def main() -> None:
    from crossgate.cli.commands import run

    run(sys.argv[1:])
