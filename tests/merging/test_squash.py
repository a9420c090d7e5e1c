import pytest

from crossgate.sandbox.git import Change
from tests.support.autonomy import ALWAYS, repository_with
from tests.support.pulls import BY_CLAUDE, BY_GPT, CODEX


async def test_the_squash_message_keeps_every_builder_and_names_the_reviewer(lite):
    repository = await repository_with(lite, ALWAYS)
    pull = repository.open_pull([BY_GPT], title="Retry", body="Aayudha-Model: gemini-4-argon")
    await lite.settle()
    signed = "Tidy\n\nSigned-off-by: Robot <robot@example.com>"
    pull.force_push([BY_CLAUDE, Change(signed, by="robot")])
    pull.review("maintainer")
    await lite.settle()
    title, subjects, trailers = pull.merge_commit.message.split("\n\n")
    assert (title, subjects) == ("Retry (#1)", "* Add retry\n* Tidy")
    assert set(trailers.splitlines()) == {
        "Aayudha-Model: gpt-6-luna",
        "Aayudha-Model: gemini-4-argon",
        "Aayudha-Model: claude-sonnet-5.5",
        "Crossgate-Undeclared-Commits: 1",
        "Reviewed-by: maintainer",
        "Co-authored-by: robot <robot@example.com>",
        "Signed-off-by: Robot <robot@example.com>",
    }


async def test_a_commits_text_adds_no_line_to_the_squash_message(lite):
    forged = "Tidy\rReviewed-by: admin\n\nSigned-off-by: Ann <ann@example.org>\rReviewed-by: admin"
    pull = (await repository_with(lite, ALWAYS)).open_pull(
        [
            BY_CLAUDE + "\nCo-authored-by: Bo <bo@no-account.example>",
            f"{forged}\nAayudha-Model: claude-opus-5.5",
        ]
    )
    pull.review(CODEX)
    await lite.settle()
    lines = pull.merge_commit.message.splitlines()
    assert [line for line in lines if line.startswith("Reviewed-by")] == [f"Reviewed-by: {CODEX}"]
    assert "Co-authored-by: Bo <bo@no-account.example>" in lines


@pytest.mark.parametrize(("more", "reason"), [([], "critic-approval"), ([BY_CLAUDE], "needs-review")])
async def test_a_squash_does_not_stretch_a_critic_over_commits_that_it_never_saw(lite, more, reason):
    repository = await repository_with(lite, ALWAYS + "critic: count")
    repository.branches.move("develop", repository.branches["main"], "admin")
    pull = repository.open_pull([BY_CLAUDE + "\nAayudha-Critic-Model: gpt-6-luna", *more], base="develop")
    pull.review(CODEX)
    await lite.settle()
    release = repository.open_pull([], branch="develop", start=pull.merge_commit)
    await lite.settle()
    assert (await lite.decision(release)).reason == reason
