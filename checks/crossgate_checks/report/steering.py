"""Why a file with an ordinary name counts as a steering file."""

from collections.abc import Iterator

from crossgate_checks.decision import Decision
from crossgate_checks.model.steering import Route
from crossgate_checks.text.markdown import literal

_MOST = 10
_ROUTES = {
    Route.IMPORT: "{source} loads {path}.",
    Route.MARKDOWN_LINK: "{source} links to {path}, and agents follow such links.",
    Route.SYMLINK: "{source} leads to {path} through a symbolic link.",
}


def import_lines(decision: Decision) -> Iterator[str]:
    for each in decision.imported[:_MOST]:
        words = _ROUTES[each.route].format(source=literal(each.source, 120), path=literal(each.path, 120))
        yield f"- On the default branch, {words}"
    if (rest := len(decision.imported) - _MOST) > 0:
        yield f"- Steering files lead to {rest:,} more of its files."
