"""A protective pattern protects what its writer meant, or makes the policy invalid."""

import pytest

from crossgate.store.autonomy import outcomes, streaks
from crossgate.store.autonomy.outcomes import Effect, MergeOutcome
from crossgate.store.db import tables
from crossgate.store.db.database import open_database
from crossgate.store.db.rows import put, to_json
from crossgate_checks.policy.model import Autonomy
from crossgate_checks.rules.autonomy import areas_of
from tests.support.snapshots import decided, load

BILLING = "src/billing/tax.py"


def protects(patterns, **facts):
    key = "branches" if "base" in facts else "paths"
    decision = decided({"person_required": {key: patterns}}, **facts)
    assert decision.faults == ()
    return bool(decision.person_required)


MEANT = [
    ("**/migrations", "a/b/migrations/c/d.py"),
    ("services/*/billing", "services/a/billing/b.py"),
    ("src/bill*", BILLING),
    ("app/[tenant]/billing", "app/[tenant]/billing/page.tsx"),
    ("app/[user-id]/v[0-9]/**", "app/[user-id]/v2/page.tsx"),
    ("app/[[...slug]]", "app/[[...slug]]/page.tsx"),
    ("app/\\[id\\]", "app/[id]/page.tsx"),
    ("app/(shop)/@modal", "app/(shop)/@modal/page.tsx"),
    ("{{cookiecutter.name}}/auth", "{{cookiecutter.name}}/auth/a.py"),
    ("t/{a,b}", "t/{a,b}/c"),
    ("src/{auth, billing}", BILLING),
    ("src/**.py", BILLING),
    ("vendor/lib/", "vendor/lib"),
    ("docs/user guide", "docs/user guide/a.md"),
    ("caf\u00e9", "cafe\u0301/a"),
    *(
        (pattern, BILLING)
        for pattern in (
            "/src/billing/",
            ".//src/./billing",
            "SRC/Billing",
            "infra, /src/billing/",
            "infra;src/billing",
            "infra/\n./src/billing\n",
            "infra src/billing migrations",
            "- infra\n- src/billing",
            "-infra -src/billing",
            "[infra, src/billing]",
            "\u201csrc/billing\u201d",
            "\u200bsrc/billing",
        )
    ),
]


@pytest.mark.parametrize(("pattern", "path"), MEANT)
def test_a_pattern_protects_what_was_meant_and_no_more(pattern, path):
    assert protects(pattern, paths=[path])
    assert not protects(pattern, paths=["src/shop/cart.ts", "README.md"])
    areas = areas_of(load({"autonomy": {"earn_after": 1, "areas": {"it": pattern}}}).policy.autonomy)
    assert [areas.names[key] for key in areas.touched_by([path])] == ["it"]


@pytest.mark.parametrize("pattern", ["release/*", "refs/heads/release/*", "main, Release", "origin/release/"])
def test_a_branch_pattern(pattern):
    assert protects(pattern, base="release/2")
    assert protects(pattern, base="release/2/fix")
    assert not protects(pattern, base="develop")


@pytest.mark.parametrize(
    ("pattern", "fix"),
    [
        ("src, !src/tests", "cannot be negated"),
        ("src\\*.py", "separate folders with `/`"),
        ("app\\[tenant]", "separate folders with `/`"),
        ("src\\.env", "separate folders with `/`"),
        ("../src", "from the repository's root"),
        ("https://github.com/acme/shop/tree/main/src", "from the repository's root"),
        ("^src/.*$", "not a regular expression"),
        ("src/(auth|billing)", "write choices as `{a,b}`"),
        (".", "`**` matches everything"),
    ],
)
def test_a_pattern_that_can_match_nothing_is_refused(pattern, fix):
    [fault] = load(f"person_required:\n  paths:\n    - infra\n    - '{pattern}'\n").faults
    assert fault.line == 4
    assert fix in fault.message


@pytest.mark.parametrize("pattern", ["**/billing", "src/*", "SRC/**", "a, src/**", "a\nsrc/**", "src/**.py"])
def test_a_pattern_that_exempts_is_read_as_written(pattern):
    assert decided({"exempt": {"paths": pattern}}, paths=[BILLING]).exemption is None


def test_a_tally_from_before_patterns_covered_folders_is_counted_anew(tmp_path):
    autonomy = Autonomy(earn_after=3, areas={"docs": "docs/**", "data": "**/migrations"})
    docs, data, rest = areas_of(autonomy).names
    with open_database(f"sqlite:///{tmp_path}/db") as database, database.engine.begin() as connection:
        for number, path in enumerate(["docs/a", "docs/b", "a/migrations/1.py", "src/a"], start=1):
            outcomes.add(connection, 1, MergeOutcome(number, number, Effect.CLEAN, (path,)))
        streaks.save(connection, 1, streaks.tally(connection, 1, autonomy))
        old = {docs: {"clean": 2}, data: {"clean": 0}, rest: {"clean": 2}}
        put(connection, tables.standings, repository_id=1, data=to_json(old))
        found = streaks.tally(connection, 1, autonomy).by_area
    assert {key: each.clean for key, each in found.items()} == {docs: 2, data: 1, rest: 1}


@pytest.mark.parametrize("pattern", ["*.sql", "*.{tf,SQL}", "infra, *.sql", "schema*", "*_tables/"])
def test_a_wildcard_with_no_folder_protects_at_any_depth(pattern):
    nested = "db/old_tables/schema.sql"
    assert protects(pattern, paths=[nested])
    assert not protects(pattern, paths=["db/sql.py"])
    assert decided({"exempt": {"paths": pattern}}, paths=[nested]).exemption is None
    areas = areas_of(load({"autonomy": {"earn_after": 1, "areas": {"it": pattern}}}).policy.autonomy)
    assert {areas.names[key] for key in areas.touched_by([nested])} == {"it", "other files"}


def test_a_leading_slash_keeps_a_wildcard_at_the_root():
    assert protects("/*.sql", paths=["a.sql"])
    assert not protects("/*.sql", paths=["db/a.sql"])
