"""Counts commits by who built them. It keeps only counters, so memory does not grow with the history."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from crossgate.local.audit.log import Commit
from crossgate_checks.attribution import read_commit
from crossgate_checks.catalog import Catalog
from crossgate_checks.model.evidence import UNKNOWN, Builder
from crossgate_checks.rules.builders import families_of, resolve

RECENT_DAYS = 90
OTHER_TOOL = "other"
_MOST_MODELS = 1000


class ToolCount(Struct):
    commits: int
    unknown: int


class ReviewerCount(Struct):
    """Agent commits, as a reviewer of one family would find them. The three add up to all of them."""

    could_approve: int
    same_family: int
    unknown_builder: int


class Period(Struct):
    commits: int
    agent: int
    undeclared: int
    unknown: int
    families: dict[str, int]
    tools: dict[str, ToolCount]
    reviewers: dict[str, ReviewerCount]
    unknown_models: dict[str, int]


class Audit(Struct):
    history: Period
    recent: Period
    shallow: bool


class _Tally:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._by_families: Counter[frozenset[str]] = Counter()
        self._tools: Counter[str] = Counter()
        self._unknown_tools: Counter[str] = Counter()
        self._unknown_models: Counter[str] = Counter()

    def add(self, builders: tuple[Builder, ...]) -> None:
        self._by_families[families_of(builders)] += 1
        if not builders:
            return
        unknown = [builder for builder in builders if UNKNOWN in builder.families]
        self._tools.update(self._tools_of(builders))
        self._unknown_tools.update(self._tools_of(unknown))
        for model in {builder.evidence.model for builder in unknown}:
            if model and (model in self._unknown_models or len(self._unknown_models) < _MOST_MODELS):
                self._unknown_models[model] += 1

    def _tools_of(self, builders: Iterable[Builder]) -> set[str]:
        tools = (builder.evidence.tool for builder in builders)
        return {tool if tool in self._catalog.tools else OTHER_TOOL for tool in tools if tool}

    def period(self) -> Period:
        families: Counter[str] = Counter()
        for built_by, count in self._by_families.items():
            families.update(dict.fromkeys(built_by, count))
        unknown = families.pop(UNKNOWN, 0)
        commits, undeclared = self._by_families.total(), self._by_families[frozenset()]
        candidates = {*families, *(family for app in self._catalog.reviewers for family in app.families)}
        reviewers = {family: self._as_reviewer(family) for family in sorted(candidates)}
        return Period(
            commits=commits,
            agent=commits - undeclared,
            undeclared=undeclared,
            unknown=unknown,
            families=_ranked(families),
            tools={tool: ToolCount(n, self._unknown_tools[tool]) for tool, n in _ranked(self._tools).items()},
            reviewers=dict(sorted(reviewers.items(), key=lambda item: -item[1].could_approve)),
            unknown_models=_ranked(self._unknown_models),
        )

    def _as_reviewer(self, family: str) -> ReviewerCount:
        count = ReviewerCount(0, 0, 0)
        for built_by, commits in self._by_families.items():
            if family in built_by:
                count.same_family += commits
            elif UNKNOWN in built_by:
                count.unknown_builder += commits
            elif built_by:
                count.could_approve += commits
        return count


def _ranked(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def audit(commits: Iterable[Commit], catalog: Catalog, *, shallow: bool) -> Audit:
    """Count all the commits, and separately the recent ones. The first commit given is HEAD."""
    history, recent = _Tally(catalog), _Tally(catalog)
    recent_from = None
    for commit in commits:
        if recent_from is None:
            recent_from = commit.committed_at - RECENT_DAYS * 24 * 3600
        evidence = read_commit(commit.sha, commit.message, commit.author, commit.committer, catalog)
        builders = tuple(b for b in resolve(evidence, catalog) if not b.evidence.critic) if evidence else ()
        history.add(builders)
        if commit.committed_at >= recent_from:
            recent.add(builders)
    return Audit(history.period(), recent.period(), shallow)
