import json
import os

import pytest

from crossgate.config import registration
from crossgate.config.settings import PREFIX, SettingsError
from crossgate.sandbox.harness import harness
from crossgate.sandbox.world import Sandbox
from tests.support.pulls import passing_pull

PASTES = ["{}\n", "{}\r\n", "\n  {} \t\n"]


@pytest.fixture
async def clean(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(PREFIX)]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    async with Sandbox() as sandbox:
        key = sandbox.app.private_key
    return {"app_id": 7, "client_id": "id", "client_secret": "c", "webhook_secret": "w", "private_key": key}


def read():
    found = registration.app_settings().credentials()
    return found.app_id, found.client_id, found.client_secret, found.webhook_secret.strip(" \t")


def test_pasted_variables_are_read_as_meant(clean, monkeypatch):
    endpoint = {"review_endpoints__a__key": "k", "review_endpoints__a__url": "http://127.0.0.1/v1"}
    for paste in PASTES:
        for name, value in (clean | endpoint).items():
            monkeypatch.setenv(PREFIX + name.upper(), paste.format(value))
        assert read() == (7, "id", "c", "w")
        assert registration.app_settings().review_endpoints["a"].key.get_secret_value() == "k"


def test_values_pasted_into_the_file_are_read_as_meant(clean):
    addresses = {"github_api_url": "https://api.github.com", "public_url": "https://gate.example"}
    for paste in PASTES:
        pasted = {name: paste.format(value) for name, value in (clean | addresses).items()}
        registration.FILE.write_text(json.dumps(pasted | {"app_id": 7}))
        assert read() == (7, "id", "c", "w")


def test_a_blank_or_broken_secret_is_refused_by_name(clean, monkeypatch):
    for name, value in (clean | {"review_endpoints__a__url": "http://127.0.0.1/v1"}).items():
        monkeypatch.setenv(PREFIX + name.upper(), str(value))
    for name in (*clean, "review_endpoints__a__key"):
        for value in (" \n", "hunter\n2"):
            with monkeypatch.context() as patch:
                patch.setenv(PREFIX + name.upper(), value)
                with pytest.raises(SettingsError, match=PREFIX + name.upper()) as refusal:
                    read()
            assert "hunter" not in str(refusal.value)


@pytest.mark.parametrize("on_github", ["secret", " secret "])
async def test_spaces_around_the_webhook_secret_work_whether_or_not_github_has_them(on_github):
    async with harness(webhook_secret=" secret \r\n") as world:
        world.sandbox.app.webhook_secret = on_github
        assert (await passing_pull(world)).check.conclusion == "success"
