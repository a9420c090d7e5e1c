"""Turn GitHub's reply into facts and the present state. No I/O."""

import re
from collections.abc import Iterator
from datetime import datetime

from crossgate.github import shapes
from crossgate.github.shapes import actor
from crossgate_checks.attribution import Identity, read_commit, rules_digest
from crossgate_checks.catalog import Catalog
from crossgate_checks.history import facts
from crossgate_checks.history.present import CleanComment, ShownReview
from crossgate_checks.model.snapshot import Actor, ReviewState
from crossgate_checks.rules import claude_approvals
from crossgate_checks.rules.undeclared import is_partly_undeclared

_NOREPLY = re.compile(r"(\d{1,15})\+([^@\s]++)@users\.noreply\.github\.com", re.IGNORECASE)
_CO_AUTHOR = re.compile(rf"\n[ \t*-]*+co-authored-by:[^<\n]*+<{_NOREPLY.pattern}", re.IGNORECASE)


def review_state(name: str) -> ReviewState:
    return ReviewState[name.upper()]


def state_of(pull: shapes.Pull) -> facts.PullState:
    change = facts.Change(pull.head_ref_oid, pull.base_ref_name, pull.base_ref_oid)
    labels = tuple(sorted(label.name for label in pull.labels.nodes))
    return facts.PullState(pull.updated_at, change, pull.state == "OPEN", pull.is_draft, labels)


def commit_fact(commit: shapes.Commit, catalog: Catalog) -> facts.Commit:
    author = commit.authors.nodes[0] if commit.authors.nodes else None
    return facts.Commit(
        sha=commit.oid,
        parents=tuple(parent.oid for parent in commit.parents.nodes),
        writers=_writers(commit),
        evidence=read_commit(
            commit.oid, commit.message, _identity(author), _identity(commit.committer), catalog
        ),
        via_web=commit.committed_via_web,
        rules_digest=rules_digest(commit.message),
        partly_undeclared=is_partly_undeclared(commit.message),
    )


def _identity(writer: shapes.Writer | None) -> Identity:
    return Identity(writer.name or "", writer.email or "") if writer else Identity("", "")


def _writers(commit: shapes.Commit) -> tuple[Actor, ...]:
    """Give a commit's author and co-authors.

    GitHub lists only the last paragraph's, so those that a squash left higher up are found by their noreply
    addresses.
    """
    listed = tuple(map(_account, commit.authors.nodes))
    ids = {writer.id for writer in listed}
    named = map(_owner, _CO_AUTHOR.finditer(commit.message))
    return (*listed, *{each.id: each for each in named if each.id not in ids}.values())


def _owner(address: re.Match[str]) -> Actor:
    return actor(shapes.Who(login=address[2], database_id=int(address[1])))


def _account(writer: shapes.Writer) -> Actor:
    # GitHub matches addresses only to people, so an app's account is taken from its noreply address.
    if writer.user is None and (address := _NOREPLY.fullmatch(writer.email or "")):
        return _owner(address)
    return actor(writer.user)


def timeline_facts(pull: shapes.Pull) -> Iterator[facts.Fact]:
    yield from (facts.Assigned(actor(assignee)) for assignee in pull.assignees.nodes)
    for item in pull.timeline.nodes:
        by, at = actor(item.actor), item.created_at
        if item.before_commit and item.after_commit:
            yield facts.Push(item.before_commit.oid, item.after_commit.oid, by, at)
        elif previous := item.previous_ref_name or item.old_base:
            yield facts.Retarget(previous, at)
        elif item.assignee:
            yield facts.Assigned(actor(item.assignee))
        elif item.label:
            yield facts.Unlabeled(item.label.name, by, at)
        elif item.review and item.previous_review_state:
            yield facts.Dismissal(item.review.full_database_id, by, review_state(item.previous_review_state))


def erasures(pull: shapes.Pull, history: facts.History) -> Iterator[str]:
    """Name what GitHub has erased and Crossgate never saw: it could have named a builder."""
    saved = {body.saved_at for body in history.of(facts.Body)}
    if any(erased.saved_at not in saved for erased in history.of(facts.RevisionErased)):
        yield "an earlier description was deleted before Crossgate saw it"
    pushed = {push.after for push in history.of(facts.Push)}
    forced = (item for item in pull.timeline.nodes if item.typename == "HeadRefForcePushedEvent")
    if any(
        not item.before_commit and not (item.after_commit and item.after_commit.oid in pushed)
        for item in forced
    ):
        yield "GitHub no longer shows what a force-push replaced"


def reviews_of(pull: shapes.Pull) -> tuple[ShownReview, ...]:
    return tuple(
        ShownReview(
            review.full_database_id,
            actor(review.author),
            review_state(review.state),
            review.submitted_at,
            review.author_can_push_to_repository,
            review.commit.oid if review.commit else None,
        )
        for review in (*pull.reviews.nodes, *pull.remarks.nodes)
    )


def clean_comments(pull: shapes.Pull, catalog: Catalog) -> tuple[CleanComment, ...]:
    return tuple(
        CleanComment(actor(comment.author), comment.created_at, prefix.lower())
        for comment in pull.comments.nodes
        if comment.last_edited_at is None
        and (prefix := catalog.comments.clean_head(actor(comment.author), comment.body))
    )


def approving_by_rule(read: shapes.Repo) -> tuple[str, ...]:
    file = read.approvals_yml or read.approvals_yaml
    unread = file and claude_approvals.approves_unread(None if file.is_truncated else file.text)
    return claude_approvals.SLUGS if unread else ()


def findings_in(author: Actor, comment: str, at: datetime, catalog: Catalog) -> list[facts.Findings]:
    reported = catalog.comments.findings(author, comment)
    return [facts.Findings(author.id, at, reported.head, reported.lasting)] if reported else []
