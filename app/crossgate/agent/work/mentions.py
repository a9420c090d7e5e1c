"""The agents that a replaced commit names outside its stamp, as by `Co-authored-by` or a footer."""

from typing import NamedTuple

from crossgate.agent.trailers import ASSISTED, MODEL, STAMP_LINE, UNNAMED
from crossgate.base.git import ask_git


class Mention(NamedTuple):
    written: str
    # The line of a stamp that gives the gate the same builder.
    stamp_line: str


def mentions_in(commit: str) -> list[Mention]:
    # Most commits replace nothing, and need not wait for these imports.
    from crossgate_checks.attribution import Identity, read_commit
    from crossgate_checks.catalog import load_catalog
    from crossgate_checks.rules.builders import families_of, resolve

    shown = ask_git("log", "-1", "--no-show-signature", "--format=%an%x00%ae%x00%B", commit, "--")
    if not shown:
        return []
    name, address, message = shown.split("\0", 2)
    author, catalog = Identity(name, address), load_catalog()
    builders = resolve(read_commit(commit, message, author, author, catalog), catalog)
    by_models = families_of(builder for builder in builders if builder.evidence.model)
    mentions = []
    for builder in builders:
        piece = builder.evidence
        if piece.critic or STAMP_LINE.match(piece.line):
            continue
        if piece.model or UNNAMED in builder.families:
            mentions.append(Mention(piece.line, f"{MODEL}: {piece.model or UNNAMED}"))
        elif not by_models.issuperset(builder.families):
            mentions.append(Mention(piece.line, f"{ASSISTED}: {piece.tool}:{UNNAMED}"))
    return mentions
