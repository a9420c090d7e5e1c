"""Replaying stored decisions, and `crossgate replay` beside a running server."""

import asyncio
import json

import pytest

from crossgate.cli.commands import run
from crossgate.replay import replay, typed_policy
from crossgate.sandbox.harness import harness
from tests.setup.process import crossgate
from tests.support.pulls import BY_CLAUDE, BY_GPT, CODEX, POLICY, add_repository

LAX = POLICY + "undeclared: any-reviewer\n"


@pytest.fixture
async def h():
    async with harness() as started:
        yield started


async def approved(h, repository, commit="Written in silence", **options):
    pull = repository.open_pull([commit], **options)
    pull.review(CODEX)
    h.sandbox.webhooks.muted = {"check_run"}
    await h.settle()
    return pull


async def replayed(h, text, *repositories, **options):
    context, ids = h.service.gate.context, [each.id for each in repositories]
    return await replay(context.database, context.catalog, typed_policy(text), ids, **options)


def moves(result):
    return [(c.repository, c.number, c.before.reason.value, c.after.reason.value) for c in result.changes]


@pytest.mark.parametrize(("percent", "changed"), [(0.001, 0), (100, 1)])
async def test_a_new_spot_check_takes_only_its_share(h, percent, changed):
    await approved(h, shop := add_repository(h), BY_CLAUDE)
    assert len((await replayed(h, f"{POLICY}spot_check: {percent}\n", shop)).changes) == changed


async def test_only_what_would_change_in_the_given_repositories_is_listed(h):
    shop, secret = add_repository(h), add_repository(h, "acme/secret")
    for repository, commit in ((shop, "Silent"), (shop, BY_CLAUDE), (secret, "Silent")):
        await approved(h, repository, commit)
    assert moves(await replayed(h, LAX, shop)) == [("acme/shop", 1, "needs-person", "app-approval")]
    same = await replayed(h, POLICY, shop, secret)
    assert (same.replayed, same.changes, same.has_more) == (3, [], False)
    assert (await replayed(h, LAX)).replayed == 0


async def test_the_limit_takes_the_newest_across_pages(h, monkeypatch):
    monkeypatch.setattr("crossgate.replay._PAGE", 2)
    shop = add_repository(h)
    for _ in range(4):
        await approved(h, shop)
    result = await replayed(h, LAX, shop, limit=3)
    assert ([change.number for change in result.changes], result.has_more) == ([4, 3, 2], True)
    assert not (await replayed(h, LAX, shop, limit=4)).has_more


async def test_the_organisations_keys_are_inherited_and_its_locked_ones_hold(h):
    add_repository(h, "acme/.github", POLICY + "locked: [undeclared]\n")
    shop = add_repository(h, policy="approvals: 1\n")
    await approved(h, shop)
    await approved(h, shop, BY_CLAUDE)
    locked = await replayed(h, "undeclared: any-reviewer", shop)
    assert (locked.changes, "`undeclared` is locked" in locked.warnings[0]) == ([], True)
    unlocked = await replayed(h, LAX + "approvals: 2\n", shop, as_organisation=True)
    assert moves(unlocked) == [("acme/shop", 1, "needs-person", "app-approval")]


async def test_faults_in_the_text_stop_it_and_those_of_another_file_do_not(h):
    shop = add_repository(h, policy="aprovals: 2\n")
    await approved(h, shop, BY_CLAUDE)
    faulty = await replayed(h, "mode: enforce\nundeclard: pass\n", shop)
    assert ([(fault.line, fault.key) for fault in faulty.faults], faulty.replayed) == ([(2, "undeclard")], 0)
    other = await replayed(h, POLICY, shop, as_organisation=True)
    assert (other.faults, other.replayed, other.changes) == ((), 1, [])
    assert moves(await replayed(h, POLICY, shop)) == [
        ("acme/shop", 1, "invalid-policy", "cross-family-approval")
    ]


async def test_a_neighbour_on_the_same_head_is_not_the_policys_doing(h):
    shop = add_repository(h)
    first = await approved(h, shop, BY_CLAUDE)
    shop.open_pull([], start=first.head, title="The same commit")
    await h.settle()
    assert (await h.decision(first)).reason == "shared-head"
    assert (await replayed(h, POLICY, shop)).changes == []


async def test_autonomy_is_counted_as_it_would_have_stood_at_the_time(h):
    shop = add_repository(h)
    for _ in range(3):
        (await approved(h, shop, BY_CLAUDE)).merge()
        await h.settle()
    result = await replayed(h, POLICY + "autonomy: {earn_after: 2}\n", shop)
    assert moves(result) == [("acme/shop", n, "cross-family-approval", "needs-person") for n in (2, 1)]


async def test_the_command_works_beside_a_running_server(world, tmp_path):
    await approved(world, add_repository(world), BY_GPT)
    await approved(world, add_repository(world, "acme/other"))
    await approved(world, add_repository(world, "acme/left-out"))
    (tmp_path / "lax.yml").write_text(LAX, "utf-8-sig", newline="\r\n")
    arguments = ["--policy", "lax.yml", "--repository", "acme/shop", "--repository", "ACME/other", "--json"]
    async with crossgate(
        tmp_path, "replay", *arguments, database_url=world.settings["database_url"]
    ) as command:
        assert await command.ended() == 0
    warning, _, output = command.output.partition("\n")
    assert "`claude` comments but does not approve" in warning
    printed = json.loads(output)
    (change,) = printed["changes"]
    assert (printed["replayed"], change["repository"]) == (2, "acme/other")
    assert change["after"] == {"verdict": "pass", "reason": "app-approval"}


async def test_the_commands_tables_and_refusals(h, tmp_path, monkeypatch, capsys):
    await approved(h, add_repository(h))
    monkeypatch.chdir(tmp_path)

    async def outcome(policy, *arguments):
        (tmp_path / "new.yml").write_text(policy)
        with pytest.raises(SystemExit) as ended:
            await asyncio.to_thread(run, ["replay", "--policy", "new.yml", *arguments])
        return ended.value.code, "".join(capsys.readouterr())

    code, said = await outcome(LAX)
    assert (code, "there is no database" in said, list(tmp_path.glob("*.db*"))) == (2, True, [])
    monkeypatch.setenv("CROSSGATE_DATABASE_URL", h.settings["database_url"])
    code, said = await outcome(LAX)
    assert (code, "1 of the 1 stored decisions would change" in said, "acme/shop#1" in said) == (
        0,
        True,
        True,
    )
    code, said = await outcome("aprovals: 2")
    assert (code, said.startswith("new.yml: line 1: aprovals")) == (1, True)
    code, said = await outcome(LAX, "--repository", "shop")
    assert (code, "no repository 'shop'" in said) == (2, True)
