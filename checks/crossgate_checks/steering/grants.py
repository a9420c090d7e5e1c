"""Whether a change to an instruction file is more than prose: a skill can grant tools and run commands."""

import re
from collections.abc import Sequence
from itertools import takewhile

# Keys that only describe the file, or say when it is loaded. Any other may grant something.
_DESCRIBES = re.compile(
    r"(?:name|title|description|when_to_use|argument-hint|license|compatibility|version|author|tags|metadata"
    r"|globs|paths|alwaysApply|applyTo|trigger|inclusion|fileMatchPattern):(?:\s|$)"
)
# Claude Code runs these as it loads a skill, before the model sees anything.
_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`]*`|```!.*?(?:```|\Z)", re.DOTALL)


def _front_matter(text: str) -> list[str]:
    first, *rest = text.lstrip("\ufeff \t\r\n").splitlines() or [""]
    if not first.startswith(("---", "+++")):
        return []
    lines = takewhile(lambda line: line.rstrip() != first[:3], [first[3:], *rest])
    return [line for line in lines if line.strip() and not line.startswith("#")]


def _may_grant(front_matter: Sequence[str]) -> bool:
    """It is read by lines, as agents accept front matter that is not valid YAML."""
    keys = [*front_matter[:1], *(line for line in front_matter if not line.startswith((" ", "- ")))]
    return not all(map(_DESCRIBES.match, keys))


def changes_grants(before: str, after: str) -> bool:
    """Give "" for the side that has no file of this name."""
    old, new = _front_matter(before), _front_matter(after)
    if old != new and (_may_grant(old) or _may_grant(new)):
        return True
    return not set(_INLINE_COMMAND.findall(after)).issubset(_INLINE_COMMAND.findall(before))
