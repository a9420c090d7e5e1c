"""Keep text that someone else wrote as text, in GitHub's Markdown."""

import re
from itertools import count


def literal(text: str, limit: int = 200) -> str:
    """Return the text as one code span, on one line and cut to the limit.

    Backslashes would not do: GitHub finds mentions, references and addresses after it has parsed the
    Markdown, everywhere but in code. A span is not safe in a table's cell, so reports use lists.
    """
    shown = " ".join(text[:limit].split()) + ("…" if len(text) > limit else "")
    # This covers NUL, lone surrogates and the controls that reorder text.
    shown = "".join(letter if letter.isprintable() else "\ufffd" for letter in shown) or " "
    runs = {len(run) for run in re.findall("`+", shown)}
    fence = "`" * next(length for length in count(1) if length not in runs)
    return f"{fence} {shown} {fence}" if runs else f"{fence}{shown}{fence}"
