"""Cuts a long description down to the lines that attribution reads, or may read under a later catalog."""

import re
from collections.abc import Iterable, Iterator

Span = tuple[int, int]
_SPARE_LINES = 6
_SPARE_WIDTH = 100
_LINE = re.compile(r"\n[^\S\n]*+\S[^\n]*+")
# Nearly every marker in the catalog is a link, an HTML comment or a label with a colon.
_LIKE_A_MARKER = re.compile(r"\n(?:[^\n:]{1,60}+:|<!--)[^\n]*+")


def spare_lines(text: str) -> Iterator[Span]:
    """Give the lines near either end, where tools write markers that the catalog may lack.

    The last line also shows which paragraph is the last, where a trailer is expected.
    """
    for pattern in (_LINE, _LIKE_A_MARKER):
        spans = [line.span() for line in pattern.finditer(text)]
        for start, end in (*spans[:_SPARE_LINES], *spans[-_SPARE_LINES:]):
            yield start, min(end, start + 1 + _SPARE_WIDTH)


def cut_to(text: str, spans: Iterable[Span]) -> str:
    """Keep these starts of lines, each with the line break before it, and each in its own paragraph."""
    parts, position = [], 0
    for start, end in dict(sorted(spans)).items():
        parts += ["\n" if text.find("\n\n", position, start + 1) >= 0 else "", text[start:end]]
        position = end
    return "".join(parts)
