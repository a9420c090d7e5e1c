"""A CODEOWNERS file's lines, and who owns each path by them."""

import re
from collections.abc import Iterable

from crossgate_checks.model.ownership import CodeOwners, Owned
from crossgate_checks.owners.patterns import PathIndex, TooMuchWorkError
from crossgate_checks.text.markdown import literal
from crossgate_checks.text.wording import did_you_mean

# GitHub uses the first that exists.
CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
MAX_BYTES = 3 * 1024 * 1024
TOO_LARGE = "is larger than 3 MB, so GitHub does not load it"
_MOST_SKIPPED = 5
_ESCAPED_PATTERN = re.compile(r"\s*((?:\\.?|[^\s\\])+)(.*)")
# Git stores a link as its target. Read as a pattern with no owners, it would leave everything unowned.
_LINK_TARGET = re.compile(r"[\w./-]+")
_OWNER = re.compile(r"@[\w-]+(?:/[\w.-]+)?|[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)


def read_code_owners(source: str, content: bytes, paths: Iterable[str]) -> CodeOwners:
    """Give the owners of these paths by the file at `source`. The last line that matches a path wins."""
    if len(content) > MAX_BYTES:
        return CodeOwners(source=source, fault=TOO_LARGE)
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        return CodeOwners(source=source, fault="is not UTF-8 text; save it as UTF-8")
    if _LINK_TARGET.fullmatch(text):
        return CodeOwners(source=source, fault="is a symbolic link, or holds only a path; put the file there")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    index = PathIndex(sorted(set(paths)))
    left, by_owners, skipped = index.all, dict[tuple[str, ...], int](), list[str]()
    line_of: dict[tuple[str, ...], int] = {}
    for number in range(len(lines), 0, -1):
        pattern, rest = _split(lines[number - 1])
        if not pattern or pattern[0] == "#":
            continue
        if "\ufffd" in pattern:
            return CodeOwners(source=source, fault=f"is not UTF-8 on line {number}; save it as UTF-8")
        meant, fault = _as_meant(pattern)
        try:
            matched = index.matching(meant, left)
        except TooMuchWorkError:
            advice = "start more of them with a folder, as in /src/*.py"
            return CodeOwners(source=source, fault=f"has too many patterns that could match; {advice}")
        if not matched:
            continue
        names = rest.partition("#")[0].split()
        if fault := fault or _fault_in(names):
            skipped.append(f"Line {number} of {literal(source)} is skipped, as on GitHub: {fault}")
            if len(skipped) > _MOST_SKIPPED:
                del skipped[0]
            continue
        owners = tuple(sorted({name.removeprefix("@").lower() for name in names}))
        by_owners[owners] = by_owners.get(owners, 0) | matched
        line_of[owners] = number
        if not (left := left ^ matched):
            break
    by_owners.pop((), None)
    owned = (
        Owned(owners, tuple(sorted(index.paths_in(mask))), line_of[owners])
        for owners, mask in by_owners.items()
    )
    return CodeOwners(tuple(sorted(owned, key=lambda each: each.paths)), source, skipped=tuple(skipped[::-1]))


def _split(line: str) -> tuple[str, str]:
    """Give the pattern, and what follows it."""
    if "\\" in line and (found := _ESCAPED_PATTERN.match(line)):
        return found[1], found[2]
    pattern, rest, *_ = *line.split(None, 1), "", ""
    return pattern, rest


def _as_meant(pattern: str) -> tuple[str, str]:
    """Give the pattern, or for an invalid one the nearest that is valid, and what is wrong with it."""
    if pattern[0] == "!":
        return pattern.replace("\\", "").lstrip(
            "!#"
        ), "a pattern cannot start with `!`; give it no owners instead"
    if "***" not in pattern and "\\" not in pattern:
        return pattern, ""
    if pattern.startswith("\\#"):
        return f"?{pattern[2:]}".replace("\\", ""), "`#` cannot be escaped; write `?` for it"
    if any("\\" in name.replace("\\\\", "")[-1:] for name in pattern.split("/")):
        return pattern.replace("\\", "").lstrip("!#"), "a name cannot end with a backslash"
    meant = re.sub(r"\*{3,}", "**", pattern)
    return meant, "" if meant == pattern else f"the pattern is invalid{did_you_mean(meant)}"


def _fault_in(names: list[str]) -> str:
    for name in names:
        if not _OWNER.fullmatch(name):
            bare = name.strip("@,;\"'<>")
            guess = next((each for each in (bare, f"@{bare}") if _OWNER.fullmatch(each)), None)
            return f"{literal(name)} is not @user, @org/team or an address{did_you_mean(guess)}"
    return ""
