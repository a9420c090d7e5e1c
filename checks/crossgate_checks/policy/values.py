"""The kinds of value in a policy, each read as people write it."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Annotated, Any, TypeVar

import bracex
from pydantic import AfterValidator, BeforeValidator, Field, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from crossgate_checks.text.globs import compile_globs
from crossgate_checks.text.markdown import literal
from crossgate_checks.text.protective import floats, protected_paths, readings
from crossgate_checks.text.wording import did_you_mean

GITHUB_ACTIONS = "github-actions"
_MAX_GLOBS = 500
_MAX_GLOB_CHARACTERS = 20_000
# A pattern has a few readings, unless it is a list of paths run together.
_READINGS_PER_GLOB = 8
_Item = TypeVar("_Item")


def fold(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def bare(name: str) -> str:
    return name.strip().lower().removeprefix("@")


class OneOrMany:
    """Marks a list for which one value may stand, in the JSON Schema too."""

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: value if isinstance(value, list | tuple) else [value], handler(source)
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        many = handler(schema)
        return {"anyOf": [many, many["items"]]}


def _shaped(name: str, shape: str, kind: str) -> str:
    if not re.fullmatch(shape, name):
        raise ValueError(f"{literal(name)} is not {kind}")
    return name


def _login(name: str) -> str:
    return _shaped(bare(name), r"[a-z0-9][a-z0-9_.-]*(\[bot\])?", "one account's login")


def _approver(name: str) -> str:
    folded = bare(name)
    if re.fullmatch(r"[a-z0-9][a-z0-9_.-]*(\[bot\])?|[a-z0-9][a-z0-9_-]*/[a-z0-9_][a-z0-9_.-]*", folded):
        return folded
    if re.search(r"[,;\n]|\s@", folded):
        raise ValueError(f'{literal(name)} is several names; write them as `[alice, "@org/team"]`')
    if team := re.fullmatch(r"(?:.*/orgs/)?([\w-]+)\s*[/\\](?:teams/)?([\w .-]+)/?", folded):
        guess = f'"@{team[1]}/{"-".join(team[2].split())}"'
        raise ValueError(f"{literal(name)} is not a team's slug{did_you_mean(guess)}")
    raise ValueError(f'{literal(name)} is not a login, or a team as in `"@org/team"`')


def _without_percent_sign(written: Any) -> Any:
    return written.strip().removesuffix("%").strip() if isinstance(written, str) else written


def _slug(name: str) -> str:
    slug = _shaped(bare(name).removesuffix("[bot]"), r"[a-z0-9][a-z0-9_.-]*", "one app's slug")
    if slug == GITHUB_ACTIONS:
        raise ValueError("`github-actions` can never be a reviewer: any workflow can approve in its name")
    return slug


def _family(name: str) -> str:
    return _shaped(bare(name), r"[a-z0-9][a-z0-9_.-]*", "one family's name")


def _glob(written: str) -> str:
    """Read `/docs/` as people know it from CODEOWNERS, and refuse what would quietly match nothing."""
    pattern = written.strip().removeprefix("./").lstrip("/")
    if pattern.startswith("!"):
        raise ValueError(f"{literal(written)}: a pattern cannot be negated; list what should match")
    if re.search(r"\\(\w|\*\*)", pattern):
        raise ValueError(f"{literal(written)}: separate folders with `/`")
    if not pattern:
        raise ValueError("the pattern is empty; `**` matches everything")
    return f"{pattern}**" if pattern.endswith("/") else pattern


def _protective_glob(written: str) -> str:
    pattern = _glob(written)
    readings(written.strip())
    # Only its leading slash keeps `/*.sql` at the root.
    return f"/{pattern}" if re.match(r"\s*\.?/", written) and floats(pattern) else pattern


def _require_few(patterns: Iterable[str], times_the_limit: int = 1) -> None:
    count = characters = 0
    for pattern in patterns:
        expanded = bracex.expand(pattern, limit=_MAX_GLOBS)
        count, characters = count + len(expanded), characters + sum(map(len, expanded))
        if count > _MAX_GLOBS * times_the_limit or characters > _MAX_GLOB_CHARACTERS * times_the_limit:
            raise bracex.ExpansionLimitException


def _usable_globs(patterns: tuple[str, ...], *, protective: bool = False) -> tuple[str, ...]:
    try:
        _require_few(patterns)
        if protective:
            _require_few((each for pattern in patterns for each in readings(pattern)), _READINGS_PER_GLOB)
        (protected_paths if protective else compile_globs)(patterns)
    except bracex.ExpansionLimitException:
        raise ValueError(
            f"more than {_MAX_GLOBS} patterns or {_MAX_GLOB_CHARACTERS:,} characters, with braces expanded"
        ) from None
    except re.error as error:
        raise ValueError(f"a pattern is malformed: {literal(error.msg)}") from None
    return patterns


Many = Annotated[tuple[_Item, ...], OneOrMany()]
AnyCase = BeforeValidator(fold)

_Text = Annotated[str, Field(min_length=1, max_length=200)]
Name = Annotated[_Text, AfterValidator(bare)]
Login = Annotated[_Text, AfterValidator(_login)]
Approver = Annotated[_Text, AfterValidator(_approver)]
Percent = Annotated[float, Field(ge=0, le=100, allow_inf_nan=False), BeforeValidator(_without_percent_sign)]
Slug = Annotated[_Text, AfterValidator(_slug)]
Family = Annotated[_Text, AfterValidator(_family)]
Families = Annotated[tuple[Family, ...], Field(min_length=1), OneOrMany()]
Globs = Annotated[Many[Annotated[_Text, AfterValidator(_glob)]], AfterValidator(_usable_globs)]
ProtectiveGlobs = Annotated[
    Many[Annotated[_Text, AfterValidator(_protective_glob)]],
    AfterValidator(partial(_usable_globs, protective=True)),
]
