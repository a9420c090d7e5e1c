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
