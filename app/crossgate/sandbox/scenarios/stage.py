"""What the steps of one scenario act on, and the fields that they share."""

from abc import abstractmethod
from dataclasses import dataclass, field
from io import StringIO
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from ruamel.yaml import YAML

from crossgate.sandbox.git import Commit
from crossgate.sandbox.harness import Harness
from crossgate.sandbox.model.errors import GitHubRefusalError
from crossgate.sandbox.model.pull import Pull
from crossgate.sandbox.model.repository import Repository

T = TypeVar("T")


def _policy_text(given: Any) -> Any:
    if isinstance(given, list):
        raise ValueError("must be a mapping, text, or null for no file")
    if not isinstance(given, dict):
        return given
    writer, text = YAML(pure=True), StringIO()
    writer.dump(given, text)
    return text.getvalue()


def _path(path: str) -> str:
    if {"", ".", ".."} & set(path.split("/")):
        raise ValueError("must be a path from the repository's root, such as docs/guide.md")
    return path


def _login(login: str) -> str:
    name = login.removeprefix("@")
    if not name.removesuffix("[bot]").replace("-", "").replace("_", "").replace(".", "").isalnum():
        raise ValueError("must be a login, such as maintainer or claude[bot]")
    return name


PolicyText = Annotated[str | None, BeforeValidator(_policy_text)]
FilePath = Annotated[str, AfterValidator(_path)]
Login = Annotated[str, AfterValidator(_login)]
Name = Annotated[str, Field(min_length=1)]
Number = Annotated[int, Field(ge=1, lt=2**31)]
# One value may stand for a list of one.
Several = Annotated[
    list[T], BeforeValidator(lambda given: [given] if isinstance(given, str | dict) else given)
]
AnyCase = Annotated[T, BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)]


@dataclass
class Stage:
    harness: Harness
    repository: Repository
    # What GitHub refused without ending the story. It is told only if something fails later.
    remarks: list[str] = field(default_factory=list)
    # What the built-in reviewer's models answer. None: it has no engine.
    models: str | None = None

    def pull(self, number: int) -> Pull:
        if number not in self.repository.pulls:
            raise GitHubRefusalError(f"pull request {number} has not been opened")
        return self.repository.pulls[number]

    def previous_head(self, number: int) -> Commit:
        if (head := self.pull(number).previous_head) is None:
            raise GitHubRefusalError(f"pull request {number} has no previous head: nothing was pushed to it")
        return head


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Step(Strict):
    pr: Number = 1

    @classmethod
    def spelled_out(cls, written: object) -> object:
        """Turn the step's short form into its fields."""
        return {} if written is None else written

    @abstractmethod
    async def play(self, stage: Stage) -> None: ...


class Action(Step):
    by: Login = "author"
