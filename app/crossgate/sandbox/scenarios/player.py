"""Playing one scenario against a fresh organisation."""

from crossgate.sandbox.harness import Harness
from crossgate.sandbox.merges import allow_merging
from crossgate.sandbox.model.errors import GitHubRefusalError
from crossgate.sandbox.scenarios.expect import UnmetError
from crossgate.sandbox.scenarios.file import Scenario
from crossgate.sandbox.scenarios.stage import Stage
from crossgate_checks.policy import POLICY_PATHS

SECONDS_PER_STEP = 3


async def play(scenario: Scenario, harness: Harness) -> list[str]:
    """Return its failures. An unmet expectation lets the story go on; a step that cannot be done ends it."""
    sandbox = harness.sandbox
    allow_merging(sandbox)
    if scenario.org_policy is not None:
        sandbox.add_repository("acme/.github", {POLICY_PATHS[0]: scenario.org_policy})
    stage = Stage(harness, sandbox.add_repository("acme/shop", scenario.files, private=False))
    for slug, logins in scenario.teams.items():
        team = stage.repository.owner.team(slug)
        team.members.update(sandbox.accounts[login] for login in logins)
        team.grants[stage.repository.id] = "write"
    stage.repository.queue.drops_on_push = False
    await harness.settle()
    failures: list[str] = []
    for line, step in scenario.steps:
        try:
            await step.play(stage)
        except UnmetError as unmet:
            failures += [f"line {line}: {difference}" for difference in unmet.args]
        except GitHubRefusalError as refusal:
            failures.append(f"line {line}: this step cannot be done: {refusal}")
            break
        await harness.settle()
        sandbox.clock.advance(SECONDS_PER_STEP)
        await harness.settle()
    return failures and failures + stage.remarks
