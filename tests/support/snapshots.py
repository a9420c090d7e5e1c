"""Snapshots and decisions with defaults, so that a test states only how it differs.

The default is one commit by Claude, opened by AUTHOR, with no reviews, under a policy that lists the
Claude, Codex and Gemini apps. In this catalog all three approve and answer an app, so that the rules have
three families to work with.
"""

import json
from datetime import UTC, datetime

from crossgate_checks.catalog import load_catalog
from crossgate_checks.decide import decide
from crossgate_checks.model.evidence import Evidence
from crossgate_checks.model.snapshot import (
    Actor,
    Author,
    Coverage,
    Override,
    Review,
    ReviewState,
    Role,
    Snapshot,
)
from crossgate_checks.policy import POLICY_PATHS, PolicyFile, effective_policy

CATALOG = load_catalog(
    "\n".join(
        f"reviewers.{slug} = {{ approves = true, answers_apps = true }}"
        for slug in ("claude", "chatgpt-codex-connector", "gemini-code-assist")
    )
)
NOW = datetime(2026, 1, 1, tzinfo=UTC)
HEAD, EARLIER = "a" * 40, "b" * 40


def bot(slug):
    return Actor(CATALOG.bot(slug).id, slug, bot=True)


AUTHOR, MAINTAINER, MAINTAINER2, ADMIN = (
    Actor(number, login) for number, login in enumerate(["author", "maintainer", "maintainer2", "admin"], 1)
)
CLAUDE, CODEX, GEMINI = bot("claude"), bot("chatgpt-codex-connector"), bot("gemini-code-assist")
RABBIT, DEPENDABOT = bot("coderabbitai"), bot("dependabot")
HOUSE = Actor(900, "house", bot=True)
APPS = [CLAUDE.login, CODEX.login, GEMINI.login]
MODELS = ("claude-opus-5.5", "gpt-6.1-sol", "gemini-4-argon")


def model(name, source=HEAD, **fields):
    return Evidence(source, f"Aayudha-Model: {name}", model=name, **fields)


def critic(name, source=HEAD):
    return Evidence(source, f"Aayudha-Critic-Model: {name}", model=name, critic=True)


def tool(name, source=HEAD, **fields):
    return Evidence(source, f"Assisted-by: {name}", tool=name, **fields)


def review(by, state="approved", coverage="current", *, can_write=True, **fields):
    return Review(by, ReviewState(state), NOW, can_write and not by.bot, Coverage(coverage), **fields)


def override(by=ADMIN, coverage="current", reason="Sole maintainer"):
    return Override(by, reason, NOW, Coverage(coverage))


def pushed_by(actor):
    return Author(actor, Role.PUSHER)


def snapshot(**changes):
    defaults = {
        "repository": "acme/shop",
        "number": 1,
        "title": "Add retry",
        "head": HEAD,
        "base": "main",
        "opener": AUTHOR,
        "opened_at": NOW,
        "paths": ["src/retry.py"],
        "commits": [HEAD],
        "evidence": [model("claude-sonnet-5.5")],
        "authors": [Author(changes.get("opener", AUTHOR), Role.OPENER)],
    }
    fields = defaults | changes
    return Snapshot(
        **{key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
    )


def load(repository=None, organisation=None, **options):
    """Each policy is a file's text, a mapping, or None for no file."""

    def files(written):
        if written is None:
            return ()
        text = written if isinstance(written, str) else json.dumps(written)
        return (PolicyFile(POLICY_PATHS[0], text, len(text)),)

    return effective_policy(files(repository), files(organisation), CATALOG, **options)


def decided(policy=None, **changes):
    """`policy` holds the keys that differ from the default one."""
    return decide(snapshot(**changes), load({"reviewers": APPS} | (policy or {})), CATALOG)
