"""Salvage a signed delivery that has an unreadable field: what to mark, and the facts that can be read."""

import json
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import msgspec

from crossgate.github import payloads
from crossgate.intake.events import ACCESS_EVENTS, MalformedError, Notice, Translator, holds_defaults
from crossgate.store.groups import Group
from crossgate.store.marks import LISTING_ONLY, Depth, Kind, Mark, Scope
from crossgate.store.repositories import PolicyPush
from crossgate_checks.catalog import Catalog
from crossgate_checks.history import facts
from crossgate_checks.history.declarations import body_fact
from crossgate_checks.model.snapshot import ReviewState

_ABOUT_PULLS = ("pull_request", "pull_request_review", "issue_comment")
_ABOUT_CHECKS = ("check_run", "check_suite", "status")


def _field(payload: Any, path: str, shape: Any) -> Any:
    """Give the value at a dotted path, or None if there is none of that shape."""
    for name in path.split("."):
        payload = payload.get(name) if isinstance(payload, dict) else None
    try:
        return msgspec.convert(payload, shape)
    except ValueError:
        return None


def salvage(translator: Translator, event: str, body: bytes | bytearray, cause: str) -> list[Notice]:
    """Give what can be stored of a body that the translator refused for this cause."""
    try:
        parsed = json.loads(body.decode(errors="replace"), strict=False)
        # JSON can spell half of a surrogate pair, which no database can hold.
        storable = json.dumps(parsed, ensure_ascii=False).encode(errors="replace")
    except (ValueError, RecursionError):
        raise MalformedError(cause) from None
    try:
        notice = translator.translate(event, storable)
    except MalformedError as error:
        return _outline(event, json.loads(storable), translator.catalog, str(error))
    return [notice] if notice else []


def _outline(event: str, payload: Any, catalog: Catalog, cause: str) -> list[Notice]:
    """Mark the narrowest thing that can be named: the pull request, its repository, or the installation."""
    if (installation_id := _field(payload, "installation.id", payloads.Id)) is None:
        raise MalformedError(cause)
    whole = Mark(Scope.installation(installation_id), Kind.INSTALLATION, "", installation_id)
    if event in ACCESS_EVENTS:
        return [Notice(whole.about(Kind.ACCESS, ":", depth=Depth.THOROUGH))]
    # A listing does not show every change of a review or a comment.
    depth = Depth.THOROUGH if event in _ABOUT_PULLS else Depth.USUAL
    if not (repository_id := _field(payload, "repository.id", payloads.Id)):
        return [Notice(whole.for_installation(depth=depth))]
    name = _field(payload, "repository.full_name", payloads.Name)
    repository = payloads.Repository(repository_id, name) if name else None
    if event == "push" and repository and holds_defaults(repository):
        return [Notice(whole, policy_push=_policy_push(payload))]
    if event not in (*_ABOUT_PULLS, *_ABOUT_CHECKS, "merge_group", "push") or (
        event == "push" and repository is None
    ):
        return [Notice(whole)]
    notice = Notice(whole.about(Kind.REPOSITORY, scope=repository_id, depth=depth), repository)
    if event == "issue_comment" and _is_plain_issue(payload):
        return []
    _narrow(notice, event, payload, catalog)
    # The repository may be new, and then only the installation's listing can name it.
    return [notice] if repository else [notice, Notice(whole.about(Kind.INSTALLATION, LISTING_ONLY))]


def _is_plain_issue(payload: Any) -> bool:
    issue = _field(payload, "issue", dict)
    return issue is not None and "pull_request" not in issue


def _narrow(notice: Notice, event: str, payload: Any, catalog: Catalog) -> None:
    mark, action = notice.mark, payload.get("action")
    if event in _ABOUT_PULLS:
        paths = ("pull_request.number", "issue.number", "number")
        if number := next(filter(None, (_field(payload, path, payloads.Number) for path in paths)), None):
            notice.mark = mark.about(Kind.PULL, number)
            notice.branch = _field(payload, "pull_request.head.ref", payloads.Name)
            notice.learnt += _facts(payload, catalog) if event != "issue_comment" else ()
    elif event == "push":
        notice.policy_push = _policy_push(payload)
    elif event == "merge_group" and (sha := _field(payload, "merge_group.head_sha", payloads.Sha)):
        if action == "destroyed":
            notice.mark, notice.destroyed_group = mark.about(Kind.GROUP, sha), sha
        elif base := _field(payload, "merge_group.base_ref", payloads.Name):
            notice.mark = mark.about(Kind.GROUP, sha)
            notice.new_group = Group(sha, base.removeprefix("refs/heads/"))
    elif event in _ABOUT_CHECKS and (
        sha := _field(payload, "sha" if event == "status" else f"{event}.head_sha", payloads.Sha)
    ):
        if action == "rerequested":
            notice.mark, notice.rerun = mark.about(Kind.REPOSITORY, depth=Depth.REWRITE), sha
        else:
            notice.mark = mark.about(Kind.MERGE, sha, depth=Depth.THOROUGH)


def _policy_push(payload: Any) -> PolicyPush | None:
    """Any push to the default branch may have changed the policy, and an older read must not be believed."""
    repository = _field(payload, "repository", payloads.Repository)
    before, after = (_field(payload, name, payloads.Sha) for name in ("before", "after"))
    to_default = repository and payload.get("ref") == f"refs/heads/{repository.default_branch}"
    return (
        PolicyPush(repository.pushed, before, after)
        if to_default and repository.pushed and before and after
        else None
    )


def _facts(payload: Any, catalog: Catalog) -> Iterator[facts.Fact]:
    """Give the facts whose loss could let a change pass: pushes, dismissals, change requests and names."""
    action, by = payload.get("action"), payloads.actor(_field(payload, "sender", payloads.Account))
    at = _field(payload, "pull_request.updated_at", payloads.Time)
    if at:  # Its new state may be lost, so any read that ends before this second is in doubt.
        yield facts.UpdatedAt(at - timedelta(seconds=1))
    before, after = (_field(payload, name, payloads.Sha) for name in ("before", "after"))
    if action == "synchronize" and before and after and at:
        yield facts.Push(before, after, by, at)
    review_id = _field(payload, "review.id", payloads.Id)
    if action == "dismissed" and review_id:
        yield facts.Dismissal(review_id, by)
    objects = (_field(payload, "review.state", str) or "").lower() == "changes_requested"
    submitted_at = _field(payload, "review.submitted_at", payloads.Time)
    if action == "submitted" and objects and review_id and submitted_at:
        yield facts.Reviewed(review_id, ReviewState.CHANGES_REQUESTED, submitted_at, None)
    for path in ("changes.body.from", "pull_request.body"):
        if action in ("opened", "edited") and (body := _field(payload, path, str)):
            yield body_fact(body, catalog)
