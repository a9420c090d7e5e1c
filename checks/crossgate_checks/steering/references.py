"""The other files that one steering file names."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from msgspec import Struct

from crossgate_checks.catalog.steering import is_prose

# Raise it when a file would be read differently, so that what was stored is read again.
PARSER_VERSION = 1

_AT_PATH = re.compile(r"(?<![^\W_])(?<![@/.+-])@((?:\\ |[^\s@<>\"`|])++)")
# Kiro's `#[[file:path]]`, VS Code's `#file:path` and OpenCode's `{file:path}`.
_FILE_TAG = re.compile(r"#\[\[file:([^\n]{1,300}?)\]\]|[#{]file:([^\s`}]++)")
_LINK_START = re.compile(r"\]\((?!https?:|#)|\]:")
_PUNCTUATION = ".,;:!?)]}*_~'\u2019\u201d\u3002"
_SETTING_VALUE = r"""\[[^\]]{0,20000}+\]|"(?:\\.|[^"\\\n])*+"|(?:\s*+(?:-|#).*+)++|[^\n{]*+"""
_SHELL_ROOT = re.compile(r"(?:\$\{?\w++\}?|\$\([^()\n]*+\))(?:\\?\")?/")
_SETTING_WORD = re.compile(r"[\w.*/@+-]++")
_QUOTED = re.compile(r"""["']([^"'\n]++)["']""")


class Form(StrEnum):
    """How a blob is read."""

    PROSE = "prose"
    SETTINGS = "settings"
    SYMLINK = "symlink"


class References(Struct, frozen=True, omit_defaults=True):
    """Paths as a file writes them. They depend on its text alone, so they can be kept by blob id."""

    # What a host loads along with the file, or a symbolic link's target.
    imports: tuple[str, ...] = ()
    # The documents that its Markdown links lead to.
    documents: tuple[str, ...] = ()
    unreadable: bool = False


def references_in(text: str | None, form: Form, import_keys: Sequence[str]) -> References:
    if text is None:
        return References(unreadable=True)
    if form is Form.SYMLINK:
        return References((text,))
    imports = [tagged or bare for tagged, bare in _FILE_TAG.findall(text)]
    documents: list[str] = []
    if form is Form.SETTINGS:
        imports += _named_in_settings(text, import_keys)
    elif _AT_PATH.search(text) or _LINK_START.search(text):  # Most files have neither, and parsing is slow.
        _read_markdown(text, imports, documents)
    spelt = {path for written in imports for path in _spellings(written)}
    return References(tuple(sorted(spelt)), tuple(sorted(set(documents))))


@cache
def _parser() -> MarkdownIt:
    # Indented code and HTML stay text, since some hosts follow an import there.
    rules = ["fence", "list", "blockquote", "heading", "reference", "backticks", "escape", "link", "newline"]
    return MarkdownIt("zero", {"maxNesting": 100}).enable(rules)


def _read_markdown(text: str, imports: list[str], documents: list[str]) -> None:
    for block in _parser().parse(text):
        for token in block.children or ():
            if token.type == "text":
                imports += _AT_PATH.findall(token.content)
            elif token.type == "link_open":
                address = unquote(re.split(r"[#?]", str(token.attrs["href"]))[0])
                if address.startswith("mdc:"):  # Cursor attaches such a file to the rule.
                    imports.append(address.removeprefix("mdc:"))
                elif is_prose(address) and ":" not in address and not address.startswith("//"):
                    documents.append(address)


def _spellings(written: str) -> Iterator[str]:
    """Hosts differ on where a path ends in `see @docs/rules.md, then`, so take each reading."""
    path = written.strip().replace("\\ ", " ").replace("\\", "/").partition("#")[0]
    for each in {path, path.rstrip(_PUNCTUATION), re.split(r"[,;:]|'s\b|[^\x00-\x7f\w]", path)[0]}:
        # `@types/*` is a package scope; `@docs/*.md` is an import in Amp.
        if each and not each.startswith("~") and ("*" not in each or is_prose(each)):
            yield each


def _named_in_settings(text: str, keys: Sequence[str]) -> Iterator[str]:
    """One pattern serves JSON with comments, YAML and TOML, and still works on a file with a syntax error."""
    names = "|".join(map(re.escape, keys))
    for value in re.findall(rf"(?<![\w-])(?:{names})[\"']?[ \t]*+[:=][ \t]*+({_SETTING_VALUE})", text):
        words = _SETTING_WORD.findall(_SHELL_ROOT.sub(" ", value))
        yield from (word for word in words if "." in word.strip(".") or "/" in word)
        yield from filter(is_prose, _QUOTED.findall(value))
