"""Who owns a path by a CODEOWNERS file."""

import json
import random

import pytest
from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from crossgate_checks.owners import patterns
from crossgate_checks.owners.file import MAX_BYTES, read_code_owners
from tests.support.shared_data import shared_file


def read(text, *paths):
    return read_code_owners("CODEOWNERS", text if isinstance(text, bytes) else text.encode(), paths)


def owners(text, *paths):
    found = read(text, *paths)
    assert not found.fault
    return {path: " ".join(each.owners) for each in found.owned for path in each.paths}


def test_the_pattern_suite_of_hmarr_codeowners():
    cases = json.loads(shared_file("codeowners/hmarr-patterns.json").read_text())
    assert sum(len(case["paths"]) for case in cases) == 153
    for case in cases:
        expected = {path for path, matches in case["paths"].items() if matches}
        assert owners(f"{case['pattern']} @a", *case["paths"]).keys() == expected, case["name"]


def test_the_file_of_prometheus():
    found = owners(
        shared_file("codeowners/prometheus.CODEOWNERS").read_bytes(),
        *("Makefile", "web/ui/module/a.ts", "discovery/nomad/a.go"),
    )
    assert found == {
        "Makefile": "prometheus/default-maintainers simonpasquier superq",
        "web/ui/module/a.ts": "juliusv nexucis prometheus/default-maintainers",
        "discovery/nomad/a.go": "prometheus/default-maintainers",
    }


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        pytest.param("*.js @a\n/src/ @b", "src/x.js", "b", id="the last match wins"),
        pytest.param("* @a\n/src/", "src/x", None, id="a line with no owners frees its paths"),
        pytest.param("* @a\n/src/ # @b", "src/x", None, id="also before a comment"),
        pytest.param("*.js @a # ask @b", "x.js", "a", id="a comment names no owner"),
        pytest.param("/C#/ @a", "C#/x", "a", id="a pattern may hold a hash"),
        pytest.param("/src/*.py @a", "src/a b.py", "a", id="a space in a path"),
        pytest.param("/my\\ docs/ @a", "my docs/x", "a", id="an escaped space"),
        pytest.param("*.py @a", "a\nb/c.py", "a", id="a line break in a path"),
        pytest.param("[id]*.ts @a", "app/[id].ts", "a", id="brackets are literal"),
        pytest.param("[id*.ts @a", "i.ts", None, id="and need not be closed"),
        pytest.param("/Docs/ @a", "docs/x", None, id="paths keep their case"),
        pytest.param("* @Acme/Core Dev@Example.com", "x", "acme/core dev@example.com", id="owners do not"),
        pytest.param("* @a\n/ @b", "x", "a", id="a lone slash matches nothing"),
        pytest.param("\ufeff/a @a\r\n/b @b\r\n", "a", "a", id="saved on Windows"),
        pytest.param("/b @b\r  /a\t@a\u00a0@c \r", "a", "a c", id="any space and line end"),
        pytest.param(b"# Zo\xeb\n* @a", "x", "a", id="a comment in another encoding"),
    ],
)
def test_a_path_has_its_owners(text, path, expected):
    assert owners(text, path).get(path) == expected


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("/src/ acme/core", "did you mean `@acme/core`?"),
        ("/src/ @b, @c", "did you mean `@b`?"),
        ("***/*.rb @b", "did you mean `**/*.rb`?"),
        ("!/src/ @b", "cannot start with `!`"),
        ("\\#x.rb @b", "cannot be escaped"),
        ("src\\/ @b", "backslash"),
    ],
)
def test_an_invalid_line_is_skipped_and_named_where_it_would_have_applied(line, advice):
    text = f"* @a\n{line}\n"
    assert owners(text, "src/#x.rb") == {"src/#x.rb": "a"}
    [skipped] = read(text, "src/#x.rb").skipped
    assert skipped.startswith("Line 2 of `CODEOWNERS`")
    assert advice in skipped
    assert read(text, "README.md").skipped == ()


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        pytest.param(b"* @a\n".ljust(MAX_BYTES + 1), "larger than 3 MB", id="too large"),
        pytest.param("* @a\n".encode("utf-16"), "save it as UTF-8", id="UTF-16"),
        pytest.param("#\n/café/ @a\n".encode("cp1252"), "not UTF-8 on line 2", id="Windows-1252"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(content, fault):
    assert fault in read(content, "café/x").fault


def test_the_work_is_bounded(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_STEPS", 1000)
    assert "too many patterns" in read("".join(f"{'?' * n} @a\n" for n in range(2, 20)), "x").fault


def test_many_wildcards_do_not_backtrack():
    assert owners(f"{'*a' * 30}*b? @a\n{'**/a/' * 30}?b @a", "a" * 200 + "b", "a/" * 200 + "b") == {}


def test_the_index_agrees_with_plain_pathspec():
    chance = random.Random(1)
    names = ["a", "b", "ab", "aba", "abab", "a.b", "b a"]
    globs = [*names[:-1], "b\\ a", "*", "**", "**", "a*", "*b", "*a*b*", "?", "a?a*", "*.b", "a**b", "*a*?"]
    paths = sorted({"/".join(chance.choices(names, k=chance.randint(1, 6))) for _ in range(150)})
    for _ in range(1000):
        middle = "/".join(chance.choices(globs, k=chance.randint(1, 5)))
        pattern = chance.choice(["", "/"]) + middle + chance.choice(["", "/"])
        plain = GitIgnoreBasicPattern(pattern)
        assert list(owners(f"{pattern} @a", *paths)) == [p for p in paths if plain.match_file(p)], pattern


def test_no_line_is_a_crash():
    chance = random.Random(2)
    for _ in range(3000):
        line = "".join(chance.choices("a/*?\\[]!# @(", k=chance.randint(1, 8)))
        assert not read(f"{line}\n", "a/a", "[a]/!a", "#a").fault


@pytest.mark.parametrize(
    ("content", "is_link"),
    [(b"../CODEOWNERS", True), (b"meta/owners", True), (b"", False), (b"#", False), (b"* @ada", False)],
)
def test_a_link_does_not_leave_everything_unowned(content, is_link):
    assert ("symbolic link" in read_code_owners("docs/CODEOWNERS", content, ["a.py"]).fault) == is_link
