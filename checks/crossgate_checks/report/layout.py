"""Fit a report into what GitHub accepts, saying what was left out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

MAX_SUMMARY_BYTES = 65_535
MAX_TITLE_BYTES = 255
_MAX_ITEMS = 100
# Room in each section for its heading and the line about what was left out.
_FRAME_BYTES = 200


class Section(NamedTuple):
    heading: str
    # Whole blocks or list items of Markdown. None is ever cut, as that could open a code span.
    items: Sequence[str]


def fit_title(title: str) -> str:
    encoded = " ".join("".join(letter if letter.isprintable() else " " for letter in title).split()).encode()
    if len(encoded) > MAX_TITLE_BYTES:
        return encoded[: MAX_TITLE_BYTES - len("…".encode())].decode(errors="ignore") + "…"
    return encoded.decode()


def fit_summary(sections: Iterable[Section]) -> str:
    """Share the room fairly: short sections are whole, and long ones split what remains."""
    filled = [section for section in sections if section.items]
    texts = [""] * len(filled)
    room = MAX_SUMMARY_BYTES
    shortest_first = sorted(range(len(filled)), key=lambda index: sum(map(_size, filled[index].items)))
    for done, index in enumerate(shortest_first):
        texts[index] = _fit_section(filled[index], room // (len(filled) - done))
        room -= _size(texts[index])
    return "\n\n".join(texts)


def _size(block: str) -> int:
    return len(block.encode()) + len("\n\n")


def _fit_section(section: Section, room: int) -> str:
    room -= _FRAME_BYTES
    kept = []
    for item in section.items[:_MAX_ITEMS]:
        if (room := room - _size(item)) < 0:
            break
        kept.append(item)
    if left_out := len(section.items) - len(kept):
        kept.append(f"_{left_out:,} more left out for lack of room._")
    text = f"### {section.heading}" if section.heading else ""
    for previous, item in zip(["", *kept], kept, strict=False):
        text += ("\n" if previous.startswith("- ") and item.startswith("- ") else "\n\n") + item
    return text.lstrip()
