"""Finds the lines of a text that may credit an agent, in one pass, and turns them into evidence.

Every pattern is tied to the start of a line and never backtracks far, and only so many lines of so
many characters are read any further. So the time taken is linear in the text.
"""

import re
from functools import lru_cache

from crossgate_checks.attribution import declarations, lines
from crossgate_checks.attribution.declarations import Declaration, read_declarations
from crossgate_checks.attribution.names import Credit
from crossgate_checks.catalog import BOT_SUFFIX, UNNAMED_AGENT, Catalog
from crossgate_checks.evidence import UNKNOWN, Evidence

MAX_LINES = 250
MAX_LINES_WITH_REPEATS = 2500
MAX_LINE = 400
MAX_CHARACTERS = 20_000
_SHOWN = 200

# Bullets, emoji, emphasis, a ticked box, simple tags and a lead-in. An unticked box is none of these.
_DECORATION = (
    r"(?:[^\w\n<\[\\:`\"'\u201c\u2610\u2b1c]++|_|\[x\]|\[(?! *+\])|[0-9]{1,3}[.)] |:[a-z_]{3,20}+:"
    r"|\\u[0-9a-f]{4,8}+|</?(?:p|li|su[bp]|small|i|em|b|strong|div)>"
    r"|note:|disclosure:|ai (?:disclosure|assistance|use|usage):){0,8}+"
)
_TRAILERS = {
    "person": "co[- ]?authored[- ]?by|co-author|co-developed-by|authored-by|signed-off-by",
    "helper": "a[is]{2,6}+t[a-z]{0,4}+[- ]by",
    "agent": (
        "ai-(?:assisted(?:-by)?|generated(?:-by)?|(?:tool|model|agent|assistant)s?)"
        "|agent-signature|entire-agent|claude-generated-by"
    ),
    "maker": "(?:co[a-z]{2,6}+-)?generated[- ](?:by|with)|made-with",
}
_READERS = {
    "person": lines.read_person_trailer,
    "helper": lines.read_helper_trailer,
    "agent": lines.read_agent_trailer,
    "maker": lines.read_maker_trailer,
}
_FOOTER = (
    r"(?:(?:this |these |the )?(?:pr|pull request|comment|commit|changes?|patch|code|fix|contribution"
    r"|squash) (?:description |body |message )?(?:was |were |is |has been |have been )?)?"
    r"(?:(?:mostly|partly|partially|originally|initially|largely|entirely|fully|automatically) "
    r"|ai-|auto-|co-)?"
    r"(?:generated|created|made|written|authored|implemented|built|developed|assisted|prepared|produced"
    r"|drafted|ultraworked)(?: automatically| in part)? (?:with|by|using|via)(?![^ \n])"
)
_ROBOT = "\N{ROBOT FACE}"
_MID_LINE_FOOTER = re.compile(rf"{_ROBOT}(?<=[\w.)] .)(?= Generated )")
# A squash wraps the body of its pull request, and may leave a footer open at the end of a line.
_OPEN_END = re.compile(r"(?:\[[\w ]*+| (?:with|by|of|from|an?|the))$")
# "ai-agent: fix the retry loop" names the part of a project that was changed.
_SCOPED_SUBJECT = re.compile(r"(?:\* )?ai-(?:tool|model|agent|assistant)s?: \S++ \S")

Found = list[tuple[str, Credit]]
_UNREAD = Credit(model=UNKNOWN)
_SOME_AGENT = Credit(UNNAMED_AGENT)


class Reader:
    """Attribution under one catalog. Agents repeat their lines, so each is read once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        # A line's decoration is passed over, so a marker's own must be too.
        self._markers = {
            re.sub(f"^{_DECORATION}", "", marker) or marker: tool for marker, tool in catalog.markers.items()
        }
        markers = "|".join(map(re.escape, sorted(self._markers, key=len, reverse=True)))
        keys = "|".join(f"(?P<{kind}>{keys})" for kind, keys in _TRAILERS.items())
        self._candidates = re.compile(
            rf"\n(?=[^\n]{{7}})(?P<decoration>{_DECORATION})(?:(?P<marker>{markers})"
            rf"|(?:{keys}|(?P<declared>{declarations.KEYS}))[*_]{{0,2}} ?[:\u2014]|(?P<footer>{_FOOTER}))"
            r"(?P<value>[^\n]*+)"
        )
        self._read_line = lru_cache(maxsize=4096)(self._read_line_anew)
        self.author = lru_cache(maxsize=4096)(self._author)
        self.committer = lru_cache(maxsize=4096)(self._committer)

    def scan(self, text: str) -> Found:
        # A shell that does not expand escapes leaves a whole message on one line.
        text = "\n" + text.replace("\\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        text = _MID_LINE_FOOTER.sub(f"\n{_ROBOT}", text)
        candidates: set[str] = set()
        found: Found = []
        size = 0
        for count, match in enumerate(self._candidates.finditer(_folded(text))):
            start, end = match.span()
            line = text[start + 1 : end][: MAX_LINE + 1]
            if match["footer"] and line[-1].isalpha() and _OPEN_END.search(line):
                line += " " + text[end + 1 : end + _SHOWN].partition("\n")[0]
            if line not in candidates:
                candidates.add(line)
                size += len(line)
            if len(candidates) > MAX_LINES or size > MAX_CHARACTERS or count >= MAX_LINES_WITH_REPEATS:
                found.append(("Too many attribution lines to read", _UNREAD))
                break
        declared: list[Declaration] = []
        for line in candidates:
            credits, more = self._read_line(line)
            found += credits
            declared += more
        return found + read_declarations(declared, self._catalog) if declared else found

    def evidence(self, source: str, found: Found) -> tuple[Evidence, ...]:
        if len(found) > 1:
            specific = [item for item in found if item[1] != _SOME_AGENT]
            if len(specific) < len(found) and any(self._names_the_agent(credit) for _, credit in specific):
                found = specific
            found = sorted(set(found), key=lambda item: (item[0], item[1].tool or "", item[1].model or ""))
        return tuple([Evidence(source, line, *credit) for line, credit in found])

    def _names_the_agent(self, credit: Credit) -> bool:
        """Whether this explains a line that says only that some agent took part."""
        tool = self._catalog.tools.get(credit.tool or "")
        only_suggests = tool.suggests if tool else (credit.tool or "").endswith(BOT_SUFFIX)
        return not credit.critic and credit.tool != UNNAMED_AGENT and not only_suggests

    def _author(self, name: str, address: str) -> Found:
        credits = lines.read_writer(name[:MAX_LINE].strip(), address[:MAX_LINE].strip(), self._catalog)
        return [(_shown(f"Author: {name} <{address}>"), credit) for credit in credits]

    def _committer(self, name: str, address: str) -> Found:
        credits = lines.read_committer(name[:MAX_LINE].strip(), address[:MAX_LINE].strip(), self._catalog)
        return [(_shown(f"Committer: {name} <{address}>"), credit) for credit in credits]

    def _read_line_anew(self, line: str) -> tuple[Found, list[Declaration]]:
        shown = _shown(line)
        text = f"\n{line}"
        match = self._candidates.match(_folded(text))
        if not match:  # It is nothing but decoration for as far as it was read.
            return [(shown, _UNREAD)], []
        if match["marker"]:
            return [(shown, Credit(self._markers[match["marker"]]))], []
        value = " ".join(text[match.start("value") :].split()).strip("*_` ")
        if match["footer"]:
            # In lower case and with no emoji, it is the tail of a wrapped sentence.
            if text[match.start("footer")].islower() and _is_plain(match["decoration"]):
                return [], []
            credits = lines.read_footer(match["footer"], value, self._catalog, by_a_robot=_ROBOT in line)
            return [(shown, credit) for credit in credits], []
        key = match["declared"]
        if key and key.title() in declarations.PLAIN_KEYS and not line.startswith(declarations.PLAIN_KEYS):
            return [], []
        found = [(shown, _UNREAD)] if len(line) > MAX_LINE else []
        if key:
            return found, [Declaration(shown, key, part) for part in _listed(value)]
        read = next(read for kind, read in _READERS.items() if match[kind])
        credits = read(value, self._catalog)
        if credits == {_SOME_AGENT} and _SCOPED_SUBJECT.match(line):
            credits = set()
        return found + [(shown, credit) for credit in credits], []


def _folded(text: str) -> str:
    """Lower the case, keeping every offset. Only the dotted capital I would grow."""
    return text.replace("\u0130", "I").lower()


def _is_plain(decoration: str) -> bool:
    return decoration.isascii() and ":" not in decoration


def _listed(value: str) -> list[str]:
    """Split `a, b`. Past a few, the rest stays as one name of several lineages."""
    parts = [value] if "(" in value else value.split(",", 3)
    return [name for part in parts if (name := part.strip("`\"' "))]


def _shown(line: str) -> str:
    return line.strip()[:_SHOWN]


@lru_cache(maxsize=8)
def reader_for(catalog: Catalog) -> Reader:
    return Reader(catalog)
