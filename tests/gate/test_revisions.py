"""A description's revisions are each fetched once, and none is missed."""

import pytest

from crossgate.store import history
from crossgate_checks.history.facts import Body
from tests.store.contents import connected, contents
from tests.support.pulls import add_repository, waiting_pull

PROSE = "Retries an upload when the store times out.\n" * 700
BY_GPT = f"{PROSE}Aayudha-Model: gpt-6-luna\n{PROSE}"


async def much_edited(world):
    pull = await waiting_pull(world)
    for step in range(8):
        pull.edit(body=f"{step}\n{PROSE}")
    await world.settle()
    return pull


def lose_edits(world, pull, bodies):
    for body in bodies:
        pull.edit(body=body)
    world.sandbox.webhooks.pending.clear()


async def test_an_edit_costs_one_read_and_stores_only_an_excerpt(lite):
    pull = await much_edited(lite)
    asked = []

    async def note(request):
        asked.append(request.name)

    lite.sandbox.faults.on_request = note
    pull.edit(body=BY_GPT)
    await lite.settle()
    assert asked == ["Pull", "update_check_run"]
    assert (await lite.decision(pull)).builders == ("anthropic", "openai")
    assert max(len(row.data) for row in contents(lite.settings["database_url"])["facts"]) < 1000


@pytest.mark.parametrize("later", [1, 40])
@pytest.mark.parametrize("seconds_apart", [0, 1])
async def test_a_revision_whose_delivery_was_lost_is_found(lite, later, seconds_apart):
    lite.sandbox.clock.step = seconds_apart
    pull = await much_edited(lite)
    lose_edits(lite, pull, [BY_GPT, *(f"Version {step}" for step in range(later))])
    await lite.sweep()
    assert (await lite.decision(pull)).builders == ("anthropic", "openai")


async def test_one_that_was_erased_unseen_still_needs_a_person_many_edits_later(lite):
    pull = await much_edited(lite)
    lose_edits(lite, pull, [BY_GPT, "Nothing to see"])
    pull.delete_revision(-2)
    await lite.sweep()
    for step in range(8):
        pull.edit(body=f"Version {step}")
    await lite.settle()
    pull.edit(title="Read again")
    await lite.settle()
    assert [need.rule for need in (await lite.decision(pull)).person_required] == ["incomplete"]


async def test_a_description_that_an_earlier_release_stored_whole_still_counts(world):
    pull = await waiting_pull(world)
    quoted = "```\nAayudha-Model: gemini-3-pro\n```\n"
    with connected(world.settings["database_url"]) as connection:
        history.save(connection, pull.repository.id, pull.number, [Body(quoted + BY_GPT)])
    await world.sweep()
    assert (await world.decision(pull)).builders == ("anthropic", "openai")


async def test_a_commit_stays_declared_until_the_last_of_many_lines_is_retracted(lite):
    pull = add_repository(lite).open_pull(["Add retry"])
    for step in range(12):
        pull.edit(body=f"Assisted-by: Claude Code:claude-sonnet-5.5 (try {step:02})")
    await lite.settle()
    admin = lite.sandbox.accounts["admin"].actor
    for piece in (await lite.decision(pull)).evidence:
        assert (await lite.decision(pull)).undeclared == ()
        await lite.service.gate.retract(
            pull.repository.id, pull.number, by=admin, key=piece.evidence.key, reason="A mistake"
        )
        await lite.settle()
    assert [each.sha for each in (await lite.decision(pull)).undeclared] == [pull.head.sha]
