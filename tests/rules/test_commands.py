import json
import re
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from crossgate.cli.commands import run
from crossgate_checks.decision import Reason, Standing
from crossgate_checks.policy import Policy, json_schema
from crossgate_checks.rules.choice import DEFAULT_REVIEWER_MODELS, pick_reviewers
from tests.support.snapshots import CATALOG, load

DOCS = Path(__file__).parents[2] / "docs"
POLICY_PAGE = (DOCS / "policy.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```yaml\n(.*?)```", POLICY_PAGE, re.DOTALL)


@pytest.fixture
def crossgate(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            run([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return command


def test_validate_prints_the_effective_policy_and_warns_apart(crossgate, tmp_path):
    (file := tmp_path / "crossgate.yml").write_bytes(b"\xef\xbb\xbfreviewers: CodeRabbitAI[bot]\r\n")
    code, out, err = crossgate("policy", "validate", file)
    assert (code, json.loads(out)["reviewers"][0]["app"]) == (0, "coderabbitai")
    assert json.loads(out).keys() == Policy.model_fields.keys() - {"autonomy", "merge"}  # Those are off.
    assert err.startswith("warning: ")


def test_validate_names_each_fault(crossgate, tmp_path):
    (file := tmp_path / "crossgate.yml").write_text("mode: enforce\naprovals: 1\n")
    message = f"{file}: line 2: aprovals: unknown key; did you mean `approvals`?\n"
    assert crossgate("policy", "validate", file) == (1, "", message)


def test_the_committed_schema_is_current(crossgate):
    assert crossgate("policy", "schema")[1] == (DOCS / "policy.schema.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_documented_policy_is_valid(example):
    assert load(example).faults == ()
    jsonschema.validate(YAML(typ="safe").load(example), json_schema())


@pytest.mark.parametrize(
    "policy", [{"aprovals": 1}, {"mode": "watch"}, {"reviewers": [{"id": 1}]}, {"approvals": 0}]
)
def test_the_schema_refuses_what_the_gate_does(policy):
    assert not jsonschema.Draft202012Validator(json_schema()).is_valid(policy)


def test_the_docs_name_every_key_and_code():
    assert [key for key in Policy.model_fields if f"| `{key}" not in POLICY_PAGE] == []
    page = (DOCS / "decisions.md").read_text(encoding="utf-8")
    assert [code for code in (*Reason, *Standing) if f"| `{code}`" not in page] == []


@pytest.mark.parametrize(
    ("builders", "choice"),
    [
        ("claude-sonnet-5.5", "gpt-6.1-sol"),
        ("gpt-6-luna glm-4.7", "claude-opus-5.5"),
        ("claude-sonnet-5.5 gpt-6-luna", "gemini-4-argon"),
        ("claude-sonnet-5.5 gpt-6-luna gemini-4-argon", "person"),
        ("auto", "person"),
    ],
)
def test_pick(crossgate, builders, choice):
    assert crossgate("pick", *builders.split()) == (0, f"{choice}\n", "")


@pytest.mark.parametrize(
    ("builders", "choice"),
    [
        pytest.param(
            {"unknown"}, ("claude-sonnet-5.5", "gpt-6.1-sol"), id="two families, not two models of one"
        ),
        pytest.param({"unknown", "anthropic", "google"}, (), id="one family left is not a pair"),
        pytest.param({"anthropic"}, ("gpt-6.1-sol",), id="a known builder needs only one"),
    ],
)
def test_picking_under_two_families(builders, choice):
    models = ["auto", "claude-sonnet-5.5", *DEFAULT_REVIEWER_MODELS]
    assert pick_reviewers(builders, models, CATALOG, two_families=True) == choice
