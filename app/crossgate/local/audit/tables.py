"""An audit as tables, and what to do about it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from crossgate.local.audit.tally import OTHER_TOOL, RECENT_DAYS, Audit, Period
from crossgate_checks.catalog import UNNAMED_AGENT, Catalog

_MODELS_SHOWN = 10
_TOOLS_ADVISED = 3
_RECENT = f"Last {RECENT_DAYS} days"


def plain(text: str) -> Text:
    """Keep markup, terminal escapes and direction marks in other people's text from taking effect."""
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text))


def render(audit: Audit, catalog: Catalog) -> Iterator[RenderableType]:
    yield _builders(audit, catalog)
    if audit.history.tools:
        yield _tools(audit, catalog)
    if audit.history.agent:
        yield _reviewers(audit, catalog)
    if audit.history.unknown_models:
        yield _models(audit.history)
    yield Text("What to do", style="bold")
    advice = Table.grid(padding=(0, 1))
    for line in _advice(audit, catalog):
        advice.add_row("-", plain(line))
    yield advice


def _table(title: str, labels: list[str], figures: list[str]) -> Table:
    columns = [Column(label, overflow="fold") for label in labels]
    columns += [Column(figure, justify="right", overflow="fold") for figure in figures]
    return Table(
        *columns, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, pad_edge=False
    )


def _share(part: int, whole: int) -> str:
    if not whole:
        return "-"
    return "<0.1%" if 0 < part * 1000 < whole else f"{part / whole:.1%}"


def _builders(audit: Audit, catalog: Catalog) -> Table:
    table = _table(
        "Who built it (a commit can have several builders)", ["Builder"], ["Commits", "Share", _RECENT]
    )
    history, recent = audit.history, audit.recent

    def add(label: str, overall: int, lately: int) -> None:
        table.add_row(
            plain(label), f"{overall:,}", _share(overall, history.commits), _share(lately, recent.commits)
        )

    add("All commits", history.commits, recent.commits)
    add("Undeclared: no sign of an agent", history.undeclared, recent.undeclared)
    add("With an agent", history.agent, recent.agent)
    for family, commits in history.families.items():
        add(f"  {catalog.families[family]}", commits, recent.families.get(family, 0))
    add("  Unknown family", history.unknown, recent.unknown)
    return table


def _tools(audit: Audit, catalog: Catalog) -> Table:
    table = _table("Tools", ["Tool"], ["Commits", "Share", _RECENT, "Family unknown"])
    for tool, count in audit.history.tools.items():
        lately = audit.recent.tools[tool].commits if tool in audit.recent.tools else 0
        table.add_row(
            plain(catalog.tools[tool].name if tool in catalog.tools else "Not in the catalog"),
            f"{count.commits:,}",
            _share(count.commits, audit.history.commits),
            _share(lately, audit.recent.commits),
            f"{count.unknown:,}",
        )
    return table


def _reviewers(audit: Audit, catalog: Catalog) -> Table:
    figures = ["Could approve", _RECENT, "Own family", "Unknown builder"]
    table = _table("Share of the agent commits, for a reviewer of each family", ["Reviewer"], figures)
    history, recent = audit.history, audit.recent
    for family, count in history.reviewers.items():
        # A family with no recent row built none of the recent commits.
        lately = (
            recent.reviewers[family].could_approve
            if family in recent.reviewers
            else recent.agent - recent.unknown
        )
        table.add_row(
            plain(catalog.families[family]),
            _share(count.could_approve, history.agent),
            _share(lately, recent.agent),
            _share(count.same_family, history.agent),
            _share(count.unknown_builder, history.agent),
        )
    return table


def _models(period: Period) -> Table:
    table = _table("Models with no one family", ["Name, as it was written"], ["Commits"])
    for model, commits in islice(period.unknown_models.items(), _MODELS_SHOWN):
        table.add_row(plain(model), f"{commits:,}")
    return table


def _advice(audit: Audit, catalog: Catalog) -> Iterator[str]:
    period = audit.recent if audit.recent.agent else audit.history
    scope = "recent" if audit.recent.agent else "all"
    if audit.shallow:
        yield "This clone is shallow. Run `git fetch --unshallow` to audit the whole history."
    apps = Counter(
        {
            app.slug: period.reviewers[app.families[0]].could_approve
            for app in catalog.reviewers
            if len(app.families) == 1
        }
    )
    if shares := [f"{slug} {_share(count, period.agent)}" for slug, count in apps.most_common() if count]:
        yield f"List apps under `reviewers`. Of {scope} agent commits, they could take: {', '.join(shares)}."
    if period.unknown:
        yield (
            f"{_share(period.unknown, period.agent)} of {scope} agent commits need a person, because a "
            "builder's family is unknown. Have agents add an `Aayudha-Model:` trailer."
        )
    unknown = Counter({tool: count.unknown for tool, count in period.tools.items()})
    if tools := [tool for tool, n in unknown.most_common() if n and tool not in (OTHER_TOOL, UNNAMED_AGENT)]:
        yield f"Or say under `tools` which families you enable for: {', '.join(tools[:_TOOLS_ADVISED])}."
    if audit.history.unknown_models:
        yield "If a model in the last table has one family, say so under `models`."
    if period.undeclared:
        yield (
            f"{_share(period.undeclared, period.commits)} of {scope} commits show no agent, which does not "
            "prove that a person wrote them. `undeclared` says who may approve them: by default, a person."
        )
