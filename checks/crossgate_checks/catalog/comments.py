"""What a reviewer app's comment means: that it found nothing, or that it has findings."""

import re
from typing import NamedTuple

from crossgate_checks.catalog.entries import AccountEntry, Entries, ReviewerEntry
from crossgate_checks.model.snapshot import Actor

_PUNCTUATION = re.compile(r"[\W_]+")
_REVIEWED_COMMIT = re.compile(r"Reviewed commit[*_:` ]++([0-9a-f]{7,40})\b", re.IGNORECASE)
# Apps label their comments for other programs with HTML comments, which GitHub does not show.
_HIDDEN_START = re.compile(r"\A(?:\s*+<!--[^>]*+>)++\s*+")


class Reported(NamedTuple):
    # The start of the SHA that the comment names, if it names one.
    head: str | None
    # The findings are from a security review, which a clean code review does not answer.
    lasting: bool


def name_key(name: str) -> str:
    return _PUNCTUATION.sub("", name.lower())


def _named_head(comment: str) -> str | None:
    heads = {head.lower() for head in _REVIEWED_COMMIT.findall(comment)}
    return heads.pop() if len(heads) == 1 else None


def _starts_with(comment: str, opening: str) -> bool:
    start = name_key(_HIDDEN_START.sub("", comment)[: 4 * len(opening)])
    return start.startswith((name_key(opening), name_key(opening.partition(": ")[2] or opening)))


class AppComments:
    def __init__(self, entries: Entries) -> None:
        self._entries = entries

    def _app(self, author: Actor) -> ReviewerEntry:
        slug = author.login.lower()
        is_app = author.bot and self._entries.accounts.get(slug, AccountEntry()).id in (None, author.id)
        return self._entries.reviewers.get(slug, ReviewerEntry()) if is_app else ReviewerEntry()

    def can_approve(self, author: Actor) -> bool:
        return self._app(author).clean_comment is not None

    def clean_head(self, author: Actor, comment: str) -> str | None:
        """Give the start of the SHA that a clean-review comment names."""
        opening = self._app(author).clean_comment
        # Only the opening words count: a review with findings may quote anything further down.
        return _named_head(comment) if opening and _starts_with(comment, opening) else None

    def has_security_findings(self, author: Actor, text: str) -> bool:
        app = self._app(author)
        if not app.security_headings:
            return False
        lines = [name_key(line) for line in text.splitlines()]
        if app.security_clean and any(line.startswith(name_key(app.security_clean)) for line in lines):
            return False
        headings = tuple(map(name_key, app.security_headings))
        return any(line.startswith(headings) for line in lines)

    def findings(self, author: Actor, comment: str) -> Reported | None:
        """Any report on a commit that does not say that it is clean is taken to have findings."""
        app = self._app(author)
        if app.clean_comment is None:
            return None
        if self.has_security_findings(author, comment):
            return Reported(_named_head(comment), lasting=True)
        if _starts_with(comment, app.clean_comment) or (app.security_clean and app.security_clean in comment):
            return None
        if _REVIEWED_COMMIT.search(comment) or any(mark in comment for mark in app.finding_marks):
            return Reported(_named_head(comment), lasting=False)
        return None
