"""Finds the commits inside a squash's message, and keeps what each says apart from the others."""

import re
from collections.abc import Callable, Hashable
from enum import IntEnum, auto
from itertools import islice
from typing import NamedTuple

from crossgate_checks.attribution.names import Credit

Found = list[tuple[str, Credit]]

MAX_SECTIONS = 1000

# Most messages have none of the lines below, and this shows it in one pass.
_ANY_CUT = re.compile(r"\n(?:\* |-{9}|commit |# This )")
_BULLET = re.compile(r"\n\n(?=\* )")
_OPENS_WITH_BULLET = re.compile(r"\s*+[^\n]++\n\n++\* [^\n]*+(?P<tight>\n\* )?")
_PULL_NUMBER = re.compile(r"\s*+[^\n]{0,300}\(#[0-9]++\) *+\n")
_DASHES = re.compile(r"\n-{9}(?=\n++(?:co-authored|signed-off)-by:)", re.IGNORECASE)
_TRAILER_THEN_BLANK = re.compile(r"\n(?:co-authored|assisted)-by:[^\n]*+(?=(\n\n++))", re.IGNORECASE)
_ONLY_CO_AUTHORS = re.compile(r"(?:co-authored-by:[^\n]*+\n?)++\s*+\Z", re.IGNORECASE)
_TRAILER = re.compile(r"[A-Z][\w-]*+: ")
_GIT_HEADING = "Squashed commit of the following:"
_LOGGED_COMMIT = re.compile(
    r"\ncommit [0-9a-f]{7,64}+[^\n]*+(?:\nMerge: [^\n]*+)?\nAuthor: ([^<\n]*+)<([^>\n]*+)>"
    r"(?:\nDate: [^\n]*+)?(?:\n(?: [^\n]*+|(?=\n)))*+"
)
# What git leaves between the messages of a rebase's squash when it does not strip comments.
_REBASED_COMMIT = re.compile(r"\n# This is the (?:1st commit message|commit message #[0-9]++):")


class Kind(IntEnum):
    # One of the squashed commits.
    COMMIT = auto()
    # Co-authors that were gathered from all the commits.
    GATHERED = auto()
    # Anything else, such as a description. It may or may not be a commit of its own.
    TEXT = auto()


class Section(NamedTuple):
    start: int
    kind: Kind
    # The name and address that `git merge --squash` gives above a message, which it indents.
    author: tuple[str, str] | None = None


WHOLE = Section(0, Kind.TEXT)


def find_sections(text: str, first_sign: int, is_sign: Callable[[int], object]) -> list[Section]:
    """Cut a message, in order. `is_sign` says whether the line after an offset may credit an agent."""
    sections = [WHOLE]
    if not _ANY_CUT.search(text) and not _TRAILER_THEN_BLANK.search(text, first_sign):
        return sections
    logged = _matches(_LOGGED_COMMIT, text)
    if len(logged) > 1 or _GIT_HEADING in text:
        for commit in logged:
            sections.append(Section(commit.start(), Kind.COMMIT, (commit[1].strip(), commit[2])))
            sections.append(Section(commit.end(), Kind.TEXT))
    if first_sign < len(text):
        sections += (Section(found.start(), Kind.COMMIT) for found in _matches(_REBASED_COMMIT, text))
        sections += _in_prose(text, first_sign, is_sign)
    # If two sections start at one offset, keep the one that is not plain text.
    ordered = sorted(sections, key=lambda section: (section.start, section.kind is not Kind.TEXT))
    return list({section.start: section for section in ordered}.values())


def _in_prose(text: str, first_sign: int, is_sign: Callable[[int], object]) -> list[Section]:
    sections = [Section(found.start(), Kind.GATHERED) for found in _matches(_DASHES, text)]
    bullets = [found.start() for found in _matches(_BULLET, text)]
    opening = _OPENS_WITH_BULLET.match(text)
    from_github = bool(sections or _PULL_NUMBER.match(text))
    # An ordinary message has bullets too, but its trailers come after them all.
    listed = bool(opening) and len(bullets) > 1 and (from_github or first_sign < bullets[-1])
    if listed:
        sections += (Section(start, Kind.COMMIT) for start in bullets)
    elif opening and opening["tight"] and from_github:
        sections.append(Section(bullets[0], Kind.GATHERED))  # Only the subjects were kept.
    else:
        sections += (Section(found.start(), Kind.TEXT) for found in _matches(_BULLET, text, first_sign))
    for trailer in _matches(_TRAILER_THEN_BLANK, text):
        start = trailer.end(1) - 1
        if listed and _ONLY_CO_AUTHORS.match(text, start + 1):
            sections.append(Section(start, Kind.GATHERED))
        # Messages that were simply joined, as by `git rebase`, show only as prose after trailers.
        elif not listed and not _TRAILER.match(text, start + 1) and not is_sign(start):
            sections.append(Section(start, Kind.TEXT))
    return sections


def _matches(pattern: re.Pattern[str], text: str, start: int = 0) -> list[re.Match[str]]:
    """Stop once there are more than will be read."""
    return list(islice(pattern.finditer(text, start), MAX_SECTIONS + 1))


def number_parts(sections: dict[Section, Found], identities: Found) -> list[tuple[str, Credit, int]]:
    """Give each line a part number, so that lines about the same squashed commit share one."""
    is_squash = any(section.kind is not Kind.TEXT for section in sections)
    gathered = [*identities] if is_squash else []
    groups: dict[Section, Found] = {}
    for section, found in sections.items():
        groups[section] = []
        for item in found:
            is_gathered = section.kind is Kind.GATHERED and item[0].lower().startswith("co-authored-by")
            (gathered if is_gathered else groups[section]).append(item)
    if not is_squash:  # Git keeps the first author of messages that it joins.
        next((found for found in groups.values() if found), groups[WHOLE]).extend(identities)

    # Commits that say the same are one part.
    placed = [(item, part) for found in groups.values() if (part := frozenset(found)) for item in found]
    in_commits = {item for section, found in groups.items() if section.kind is Kind.COMMIT for item in found}
    by_line = {(line.lower(), credit): part for (line, credit), part in placed}
    with_model = {credit.tool: part for (_, credit), part in placed if credit.model and not credit.critic}
    by_tool = {credit.tool: part for (_, credit), part in placed} | with_model
    # A commit with no attribution may be by any gathered co-author, so those take no model from other
    # commits.
    if any(section.kind is Kind.COMMIT and not found for section, found in groups.items()):
        by_tool = {}

    parts: list[tuple[str, Credit, Hashable]] = []
    for (line, credit), part in placed:
        repeats = not credit.model and (line, credit) not in in_commits
        parts.append((line, credit, with_model.get(credit.tool, part) if repeats else part))
    for line, credit in gathered:
        home = by_line.get((line.lower(), credit)) or (None if credit.model else by_tool.get(credit.tool))
        parts.append((line, credit, home or line))
    numbers: dict[Hashable, int] = {}
    return [
        (line, credit, numbers.setdefault((line,) if credit.apart else home, len(numbers)))
        for line, credit, home in parts
    ]
