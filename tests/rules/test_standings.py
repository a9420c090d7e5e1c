import pytest

from crossgate_checks.model.snapshot import GHOST, Actor, Author, Role, Signal
from tests.support.snapshots import (
    AUTHOR,
    CLAUDE,
    CODEX,
    GEMINI,
    MAINTAINER,
    RABBIT,
    decided,
    model,
    pushed_by,
    review,
    tool,
)


def row(sentence, expected, *reviews, policy=None, **changes):
    return pytest.param(expected, policy, {"reviews": reviews, **changes}, id=sentence)


def clean(coverage="current"):
    return review(CODEX, coverage=coverage, signal=Signal.COMMENT)


def accepting(signal):
    return {"reviewers": {"app": CODEX.login, "accept": signal}}


OBJECTS = review(CODEX, "changes-requested")
PAIRS = {"policy": {"unknown_builder": "two-families"}, "evidence": [tool("copilot")]}
LENIENT = {"committers_may_approve": True}


@pytest.mark.parametrize(
    ("expected", "policy", "changes"),
    [
        row("a comment is named before being unlisted", "commented", review(RABBIT, "commented")),
        row("a later comment keeps an approval", "counts", review(CODEX), review(CODEX, "commented")),
        row("a dismissal revives nothing", "dismissed", review(CODEX), review(CODEX, "dismissed")),
        row("an unlisted app cannot block", "unlisted-app", review(RABBIT, "changes-requested")),
        row(
            "a listed slug with another id is not the app",
            "unlisted-app",
            review(Actor(5, CODEX.login, True)),
        ),
        row(
            "github-actions is never listed, under any id",
            "unlisted-app",
            review(Actor(5, "github-actions", True)),
            policy={"reviewers": {"app": "ci", "id": 5, "families": "meta"}},
        ),
        row("a renamed app is known by its id", "counts", review(Actor(CODEX.id, "renamed", True))),
        row(
            "policy's id beats the catalog's",
            "counts",
            review(Actor(5, CODEX.login, True)),
            policy={"reviewers": {"app": CODEX.login, "id": 5}},
        ),
        row(
            "a person is never a listed app",
            "no-write-access",
            review(Actor(5, "house"), can_write=False),
            policy={"reviewers": {"app": "house", "families": "meta"}},
        ),
        row(
            "a machine user cannot block",
            "machine-user",
            review(Actor(5, "RoBot"), "changes-requested"),
            policy={"machine_users": "@robot"},
        ),
        row("a deleted account never counts", "no-write-access", review(GHOST)),
        row("an author can still object", "changes-requested", review(AUTHOR, "changes-requested")),
        row("an author is known by id", "author", review(CODEX), authors=[pushed_by(Actor(CODEX.id, "x"))]),
        row("the opener is always barred", "author", review(AUTHOR), policy=LENIENT, authors=[]),
        row(
            "a requester is always barred",
            "author",
            review(MAINTAINER),
            policy=LENIENT,
            authors=[Author(MAINTAINER, Role.REQUESTER)],
        ),
        row(
            "a known overlap is named first",
            "same-family",
            review(CLAUDE, coverage="stale"),
            evidence=[model("claude-opus-5.5"), model("auto")],
        ),
        row("an unknown builder could be anyone", "unknown-builder", review(CODEX), evidence=[model("auto")]),
        row("undeclared work could be anyone's", "unknown-builder", review(CODEX), evidence=[]),
        row("half a pair does not count", "unknown-builder", review(CODEX), **PAIRS),
        row("a whole pair counts", "counts", review(CODEX), review(GEMINI), **PAIRS),
        row(
            "an app of unknown family", "unknown-reviewer", review(RABBIT), policy={"reviewers": RABBIT.login}
        ),
        row(
            "a partly known app is unknown",
            "unknown-reviewer",
            review(RABBIT),
            policy={"reviewers": {"app": RABBIT.login, "families": ["openai", "unknown"]}},
        ),
        row("another diff is stale", "stale", review(MAINTAINER, coverage="stale")),
        row("the same diff carries over", "carried-over", review(MAINTAINER, coverage="carried-over")),
        row("a clean comment counts", "counts", clean()),
        row("a clean comment never lifts a change request", "changes-requested", OBJECTS, clean()),
        row("a clean comment after a dismissal counts", "counts", review(CODEX, "dismissed"), clean()),
        row("a late comment on an old head takes nothing away", "counts", clean(), clean("stale")),
        row("policy can refuse comments", "commented", clean(), policy=accepting("approval")),
        row(
            "a refused approval still lifts a change request",
            "commented",
            OBJECTS,
            review(CODEX),
            policy=accepting("comment"),
        ),
    ],
)
def test_the_first_reviewers_standing(expected, policy, changes):
    assert decided(policy, **changes).reviews[0].standing == expected
