import json

import pytest

from tests.attribution.command import crossgate
from tests.attribution.reading import COPILOT, OPUS
from tests.support.shared_data import shared_file


def test_family_prints_a_line_for_each_model():
    assert crossgate("family", "GPT 6", "auto", "~anthropic/claude-x") == (
        0,
        "openai\nunknown\nanthropic\n",
        "",
    )


def test_an_extension_file_saved_on_windows(tmp_path):
    file = tmp_path / "catalog.toml"
    file.write_bytes(b'\xef\xbb\xbffamilies.Meta.models = ["Acme"]\r\n')
    assert crossgate("family", "acme-2", CROSSGATE_CATALOG_FILE=str(file)) == (0, "meta\n", "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), ("a = 1".encode("utf-16"), "not UTF-8"), (b"\ntools.a = ?", "line 2")],
)
def test_an_unusable_extension_file_gets_one_line(tmp_path, content, cause):
    file = tmp_path / "catalog.toml"
    if content:
        file.write_bytes(content)
    status, output, errors = crossgate("family", "gpt-6", CROSSGATE_CATALOG_FILE=str(file))
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert "CROSSGATE_CATALOG_FILE" in errors
    assert cause in errors


def test_attribute_answers_every_good_line_and_names_the_bad_ones():
    lines = [
        "\ufeff" + json.dumps({"id": "a", "message": f"Fix\u2028it\n\n{OPUS}"}, ensure_ascii=False),
        "",
        "{not json",
        json.dumps({"id": 2, "message": f"Half an emoji \ud83e\n\n{COPILOT}", "author_name": None}),
        json.dumps({"id": "no message"}),
        json.dumps({"message": "", "author_name": "Codex", "author_email": "codex@openai.com"}),
        json.dumps({"id": "d", "message": "Fix it"}),
    ]
    status, output, errors = crossgate("attribute", stdin="\r\n".join(lines).encode())
    assert [json.loads(line) for line in output.splitlines()] == [
        {"id": "a", "agent": True, "families": ["anthropic"], "unknown_family": False},
        {"id": 2, "agent": True, "families": [], "unknown_family": True},
        {"id": None, "agent": True, "families": ["openai"], "unknown_family": False},
        {"id": "d", "agent": False, "families": [], "unknown_family": False},
    ]
    assert (status, [line[:6] for line in errors.splitlines()]) == (2, ["Line 3", "Line 5"])


def test_the_reference_commits():
    corpus = shared_file("commits.jsonl").read_bytes()
    cases = [json.loads(line) for line in corpus.splitlines()]
    answers = [json.loads(line) for line in crossgate("attribute", stdin=corpus)[1].splitlines()]
    wrong = [a for case, a in zip(cases, answers, strict=True) if a != {"id": case["id"], **case["expect"]}]
    assert len(wrong) <= len(cases) / 100, wrong


def test_the_reference_models():
    expected = dict(line.split("\t") for line in shared_file("models.tsv").read_text().splitlines())
    assert dict(zip(expected, crossgate("family", *expected)[1].splitlines(), strict=True)) == expected
