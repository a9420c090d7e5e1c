"""Reading a scenario file, or saying on which line it is wrong and why."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, ValidationError
from pydantic_core import ErrorDetails

from crossgate.sandbox.git import Files, with_links
from crossgate.sandbox.scenarios.reviewer import Answer, Models
from crossgate.sandbox.scenarios.stage import FilePath, Login, Name, PolicyText, Several, Step, Strict
from crossgate.sandbox.scenarios.steps import STEPS, WrittenCommit
from crossgate_checks.policy import POLICY_PATHS
from crossgate_checks.text.markdown import literal
from crossgate_checks.text.wording import closest, did_you_mean, series
from crossgate_checks.text.yaml_document import Document, Location, YamlError, dotted, read_yaml

M = TypeVar("M", bound=Strict)
MAX_FILE_BYTES = 1024 * 1024
CAUSES = {
    "missing": "is required",
    "model_type": "must be a mapping of fields, as in {pr: 2}",
    "dict_type": "must be a mapping",
    "list_type": "must be a list",
    "string_type": "must be text; put it in quotes",
    "too_short": "must not be empty",
}


def _slug(written: str) -> str:
    slug = written.lower().removeprefix("@").removeprefix("acme/")
    if not re.fullmatch(r"[\w.-]+", slug, re.ASCII):
        raise ValueError("must be the slug of a team of acme, such as security")
    return slug


Slug = Annotated[str, AfterValidator(_slug)]


class WrittenScenario(Strict):
    name: Name
    steps: list[Any] = Field(min_length=1)
    policy: PolicyText = None
    org_policy: PolicyText = None
    files: dict[FilePath, str | None] | None = None
    links: dict[FilePath, Name] | None = None
    models: Answer | None = None
    teams: dict[Slug, Several[Login] | None] | None = None


class WrittenFile(Strict):
    policy: PolicyText = None
    scenarios: list[Any] = Field(min_length=1)


@dataclass(frozen=True)
class Scenario:
    name: str
    # The default branch at the start, its policy file included.
    files: Files
    org_policy: str | None
    # Each with the line that it is on.
    steps: tuple[tuple[int, Step], ...]
    # By slug, the logins of its members.
    teams: dict[str, list[str]] = field(default_factory=dict)


def read_scenarios(path: Path) -> list[Scenario]:
    """Raises YamlError for a malformed file, and OSError for one that cannot be read."""
    with path.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise YamlError(1, "the file is over 1 MB; split it")
    try:
        document = read_yaml(content.decode())
    except UnicodeDecodeError as error:
        raise YamlError(
            content.count(b"\n", 0, error.start) + 1, "this is not UTF-8; save it as UTF-8"
        ) from None
    if not isinstance(document.value, dict):
        raise YamlError(document.line(()), "the file must be a mapping with a list under `scenarios`")
    file = _validate(WrittenFile, document.value, document, ())
    return [
        _scenario(written, file.policy, document, ("scenarios", index))
        for index, written in enumerate(file.scenarios)
    ]


def _scenario(given: object, shared_policy: str | None, document: Document, here: Location) -> Scenario:
    written = _validate(WrittenScenario, given, document, here)
    files = {path: content or "" for path, content in (written.files or {}).items()}
    if "policy" in written.model_fields_set:
        policy = written.policy
    else:
        policy = shared_policy if files.keys().isdisjoint(POLICY_PATHS) else None
    if policy is not None:
        files[POLICY_PATHS[0]] = policy
    steps = [_step(step, document, (*here, "steps", index)) for index, step in enumerate(written.steps)]
    if written.models:
        steps.insert(0, (document.line((*here, "models")), Models(answer=written.models)))
    teams = {slug: logins or [] for slug, logins in (written.teams or {}).items()}
    return Scenario(
        written.name, with_links(files, written.links) or {}, written.org_policy, tuple(steps), teams
    )


def _step(given: object, document: Document, here: Location) -> tuple[int, Step]:
    line, written = document.line(here), {given: None} if isinstance(given, str) else given
    if not isinstance(written, dict) or len(written) != 1:
        raise YamlError(
            line, "a step is one name with its fields under it, as in `- review: {by: maintainer}`"
        )
    [(name, fields)] = written.items()
    if name not in STEPS:
        raise YamlError(line, _unknown("step", name, STEPS))
    return line, _validate(STEPS[name], STEPS[name].spelled_out(fields), document, (*here, name))


def _validate(model: type[M], value: object, document: Document, here: Location) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        # Prefer the unknown key: a misspelt key also shows as a missing one, which explains less.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    location = (*here, *fault["loc"])
    raise YamlError(document.line(location), _cause(fault, model, location, document))


def _cause(fault: ErrorDetails, model: type[Strict], location: Location, document: Document) -> str:
    if fault["type"] == "extra_forbidden":
        known = (model if len(fault["loc"]) == 1 else WrittenCommit).model_fields
        return _unknown("key", str(location[-1]), known)
    # A short form has fields that the user never wrote.
    while location and location not in document.lines and fault["type"] != "missing":
        location = location[:-1]
    cause = CAUSES.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{literal(dotted(location))} {cause}"


def _unknown(kind: str, name: str, known: Iterable[str]) -> str:
    advice = did_you_mean(closest(name, known)) or f"; use {series(list(known), 'or', most=len(STEPS))}"
    return f"unknown {kind} {literal(name)}{advice}"
