"""Findings that take back an app's clean comment."""

from datetime import datetime

from crossgate_checks.history.diffs import Diffs
from crossgate_checks.history.facts import Findings, History
from crossgate_checks.history.present import CleanComment, CurrentPull
from crossgate_checks.history.pushes import Chain
from crossgate_checks.model.snapshot import Coverage


def is_taken_back(
    comment: CleanComment, present: CurrentPull, history: History, chain: Chain, diffs: Diffs
) -> bool:
    """Say whether its app has findings on the present diff that the comment does not answer."""
    for findings in history.of(Findings):
        if findings.author_id != comment.author.id or (findings.at < comment.at and not findings.lasting):
            continue
        for head in _heads_meant(findings, chain):
            seen = chain.changes_around(head, findings.at)
            if any(diffs.coverage(change, present.change) is not Coverage.STALE for change in seen):
                return True
    return False


def _heads_meant(findings: Findings, chain: Chain) -> set[str]:
    named = {head for head in chain.heads if findings.head and head.startswith(findings.head)}
    return named or _heads_at(findings.at, chain)


def _heads_at(moment: datetime, chain: Chain) -> set[str]:
    """Give the head of that moment, or each that it may have been."""
    later = [push.before for push in chain.pushes if push.at >= moment]
    earlier = [push.after for push in chain.pushes if push.at <= moment]
    return {*later[:1], *earlier[-1:]} or chain.heads
