"""Read the revisions of a description that no earlier read has shown, whatever was delivered."""

from datetime import UTC, datetime

from msgspec.structs import replace

from crossgate.github import shapes
from crossgate.github.repository import Repository
from crossgate.reading.contents import read_list
from crossgate.reading.gaps import Gaps
from crossgate_checks.catalog import Catalog
from crossgate_checks.history.declarations import body_fact
from crossgate_checks.history.facts import Body, History, RevisionErased, RevisionsRead, SavedByApp


async def read_revisions(
    repository: Repository, pull: shapes.Pull, history: History, catalog: Catalog, gaps: Gaps
) -> None:
    # Learn the description's new revisions. A new catalog reads them all again, since it may want lines that
    # the excerpts left out.
    reads = (fact.until for fact in history.of(RevisionsRead) if fact.catalog == catalog.version)
    until = max(reads, default=datetime.min.replace(tzinfo=UTC))
    # GitHub lists the newest first. Several may share a second, so that of `until` is read again.
    whole = await read_list(
        repository,
        gaps,
        "edits",
        pull.edits,
        shapes.Edit,
        "MoreEdits",
        lambda last: last.edited_at < until,
        id=pull.id,
    )
    edits = [edit for edit in pull.edits.nodes if edit.edited_at >= until]
    texts = {(edit.diff, edit.edited_at) for edit in edits if not edit.deleted_at}
    texts.add((pull.body, pull.last_edited_at or pull.created_at))
    known = {replace(body, head=None) for body in history.of(Body)}
    history.learn({body_fact(text, catalog, at) for text, at in texts} - known)
    history.learn(RevisionErased(edit.edited_at) for edit in edits if edit.deleted_at)
    history.learn(SavedByApp(edit.edited_at) for edit in edits if shapes.actor(edit.editor).bot)
    if whole and edits:
        history.learn([RevisionsRead(max(edit.edited_at for edit in edits), catalog.version)])
