"""How a command stops when an argument or a setting is wrong: one line, and exit code 2."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer


def refuse(message: str) -> NoReturn:
    typer.echo(f"crossgate: {message}", err=True)
    raise SystemExit(2)


@contextmanager
def refusing(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        refuse(str(error))
