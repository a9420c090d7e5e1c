"""The demo's sample pull requests."""

from crossgate.sandbox.demo.history import BY_CLAUDE, BY_COPILOT, BY_GPT, CLAUDE, CODEX
from crossgate.sandbox.git import Change
from crossgate.sandbox.harness import Harness
from crossgate.sandbox.model.pull import Pull
from crossgate.sandbox.model.repository import Repository


async def play_samples(harness: Harness, repository: Repository) -> list[tuple[Pull, str]]:
    """Return each pull request with what happened to it, once the app has judged them all."""
    samples: list[tuple[Pull, str]] = []

    async def sample(story: str, commit: Change | str, *approvers: str, by: str = "author") -> Pull:
        pull = repository.open_pull([commit], by=by)
        samples.append((pull, story))
        await harness.settle()
        for approver in approvers:
            pull.review(approver)
        await harness.settle()
        return pull

    await sample("Claude built it and Codex approved", f"Retry failed payments{BY_CLAUDE}", CODEX)
    await sample("Claude built it and Claude approved", f"Cache the price list{BY_CLAUDE}", CLAUDE)
    pull = await sample(
        "GPT built it, Claude approved, more was pushed", f"Page the order history{BY_GPT}", CLAUDE
    )
    pull.push([f"Drop the page limit{BY_GPT}"])
    await sample("Copilot built it and named no model", f"Validate postcodes{BY_COPILOT}", CLAUDE)
    workflow = Change(f"Skip slow tests in CI{BY_GPT}", {".github/workflows/ci.yml": "on: push\n"})
    await sample("GPT changed a workflow and Claude approved", workflow, CLAUDE)
    pull = await sample("Codex approved, but a person objects", f"Round prices down{BY_CLAUDE}", CODEX)
    pull.review("maintainer", "changes_requested")
    await sample(
        "Dependabot opened it and Claude approved", "Bump yarl to 1.25", CLAUDE, by="dependabot[bot]"
    )
    await sample(
        "Claude changed only docs", Change(f"Explain refunds{BY_CLAUDE}", {"docs/refunds.md": "# Refunds\n"})
    )
    return samples
