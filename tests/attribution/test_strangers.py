"""Models and apps that the catalog lacks."""

import pytest

from crossgate_checks.attribution import Identity
from tests.attribution.reading import GITHUB, built_by, commit

APP = Identity("Acme-Review[bot]", f"77+Acme-Review[bot]{GITHUB}")


@pytest.mark.parametrize(
    "line",
    [
        "Assisted-by: acme-coder",
        "Assisted-by: acme-coder-2",
        "Co-authored-by: acme-coder <noreply@anthropic.com>",
        "Co-authored-by: acme-coder <noreply@opencode.ai>",
    ],
)
def test_a_private_model_in_any_form_is_unknown_until_policy_names_it(line):
    evidence = commit(line)
    assert (built_by(evidence), built_by(evidence, models={"acme-*": "meta"})) == ("unknown", "meta")


def test_a_workers_name_at_a_vendors_address_is_no_model():
    assert built_by(commit("Co-authored-by: shop/crew/max <noreply@anthropic.com>")) == "anthropic"


def test_an_app_is_a_builder_only_if_policy_lists_it():
    for evidence in commit(author=APP), commit(f"Co-authored-by: {APP.name} <{APP.email}>"):
        assert (built_by(evidence), built_by(evidence, apps={"acme-review": ["mistral"]})) == ("", "mistral")


@pytest.mark.parametrize("line", ["Assisted-by: AI", f"Assisted-by: {APP.name}"])
def test_an_unlisted_app_does_not_hide_that_an_agent_helped(line):
    assert built_by(commit(line, author=APP)) == "unknown"


@pytest.mark.parametrize(
    ("name", "address", "families"),
    [
        ("Zorp AI", "ai@shop.example", "unknown"),
        ("Zorp AI", "hello@zorp.example", "unknown"),
        ("Zorp Coding Agent", "zorp@shop.example", "unknown"),
        ("Zorp", "zorp-agent@shop.example", "unknown"),
        ("Mina Okoro (via Codex)", "mina@example.com", "openai"),
        ("open-swe[bot]", "mina@example.com", "unknown"),
        ("ShopBot", "noreply@openai.com", "openai"),
        ("shop-agent-2", "noreply@anthropic.com", "anthropic"),
        ("shop-ci", "noreply@anthropic.com", "anthropic"),
        ("Mina Ai", "ai@example.com", ""),
        ("mina-agent", "mina@example.com", ""),
        ("Mina AI", "mina.ai@example.com", ""),
        ("MINA AI", "ai@example.com", ""),
        ("Mina Okoro", "agent@example.com", ""),
        ("Mina Okoro", "secret-agent@example.com", ""),
        ("Build Agent", "agent@example.com", ""),
        ("Shop Bot", "bot@example.com", ""),
        ("shop-agent[bot]", f"7+shop-agent[bot]{GITHUB}", ""),
    ],
)
def test_a_name_that_the_catalog_lacks(name, address, families):
    for evidence in commit(author=Identity(name, address)), commit(f"Co-authored-by: {name} <{address}>"):
        assert built_by(evidence) == families


def test_policy_gives_families_to_an_agent_that_the_catalog_lacks():
    evidence = commit("Co-authored-by: Zorp AI <ai@shop.example>")
    assert built_by(evidence, tools={"Zorp AI": ["mistral"]}) == "mistral"
