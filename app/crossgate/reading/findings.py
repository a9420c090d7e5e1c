"""Read an app's findings, telling them from its replies in threads, which GitHub also lists as reviews."""

from crossgate.github import shapes
from crossgate.github.repository import Repository
from crossgate.github.shapes import actor
from crossgate.reading.contents import read_list
from crossgate.reading.gaps import Gaps
from crossgate.reading.observe import findings_in
from crossgate_checks.catalog import Catalog
from crossgate_checks.history.facts import Findings, History, RemarkRead
from crossgate_checks.history.present import CurrentPull


async def read_findings(
    repository: Repository,
    pull: shapes.Pull,
    present: CurrentPull,
    history: History,
    catalog: Catalog,
    gaps: Gaps,
) -> None:
    """Learn the findings in comments. Comment-only reviews are fetched only if one could matter."""
    for comment in pull.comments.nodes:
        history.learn(findings_in(actor(comment.author), comment.body, comment.created_at, catalog))
    if present.clean_comments:  # Findings matter only if there is a clean comment to take back.
        gaps.heed("all of its comments", pull.comments, pull.remarks)
        if pull.comments.page_info.has_next_page:
            gaps.lacks("all of its comments")
    if not _has_unread_remark(pull, present, history):
        return
    remarks = shapes.Nodes[shapes.Remark]([], page_info=shapes.PageInfo(has_next_page=True))
    whole = await read_list(repository, gaps, "reviews", remarks, shapes.Remark, "Remarks", id=pull.id)
    for remark in remarks.nodes:
        author = actor(remark.author)
        if catalog.comments.can_approve(author) and not _is_reply(remark):
            lasting = catalog.comments.has_security_findings(author, remark.body)
            head = remark.commit.oid if remark.commit else None
            history.learn([Findings(author.id, remark.submitted_at, head, lasting)])
    if whole:
        history.learn(RemarkRead(remark.full_database_id) for remark in remarks.nodes)


def _has_unread_remark(pull: shapes.Pull, present: CurrentPull, history: History) -> bool:
    read = {fact.review_id for fact in history.of(RemarkRead)}
    shown = pull.remarks.nodes
    apps = {comment.author for comment in present.clean_comments}
    # The query shows only the newest, so an app's may be hidden behind the oldest of those.
    hidden = shown[:1] if apps and pull.remarks.total_count > len(shown) else []
    by_apps = (remark for remark in shown if actor(remark.author) in apps)
    return any(remark.full_database_id not in read for remark in (*hidden, *by_apps))


def _is_reply(remark: shapes.Remark) -> bool:
    comments = remark.comments
    replies = sum(comment.reply_to is not None for comment in comments.nodes)
    return not remark.body.strip() and 0 < replies == comments.total_count
