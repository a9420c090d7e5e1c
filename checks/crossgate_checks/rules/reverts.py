"""What a commit message or a description says that it reverts, in the words of git and GitHub."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_COMMIT = re.compile(r"\bThis\s+reverts\s+commit\s+([0-9a-f]{7,64})\b", re.IGNORECASE)
_PULL = re.compile(
    r"^Reverts (?:https://[^/\s]++/)?([\w.-]++/[\w.-]++)?(?:#|/pull/)([0-9]{1,9})\b",
    re.IGNORECASE | re.MULTILINE,
)
_SQUASHED_SUBJECT = re.compile(r'Revert "[^\n]*\(#([0-9]{1,9})\)"')
_MAX_NAMED = 200


class Reverted(NamedTuple):
    numbers: list[int]
    # Whole SHAs, or their first digits.
    commits: list[str]


def mentions_revert(text: str) -> bool:
    return "revert" in text.lower()


def reverted_by(texts: Iterable[str], repository: str) -> Reverted:
    numbers, commits = set[int](), set[str]()
    for text in filter(mentions_revert, texts):
        commits.update(sha.lower() for sha in _COMMIT.findall(text))
        numbers.update(int(n) for name, n in _PULL.findall(text) if name.lower() in ("", repository.lower()))
        if subject := _SQUASHED_SUBJECT.match(text):
            numbers.add(int(subject[1]))
    return Reverted(sorted(numbers)[:_MAX_NAMED], sorted(commits)[:_MAX_NAMED])
