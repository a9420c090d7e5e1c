"""The stored tally against a plain count, and the trailers against the reader of commits."""

import random
import re

import pytest
from sqlalchemy import Engine, event

from crossgate.config.catalog import current_catalog
from crossgate.store.autonomy import outcomes, streaks
from crossgate.store.autonomy.outcomes import Effect, MergeOutcome
from crossgate.store.db.database import open_database
from crossgate_checks.attribution import Identity, read_commit
from crossgate_checks.policy.model import Autonomy
from crossgate_checks.rules.autonomy import areas_of
from crossgate_checks.rules.builders import families_of, resolve
from tests.support.autonomy import ALWAYS, approved, repository_with
from tests.support.pulls import BY_CLAUDE, CODEX

AUTONOMY = Autonomy(earn_after=3, areas={"a": "a/**", "b": "b/**"})
EFFECTS = [Effect.CLEAN] * 8 + [Effect.NONE, Effect.NO_PASS, Effect.CHANGES_REQUESTED]


def plain_count(known, folder):
    here = [each for each in known if each.paths is None or f"{folder}/x" in each.paths]
    reset = max((each.at for each in here if each.effect not in (Effect.CLEAN, Effect.NONE)), default=0)
    return sum(each.effect is Effect.CLEAN and each.at > reset for each in here)


def test_outcomes_in_any_order_give_the_plain_count(database_url):
    chance, keys = random.Random(7), list(areas_of(AUTONOMY).names)
    with open_database(database_url) as database, database.engine.begin() as connection:
        for repository in range(5):
            known = []
            for number in range(1, 60):
                paths = tuple(chance.sample(["a/x", "b/x", "c/x"], chance.randint(1, 2)))
                at, effect = number + chance.randint(0, 12), chance.choice(EFFECTS)
                known.append(MergeOutcome(number, at, effect, paths if chance.random() < 0.9 else None))
                outcomes.add(connection, repository, known[-1])
                tally = streaks.tally(connection, repository, AUTONOMY)
                assert [tally.by_area[key].clean for key in keys] == [plain_count(known, f) for f in "abc"]
                if chance.random() < 0.4:
                    streaks.save(connection, repository, tally)


def test_a_stored_tally_is_read_without_the_outcomes_in_it(tmp_path):
    with open_database(f"sqlite:///{tmp_path}/db") as database, database.engine.begin() as connection:
        for number in range(1, 1001):
            outcomes.add(connection, 1, MergeOutcome(number, number, Effect.CLEAN, ("a/x",)))
        streaks.save(connection, 1, streaks.tally(connection, 1, AUTONOMY))
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        assert max(each.clean for each in streaks.tally(connection, 1, AUTONOMY).by_area.values()) == 1000
        assert len(steps) < 1000


@pytest.mark.parametrize(
    "messages",
    [
        [BY_CLAUDE],
        ["Fix\n\nCo-Authored-By: Claude Opus 4.5 <noreply@anthropic.com>", "Fix\n\nAssisted-by: Codex"],
        [BY_CLAUDE, "Fix\n\nCo-authored-by: Cursor Agent <cursoragent@cursor.com>"],
        ["Fix\n\nAayudha-Host: copilot\nAayudha-Model: gemini-4-argon\nAayudha-Critic-Model: gpt-6-luna"],
        ["Fix by hand"],
    ],
)
async def test_a_squashed_commit_has_the_builders_that_the_pull_request_had(lite, messages):
    pull = (await repository_with(lite, ALWAYS)).open_pull(messages)
    pull.review(CODEX)
    pull.review("maintainer")
    await lite.settle()
    catalog, nobody = current_catalog(), Identity("", "")
    evidence = read_commit("0" * 40, pull.merge_commit.message, nobody, nobody, catalog)
    assert families_of(resolve(evidence, catalog)) == set((await lite.decision(pull)).builders)


async def test_with_both_features_off_an_evaluation_touches_none_of_their_tables(lite):
    repository, statements = await repository_with(lite, ""), []

    def note(connection):
        """Ask the driver, since many statements do not go through SQLAlchemy."""
        connection.connection.driver_connection.set_trace_callback(statements.append)

    event.listen(Engine, "begin", note)
    try:
        await approved(lite, repository)
    finally:
        event.remove(Engine, "begin", note)
    assert any("pauses" in statement for statement in statements)
    assert not any(re.search("outcomes|standings|merge_requests", statement) for statement in statements)
