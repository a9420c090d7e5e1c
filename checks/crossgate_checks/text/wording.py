"""Small pieces of English that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from crossgate_checks.text.markdown import literal


def series(items: Sequence[str], conjunction: str = "and", most: int = 5) -> str:
    """Join as "a, b and c", counting those past the first `most`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return f" {conjunction} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word[:100].lower(), list(known), n=1, cutoff=cutoff)), None)


def did_you_mean(guess: str | None) -> str:
    """Return a sentence to append, or nothing."""
    return f"; did you mean {literal(guess)}?" if guess else ""
