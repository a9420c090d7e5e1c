"""Leaves out the parts of a pull request's body that declare nothing.

A missed builder could give a wrong pass, so a fence, quote or comment that is never closed is still read.
"""

import re

_TOKEN = re.compile(
    r"\n(?P<indent>[ \t]*+(?:(?:[-*+]|[0-9]{1,9}[.)])[ \t]++){0,4}+)"
    r"(?:(?P<fence>`{3,}+(?=[^`\n]*+\n)|~{3,}+)|(?P<quote>>[^\n]*+(?:\n>[^\n]*+)*+))"
    r"|(?P<span>`[^`\n]++`)"
    r"|(?P<comment><!--)"
    r"|<(?P<closing>/?)(?P<tag>blockquote|pre|q)(?:[ \t][^<>\n]*+)?>",
    re.IGNORECASE,
)
_FENCE_END = re.compile(r"\n[ \t]*+(`{3,}+|~{3,}+)[ \t]*+(?=\n)")
_UNINDENTED = re.compile(r"\n\S")
_BLANK_LINE = re.compile(r"\n[ \t]*+\n")
_LINE_OF_CODE = re.compile(r"\n`([^`\n]++)`(?= *+\n)")
_LINE_BREAK = re.compile(r"<(?:br ?/?|/p|/li|/div|/summary)>", re.IGNORECASE)
# Agents and people set a note about the text itself as a quote, to make it stand out.
_QUOTED_NOTE = re.compile(
    r"\n[ \t]*+>[^\w\n>]*+_*+(?:this |(?:ai )?discl(?:aimer|osure)\b|prompted[- ]by\b"
    r"|\w++ by [^\n]{1,80}? (?:on behalf of |for @))[^\n]*+",
    re.IGNORECASE,
)


def declaring_text(body: str) -> str:
    """Drop fences, quotes and comments. A comment's opening is kept, where it can only be a tool's marker."""
    text = "\n" + body.replace("\r\n", "\n").replace("\r", "\n") + "\n"
    kept: list[str] = []
    # Each open HTML quote, with how much had been kept before it.
    quotes: list[tuple[str, int]] = []
    markers: list[tuple[int, str]] = []
    fences_close = True
    comments_from = copied = position = 0
    while token := _TOKEN.search(text, position):
        start, position = token.span()
        if token["fence"] and fences_close:
            fence = token["fence"]
            if not (end := _fence_end(text, position, fence)):
                fences_close = False
                continue
            position = end.end()
            if len(token["indent"]) > 1 and _UNINDENTED.search(text, token.end(), end.start()):
                continue  # The list item ended first, and the fence with it.
        elif token["comment"] and start >= comments_from:
            close = text.find("-->", start + 2)
            starts_line = text[max(start - 4, 0) : start].rstrip(" ").endswith("\n")
            blank = None if starts_line or close < 0 else _BLANK_LINE.search(text, position, close)
            if close < 0 or blank:
                comments_from = blank.start() if blank else len(text)
                continue
            position = close + len("-->")
            markers.append((len(kept), text[start:position].partition("\n")[0]))
        elif not token["quote"] and not token["tag"]:
            continue
        kept.append(text[copied:start])
        copied = position
        if token["quote"]:
            kept += _QUOTED_NOTE.findall(f"\n{token['quote']}")
        if token["tag"] and not token["closing"]:
            quotes.append((token["tag"].lower(), len(kept)))
        elif token["tag"] and quotes and quotes[-1][0] == token["tag"].lower():
            opened = quotes.pop()[1]
            kept[opened:] = ["\n"]
            while markers and markers[-1][0] >= opened:
                markers.pop()
    kept.append(text[copied:])
    visible = _LINE_OF_CODE.sub(r"\n\1", _LINE_BREAK.sub("\n", "".join(kept)))
    return "\n".join([visible, *(marker for _, marker in markers)])


def _fence_end(text: str, start: int, fence: str) -> re.Match[str] | None:
    for end in _FENCE_END.finditer(text, start):
        if end[1].startswith(fence):
            return end
    return None
