"""A backtest as text, and as JSON."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import asdict
from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from crossgate.local.audit.tables import plain
from crossgate.local.backtest.causes import describe
from crossgate.local.backtest.clone import Clone
from crossgate.local.backtest.tally import Backtest, Item, main_causes, passed
from crossgate_checks.model.requirements import Need
from crossgate_checks.policy import POLICY_PATHS, Policy

_SUBJECTS_SHOWN = 3
_SUBJECT_WIDTH = 80
_NEEDS = {
    Need.APPROVALS: "approvals",
    Need.PERSON: "a person",
    Need.FROM: "a named approver",
    Need.CODE_OWNERS: "code owners",
    Need.INSTRUCTION_FILES: "two families or a person",
    Need.SPOT_CHECK: "a person",
}
_FETCH_HEADS = "git fetch origin '+refs/pull/*/head:refs/pull/*/head'"


def as_json(result: Backtest) -> dict[str, object]:
    causes = dict(main_causes(result.items).most_common())
    return {
        "pulls": len(result.items),
        "agent": len(result.by_agents),
        "passed": passed(result.items),
        "agent_passed": passed(result.by_agents),
        "causes": causes,
        "policy_keys": {name: describe(name).key for name in result.subjects},
        "squash_only": result.squash_only,
        "uncounted": result.uncounted,
        "requirements": [
            {"rule": rule, "need": need, **asdict(count), "can_meet": sorted(count.can_meet)}
            for (rule, need), count in result.requirements.items()
        ],
        "items": result.items,
    }


def render(result: Backtest, clone: Clone, policy: Policy, source: str | None) -> Iterator[RenderableType]:
    """`source` names the policy's file, if there is one."""
    if result.items:
        under = source or "the default policy"
        yield plain(f"The newest pull requests merged into {clone.branch}, under {under}:")
        yield _share("All", result.items)
        yield _share("Built by agents", result.by_agents)
        if result.subjects:
            yield Text()
            yield _causes(result)
        yield _requirements(result)
        yield from _list("Most often", _examples(result))
    else:
        yield plain(
            f"No merged pull request was found on {clone.branch}. One is known by a subject that starts with "
            '"Merge pull request #N" or ends with "(#N)", or by refs/pull/N/head.'
        )
    yield from _list("What git cannot show", _limits(result, clone, policy, source))


def _share(label: str, items: list[Item]) -> Text:
    if not items:
        return Text(f"  {label}: none")
    share = f"{passed(items):,} of {len(items):,} ({passed(items) / len(items):.0%})"
    return Text(f"  {label}: {share} could merge with no person", style="bold")


def _causes(result: Backtest) -> Table:
    main, agents = main_causes(result.items), main_causes(result.by_agents)
    anywhere = Counter(cause for item in result.items for cause in item.causes)
    alone = main_causes(item for item in result.items if len(item.causes) == 1)
    table = Table(
        Column("Cause", overflow="fold"),
        *(Column(heading, justify="right") for heading in ("All", "Agents'", "Only cause")),
        Column("Policy key", overflow="fold"),
        title="What stops the rest (each counts under its main cause)",
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for name in sorted(anywhere, key=lambda name: (-main[name], -anywhere[name], name)):
        cause = describe(name)
        figures = (f"{counts[name]:,}" for counts in (main, agents, alone))
        table.add_row(cause.meaning, *figures, f"{cause.key or 'none'}: {cause.advice}")
    return table


def _requirements(result: Backtest) -> Table:
    table = Table(
        *(Column(heading, overflow="fold") for heading in ("Rule", "Needs")),
        *(Column(heading, justify="right") for heading in ("Applies", "Met")),
        Column("Who can meet the rest", overflow="fold"),
        title="Requirements, and how often apps and models meet them",
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for (rule, need), count in result.requirements.items():
        names = [name[:_SUBJECT_WIDTH] for name, _ in count.can_meet.most_common(_SUBJECTS_SHOWN)]
        if more := len(count.can_meet) - len(names):
            names.append(f"{more:,} more")
        if count.any_person:
            names.insert(0, "a person who is not an author")
        who = ", ".join(names) or ("" if count.met == count.applies else "nobody; --json says why")
        table.add_row(plain(rule), _NEEDS[need], f"{count.applies:,}", f"{count.met:,}", plain(who))
    return table


def _list(title: str, lines: Iterator[str]) -> Iterator[RenderableType]:
    grid = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for line in lines:
        grid.add_row("-", plain(line))
    if grid.rows:
        yield Text(title, style="bold")
        yield grid


def _examples(result: Backtest) -> Iterator[str]:
    for name, counts in result.subjects.items():
        commonest = counts.most_common(_SUBJECTS_SHOWN)
        if shown := [f"{subject[:_SUBJECT_WIDTH]} ({count:,})" for subject, count in commonest]:
            yield f"{describe(name).meaning}: {', '.join(shown)}"


def _limits(result: Backtest, clone: Clone, policy: Policy, source: str | None) -> Iterator[str]:
    if clone.git.is_shallow:
        yield "This clone is shallow, so older pull requests are left out. Run `git fetch --unshallow`."
    if not result.items:
        yield f"Pull requests merged by rebase, until you run: {_FETCH_HEADS}"
        return
    if clone.lacks_steering_files:
        yield "What the agents' instructions import, since this partial clone lacks their content."
    if result.uncounted:
        yield f"The lines of {result.uncounted:,}, which this partial clone lacks. They count as too many."
    if result.squash_only:
        yield (
            f"The commits behind {result.squash_only:,} of the squashes, which may name other builders, "
            f"and any pull request merged by rebase. To get them, run: {_FETCH_HEADS}"
        )
    yield "Reviews. Every reviewer in the policy is supposed to approve, so these shares are a ceiling."
    yield "Labels, change requests, force-pushed commits, and descriptions that were not merged."
    yield "Who has write access. An opener is taken to, unless a merge commit names their fork."
    if policy.named_teams or policy.uses_code_owners:
        yield (
            "Teams. Each is supposed to exist, and to hold the authors and someone who could approve. "
            "No person is supposed to have approved."
        )
    if policy.spot_check:
        yield f"Which the app would draw for a spot check. A stand-in draws about {policy.spot_check:g}%."
    if not source:
        yield f"Your organisation's policy. This clone has no {POLICY_PATHS[0]}; try one with --policy."
    if policy.autonomy:
        yield "Which merges were clean, so no area has earned its autonomy here."
    if policy.mode == "observe":
        yield "With `mode: observe` every check is neutral. These are the verdicts in its titles."
