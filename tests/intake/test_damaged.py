import json
from dataclasses import replace

import pytest

from crossgate.config.catalog import current_catalog
from crossgate.intake.damaged import salvage
from crossgate.intake.events import MalformedError, Notice, Translator
from crossgate.intake.storing import Committer
from crossgate.store import history, marks
from crossgate.store.db.database import open_database
from crossgate.store.marks import Kind, Mark
from crossgate_checks.history import facts
from tests.support.pulls import CODEX, add_repository, passing_pull

OLD, NEW, AT = "a" * 40, "b" * 40, "2026-01-01T00:00:00Z"
REPOSITORY = {"id": 7, "full_name": "acme/shop", "default_branch": "main"}
PULL = {
    "number": 3,
    "state": "open",
    "created_at": AT,
    "updated_at": AT,
    "head": {"ref": "work", "sha": NEW},
    "base": {"ref": "main", "sha": OLD},
}
PUSHED = {
    "action": "synchronize",
    "before": OLD,
    "after": NEW,
    "pull_request": PULL,
    "installation": {"id": 5},
    "repository": REPOSITORY,
    "sender": {"id": 9, "login": "pusher"},
}
THE_PULL, THE_REPOSITORY = (7, Kind.PULL, "3"), (7, Kind.REPOSITORY, "")
THE_INSTALLATION, ITS_LISTING = (-5, Kind.INSTALLATION, ""), (-5, Kind.INSTALLATION, "listing")


def salvaged(event, changes, spoil=lambda body: body):
    translator, body = Translator(1, current_catalog()), spoil(json.dumps(PUSHED | changes).encode())
    with pytest.raises(MalformedError):
        translator.translate(event, body)
    return salvage(translator, event, body, "")


@pytest.mark.parametrize(
    ("event", "changes", "marked"),
    [
        ("pull_request", {"pull_request": PULL | {"labels": None}}, [THE_PULL]),
        ("pull_request", {"pull_request": PULL | {"head": {"ref": "x" * 1001, "sha": NEW}}}, [THE_PULL]),
        ("pull_request", {"pull_request": None, "number": 3}, [THE_PULL]),
        ("pull_request", {"pull_request": PULL | {"number": 2**40}}, [THE_REPOSITORY]),
        ("pull_request", {"repository": REPOSITORY | {"full_name": "a/\0"}}, [THE_PULL, ITS_LISTING]),
        ("pull_request", {"repository": None}, [THE_INSTALLATION]),
        ("pull_request_review", {"review": []}, [THE_PULL]),
        ("issue_comment", {"pull_request": None, "issue": {"number": 3, "pull_request": {}}}, [THE_PULL]),
        ("issue_comment", {"issue": {"number": 3}}, []),
        ("push", {"commits": None}, [THE_REPOSITORY]),
        ("push", {"repository": REPOSITORY | {"full_name": "acme/.github"}}, [THE_INSTALLATION]),
        ("merge_group", {"action": "destroyed", "merge_group": {"head_sha": NEW}}, [(7, Kind.GROUP, NEW)]),
        ("status", {"sha": NEW, "state": None}, [(7, Kind.MERGE, NEW)]),
        ("member", {"member": "someone"}, [(-5, Kind.ACCESS, ":")]),
        ("installation", {"sender": 1}, [THE_INSTALLATION]),
    ],
)
def test_the_narrowest_thing_that_can_be_named_is_marked(event, changes, marked):
    assert [notice.mark.identity for notice in salvaged(event, changes)] == marked


def test_who_pushed_is_kept_when_another_field_is_damaged():
    (notice,) = salvaged("pull_request", {"pull_request": PULL | {"draft": "no"}})
    pushes = [fact for fact in notice.learnt if isinstance(fact, facts.Push)]
    assert [(fact.before, fact.after, fact.pusher.login) for fact in pushes] == [(OLD, NEW, "pusher")]


@pytest.mark.parametrize(
    ("damage", "read_as"), [(rb"\ud83d", "?"), (rb"\udc00", "?"), (b"\xff", "\ufffd"), (b"\0", "\0")]
)
def test_text_that_will_not_decode_costs_only_itself(damage, read_as):
    opened = {"action": "opened", "pull_request": PULL | {"body": "Café DAMAGE\n\nAayudha-Model: gpt-6"}}
    (notice,) = salvaged("pull_request", opened, lambda body: body.replace(b"DAMAGE", damage))
    bodies = [fact.text for fact in notice.learnt if isinstance(fact, facts.Body)]
    assert (bodies, notice.open_head) == ([f"Café {read_as}\n\nAayudha-Model: gpt-6"], NEW)


async def test_a_damaged_dismissal_withdraws_the_pass(world):
    repository, webhooks = add_repository(world), world.sandbox.webhooks
    # The last fits the limit on names, and is too long for an index of PostgreSQL's.
    names = ["\ud83d", "a\0", None, "x" * 5000, "".join(chr(0x20000 + n * 37) for n in range(1000))]
    for name in names:
        pull = await passing_pull(world, repository)
        pull.dismiss(CODEX)
        (dismissal,) = webhooks.pending
        webhooks.drop()
        payload = dismissal.payload
        payload["pull_request"]["head"]["ref"] = name
        assert (await webhooks.send(replace(dismissal, body=json.dumps(payload).encode()))).status == 202
        await world.settle()
        assert pull.check.conclusion != "success"


async def test_a_notice_that_cannot_be_stored_leaves_its_mark_and_spares_its_batch(database_url):
    good, bad = facts.Body("fine", None, None), facts.Body("\ud83d", None, None)
    with open_database(database_url) as database:
        committer = Committer(database, lambda: 0, lambda: None)
        replies = [
            committer.store([Notice(Mark(7, Kind.PULL, str(number), 5), learnt=[fact])])
            for number, fact in enumerate([good, bad, good], 1)
        ]
        assert [await reply for reply in replies] == [True] * 3
        assert {mark.key for mark in await database.read(marks.on_pulls, 7)} == {"1", "2", "3"}
        stored = [await database.read(history.load, 7, number) for number in (1, 2, 3)]
    assert [list(each.of(facts.Body)) for each in stored] == [[good], [], [good]]
