"""How often a reviewer model approves a planted bug, and how often it rejects a sound change.

It runs the built-in reviewer, through the engines in CROSSGATE_REVIEW_ENGINES, on the changes in
review_cases.toml and review_repository_cases.toml: each once sound and once with a bug. With --pulls it
reviews real pull requests instead. Every diff is one paid review for each model.
"""

import argparse
import asyncio
import difflib
import sys
import time
import tomllib
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from bench.review_pulls import read_pulls, score_pulls
from crossgate.config.catalog import current_catalog
from crossgate.config.reviewer import ReviewSettings
from crossgate.config.settings import SettingsError, from_environment
from crossgate.reviewer.local import file_diff
from crossgate.reviewer.meter import Meter
from crossgate.reviewer.review import Reviewer
from crossgate.reviewer.submission import Submission
from crossgate_checks.model.attempts import ReviewOutcome
from crossgate_checks.policy import Policy
from tests.support.memory_view import MemoryView

CHANGES, REPOSITORY_CHANGES = (
    tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))
    for name in ("review_cases.toml", "review_repository_cases.toml")
)


class Case(NamedTuple):
    name: str
    has_bug: bool
    # The repository's files, by path.
    base: dict[str, str]
    head: dict[str, str]
    submission: Submission


def _case(name, change, has_bug, after, others):
    path = f"shop/{name}.py"
    base, head = (others | {path: text} for text in (change["before"], after))
    lines = difflib.unified_diff(change["before"].splitlines(), after.splitlines(), lineterm="")
    file = file_diff(path, "modified", "\n".join(list(lines)[2:]))
    return Case(
        name, has_bug, base, head, Submission(change["title"], "", [file], view=MemoryView(head, base))
    )


def cases():
    for name, change in CHANGES.items():
        yield _case(name, change, False, change["after"], {})
        yield _case(name, change, True, change["after"].replace(*change["plant"]), {})
    # Each stands among the files of all the rest, so that the one that matters has to be looked for.
    shop = {"shop/__init__.py": ""}
    for name, change in REPOSITORY_CHANGES.items():
        shop |= {f"shop/{name}.py": change["before"], **change["others"]}
    for name, change in REPOSITORY_CHANGES.items():
        planted = {path: text.replace(*change["plant"]) for path, text in change["others"].items()}
        yield _case(name, change, False, change["after"], shop)
        yield _case(name, change, True, change["after"], shop | planted)


async def score(reviewer, model, settings):
    """Print one model's mistakes, and say whether it gave a verdict on every diff."""
    meter, slots = Meter(settings), asyncio.Semaphore(settings.review_concurrency)

    async def review(case):
        async with slots:
            return case, await reviewer.review(case.submission, model, Policy(), (), meter)

    results = await asyncio.gather(*map(review, cases()))
    judged = [
        (c, a.outcome) for c, a in results if a.outcome in (ReviewOutcome.APPROVED, ReviewOutcome.REJECTED)
    ]
    print(model)
    for where, names in (("in the diff", CHANGES), ("outside the diff", REPOSITORY_CHANGES)):
        print(f"  bugs that show {where}")
        for label, has_bug, mistake in (("approvals", True, "approved"), ("rejections", False, "rejected")):
            outcomes = {c.name: outcome for c, outcome in judged if c.has_bug == has_bug and c.name in names}
            wrong = [name for name, outcome in outcomes.items() if outcome == mistake]
            print(f"    wrong {label}: {len(wrong)} of {len(outcomes)}", *wrong)
    print(f"  no verdict: {len(results) - len(judged)} of {len(results)}")
    for cause in sorted({attempt.detail for _, attempt in results if not attempt.reported}):
        print(f"    {cause!r}")
    answered = sorted({name for _, attempt in results for name in attempt.reported})
    print(f"  answered as {', '.join(answered) or 'nothing'}; used {meter}")
    return len(judged) == len(results)


async def measure(models, settings, scoring):
    async with aclosing(Reviewer(settings, current_catalog(), time.time)) as reviewer:
        return all([await scoring(reviewer, model, settings) for model in models])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help="default: all in CROSSGATE_REVIEW_MODELS")
    parser.add_argument("--pulls", type=Path, metavar="FILE", help="pull requests in aacr-bench's format")
    parser.add_argument("--clones", type=Path, metavar="FOLDER", help="holds each clone as OWNER/NAME")
    parser.add_argument("--only", default="", metavar="TEXT", help="those of --pulls whose address has this")
    given, scoring = parser.parse_args(arguments), score
    if given.pulls or given.clones or given.only:
        if not (given.pulls and given.clones):
            parser.error("real pull requests need both --pulls and --clones")
        try:
            pulls = [pull for pull in read_pulls(given.pulls) if given.only in pull.url]
        except (OSError, UnicodeError, msgspec.DecodeError) as error:
            parser.error(f"{given.pulls}: {error}")
        if not pulls:
            parser.error(f"{given.pulls} has no such pull request")
        scoring = partial(score_pulls, pulls=pulls, clones=given.clones)
    try:
        settings = from_environment(ReviewSettings)
        models = given.models or settings.offered_models
        if not models or not all(map(settings.engines_for, models)):
            parser.error("set CROSSGATE_REVIEW_ENGINES to an engine that serves each model")
        return int(not asyncio.run(measure(models, settings, scoring)))
    except SettingsError as error:
        parser.error(str(error))


if __name__ == "__main__":
    sys.exit(main())
