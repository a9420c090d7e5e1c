"""Patterns that protect. Matching too little would be a wrong pass, so each gets every likely reading.

Patterns that exempt must never be read this way.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from crossgate_checks.text.globs import compile_globs
from crossgate_checks.text.markdown import literal

# YAML joins lines that have no dashes with spaces, and a path can have spaces of its own.
_MAX_WORDS_IN_A_PATH = 4
_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_BULLETS = ("-", "*", "\u2022", "\u2013", "#")
_ITEM = re.compile(r"(?:\{(?:[^{}\n]|\{[^{}\n]*\})*\}|[^,;\n])+")
_SPACED_CHOICES = re.compile(r"\{[^{}]*\}")
_BRACKETS = re.compile(r"(?<!\\)\[+[^\[\]/]*\]+")
_PLAIN_CLASS = re.compile(r"\[[!^]?(?:\w-\w|[\d_.-]|[A-Z][a-z](?=\]))+\]")
_BRANCH_PREFIX = re.compile(r"^(?:refs/heads|refs/remotes/origin|origin)/")
_REFUSED = {
    r"^!": "a pattern cannot be negated; list what should match",
    r"\\(?![\[\]{}(), !#])|\w\\\[(?!.*\\\])": "separate folders with `/`",
    r"(?:^|/)\.\.(?:/|$)|^~/|^[A-Za-z]:/|://": "start from the repository's root, as in `src/billing`",
    r"^\^|[*)]\$$|\w\$$|/\.\+|\||[@+!?]\(.*\)": (
        "this is a glob, not a regular expression; write choices as `{a,b}`, and any text as `*`"
    ),
}


def _items(written: str) -> Iterator[str]:
    """Give the whole, and each path that it may be a list of."""
    text = "".join(letter for letter in written if unicodedata.category(letter) != "Cf")
    yield text
    text = _SPACED_CHOICES.sub(lambda choices: re.sub(r"\s*([{,}])\s*", r"\1", choices[0]), text)
    if text.startswith("[") and text.endswith("]") and "," in text:
        text = text[1:-1]
    for item in _ITEM.findall(text):
        words = item.split()
        words = [word for word in words if word not in _BULLETS] if len(words) > 1 else words
        for start in range(len(words)):
            for end in range(start + 1, min(start + _MAX_WORDS_IN_A_PATH, len(words)) + 1):
                yield " ".join(words[start:end]).removeprefix("-").strip(_QUOTES)


def _escaped(found: re.Match[str]) -> str:
    return re.sub(r"[\[\]]", r"\\\g<0>", found[0])


def floats(pattern: str) -> bool:
    """Say whether it is like `*.sql`, which to git and CODEOWNERS means such a name in any folder."""
    name = pattern.removesuffix("/**").rstrip("/")
    return "/" not in name and "*" in name and bool(name.strip("*"))


def _spellings(item: str, any_depth: bool) -> set[str]:
    path = "/".join(name for name in item.split("/") if name not in ("", "."))
    # `docs/**` also names `docs`, which git lists if it is a link or a submodule.
    folder = path.removesuffix("/**")
    forms = {path if folder.endswith("*") else folder}
    # `src/**.py` is how GitHub's workflows say `src/**/*.py`.
    forms |= {re.sub(r"(?<![^/])\*\*(?=[^/*])", "**/*", form) for form in forms}
    if any_depth and floats(item):
        forms |= {f"**/{form}" for form in forms}
    for form in list(forms):
        # `[tenant]` is a folder's name in many web frameworks, and can stand beside a class such as `[0-9]`.
        forms.add(_BRACKETS.sub(_escaped, form))
        forms.add(
            _BRACKETS.sub(lambda each: each[0] if _PLAIN_CLASS.fullmatch(each[0]) else _escaped(each), form)
        )
    forms |= {re.sub(r"(?<!\\)[{}]", r"\\\g<0>", form) for form in forms}
    return {unicodedata.normalize(kind, form) for form in forms for kind in ("NFC", "NFD") if form}


def readings(written: str, *, any_depth: bool = True) -> set[str]:
    """Give the globs that a pattern may mean, or raise ValueError with the fix if it can mean none."""
    items = set(_items(written))
    for shape, advice in _REFUSED.items():
        if any(re.search(shape, item) for item in items):
            raise ValueError(f"{literal(written)}: {advice}")
    if not (found := {form for item in items for form in _spellings(item, any_depth)}):
        raise ValueError("the pattern is empty; `**` matches everything")
    return found


@lru_cache(maxsize=1024)
def protected_paths(patterns: tuple[str, ...], *, any_depth: bool = True) -> re.Pattern[str]:
    """Return an expression whose `match` finds each path that a pattern names, or that is inside one."""
    globs = sorted({form for pattern in patterns for form in readings(pattern, any_depth=any_depth)})
    return compile_globs((*globs, *(f"{glob}/**" for glob in globs)), any_case=True)


@lru_cache(maxsize=1024)
def protected_branches(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """As with folders, `release/*` reaches `release/1/fix`."""
    written = {form for pattern in patterns for form in readings(pattern, any_depth=False)}
    globs = sorted(written | {_BRANCH_PREFIX.sub("", glob) for glob in written})
    return compile_globs((*globs, *(f"{glob}/**" for glob in globs)), any_case=True)
