"""Real pull requests with labelled findings, in the format of alibaba/aacr-bench, read from local clones."""

import re
from collections import Counter
from pathlib import Path

import msgspec

from crossgate.base.git import GitError, git
from crossgate.reviewer import local
from crossgate.reviewer.meter import Meter
from crossgate_checks.model.attempts import VERDICTS, ReviewOutcome
from crossgate_checks.policy import Policy

# How many lines from a label a finding may be, and still be at its place.
NEAR = 3


class Label(msgspec.Struct):
    path: str
    from_line: int
    to_line: int
    category: str
    context: str
    side: str = "right"


class Pull(msgspec.Struct, rename={"url": "githubPrUrl"}):
    url: str
    source_commit: str
    target_commit: str
    comments: list[Label]
    merge_base: str | None = None


def read_pulls(file: Path):
    return msgspec.json.decode(file.read_text("utf-8-sig"), type=list[Pull])


def locate(pull, clones: Path):
    """Give the clone, the merge base and the head, or raise a GitError that says what is missing."""
    if not (named := re.search(r"/([\w.-]+/[\w.-]+)/pull/\d+", pull.url)):
        raise GitError("that is not a pull request's address")
    if not (root := clones / named[1]).is_dir():
        raise GitError(f"there is no clone in {root}")

    def commit(name):
        try:
            return git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", cwd=root)
        except GitError:
            raise GitError(f"{root} lacks the commit {name}; fetch it") from None

    head = commit(pull.target_commit)
    # The source commit is the base branch's tip, which may have moved on.
    start = commit(pull.merge_base or git("merge-base", commit(pull.source_commit), head, cwd=root))
    return str(root), start, head


def is_at(finding, label):
    return finding.file == label.path and label.from_line - NEAR <= finding.line <= label.to_line + NEAR


async def score_pulls(reviewer, model, settings, pulls, clones):
    """Print how many labels have a finding at their place, and say whether all got a verdict."""
    meter, labelled, found, outcomes, elsewhere = Meter(settings), Counter(), Counter(), Counter(), 0
    print(model)
    for pull in pulls:
        try:
            root, start, head = locate(pull, clones)
            submission = local.submission_since(start, root, head)
            async with local.with_repository(submission, root, start, head) as opened:
                # Today's guidelines were written later, and may tell of these very bugs.
                opened = msgspec.structs.replace(opened, guidelines=())
                attempt = await reviewer.review(opened, model, Policy(), (), meter)
        except GitError as error:
            print(f"  {pull.url}: not reviewed: {error}")
            continue
        if attempt.outcome not in VERDICTS:
            print(f"  {pull.url}: no verdict: {attempt.detail!r}")
            continue
        outcomes[attempt.outcome] += 1
        # A finding names a line of the head, so a label on a removed line has no place to match.
        labels = [label for label in pull.comments if label.side.lower() == "right"]
        met = [label for label in labels if any(is_at(each, label) for each in attempt.findings)]
        for counter, some in ((labelled, labels), (found, met)):
            counter.update(group for label in some for group in ("all", label.category, label.context))
        elsewhere += sum(not any(is_at(each, label) for label in labels) for each in attempt.findings)
        print(f"  {pull.url}: {attempt.outcome}, with findings at {len(met)} of {len(labels)} labels")
    for group in sorted(labelled, key=lambda group: (group != "all", group)):
        print(f"  labels with a finding, {group}: {found[group]} of {labelled[group]}")
    print(f"  findings at no label: {elsewhere}")
    print(f"  approved: {outcomes[ReviewOutcome.APPROVED]} of {outcomes.total()}")
    print(f"  no verdict: {len(pulls) - outcomes.total()} of {len(pulls)}; used {meter}")
    return outcomes.total() == len(pulls)
