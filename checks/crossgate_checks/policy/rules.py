"""The keys of one entry in `rules`."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from crossgate_checks.model.ownership import is_team
from crossgate_checks.policy.section import Section
from crossgate_checks.policy.values import Approver, Family, Globs, Many, Name, OneOrMany, ProtectiveGlobs

MAX_RULES = 100
MAX_APPROVERS = 50
MAX_TEAMS = 50
# Beside families, `built_by` takes these and `unknown`.
AGENT, UNDECLARED = "agent", "undeclared"

_Size = Annotated[int, Field(ge=0, le=10_000_000)]


class When(Section):
    """All that are given must hold. Where one cannot be told, it holds."""

    paths: ProtectiveGlobs = ()
    """Globs for files or folders, in any letter case. Any changed file need match only one."""
    except_paths: Globs = ()
    """Globs for the files that the rule ignores. A renamed file must match by both its names."""
    branches: ProtectiveGlobs = ()
    """Globs for the base branch, or the base of the stack."""
    labels: Many[Name] = ()
    """Labels. Only a person with write access who is not an author can remove one."""
    authors: Many[Approver] = ()
    """Logins or "@org/team". Any author or pusher need be only one of them."""
    built_by: Many[Family] = ()
    """Model families, `agent`, `unknown` or `undeclared`. A builder that is not known could be any family."""
    lines_over: _Size | None = None
    """More lines than this are added or removed."""
    files_over: _Size | None = None
    """More files than this are changed."""


class Require(Section):
    """All that are given must be met. One approval can meet several."""

    approvals: Annotated[int, Field(ge=1, le=100)] | None = None
    """How many independent approvals. With `from`, how many of those that it names."""
    person: bool = False
    """true: a person must be among the approvers."""
    approvers: Annotated[tuple[Approver, ...], Field(min_length=1, max_length=MAX_APPROVERS), OneOrMany()] = (
        Field((), alias="from", exclude_if=lambda names: not names)
    )
    """Logins, "@org/team", or apps from `reviewers` as NAME[bot]. One of them must approve."""
    code_owners: bool = False
    """true: each changed path that the base branch's CODEOWNERS gives owners needs one of them."""

    @model_validator(mode="before")
    @classmethod
    def _nothing_left_empty(cls, written: Any) -> Any:
        """Elsewhere an empty key is not set. Here that would quietly ask for less."""
        for key in ("person", "from", "code_owners"):
            if isinstance(written, dict) and written.get(key, True) is None:
                raise ValueError(f"`{key}` is empty; give it a value, or remove the key")
        return written

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not (self.approvals or self.person or self.approvers or self.code_owners):
            raise ValueError("it requires nothing; give `approvals`, `person`, `from` or `code_owners`")
        return self


class Rule(Section):
    """What some pull requests need, on top of `approvals`. A rule that matches defeats any exemption."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    """What the check calls it."""
    when: When = When()
    """Default: every pull request."""
    require: Require

    @property
    def teams(self) -> Iterator[str]:
        return filter(is_team, (*self.when.authors, *self.require.approvers))
