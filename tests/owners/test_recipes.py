"""Each policy in docs/recipes.md does what the page says."""

import re

import pytest

from crossgate.sandbox.git import Change
from tests.support.pulls import BY_CLAUDE, POLICY_PATH
from tests.support.shared_data import ROOT

PAGE = (ROOT / "docs/recipes.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]+)\n(?:(?!\n## ).)*?```yaml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
OWNERS = "* @prometheus/default-maintainers\n/tsdb @prometheus/default-maintainers @maintainer2\n"
# The organisation, its teams, and for each pull request: its base, its file, who is not enough and who is.
STORIES = {
    "One team reviews everything": (
        "palantir",
        {"devtools": ["ada"]},
        [("main", "a.go", "maintainer", "ada")],
    ),
    "Only on the main branch": (
        "acts-project",
        {"reviewers": ["ada"]},
        [("main", "a.cpp", "maintainer", "ada"), ("next", "a.cpp", None, "maintainer")],
    ),
    "Two tiers": (
        "syncthing",
        {"contributors": ["ada", "bo"], "maintainers": ["bo"]},
        [
            ("main", "lib/a.go", "maintainer", "ada"),
            ("main", "README.md", "ada", "bo"),
            ("main", "lib/README.md", None, "ada"),
            ("main", "go.mod", None, "maintainer"),
        ],
    ),
    "Owners by area": (
        "prometheus",
        {"default-maintainers": ["ada"]},
        [("main", "tsdb/a.go", "maintainer", "maintainer2"), ("main", "web/a.go", "maintainer2", "ada")],
    ),
}


def test_every_recipe_has_a_story():
    assert (RECIPES.keys(), PAGE.count("```yaml")) == (STORIES.keys(), len(STORIES))


@pytest.mark.parametrize("heading", STORIES)
async def test_a_recipe(lite, heading):
    organisation, teams, pulls = STORIES[heading]
    files = {POLICY_PATH: RECIPES[heading], "CODEOWNERS": OWNERS}
    repository = lite.sandbox.add_repository(f"{organisation}/project", files)
    repository.advance(branch="next")
    for slug, logins in teams.items():
        team = repository.owner.team(slug)
        team.members.update(lite.sandbox.accounts[login] for login in logins)
        team.grants[repository.id] = "write"
    for base, path, not_enough, enough in pulls:
        pull = repository.open_pull([Change(BY_CLAUDE, {path: "x\n"})], base=base)
        for login, conclusion in ((not_enough, None), (enough, "success")):
            if login:
                pull.review(login)
                await lite.settle()
                assert pull.check.conclusion == conclusion, (path, login, pull.check.title)
