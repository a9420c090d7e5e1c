"""All the evidence that a pull request has ever shown, with what its bodies declared for each tool."""

import re
from collections import defaultdict
from datetime import datetime

from msgspec.structs import replace

from crossgate_checks.attribution import read_body
from crossgate_checks.catalog import Catalog
from crossgate_checks.evidence import BODY, OPENER, UNKNOWN, Evidence
from crossgate_checks.history.diffs import Diffs
from crossgate_checks.history.facts import Body, History, Inherited, SavedByApp
from crossgate_checks.history.pushes import Chain

# A footer or a co-author says that an agent took part. Only these say that it built all of the change.
_VOUCHING = re.compile(r"\b(?:aayudha-model|assisted[- ]by)[*_ ]*+:", re.IGNORECASE)


class Descriptions:
    """The lines of each saved description that name a model, and the commits that they speak for."""

    def __init__(self, history: History, chain: Chain, catalog: Catalog) -> None:
        self._saves: list[tuple[datetime, set[str]]] = []
        self._covering: dict[str, set[str]] = defaultdict(set)
        bodies = history.of(Body)
        in_text = {text: _vouching_lines(text, catalog) for text in {body.text for body in bodies}}
        by_apps = {fact.at for fact in history.of(SavedByApp)}
        for body in bodies:
            lines, saved_at = in_text[body.text], body.saved_at
            if saved_at and saved_at in by_apps:
                # An app that adds its summary after each push does not mean the lines that it leaves alone.
                earlier = (each for each in bodies if each.saved_at and each.saved_at < saved_at)
                lines = lines.difference(*(in_text[each.text] for each in earlier))
            if not lines:
                continue
            commits = chain.ancestors(_heads_by(body, chain))
            if not (saved_at and chain.last_retarget and saved_at > chain.last_retarget):
                commits -= chain.gained_by_retarget
            for sha in commits:
                self._covering[sha] |= lines
            if saved_at:
                self._saves.append((saved_at, lines))

    def covering(self, sha: str) -> set[str]:
        return self._covering.get(sha, set())

    def saved_after(self, moment: datetime | None) -> frozenset[str]:
        return frozenset(line for at, lines in self._saves if moment and at > moment for line in lines)


def _vouching_lines(text: str, catalog: Catalog) -> set[str]:
    """`Aayudha-Model: unknown` admits to work with no known builder, so no line beside it covers any."""
    named = {(piece.line, piece.model) for piece in read_body(text, catalog) if not piece.critic}
    if any(model and model.lower() == UNKNOWN for _, model in named):
        return set()
    return {line for line, model in named if model and _VOUCHING.search(line)}


def find_evidence(
    shown: set[Evidence], history: History, chain: Chain, diffs: Diffs, catalog: Catalog
) -> tuple[Evidence, ...]:
    """Add the bodies' and earlier pull requests' evidence to what the commits and accounts have `shown`."""
    in_text = {text: read_body(text, catalog) for text in {body.text for body in history.of(Body)}}
    pieces = shown.union(*in_text.values())
    nameless = [piece for piece in pieces if piece.tool and not piece.model and not piece.critic]

    declared: dict[Evidence, set[str]] = defaultdict(set)
    for body in history.of(Body):
        for line in in_text[body.text]:
            same_tool = [piece for piece in nameless if piece.tool == line.tool]
            if line.model and same_tool and not line.critic:
                wanted = {piece.source for piece in same_tool} - {BODY, OPENER}
                covered = {BODY, OPENER} | _commits_covered(body, wanted, chain, diffs)
                for piece in same_tool:
                    if piece.source in covered:
                        declared[piece].add(line.model)

    own = {replace(piece, declared=tuple(sorted(declared[piece]))) for piece in pieces}
    return tuple(sorted(own.union(_inherited(history, in_text)), key=repr))


def _inherited(history: History, in_text: dict[str, tuple[Evidence, ...]]) -> list[Evidence]:
    """Give what earlier pull requests passed on, with what this one's bodies have declared since."""
    declared: dict[Evidence, set[str]] = defaultdict(set)
    for fact in history.of(Inherited):
        later = [b for b in history.of(Body) if b.saved_at and fact.ended_at and b.saved_at > fact.ended_at]
        lines = {line for body in later for line in in_text[body.text] if not line.critic}
        for piece in fact.evidence:
            # One piece may come by two routes, each with declarations of its own.
            models = declared[replace(piece, declared=())]
            models.update(piece.declared)
            if piece.tool and not piece.model:
                models.update(line.model for line in lines if line.model and line.tool == piece.tool)
    return [replace(piece, declared=tuple(sorted(models))) for piece, models in declared.items()]


def _heads_by(body: Body, chain: Chain) -> set[str]:
    """Give the heads that the pull request had surely had when a body was saved."""
    heads = {anchor.head for anchor in chain.anchors if anchor.how == "opened"}
    if body.head:
        heads.add(body.head)
    if body.saved_at:
        heads.update(head for head, at in chain.arrivals.items() if at < body.saved_at)
    return heads


def _commits_covered(body: Body, wanted: set[str], chain: Chain, diffs: Diffs) -> set[str]:
    """Give the commits of the change as it stood when a body was saved, rebased or not."""
    heads = _heads_by(body, chain)
    for push in chain.pushes:
        if push.before in heads and push.after not in heads:
            if wanted <= chain.ancestors(heads):
                break
            if diffs.unchanged_by(push):
                heads.add(push.after)
    return chain.ancestors(heads)
