"""Which files steer: by the catalog's names, and through what those files import or link to."""

import hashlib

import pytest

from crossgate_checks.catalog import CatalogError, load_catalog
from crossgate_checks.steering import search
from crossgate_checks.steering.imports import imported_among
from crossgate_checks.steering.search import Blob, find_imports

NAMES = load_catalog().steering
PROSE, CONFIGURATION = "instructions", "configuration"


class Link(str):
    pass


def imports_of(files, known=None, reads=None):
    ids = {path: hashlib.sha1(str(text).encode()).hexdigest() for path, text in files.items()}
    tree = [Blob(path, "120000" if isinstance(files[path], Link) else "100644", ids[path]) for path in files]

    def read(blobs):
        if reads is not None:
            reads.extend(blob.path for blob in blobs)
        return {blob.oid: files[blob.path] and str(files[blob.path]) for blob in blobs}

    return find_imports(tree, NAMES, read, {} if known is None else known)


def kind(files, path):
    imports = imports_of(files)
    assert imports.gaps == ()
    return next((each.kind for each in imported_among([path], imports, NAMES)), None)


@pytest.mark.parametrize(
    ("expected", "paths"),
    [
        (
            PROSE,
            "AGENTS.override.md a/b/agents.MD CLAUDE.local.md web/.claude/skills/x/SKILL.md .Jules/bolt.md",
        ),
        (PROSE, ".cursor/rules/a.mdc .clinerules .clinerules/a.md .windsurfrules .kiro/steering/a.md"),
        (PROSE, ".github/instructions/a.instructions.md .roorules-code"),
        (CONFIGURATION, "a/.mcp.json a/agentltl.yaml a/.VSCode/mcp.json a/.gitattributes .gitmodules"),
        (CONFIGURATION, "opencode.jsonc .claude/skills/x/run.sh .claude/commands/a.md .cursor/BUGBOT.md"),
        (CONFIGURATION, ".github/workflows/a.md .claude/REVIEW.md docs/CODEOWNERS .clinerules/hooks/Start"),
        (CONFIGURATION, ".clinerules/run.sh .github .vscode a/.claude .GitHub/Crossgate.yml"),
        (
            None,
            ".vscode/launch.json .github/FUNDING.yml claude/a.md src/agents.py my.mcp.json skills/a.py",
        ),
    ],
)
def test_the_kind_of_a_name(expected, paths):
    assert {path: NAMES.kind_of(path) for path in paths.split()} == dict.fromkeys(paths.split(), expected)


def test_an_operator_adds_files():
    names = load_catalog('steering.house = { instructions = ["/House.md"], folders = [".house/"] }').steering
    found = [names.kind_of(path) for path in ("a/HOUSE.md", ".house/run.sh", "AGENTS.md")]
    assert found == [PROSE, CONFIGURATION, PROSE]
    with pytest.raises(CatalogError, match=r"steering\.house.*its keys are instructions"):
        load_catalog('steering.house = { files = ["a"] }')


@pytest.mark.parametrize(
    "text",
    [
        "@docs/a.md",
        "\ufeff@./docs/a.md\r\n",
        "- See @docs/a.md, then go on.",
        "Follow (@docs/a.md).",
        "**@Docs/A.md**",
        "_@docs/a.md_",
        "@docs/a.md#tests",
        "@docs\\a.md",
        "@/docs/a.md",
        "@docs/*.md",
        "```\ncode\n```\n@docs/a.md",
        "- a stray ` mark\n- @docs/a.md and `code`",
        "#[[file:docs/a.md]]",
        "[rules](mdc:docs/a.md)",
        "[rules](docs/a.md#tests)",
        "[rules][1]\n\n[1]: ./docs/a.md",
    ],
)
def test_ways_to_name_a_file_that_need_not_exist(text):
    assert kind({"CLAUDE.md": text}, "docs/a.md") == PROSE


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("`@docs/a.md`", "docs/a.md"),
        ("```\n@docs/a.md\n```", "docs/a.md"),
        ("write to me@docs/a.md", "docs/a.md"),
        ("Read docs/a.md", "docs/a.md"),
        ("@../docs/a.md", "docs/a.md"),
        ("@src/ holds the code", "src/a.py"),
        ("Install @types/*", "types/a.ts"),
        ("[the entry point](src/a.py)", "src/a.py"),
        ("[elsewhere](https://example.com/docs/a.md)", "docs/a.md"),
    ],
)
def test_what_no_host_loads_stays_free(text, path):
    assert kind({"CLAUDE.md": text, path: "x"}, path) is None


SKILLS = {".claude/skills": Link("../tools"), "tools/a/SKILL.md": "@../../docs/a.md", "tools/a/run.sh": ""}
HOOK = '{"allow": ["Bash(./b.sh)"], "hooks": [{"command": "\\"$CLAUDE_PROJECT_DIR\\"/bin/a.sh"}]}'


@pytest.mark.parametrize(
    ("files", "path", "expected"),
    [
        ({"pkg/CLAUDE.md": "@../docs/x.md"}, "docs/x.md", PROSE),
        ({"pkg/CLAUDE.md": "@docs/x.md"}, "docs/x.md", None),
        ({"pkg/.cursor/rules/a.mdc": "@docs/x.md"}, "pkg/docs/x.md", PROSE),
        ({"CLAUDE.md": "@d/a.md", "d/a.md": "@b.md", "d/b.md": "@a.md @../CLAUDE.md @c.md"}, "d/c.md", PROSE),
        ({"CLAUDE.md": "@my\\ rules.md"}, "my rules.md", PROSE),
        ({"CLAUDE.md": "@rules.inc", "rules.inc": "@a.md"}, "a.md", PROSE),
        ({"CLAUDE.md": "@package.json"}, "package.json", PROSE),
        ({"CLAUDE.md": "@vendor/rules/a.md"}, "vendor/rules", CONFIGURATION),
        ({"CLAUDE.md": "[a](a.md)", "a.md": "[b](b.md) @b.md"}, "b.md", None),
        ({"README.md": "@docs/x.md"}, "docs/x.md", None),
        ({"CLAUDE.md": Link("d/a.md"), "d/a.md": Link("b.md"), "d/b.md": ""}, "d/a.md", PROSE),
        ({"CLAUDE.md": Link("d/a.md"), "d/a.md": Link("b.md")}, "d/b.md", PROSE),
        ({"CLAUDE.md": Link("d/a.md"), "d/a.md": "@x.md"}, "d/x.md", PROSE),
        ({"CLAUDE.md": Link("d/a.md"), "d/a.md": "@x.md"}, "x.md", PROSE),
        ({"CLAUDE.md": Link("a.md"), "a.md": Link("CLAUDE.md")}, "a.md", PROSE),
        ({"CLAUDE.md": Link("/etc/a.md")}, "etc/a.md", None),
        ({"CLAUDE.md": "a.md"}, "a.md", None),
        ({"CLAUDE.md": "@docs/a.md", "docs": Link("site/pages")}, "site/pages/a.md", PROSE),
        ({"CLAUDE.md": "@docs/a.md", "docs": Link("site/pages")}, "site/pages/b.md", None),
        ({".mcp.json": Link("config/servers.json")}, "config/servers.json", CONFIGURATION),
        (SKILLS, "tools/new/notes.md", PROSE),
        (SKILLS, "tools/a/run.sh", CONFIGURATION),
        (SKILLS, "docs/a.md", PROSE),
        (SKILLS, "tools2/a.md", None),
        (
            {".claude": Link("a"), "a/hooks": Link("../b"), "a/up": Link("."), "b/x": ""},
            "b/y.md",
            CONFIGURATION,
        ),
        ({".vscode": Link("editor")}, "editor/mcp.json", CONFIGURATION),
        ({".vscode": Link("editor")}, "editor/launch.json", None),
        ({"opencode.jsonc": '{// ours\n"instructions": [\n"a.md", "rules/*.md"]}'}, "rules/new.md", PROSE),
        ({".aider.conf.yml": "read:\n  - a.md\n  - CONVENTIONS.md\nmodel: b.md"}, "CONVENTIONS.md", PROSE),
        ({".aider.conf.yml": "read: a.md\nmodel: b.md"}, "b.md", None),
        ({".claude/settings.json": HOOK}, "bin/a.sh", CONFIGURATION),
        ({".claude/settings.json": HOOK}, "b.sh", None),
    ],
)
def test_where_steering_files_lead(files, path, expected):
    assert kind(files, path) == expected


def test_only_new_blobs_are_read():
    files, known, reads = {"CLAUDE.md": "@a.md", "a.md": "Be kind", "src/a.py": ""}, {}, []
    imports_of(files, known)
    imports_of(files | {"a.md": "Be brief"}, known, reads)
    assert reads == ["a.md"]


def test_a_file_too_large_to_read_is_a_gap():
    assert imports_of({"CLAUDE.md": "@a.md", "a.md": None}).gaps == (
        "a.md on the default branch is over 512 KB",
    )


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_TARGETS", "MAX_WILDCARDS"])
def test_past_a_limit_is_a_gap(limit, monkeypatch):
    monkeypatch.setattr(search, limit, 2)
    [gap] = imports_of({f"{name}/CLAUDE.md": f"@{name}/*.md" for name in "abc"}).gaps
    assert "more than 2 " in gap
