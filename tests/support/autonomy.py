"""What the tests of merging and earned autonomy start from."""

from crossgate.sandbox.git import Change
from crossgate.sandbox.merges import allow_merging
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, add_repository

ALWAYS = "merge: {when: always}\n"
MERGE_REQUESTS = ("merge_pull", "merge_pull_async", "Enqueue")


async def repository_with(world, keys, name="acme/shop"):
    allow_merging(world.sandbox)
    repository = add_repository(world, name, POLICY + keys)
    await world.settle()
    return repository


async def approved(world, repository, path=None, by=CODEX, message=BY_CLAUDE, checks=(), **options):
    """Open an agent's pull request with these other checks running, and have it approved."""
    content = f"{next(world.sandbox.ids)}\n"
    pull = repository.open_pull([Change(message, {path: content} if path else None)], **options)
    for name in checks:
        repository.checks.add(pull.head.sha, name, status="in_progress")
    await world.settle()
    pull.review(by)
    await world.settle()
    return pull


def finish_check(pull, name, conclusion="success"):
    checks = pull.repository.checks
    run = next(run for run in reversed(checks.runs) if (run.name, run.sha) == (name, pull.head.sha))
    checks.update(run, conclusion, status="completed")


def asked(world):
    return sum(map(world.sandbox.count, MERGE_REQUESTS))
