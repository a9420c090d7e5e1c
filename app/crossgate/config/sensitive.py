"""Find a tree's folders for authentication, billing, migrations and infrastructure, as policy's patterns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from crossgate_checks.text.globs import compile_globs

_INFRASTRUCTURE = "infrastructure"
# A folder is of a kind if its name has one of these words, as `auth-service` has and `author` has not.
_WORDS = {
    "authentication": "auth authn authz authentication authorization authorisation oauth oidc saml sso login",
    "billing": "billing payment payments invoice invoices invoicing stripe",
    "migrations": "migration migrations alembic flyway liquibase",
    _INFRASTRUCTURE: "infra terraform pulumi ansible helm k8s cloudformation",
}
KINDS = tuple(_WORDS)
_KIND_OF_WORD = {word: kind for kind, words in _WORDS.items() for word in words.split()}
# Deeper in a tree, these are as often a layer or a feature of the application.
_AT_THE_ROOT = ("infrastructure", "deploy", "deployment", "deployments", "kubernetes")
_DEPLOYED = (".yml", ".yaml", ".tf", ".hcl", ".bicep", "dockerfile")
_PROJECT_FILES = ("chart.yaml", "kustomization.yaml", "pulumi.yaml", "cdk.json")

# For a policy that serves repositories whose trees are not at hand.
BY_NAME = {
    "authentication": (
        "**/{auth,authn,authz,authentication,authorization,oauth,oauth2,oidc,saml,sso,login}",
    ),
    "billing": ("**/{billing,payment,payments,invoice,invoices,invoicing,stripe}",),
    "migrations": ("**/{migration,migrations,alembic,db/migrate}",),
    _INFRASTRUCTURE: ("{infrastructure,deploy,kubernetes}", "**/{infra,terraform,helm,k8s,*.tf}"),
}
TESTS_AND_DOCS = (
    "**/{test,tests,Tests,__tests__,e2e,testdata}/**",
    "**/{test_*.py,*_test.*,*.test.*,*.spec.*,*_spec.rb}",
    "{doc,docs}/**",
    "**/*.{md,mdx,rst}",
)

_TEST_WORDS = {"test", "tests", "e2e", "fixtures", "mocks", "snapshots", "docs", "examples", "samples"}
# `example` is not here, since it is in Java's `com/example/`.
_NOT_THE_PRODUCT = re.compile(
    r"_?vendor(ed)?|(third|3rd)[-_]?party|node_modules|bower_components|site-packages|\.?venv|pods|\.yarn"
    r"|spec|doc|documentation|locales?|i18n|\.agents|\.claude"
)
_NOT_CODE = (".txt", ".adoc", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".snap")
_WORD = re.compile(r"[Kk]8[Ss]|[Ee]2[Ee]|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ROUTE_GROUP = re.compile(r"\([\w-]+\)")
_ROUTE_PARAMETER = re.compile(r"\[+[\w.-]+\]+")
# So many folders of one name, such as each Django app's `migrations`, are given as one pattern.
_ALIKE = 4
# These two keep a rule within the policy's limits.
_MOST_PATTERNS = 60
_LONGEST_PATTERN = 190


def find_sensitive(paths: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Give the patterns for each kind, from the paths of all files."""
    found: dict[str, set[tuple[str, ...]]] = {kind: set() for kind in KINDS}
    aside = compile_globs(TESTS_AND_DOCS)
    for path in paths:
        *folders, file = path.split("/")
        if any(map(_is_not_the_product, folders)) or file.lower().endswith(_NOT_CODE) or aside.match(path):
            continue
        # The outermost folder covers those inside it.
        for kind, place in islice(_places(folders, file.lower()), 1):
            found[kind].add(place)
    return {kind: _patterns(places) for kind, places in found.items()}


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def _is_not_the_product(name: str) -> bool:
    return bool(_NOT_THE_PRODUCT.fullmatch(name.lower())) or not _TEST_WORDS.isdisjoint(_words(name))


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> str | None:
    return next(filter(None, map(_KIND_OF_WORD.get, _words(name))), None)


def _places(folders: list[str], file: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Give each sensitive folder above a file, outermost first, as the parts of a pattern."""
    for depth, name in enumerate(folders, 1):
        kind = _kind_of(name)
        if name.lower() in _AT_THE_ROOT and (depth == 1 or file.endswith(_DEPLOYED)):
            kind = _INFRASTRUCTURE
        elif name.lower() == "migrate" and depth > 1 and folders[depth - 2].lower() == "db":
            kind = "migrations"
        if kind:
            yield kind, tuple(map(_as_pattern, folders[:depth]))
    if file.endswith((".tf", ".bicep")):
        yield _INFRASTRUCTURE, ("**", f"*.{file.rpartition('.')[2]}")
    elif file in _PROJECT_FILES:
        yield _INFRASTRUCTURE, tuple(map(_as_pattern, folders or [file]))


def _as_pattern(name: str) -> str:
    """In a policy, a space or a comma makes a list and `|` is refused, so `?` stands for such signs."""
    if _ROUTE_GROUP.fullmatch(name):
        return name
    if _ROUTE_PARAMETER.fullmatch(name):
        return re.sub(r"[\[\]]", r"\\\g<0>", name)
    return re.sub(r"[^\w.@-]", "?", name)


def _patterns(places: set[tuple[str, ...]]) -> tuple[str, ...]:
    names = Counter(place[-1].lower() for place in places)
    places = {("**", p[-1].lower()) if names[p[-1].lower()] >= _ALIKE else p for p in places}
    places = {_short_enough(place) for place in places}
    while len(places) > _MOST_PATTERNS:
        deepest = max(map(len, places))
        places = {(place[:-1] or ("**",)) if len(place) == deepest else place for place in places}
    outermost = (p for p in places if not any(p[:end] in places for end in range(1, len(p))))
    return tuple(sorted("/".join(place) for place in outermost))


def _short_enough(place: tuple[str, ...]) -> tuple[str, ...]:
    if len("/".join(place)) <= _LONGEST_PATTERN:
        return place
    name = place[-1]
    return "**", name if len(name) <= _LONGEST_PATTERN else name[:_LONGEST_PATTERN].rstrip("\\") + "*"
