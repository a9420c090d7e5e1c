"""Does a running app agree with `crossgate backtest` on real merged pull requests?

    python -m bench.real_history CLONE... [--limit N] [--passes FILE]

The newest pull requests of each clone are played through the sandbox into a real `crossgate serve`, as signed
webhooks: opened as drafts, pushed to, described, approved by every listed app and marked ready. A scripted
endpoint approves for the built-in reviewer. Each check run, and the reason, builders and main cause stored
with it, is then compared with the real command's JSON.

The two sides share what git cannot show: who opened and pushed, and which text was the description. The app
reads the commits, files and diffs for itself, from the sandbox.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

from sqlalchemy import NullPool, create_engine

from bench.figures import Figures
from bench.real_clone import Copier, long_files_compared_by_git
from bench.rig import IGNORED_EVENTS, rigged
from crossgate.config.catalog import current_catalog
from crossgate.local.backtest.causes import causes_of
from crossgate.local.backtest.clone import Clone
from crossgate.local.backtest.pulls import MergedPulls
from crossgate.sandbox.scenarios.expect import VERDICTS
from crossgate.store.records import ledger
from crossgate_checks.model.attempts import ReviewOutcome
from crossgate_checks.policy import PolicyFile, effective_policy
from tests.support.endpoint import scripted_endpoint

README = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
POLICIES = {
    "README": re.findall(r"```yaml\n(.*?)```", README, re.DOTALL)[0],
    "built-in": "review: {builtin: true}\nunknown_builder: two-families\nundeclared: two-families\n",
}
PASSES_DRAWN = 30


def backtest(path, policy, limit):
    command = [Path(sys.executable).with_name("crossgate"), "backtest", path, "--policy=-", "--json"]
    done = subprocess.run([*command, f"--limit={limit}"], input=policy, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


def login(actor):
    """Where a person's name stands for the login, it may have any characters."""
    return str(actor) if actor.bot or re.fullmatch(r"[\w-]+", actor.login, re.ASCII) else f"person-{actor.id}"


async def next_second(rig):
    """GitHub's times have no fractions, and the gate waits out two changes in one second."""
    await asyncio.sleep(1.05)
    await rig.idle()


async def play(rig, repository, pulls, copies, policy):
    played = {}
    for pull in pulls:
        opener, first = login(pull.opener), pull.pushes[0]
        for name in {opener, *(login(push.by) for push in pull.pushes)}:
            if name != opener or pull.opener_can_write:
                repository.collaborators[rig.sandbox.accounts[name]] = "write"
        head, branch = copies[pull.number][first.head], f"pr-{pull.number}"
        if not pull.from_fork:
            repository.branches.move(branch, head, login(first.by))
        options = {"by": opener, "start": head, "number": pull.number, "fork": pull.from_fork, "draft": True}
        played[pull.number] = repository.open_pull([], title=pull.title, branch=branch, **options)
    for turn in range(1, max(len(pull.pushes) for pull in pulls)):
        await next_second(rig)
        for pull in pulls:
            for push in pull.pushes[turn : turn + 1]:
                played[pull.number].set_head(copies[pull.number][push.head], by=login(push.by))
    await next_second(rig)
    for pull in pulls:
        played[pull.number].edit(by=login(pull.opener), body=pull.description)
    await next_second(rig)
    for each in played.values():
        for app in (f"{reviewer.app}[bot]" for reviewer in policy.reviewers):
            if rig.sandbox.accounts[app] is not each.author:
                each.review(app)
    await next_second(rig)
    for pull in pulls:
        played[pull.number].edit(by=login(pull.opener), draft=False)
    await next_second(rig)
    return played


def last_decisions(rig, repository):
    engine = create_engine(f"sqlite:///{rig.folder / 'crossgate.db'}", poolclass=NullPool)
    with engine.connect() as connection:
        return {entry.number: entry.decision for entry in ledger.of_open_pulls(connection, repository.id)}


async def served(path, text, limit):
    """Give the rebuilt pull requests, and for each number its check run and the app's last decision."""
    catalog = current_catalog()
    policy = effective_policy((PolicyFile("policy", text, len(text)),), (), catalog).policy
    async with rigged() as rig, scripted_endpoint() as model:
        rig.sandbox.app.permissions["pull_requests"] = "write"
        rig.sandbox.limits.per_hour = None
        rig.sandbox.webhooks.muted |= IGNORED_EVENTS
        repository = rig.sandbox.add_repository("acme/shop")
        with Clone(path) as clone:
            pulls = list(islice(MergedPulls(clone, catalog), limit))
            copier = Copier(clone, repository)
            copier.copy_default_branch(pulls, text)
            copies = {pull.number: copier.copy_commits(pull) for pull in pulls}
        engine = {"review_engines": "scripted", "review_endpoints__scripted__url": model.url}
        await rig.start(writes_per_minute=0, review_daily_reviews=10 * limit, **engine)
        await rig.idle()
        played = await play(rig, repository, pulls, copies, policy)
        while True:
            decisions = last_decisions(rig, repository)
            if not any(each.review_plan and each.review_plan.models for each in decisions.values()):
                break
            await next_second(rig)
        return pulls, policy, {number: (each.check, decisions[number]) for number, each in played.items()}


def saw_only_part(decision):
    """`backtest` supposes an approval, which the built-in reviewer withholds if it cannot see a file."""
    setback = decision.review_plan and decision.review_plan.setback
    return bool(setback) and setback.outcome is ReviewOutcome.INCOMPLETE


def compare(items, policy, outcomes):
    """Give how many differ because an approval was withheld, and how many for any other reason."""
    withheld = wrong = 0
    for item in items:
        check, decision = outcomes[item["number"]]
        causes = list(causes_of(decision, policy))
        shown = [VERDICTS[check.conclusion].value, decision.reason.value, [*decision.builders], causes[:1]]
        expected = [item["verdict"], item["reason"], item["builders"], item["causes"][:1]]
        if shown == expected:
            continue
        if saw_only_part(decision) and shown[2] == expected[2]:
            withheld += 1
            print(f"  #{item['number']}: not reviewed whole: {decision.review_plan.setback.left_out[0]}")
        else:
            wrong += 1
            print(f"  #{item['number']}: backtest {expected}, the app {shown}: {check.title}")
    return withheld, wrong


def as_text(path, pull, item):
    lines = [
        f"===== {path} #{pull.number}: {pull.title}",
        f"Builders: {item['builders']}; opener: {pull.opener}",
    ]
    for commit in pull.commits:
        lines += [f"--- {commit.sha[:10]} by {' '.join(commit.author)}, committed by {commit.committer.name}"]
        lines += [commit.message.strip()]
    return "\n".join([*lines, "--- description", pull.description, ""])


async def measure(options, figures):
    passes, played, withheld, wrong = [], 0, 0, 0
    for path in options.clones:
        for name in options.policy or POLICIES:
            result = backtest(path, POLICIES[name], options.limit)
            print(
                f"{path}, {name} policy: {result['passed']} of {result['pulls']} pass,"
                f" and {result['agent_passed']} of the agents' {result['agent']}; causes: {result['causes']}",
                flush=True,
            )
            pulls, policy, outcomes = await served(path, POLICIES[name], options.limit)
            counts = compare(result["items"], policy, outcomes)
            print(f"  {len(pulls) - sum(counts)} of {len(pulls)} agree", flush=True)
            played, withheld, wrong = played + len(pulls), withheld + counts[0], wrong + counts[1]
            for pull, item in zip(pulls, result["items"], strict=True):
                if name == "README" and item["verdict"] == "pass":
                    passes.append(as_text(path, pull, item))
    print(f"Played {played:,}: {played - withheld - wrong:,} agree, {withheld} lack the supposed approval")
    figures.exactly("other disagreements", wrong, 0)
    return passes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--limit", type=int, default=70, help="pull requests from each clone")
    parser.add_argument("--policy", action="append", choices=POLICIES, help="default: each in turn")
    parser.add_argument("--passes", type=Path, help="write some passes under the README's policy here")
    parser.add_argument("--seed", type=int, default=1, help="for the draw of those passes")
    options, figures = parser.parse_args(), Figures()
    with long_files_compared_by_git():
        passes = asyncio.run(measure(options, figures))
    if options.passes:
        drawn = random.Random(options.seed).sample(passes, min(PASSES_DRAWN, len(passes)))
        options.passes.write_text("\n".join(drawn), "utf-8")
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
