"""What the app asks of GitHub, and the stories whose cost has a target."""

from collections import Counter

from crossgate.sandbox.merges import allow_merging
from tests.support.autonomy import finish_check
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH, add_repository
from tests.support.reviewing import work

CHECKS = [f"job-{n}" for n in range(15)]


def points(world):
    """GraphQL points, since the sandbox's log was last cleared."""
    return sum(request.points for request in world.sandbox.requests if request.resource == "graphql")


def rest_requests(world):
    """Those that count against the installation's limit, by name."""
    logged = world.sandbox.requests
    return Counter(each.name for each in logged if each.resource == "core" and each.installation_id)


async def quiet_organisation(world, count, policy=POLICY):
    """Give the `.github` repository, and an approved pull request in each of so many others."""
    sandbox = world.sandbox
    per_hour, sandbox.limits.per_hour = sandbox.limits.per_hour, None
    defaults = sandbox.add_repository("acme/.github", {POLICY_PATH: policy})
    muted = {"check_run", "check_suite", "installation_repositories"}
    sandbox.webhooks.muted |= muted
    pulls = []
    for n in range(count):
        pulls.append(sandbox.add_repository(f"acme/r{n}").open_pull([BY_CLAUDE]))
        pulls[-1].review(CODEX)
        if n % 100 == 99:
            await world.settle()
    await world.settle(within=700)
    sandbox.webhooks.muted -= muted
    sandbox.limits.per_hour = per_hour
    assert all(pull.check.conclusion == "success" for pull in pulls)
    return defaults, pulls


async def whole_life(world, keys="", label=None, *, drafts=0):
    """Open, 5 pushes, 15 checks on each head, 3 reviews, 10 comments and a merge. No two events share a read.

    With `label`, Crossgate merges once a person adds it. With `keys` alone it merges when the checks are
    green, which only the last head's are. With `drafts`, so many heads come before it is ready, and no
    person or other app reviews it. The sandbox's log then holds this life's requests and no others.
    """
    allow_merging(world.sandbox)
    repository = add_repository(world, policy=POLICY + keys)
    earlier = repository.open_pull()
    await world.settle(within=700)
    earlier.close()
    await world.settle()
    world.sandbox.requests.clear()

    async def after(seconds):
        await world.settle(within=seconds)
        world.sandbox.clock.advance(1)

    pull = repository.open_pull([work(0)], draft=bool(drafts))
    for head in range(6):
        if head:
            pull.push([work(head)])
        if head and head == drafts:
            await after(5)
            pull.edit(draft=False)
        for name in CHECKS:
            repository.checks.add(pull.head.sha, name, status="in_progress")
        await after(5)
        if head == 5 and not drafts:
            for reviewer in ("maintainer", "admin", CODEX):
                pull.review(reviewer)
                await after(5)
        for name in CHECKS:
            finish_check(pull, name, "success" if head == 5 or name != CHECKS[-1] else "failure")
            await after(3)
        for _ in range(2 if head < 5 else 0):
            pull.comment("maintainer", "Could this be simpler?")
            await after(5)
    if label:
        pull.edit(labels=[label], by="maintainer")
    elif "merge" not in keys:
        pull.merge()
    await after(700)
    assert pull.state == "MERGED", pull.check.title
    return pull
