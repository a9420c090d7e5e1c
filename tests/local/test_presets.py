"""The presets' text, and the sensitive folders that a tree shows."""

import pytest

from crossgate.config.catalog import current_catalog
from crossgate.config.presets import Preset, preset_text
from crossgate.config.sensitive import BY_NAME, find_sensitive
from crossgate_checks.policy import PolicyFile, effective_policy
from crossgate_checks.text.protective import protected_paths


def policy_of(sensitive, preset=Preset.CAREFUL):
    file = PolicyFile.from_bytes("policy.yml", preset_text(preset, sensitive).encode())
    effective = effective_policy((file,), (), current_catalog())
    assert (effective.faults, effective.warnings) == ((), ())
    return effective.policy


def protects(policy, path):
    return any(protected_paths(rule.when.paths).match(path) for rule in policy.rules)


def test_autonomous_adds_only_the_three_keys_and_a_spot_check():
    careful, autonomous = (dict(policy_of(BY_NAME, preset)) for preset in Preset)
    assert {key: value for key, value in autonomous.items() if value != careful[key]} == {
        "unknown_builder": "two-families",
        "undeclared": "two-families",
        "instruction_files": "two-families",
        "spot_check": 5,
    }


@pytest.mark.parametrize(
    ("path", "kind", "pattern"),
    [
        ("src/auth/oauth/token.py", "authentication", "src/auth"),
        ("services/user-auth/main.go", "authentication", "services/user-auth"),
        ("pkg/oauth2/token.go", "authentication", "pkg/oauth2"),
        ("Sources/OAuthKit/Token.swift", "authentication", "Sources/OAuthKit"),
        ("app/(auth)/page.tsx", "authentication", "app/(auth)"),
        ("src/Acme.Billing/Tax.cs", "billing", "src/Acme.Billing"),
        ("src/main/java/com/example/payments/Card.java", "billing", "src/main/java/com/example/payments"),
        ("db/migrate/001_users.rb", "migrations", "db/migrate"),
        ("deploy/run.sh", "infrastructure", "deploy"),
        ("api/deploy/prod.yaml", "infrastructure", "api/deploy"),
        ("ops/K8s/pod.yaml", "infrastructure", "ops/K8s"),
        ("charts/shop/Chart.yaml", "infrastructure", "charts/shop"),
        ("main.tf", "infrastructure", "**/*.tf"),
    ],
)
def test_what_is_found(path, kind, pattern):
    assert {kind: each for kind, each in find_sensitive([path]).items() if each} == {kind: (pattern,)}


@pytest.mark.parametrize(
    "path",
    [
        "src/author/name.py",
        "src/AuthorCard/index.tsx",
        "src/authoring/editor.py",
        "src/helmet/index.js",
        "src/infrastructure/repository.py",
        "src/commands/migrate/run.py",
        "vendor/golang.org/x/oauth2/token.go",
        "web/node_modules/stripe/index.js",
        "tests/auth/helpers.py",
        "src/Acme.Billing.Tests/Tax.cs",
        "examples/terraform/main.tf",
        "site/billing/index.md",
        "assets/payments/visa.svg",
    ],
)
def test_what_is_no_alarm(path):
    assert not any(find_sensitive([path]).values())


def test_many_folders_of_one_name_are_one_pattern():
    paths = [f"{app}/migrations/0001.py" for app in ("cart", "shop", "stock", "users")]
    assert find_sensitive(paths)["migrations"] == ("**/migrations",)


@pytest.mark.parametrize(
    "name",
    [
        *(
            "my app",
            "a, b",
            "a: b #c",
            'say "hi"',
            "a\nb",
            "a\\b",
            "a|b",
            "!a",
            "^a",
            "~",
            "-a",
            "*",
            "{a,b}",
        ),
        *(
            "[tenant]",
            "[[...all]]",
            "[a",
            "@(a)",
            "(a) b",
            "cafe\u0301",
            "\u202ea",
            "\ufffd",
            "a$",
            "x" * 250,
        ),
    ],
)
def test_an_odd_name_stays_text(name):
    paths = [f"{name}/auth/a.py", f"src/billing {name}/a.py"]
    policy = policy_of(find_sensitive(paths))
    assert [protects(policy, path) for path in paths] == [True, True]
    assert [path for path in ("a/a.py", "my/a.py", "src/billing/a.py") if protects(policy, path)] == []


def test_a_tree_with_very_many_stays_within_the_policys_limits():
    paths = [f"services/auth-{n}/main.go" for n in range(600)]
    policy = policy_of(find_sensitive(paths))
    assert (all(protects(policy, path) for path in paths), protects(policy, "web/a.js")) == (True, False)
