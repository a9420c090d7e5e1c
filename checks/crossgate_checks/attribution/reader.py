"""Finds the lines of a text that may credit an agent, in one pass, and turns them into evidence.

Every pattern is tied to the start of a line and never backtracks far, and only so many lines of so
many characters are read any further. So the time taken is linear in the text.
"""

import re
from bisect import bisect_right
from functools import lru_cache

from crossgate_checks.attribution import declarations, lines
from crossgate_checks.attribution.declarations import Declaration, read_declarations, read_lone_models
from crossgate_checks.attribution.excerpt import cut_to, spare_lines
from crossgate_checks.attribution.names import Credit
from crossgate_checks.attribution.squash import (
    MAX_SECTIONS,
    WHOLE,
    Found,
    Kind,
    Section,
    find_sections,
    number_parts,
)
from crossgate_checks.catalog import BOT_SUFFIX, UNNAMED_AGENT, Catalog
from crossgate_checks.model.evidence import BODY, UNKNOWN, Evidence

MAX_LINES = 250
MAX_LINES_WITH_REPEATS = 2500
MAX_LINE = 400
MAX_CHARACTERS = 20_000
_SHOWN = 200

# Bullets, emoji, emphasis, a ticked box, simple tags and a lead-in. An unticked box is none of these.
_DECORATION = (
    r"(?:[^\w\n<\[\\:`\"'\u201c\u2610\u2b1c]++|_|\[x\]|\[(?! *+\])|[0-9]{1,3}[.)] |:[a-z_]{3,20}+:"
    r"|\\u[0-9a-f]{4,8}+|</?(?:p|li|su[bp]|small|i|em|b|strong|div)>"
    r"|(?:note|(?:ai )?discl(?:osure|aimer)|ai (?:assistance|use|usage))\*{0,2}:){0,8}+"
)
_TRAILERS = {
    "person": "co[- ]?authored[- ]?by|co-author|co-developed-by|authored-by|signed-off-by",
    "helper": "a[is]{2,6}+t[a-z]{0,4}+[- ]by",
    "agent": (
        "ai-(?:assisted(?:-by)?|generated(?:-by)?|(?:tool|model|agent|assistant)s?)"
        "|agent-signature|entire-agent|claude-generated-by"
    ),
    "prompter": "prompted[- ]by",
    "maker": "(?:co[a-z]{2,6}+-)?generated[- ](?:by|with)|made-with",
}
_READERS = {
    "person": lines.read_person_trailer,
    "helper": lines.read_helper_trailer,
    "agent": lines.read_agent_trailer,
    "prompter": lines.read_prompter_trailer,
    "maker": lines.read_maker_trailer,
}
_FOOTER = (
    r"(?:(?:(?:parts|portions|some|most) of )?(?:(?:this |these |the )?(?:pr|pull request|comment|commit"
    r"|changes?|patch|code|fix|contribution|squash|description|message) (?:description |body |message )?"
    r"|this (?=was |is |has ))(?:was |were |is |has been |have been |contains changes )?)?"
    r"(?:(?:mostly|partly|partially|originally|initially|largely|entirely|fully|automatically) "
    r"|ai-|auto-|co-)?"
    r"(?:generated|created|made|written|authored|implemented|built|developed|assisted|prepared|produced"
    r"|drafted|ultraworked|opened|submitted|posted)(?: automatically| in part)?"
    r" (?:with|by|using|via)(?![^ \n])"
)
_ROBOT = "\N{ROBOT FACE}"
_MID_LINE_FOOTER = re.compile(rf"{_ROBOT}(?<=[\w.)] .)(?= Generated )")
# A squash wraps the body of its pull request, and may leave a footer open at the end of a line.
_OPEN_END = re.compile(r"(?:\[[\w ]*+| (?:with|by|of|from|an?|the|on|behalf|for|Model:|•))$")
# "ai-agent: fix the retry loop" names the part of a project that was changed.
_SCOPED_SUBJECT = re.compile(r"(?:\* )?ai-(?:tool|model|agent|assistant)s?: \S++ \S")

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

    def read(self, source: str, text: str, identities: Found) -> tuple[Evidence, ...]:
        """Read a description, or a commit's message beside what its author and committer show."""
        text = _in_lines(text)
        folded = _folded(text)
        candidates, complete = self._find_lines(text, folded)
        sections = [WHOLE]
        if source != BODY:
            first = candidates[0][0] if candidates else 0 if identities else len(text)
            sections = find_sections(text, first, lambda start: self._candidates.match(folded, start))
        if len(sections) > MAX_SECTIONS:
            sections, complete = sections[:MAX_SECTIONS], False
        found = self._read_sections(text, sections, candidates, identities)
        if not complete:
            found[WHOLE].append(("Too many attribution lines to read", _UNREAD))
        items = [item for group in (identities, *found.values()) for item in group]
        if len(items) < 2:
            return tuple([Evidence(source, line, c.tool, c.model, c.critic) for line, c in items])
        if _SOME_AGENT in [credit for _, credit in items]:
            found, identities = self._without_explained(found, identities)
            items = [item for group in (identities, *found.values()) for item in group]
        # Splitting a squash matters only if a line with no model could be given another line's.
        could_borrow = len({credit.model is None for _, credit in items}) > 1
        if could_borrow and (len(sections) > 1 or any(credit.apart for _, credit in items)):
            pieces = number_parts(found, identities)
        else:
            pieces = [(line, credit, 0) for line, credit in items]
        evidence = {Evidence(source, line, c.tool, c.model, c.critic, part=part) for line, c, part in pieces}
        return tuple(sorted(evidence, key=lambda e: (e.line, e.tool or "", e.model or "", e.part)))

    def excerpt(self, text: str) -> str:
        """Give a part of a description that reads the same as the whole."""
        text = _in_lines(text)
        spans = list(spare_lines(text))
        for match in self._candidates.finditer(_folded(text)):
            end = match.end()
            spans.append((match.start(), min(end, match.start("value") + MAX_LINE + 1)))
            if match["footer"] or match["prompter"]:  # It may go on in the next line.
                spans.append((end, end + 1 + len(text[end + 1 : end + _SHOWN].partition("\n")[0])))
        return cut_to(text, spans)

    def _find_lines(self, text: str, folded: str) -> tuple[list[tuple[int, str]], bool]:
        """Give the lines that may credit an agent, each after its offset, and whether that is all of them."""
        candidates: list[tuple[int, str]] = []
        distinct: set[str] = set()
        size = 0
        for count, match in enumerate(self._candidates.finditer(folded)):
            start, end = match.span()
            line = text[start + 1 : end][: MAX_LINE + 1]
            is_open = match["footer"] and not line.endswith((" ", "[")) and _OPEN_END.search(line)
            if is_open or (match["prompter"] and not match["value"]):
                line += " " + text[end + 1 : end + _SHOWN].partition("\n")[0].lstrip("> ")
            candidates.append((start, line))
            if line not in distinct:
                distinct.add(line)
                size += len(line)
            if len(distinct) > MAX_LINES or size > MAX_CHARACTERS or count >= MAX_LINES_WITH_REPEATS:
                return candidates, False
        return candidates, True

    def _read_sections(
        self, text: str, sections: list[Section], candidates: list[tuple[int, str]], identities: Found
    ) -> dict[Section, Found]:
        starts = [section.start for section in sections]
        found = {section: [*self.author(*section.author)] if section.author else [] for section in sections}
        declared: dict[int, set[Declaration]] = {}
        for start, line in candidates:
            index = bisect_right(starts, start) - 1
            credits, more = self._read_line(line.removeprefix("    ") if sections[index].author else line)
            found[sections[index]] += credits
            if more:
                declared.setdefault(index, set()).update(more)
        if not declared:
            return found
        for index, declarations_here in declared.items():
            found[sections[index]] += read_declarations(declarations_here, self._catalog)
        if not any(each.key in declarations.LONE_KEYS for group in declared.values() for each in group):
            return found
        signs = {
            line for group in (identities, *found.values()) for line, credit in group if _is_sign(credit)
        }
        for index, declarations_here in declared.items() if signs else ():
            own_text = text[starts[index] : starts[index + 1] if index + 1 < len(starts) else None]
            found[sections[index]] += read_lone_models(declarations_here, own_text, signs, self._catalog)
        return found

    def _without_explained(
        self, sections: dict[Section, Found], identities: Found
    ) -> tuple[dict[Section, Found], Found]:
        """Drop each line that says only that some agent took part, if one about the same work says which."""

        def named_in(found: Found) -> bool:
            return any(self._names_the_agent(credit) for _, credit in found)

        def specific(found: Found) -> Found:
            return [item for item in found if item[1] != _SOME_AGENT]

        in_identities = named_in(identities)
        if not in_identities and not any(map(named_in, sections.values())):
            return sections, identities
        return {
            section: specific(found)
            if section.kind is not Kind.COMMIT or in_identities or named_in(found)
            else found
            for section, found in sections.items()
        }, specific(identities)

    def _names_the_agent(self, credit: Credit) -> bool:
        """Whether this explains a line that says only that some agent took part."""
        tool = self._catalog.tools.get(credit.tool or "")
        only_suggests = tool.suggests if tool else (credit.tool or "").endswith(BOT_SUFFIX)
        is_aside = credit.critic or (credit.apart and not credit.tool)
        return not is_aside and credit.tool != UNNAMED_AGENT and not only_suggests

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
            if key != "model" or line[0].isspace():
                return [], []
            key = declarations.LOOSE_MODEL
        found = [(shown, _UNREAD)] if len(line) > MAX_LINE else []
        if key:
            return found, [Declaration(shown, key, part) for part in _listed(value)]
        read = next(read for kind, read in _READERS.items() if match[kind])
        credits = read(value, self._catalog)
        if credits == {_SOME_AGENT} and _SCOPED_SUBJECT.match(line):
            credits = set()
        return found + [(shown, credit) for credit in credits], []


def _is_sign(credit: Credit) -> bool:
    """Whether an agent built something. An app that the catalog lacks may be no agent."""
    return not credit.critic and not (credit.tool or "").endswith(BOT_SUFFIX)


def _in_lines(text: str) -> str:
    """Start each line with a line break. A backslash-n that a shell left unexpanded counts too."""
    text = "\n" + text.replace("\\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return _MID_LINE_FOOTER.sub(f"\n{_ROBOT}", text) if _ROBOT in text else text


def _folded(text: str) -> str:
    """Lower the case without moving any offset. Only the dotted capital I would become two characters."""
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
