"""Claude Approvals approves under Claude's account by a rule file, which need not ask for any review."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from crossgate_checks.text.yaml_document import YamlError, read_yaml

RULE_FILES = (".claude/approvals.yml", ".claude/approvals.yaml")
# The second approves the pull requests that the first opens.
SLUGS = ("claude", "claude-approvals")
_REVIEW_PASSED = re.compile(r"(?:^|\bAND\b)[\s(]*+claude/code_review\s*+=\s*+pass\b")
_ALTERNATIVE = re.compile(r"\bOR\b")


@lru_cache(maxsize=64)
def approves_unread(text: str | None) -> bool:
    """Say whether this rule file may let Claude approve without its review. None: it cannot be read."""
    try:
        return text is None or any(_unread_approvals(read_yaml(text).value))
    except YamlError:
        return True


def _unread_approvals(node: Any) -> Iterator[bool]:
    """Walk all of it, so that a verdict kept under `locals`, away from its condition, is found too."""
    if isinstance(node, dict):
        condition = str(node.get("if"))
        if node.get("mode") == "observe" and not _says(node, "enforce"):
            return
        if _REVIEW_PASSED.search(condition) and not _ALTERNATIVE.search(condition):
            return
        yield node.get("claude") not in (None, "comments", "blocks")
    for child in _children(node):
        yield from _unread_approvals(child)


def _says(node: Any, word: str) -> bool:
    return node == word or any(_says(child, word) for child in _children(node))


def _children(node: Any) -> list[Any]:
    if isinstance(node, dict):
        return list(node.values())
    return node if isinstance(node, list) else []
