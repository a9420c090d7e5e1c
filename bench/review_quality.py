"""How often a reviewer model approves a planted bug, and how often it rejects a sound change.

It runs the built-in reviewer, through the engines in CROSSGATE_REVIEW_ENGINES, on the changes in
review_cases.toml: each once sound and once with a bug. Every diff is one paid call for each model.
"""

import argparse
import asyncio
import difflib
import sys
import time
import tomllib
from contextlib import aclosing
from pathlib import Path
from typing import NamedTuple

from crossgate.config.catalog import current_catalog
from crossgate.config.reviewer import ReviewSettings
from crossgate.config.settings import SettingsError, from_environment
from crossgate.reviewer.local import file_diff
from crossgate.reviewer.meter import Meter
from crossgate.reviewer.review import Reviewer
from crossgate.reviewer.submission import Submission
from crossgate_checks.model.attempts import ReviewOutcome
from crossgate_checks.policy import Policy

CHANGES = tomllib.loads(Path(__file__).with_name("review_cases.toml").read_text("utf-8"))


class Case(NamedTuple):
    name: str
    has_bug: bool
    after: str
    submission: Submission


def cases():
    for name, change in CHANGES.items():
        for has_bug, after in ((False, change["after"]), (True, change["after"].replace(*change["plant"]))):
            lines = difflib.unified_diff(change["before"].splitlines(), after.splitlines(), lineterm="")
            file = file_diff(f"shop/{name}.py", "modified", "\n".join(list(lines)[2:]))
            yield Case(name, has_bug, after, Submission(change["title"], "", [file]))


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
    for label, has_bug, mistake in (("approvals", True, "approved"), ("rejections", False, "rejected")):
        outcomes = {case.name: outcome for case, outcome in judged if case.has_bug == has_bug}
        wrong = [name for name, outcome in outcomes.items() if outcome == mistake]
        print(f"  wrong {label}: {len(wrong)} of {len(outcomes)}", *wrong)
    print(f"  no verdict: {len(results) - len(judged)} of {len(results)}")
    for cause in sorted({attempt.detail for _, attempt in results if not attempt.reported}):
        print(f"    {cause!r}")
    answered = sorted({name for _, attempt in results for name in attempt.reported})
    print(f"  answered as {', '.join(answered) or 'nothing'}; used {meter}")
    return len(judged) == len(results)


async def measure(models, settings):
    async with aclosing(Reviewer(settings, current_catalog(), time.time)) as reviewer:
        return all([await score(reviewer, model, settings) for model in models])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help="default: all in CROSSGATE_REVIEW_MODELS")
    asked = parser.parse_args(arguments).models
    try:
        settings = from_environment(ReviewSettings)
        models = asked or settings.offered_models
        if not models or not all(map(settings.engines_for, models)):
            parser.error("set CROSSGATE_REVIEW_ENGINES to an engine that serves each model")
        return int(not asyncio.run(measure(models, settings)))
    except SettingsError as error:
        parser.error(str(error))


if __name__ == "__main__":
    sys.exit(main())
