"""The steps that make things happen."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from crossgate.gate.overrides import RefusedError
from crossgate.sandbox.git import Change, with_links
from crossgate.sandbox.model.errors import GitHubRefusalError
from crossgate.sandbox.scenarios.check import Check
from crossgate.sandbox.scenarios.expect import Expect
from crossgate.sandbox.scenarios.reviewer import Models
from crossgate.sandbox.scenarios.running import Restart, Sweep, Wait
from crossgate.sandbox.scenarios.stage import (
    Action,
    AnyCase,
    FilePath,
    Login,
    Name,
    Number,
    PolicyText,
    Several,
    Stage,
    Step,
    Strict,
)
from crossgate_checks.policy import POLICY_PATHS

MAX_FILLER = 5000


class WrittenCommit(Strict):
    message: str = Change.message
    files: dict[FilePath, str | None] | None = None
    links: dict[FilePath, Name] | None = None
    rename: dict[FilePath, FilePath] | None = None
    by: Login | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_message(cls, written: Any) -> Any:
        return {"message": written} if isinstance(written, str) else written


class Commits(Action):
    commits: Several[WrittenCommit] = Field(default=[WrittenCommit()])

    @property
    def changes(self) -> list[Change]:
        return [
            Change(
                files=with_links(commit.files, commit.links), **commit.model_dump(exclude={"files", "links"})
            )
            for commit in self.commits
        ]


class Open(Commits):
    body: str | None = None
    base: Name = "main"
    branch: Name | None = None
    draft: bool = False
    labels: Several[Name] = Field(default_factory=list)
    assignees: Several[Login] = Field(default_factory=list)
    head_of: Number | None = None
    filler: int = Field(default=0, ge=0, le=MAX_FILLER)

    async def play(self, stage: Stage) -> None:
        own = [] if self.head_of and "commits" not in self.model_fields_set else self.changes
        stage.repository.open_pull(
            [Change()] * self.filler + own,
            by=self.by,
            body=self.body or "",
            base=self.base,
            branch=self.branch,
            start=stage.pull(self.head_of).head if self.head_of else None,
            draft=self.draft,
            labels=self.labels,
            assignees=self.assignees,
            number=self.pr,
        )


class Push(Commits):
    async def play(self, stage: Stage) -> None:
        stage.pull(self.pr).push(self.changes, by=self.by)


class ForcePush(Commits):
    async def play(self, stage: Stage) -> None:
        stage.pull(self.pr).force_push(self.changes, by=self.by)


class Advance(Commits):
    branch: Name = "main"

    async def play(self, stage: Stage) -> None:
        stage.repository.advance(self.changes, branch=self.branch, by=self.by)


class Reword(Action):
    message: str

    async def play(self, stage: Stage) -> None:
        stage.pull(self.pr).reword(self.message, by=self.by)


class Rebase(Action):
    async def play(self, stage: Stage) -> None:
        stage.pull(self.pr).rebase(by=self.by)


class UpdateBranch(Action):
    files: dict[FilePath, str | None] | None = None

    async def play(self, stage: Stage) -> None:
        stage.pull(self.pr).update_branch(by=self.by, files=self.files)


class Edit(Action):
    body: str | None = None
    base: Name | None = None
    draft: bool | None = None
    labels: Several[Name] | None = None
    assignees: Several[Login] | None = None

    async def play(self, stage: Stage) -> None:
        given = self.model_dump(exclude_unset=True, exclude={"pr"})
        # A key with nothing after it empties the field.
        emptied: dict[str, Any] = {"body": "", "labels": [], "assignees": []}
        given |= {key: empty for key, empty in emptied.items() if key in given and given[key] is None}
        stage.pull(self.pr).edit(**given)


class Review(Step):
    by: Login
    state: AnyCase[Literal["approved", "changes_requested", "commented"]] = "approved"
    at: AnyCase[Literal["previous"]] | None = None

    async def play(self, stage: Stage) -> None:
        pull, commit = stage.pull(self.pr), stage.previous_head(self.pr) if self.at else None
        try:
            pull.review(self.by, self.state, at=commit)
        except (
            GitHubRefusalError
        ) as refusal:  # A scenario may have an opener approve, to show that it achieves nothing.
            stage.remarks.append(f"GitHub refused the review by {self.by}: {refusal}")


class Reply(Step):
    by: Login

    async def play(self, stage: Stage) -> None:
        stage.pull(self.pr).reply(self.by)


class Dismiss(Step):
    by: Login
    review_by: Login

    async def play(self, stage: Stage) -> None:
        stage.pull(self.pr).dismiss(self.review_by, by=self.by)


class Comment(Step):
    by: Login
    body: str

    async def play(self, stage: Stage) -> None:
        pull = stage.pull(self.pr)
        body = self.body.replace("{head}", pull.head.sha[:10])
        if "{previous}" in body:
            body = body.replace("{previous}", stage.previous_head(self.pr).sha[:10])
        pull.comment(self.by, body)


class Override(Step):
    by: Login

    async def play(self, stage: Stage) -> None:
        with suppress(RefusedError):
            await stage.harness.override(stage.pull(self.pr), self.by)


class Pause(Step):
    by: Login = "admin"

    async def play(self, stage: Stage) -> None:
        gate, actor = stage.harness.service.gate, stage.harness.sandbox.accounts[self.by].actor
        with suppress(RefusedError):
            await gate.pause(stage.repository.id, by=actor, reason="Looking into an incident")


class Resume(Pause):
    async def play(self, stage: Stage) -> None:
        gate, actor = stage.harness.service.gate, stage.harness.sandbox.accounts[self.by].actor
        with suppress(RefusedError):
            await gate.resume(stage.repository.id, by=actor)


class Merge(Action):
    async def play(self, stage: Stage) -> None:
        stage.pull(self.pr).merge(by=self.by)


class Close(Action):
    async def play(self, stage: Stage) -> None:
        stage.pull(self.pr).close(by=self.by)


class Enqueue(Action):
    prs: Annotated[Several[Number], Field(min_length=1)] | None = None

    async def play(self, stage: Stage) -> None:
        queue, pulls = stage.repository.queue, [stage.pull(number) for number in self.prs or [self.pr]]
        if len({pull.base for pull in pulls}) > 1:
            raise GitHubRefusalError("the pull requests of a merge group must have one base")
        for group in reversed(queue.on(pulls[0].base)):
            queue.remove(group.pull, by=self.by)
        for pull in pulls:
            queue.add(pull, by=self.by)


class SetPolicy(Step):
    text: PolicyText

    @classmethod
    def spelled_out(cls, written: object) -> object:
        if isinstance(written, dict):  # These keys belong to the step, not the policy.
            written = {key: value for key, value in written.items() if key not in ("pr", "by")}
        return {"text": written}

    async def play(self, stage: Stage) -> None:
        tree = stage.repository.branches["main"].tree
        path = next((path for path in POLICY_PATHS if path in tree), POLICY_PATHS[0])
        stage.repository.commit_files({path: self.text})


class SetPermission(Action):
    login: Login
    permission: AnyCase[Literal["read", "write", "admin"]]

    async def play(self, stage: Stage) -> None:
        stage.repository.set_permission(self.login, self.permission)


class Webhooks(Step):
    order: AnyCase[Literal["hold", "reversed", "twice", "drop"]]

    @classmethod
    def spelled_out(cls, written: object) -> object:
        return {"order": written}

    async def play(self, stage: Stage) -> None:
        webhooks = stage.harness.sandbox.webhooks
        if self.order == "hold":
            webhooks.hold()
        elif self.order == "drop":
            webhooks.drop()
        else:
            webhooks.release(reverse=self.order == "reversed", twice=self.order == "twice")


STEPS: dict[str, type[Step]] = {
    "open": Open,
    "push": Push,
    "force_push": ForcePush,
    "reword": Reword,
    "advance": Advance,
    "rebase": Rebase,
    "update_branch": UpdateBranch,
    "edit": Edit,
    "review": Review,
    "reply": Reply,
    "dismiss": Dismiss,
    "comment": Comment,
    "check": Check,
    "override": Override,
    "pause": Pause,
    "resume": Resume,
    "merge": Merge,
    "close": Close,
    "enqueue": Enqueue,
    "set_policy": SetPolicy,
    "set_permission": SetPermission,
    "webhooks": Webhooks,
    "models": Models,
    "wait": Wait,
    "sweep": Sweep,
    "restart": Restart,
    "expect": Expect,
}
