"""What most tests of the gate start from."""

POLICY_PATH = ".github/crossgate.yml"
POLICY = "reviewers: [{app: claude}, {app: chatgpt-codex-connector}]\n"
BY_CLAUDE = "Add retry\n\nAayudha-Model: claude-sonnet-5.5"
BY_GPT = "Add retry\n\nAayudha-Model: gpt-6-luna"
CODEX = "chatgpt-codex-connector[bot]"


def add_repository(world, name="acme/shop", policy=POLICY, **options):
    return world.sandbox.add_repository(name, {POLICY_PATH: policy}, **options)


async def waiting_pull(world, repository=None, **options):
    pull = (repository or add_repository(world)).open_pull([BY_CLAUDE], **options)
    await world.settle()
    assert pull.check.status == "in_progress"
    return pull


async def passing_pull(world, repository=None, by=CODEX, **options):
    pull = await waiting_pull(world, repository, **options)
    pull.review(by)
    await world.settle()
    assert pull.check.conclusion == "success"
    return pull


async def standings(world, pull):
    return {str(review.reviewer): review.standing for review in (await world.decision(pull)).reviews}
