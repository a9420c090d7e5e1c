from tests.support.endpoint import reject
from tests.support.pulls import CODEX, POLICY
from tests.support.reviewing import BUILTIN, opened, pushed, work


async def test_an_apps_dismissal_leaves_the_rejection_until_a_fix_is_approved(world, model):
    model.script(reject)
    pull = await opened(world, POLICY + BUILTIN)
    pull.dismiss("crossgate[bot]", by="mergify[bot]")
    pull.review(CODEX)
    await world.settle()
    assert (await world.decision(pull)).reason == "needs-person"
    await pushed(world, pull, work(2))
    assert pull.check.conclusion == "success"
