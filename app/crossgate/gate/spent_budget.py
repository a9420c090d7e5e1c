"""When a rate limit is no reason to touch a check."""

from crossgate.github.errors import RateLimitedError
from crossgate.github.shares import ShareSpentError
from crossgate.store.checks import CheckRow
from crossgate.store.marks import Mark


def stands_unread(mark: Mark, error: Exception, last: CheckRow) -> bool:
    """Say whether a check is left as it is until the budget is back."""
    if not isinstance(error, RateLimitedError) or last.pending:
        return False
    if last.passing:
        return not mark.news
    return isinstance(error, ShareSpentError) and not error.spare_writes and not last.doubt_until
