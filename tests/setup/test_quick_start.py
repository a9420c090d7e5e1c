"""The examples in docs/quick-start.md."""

import json
import re
import shlex

import aiohttp

from crossgate.config.catalog import current_catalog
from crossgate.config.presets import Preset, preset_text
from crossgate.config.sensitive import find_sensitive
from crossgate.github.address import Address
from crossgate.sandbox.harness import GivenSettings, harness
from crossgate.web.setup.manifest import EXTRAS, manifest
from crossgate.web.setup.options import PROPOSED, Survey, policy_text
from crossgate.web.setup.ruleset import ruleset
from tests.server.rig import until
from tests.setup.process import LISTENING, crossgate
from tests.support.pulls import BY_CLAUDE, add_repository
from tests.support.shared_data import ROOT

MANUAL = (ROOT / "docs/quick-start.md").read_text()


def example(language):
    """The last in that language."""
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[-1]


def test_the_preset_is_the_one_that_init_gives():
    sensitive = find_sensitive(["src/auth/login.py", "db/migrations/1.sql"])
    assert MANUAL.count(preset_text(Preset.CAREFUL, sensitive).partition("\n\n")[2]) == 1


def test_the_policy_and_the_ruleset_are_those_that_the_page_gives():
    assert example("yaml") == policy_text(Survey().reviewers(current_catalog()), PROPOSED, {})
    assert json.loads(example("json")) == ruleset(123456, for_organisation=False)


def test_registering_by_hand_gives_the_same_app_as_the_page():
    app = manifest("acme", "https://crossgate.example.com", (), "")
    urls = [*app["callback_urls"], app["setup_url"], app["hook_attributes"]["url"]]
    assert re.findall(r"\| \w+ URL \| `(.*)`", MANUAL) == urls
    assert {name: re.findall("`(.*?)`", row) for name, row in re.findall(r"For (\w+), add(.*)", MANUAL)} == {
        name: [*map(": ".join, extra.permissions.items()), *extra.events] for name, extra in EXTRAS.items()
    }


async def test_the_settings_by_hand_start_the_gate_with_sign_in(github, tmp_path):
    settings = dict(re.findall(r"export CROSSGATE_(\w+)=(\S+)", MANUAL))
    github.app.id = int(settings["APP_ID"])
    (tmp_path / settings["PRIVATE_KEY_FILE"]).write_text(github.app.private_key)
    github.organisation("acme").install()
    pull = github.add_repository().open_pull([BY_CLAUDE])
    async with crossgate(tmp_path, "serve", github_api_url=github.api_url, port=0, **settings) as serve:
        url = await serve.shows(LISTENING)
        await until(lambda: pull.check)
        async with aiohttp.request("GET", url, allow_redirects=False) as reply:
            assert reply.headers["Location"].startswith(f"{settings['PUBLIC_URL']}/auth/sign-in")


async def test_the_replay(tmp_path):
    (tmp_path / "crossgate.yml").write_text(example("yaml"))
    arguments = shlex.split(re.search(r"^crossgate (replay .*)", MANUAL, re.MULTILINE)[1])
    async with harness(database_url=f"sqlite:///{tmp_path}/crossgate.db") as h:
        add_repository(h, policy="approvals: 1").open_pull([BY_CLAUDE])
        await h.settle()
        async with crossgate(tmp_path, *arguments) as command:
            assert await command.ended() == 0
    assert re.search(r"acme/shop#1 .* wait \(needs-person\) .* wait \(needs-review\)", command.output)


def test_each_githubs_address_leads_to_its_pages():
    rows = re.findall(r"\| `(https://\S+)` \| `(https://\S+)` \|", MANUAL)
    assert len(rows) == 3
    for api, pages in rows:
        assert Address.of(GivenSettings(github_api_url=api).github_api_url).web == pages
