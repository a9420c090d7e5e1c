"""All the evidence that a pull request has ever shown, with what its bodies declared for each tool."""

from collections import defaultdict

from msgspec.structs import replace

from crossgate_checks.attribution import read_body, read_opener
from crossgate_checks.catalog import Catalog
from crossgate_checks.evidence import BODY, OPENER, Evidence
from crossgate_checks.history.diffs import Diffs
from crossgate_checks.history.facts import Body, History, Inherited
from crossgate_checks.history.present import Present
from crossgate_checks.history.pushes import Chain


def find_evidence(
    present: Present, history: History, chain: Chain, diffs: Diffs, catalog: Catalog
) -> tuple[Evidence, ...]:
    in_text = {text: read_body(text, catalog) for text in {body.text for body in history.of(Body)}}
    pieces = {*read_opener(present.opener, catalog)}.union(
        *in_text.values(), *(commit.evidence for commit in chain.commits.values())
    )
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


def _commits_covered(body: Body, wanted: set[str], chain: Chain, diffs: Diffs) -> set[str]:
    """Give the commits of the change as it stood when a body was saved, rebased or not."""
    heads = {anchor.head for anchor in chain.anchors if anchor.how == "opened"}
    if body.head:
        heads.add(body.head)
    if body.saved_at:
        heads.update(head for head, at in chain.arrivals.items() if at < body.saved_at)
    for push in chain.pushes:
        if push.before in heads and push.after not in heads:
            if wanted <= chain.ancestors(heads):
                break
            if diffs.unchanged_by(push):
                heads.add(push.after)
    return chain.ancestors(heads)
