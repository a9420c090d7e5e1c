import pytest

from crossgate_checks.catalog.comments import Reported
from tests.support import snapshots
from tests.support.pulls import CODEX, waiting_pull

CLEAN = "Codex Review: Didn't find any major issues.\n\n**Reviewed commit:** `{}`"
SECURITY = (
    "<!-- codex-review-receipt:v1 -->\n\n### 🛡️ Codex Security Review\n\n{}\n\nReviewed commit: `abc1234`"
)


@pytest.mark.parametrize(
    ("comment", "reported"),
    [
        (CLEAN.format("abc1234"), None),
        ("<!-- codex-review-receipt:v1 -->\n\n" + CLEAN.format("abc1234"), None),
        (SECURITY.format("Security review completed. No security issues were found in it."), None),
        (SECURITY.format("The token is logged."), Reported("abc1234", lasting=True)),
        ("<!-- codex-security-review-finding:v1 -->\nThe token is logged.", Reported(None, lasting=True)),
        ("### Codex Review\n\nIt can charge twice.\n\nReviewed commit: ABC1234", Reported("abc1234", False)),
        ("![P1 Badge](https://example.com/p1) It can charge twice.", Reported(None, lasting=False)),
        ("You have reached your usage limits for code reviews.", None),
    ],
)
def test_what_a_comment_by_codex_reports(comment, reported):
    assert snapshots.CATALOG.comments.findings(snapshots.CODEX, comment) == reported
    assert snapshots.CATALOG.comments.findings(snapshots.AUTHOR, comment) is None


async def found_clean(world):
    pull = await waiting_pull(world)
    pull.comment(CODEX, "<!-- codex-review-receipt:v1 -->\n\n" + CLEAN.format(pull.head.sha[:10]))
    await world.settle()
    assert pull.check.conclusion == "success"
    return pull


async def test_a_reply_is_read_once(lite):
    pull = await found_clean(lite)
    for by, expected in [(CODEX, ["Pull", "Remarks"]), ("author", ["Pull", "create_check_run"])]:
        lite.sandbox.requests.clear()
        pull.reply(by)
        await lite.settle()
        assert [(each.name, each.points) for each in lite.sandbox.requests] == [(n, 1) for n in expected]


async def test_a_hundred_later_replies_do_not_hide_findings(lite):
    pull = await found_clean(lite)
    lite.sandbox.webhooks.hold()
    pull.review(CODEX, "commented", threads=2)
    for _ in range(100):
        pull.reply("author")
    lite.sandbox.webhooks.drop()
    await lite.sweep()
    assert pull.check.status == "in_progress"
    assert "It has findings on this diff" in pull.check.summary


async def test_findings_that_are_deleted_before_they_are_read_still_count(lite):
    pull = await found_clean(lite)
    pull.delete_comment(pull.comment(CODEX, "### Codex Security Review\n\nThe token is logged."), by="author")
    await lite.settle()
    assert pull.check.status == "in_progress"


async def test_a_clean_code_review_does_not_answer_an_earlier_security_review(lite):
    pull = await waiting_pull(lite)
    pull.review(CODEX, "commented", body="### 🛡️ Codex Security Review", threads=1)
    pull.comment(CODEX, CLEAN.format(pull.head.sha[:10]))
    await lite.settle()
    assert pull.check.status == "in_progress"
