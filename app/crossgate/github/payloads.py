"""The fields of GitHub's webhook payloads that Crossgate uses. The rest is never decoded."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

from crossgate_checks.model.snapshot import GHOST, Actor

# Bounded so that no delivery can make the database refuse the others that share its commit.
Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Number = Annotated[int, Meta(ge=0, lt=2**31)]
Name = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z", max_length=1000)]
Sha = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]
Time = Annotated[datetime, Meta(tz=True)]


class Account(Struct):
    id: Id
    login: Name
    type: str = "User"


def actor(account: Account | None) -> Actor:
    if account is None:
        return GHOST
    return Actor(account.id, account.login.removesuffix("[bot]"), bot=account.type == "Bot")


class Identified(Struct):
    id: Id


class Repository(Identified):
    full_name: Name
    default_branch: str | None = None
    archived: bool = False
    # Seconds in a push's payload, a date everywhere else.
    pushed_at: Annotated[int, Meta(ge=0, lt=2**36)] | Time | None = None

    @property
    def pushed(self) -> datetime | None:
        at = self.pushed_at
        return datetime.fromtimestamp(at, UTC) if isinstance(at, int) else at


class Label(Struct):
    name: str


class Ref(Struct):
    ref: Name
    sha: Sha


class Pull(Struct):
    number: Number
    state: str
    created_at: Time
    updated_at: Time
    head: Ref
    base: Ref
    title: str | None = None
    body: str | None = None
    merged: bool | None = None
    draft: bool = False
    labels: list[Label] = []
    assignees: list[Account | None] = []


class Previous(Struct, rename={"value": "from"}):
    value: str | None = None


class BaseChange(Struct):
    ref: Previous


class PullChanges(Struct):
    body: Previous | None = None
    base: BaseChange | None = None


class Event(Struct, kw_only=True):
    action: str = ""
    installation: Identified | None = None
    repository: Repository | None = None
    sender: Account | None = None


class RepositoryEvent(Event):
    changes: dict[str, object] | None = None


class PullEvent(Event):
    pull_request: Pull
    before: Sha | None = None
    after: Sha | None = None
    changes: PullChanges | None = None
    label: Label | None = None
    assignee: Account | None = None


class Review(Identified):
    state: str
    commit_id: Sha | None = None
    submitted_at: Time | None = None


class ReviewEvent(Event):
    pull_request: Pull
    review: Review


class AnyObject(Struct):
    """An object that matters only by being there."""


class Issue(Struct):
    number: Number
    updated_at: Time
    pull_request: AnyObject | None = None


class Comment(Struct):
    body: str
    created_at: Time
    user: Account | None


class CommentEvent(Event):
    issue: Issue
    comment: Comment
    changes: PullChanges | None = None


class Check(Struct):
    head_sha: Sha
    app: Identified | None = None
    name: str = ""
    conclusion: str | None = None


class CheckEvent(Event):
    check_run: Check | None = None
    check_suite: Check | None = None


class StatusEvent(Event):
    sha: Sha
    state: str
    context: str = ""


class Named(Struct):
    name: str


class ListingEvent(Event):
    repositories_added: list[Named] = []
    repositories_removed: list[Named] = []


class MergeGroup(Struct):
    head_sha: Sha
    base_ref: Name


class GroupEvent(Event):
    merge_group: MergeGroup


class PushedCommit(Struct):
    message: str = ""
    added: list[str] = []
    modified: list[str] = []
    removed: list[str] = []


class PushEvent(Event):
    ref: str
    before: Sha
    after: Sha
    forced: bool = False
    commits: list[PushedCommit] = []


class Membership(Struct):
    user: Identified | None = None


class Member(Identified):
    login: Name = ""


class Team(Struct):
    slug: Name = ""
    parent: "Team | None" = None


class AccessEvent(Event):
    member: Member | None = None
    team: Team | None = None
    membership: Membership | None = None
