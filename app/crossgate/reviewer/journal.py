"""The answers that a review has had. One that is cut short goes on from them, and asks nothing twice."""

from collections.abc import Iterable

from msgspec import Struct


class Answered(Struct, frozen=True, array_like=True):
    question: str
    # As JSON.
    answer: str


class Journal:
    """A journal in memory, which lasts only as long as the process."""

    def __init__(self, earlier: Iterable[Answered] = ()) -> None:
        self.entries = list(dict.fromkeys(earlier))

    def recall(self, question: str) -> list[str]:
        return [each.answer for each in self.entries if each.question == question]

    async def keep(self, entry: Answered) -> None:
        self.entries.append(entry)
