"""The gate's rules, stated again over what really happened. Nothing here comes from the product."""

from dataclasses import dataclass, field

PASS, WAIT, BLOCK = "pass", "wait", "block"
UNKNOWN = "unknown"
CLAUDE, GEMINI, CODEX = "claude[bot]", "gemini-code-assist[bot]", "chatgpt-codex-connector[bot]"
FAMILY_OF_APP = {CLAUDE: "anthropic", GEMINI: "google", CODEX: "openai"}
RISKY, AUTOMERGE, RELEASE = "risky", "automerge", "release"


@dataclass(frozen=True)
class Policy:
    apps: tuple = tuple(FAMILY_OF_APP)
    approvals: int = 1
    undeclared: str = "person"
    committers_may_approve: bool = False
    exempt_docs: bool = False
    guards_release: bool = False
    valid: bool = True


@dataclass(frozen=True)
class Change:
    head: str
    base: str
    diff: frozenset


@dataclass(frozen=True)
class Review:
    id: int
    by: str
    state: str
    saw: Change
    at: int
    dismissed_by: str | None = None


@dataclass(frozen=True)
class Hands:
    """The model families and the accounts that made something."""

    builders: frozenset = frozenset()
    authors: frozenset = frozenset()
    # The commits of a tool that names no model, and the earlier pull requests that passed on such work.
    nameless: frozenset = frozenset()

    def __or__(self, other):
        return Hands(
            self.builders | other.builders, self.authors | other.authors, self.nameless | other.nameless
        )


@dataclass(frozen=True)
class Pull:
    opener: str
    change: Change
    hands: Hands
    earlier_openers: frozenset = frozenset()
    state: str = "OPEN"
    # The base of its stack, if it is in one.
    foot: str | None = None
    draft: bool = False
    labels: frozenset = frozenset()
    risky_removed_by: str | None = None
    reviews: tuple = ()
    # Codex approves only by comment.
    clean_comments: tuple = ()
    # Who pushed new work, by the step at which they did.
    pushers: tuple = ()
    # The nameless work for which a body has named that tool's model.
    declared: frozenset = frozenset()

    @property
    def builders(self):
        return self.hands.builders | ({UNKNOWN} if self.hands.nameless - self.declared else set())


@dataclass(frozen=True)
class State:
    policy: Policy
    writers: frozenset
    pulls: dict = field(default_factory=dict)


def verdict(pull, policy, writers):
    if not policy.valid:
        return BLOCK

    def heard(login):
        return login in (policy.apps if login.endswith("[bot]") else writers)

    openers = {pull.opener, *pull.earlier_openers}
    authors = {*openers, *pull.hands.authors, *(login for _, login in pull.pushers)}
    builders, paths = pull.builders, {path for path, *_ in pull.change.diff}
    standing = [review for review in _last_words(pull) if heard(review.by) and not review.dismissed_by]
    if any(review.state == "changes_requested" for review in standing):
        return BLOCK
    if pull.draft:
        return WAIT

    needs_person = (
        pull.opener not in writers
        or RISKY in pull.labels
        or pull.risky_removed_by in authors
        or (policy.guards_release and RELEASE in (pull.change.base, pull.foot))
        or any(path.endswith(("AGENTS.md", "crossgate.yml")) for path in paths)
        or any(
            review.state == "changes_requested" and heard(review.by) and review.dismissed_by in authors
            for review in pull.reviews
        )
    )
    only_docs = policy.exempt_docs and paths and all(path.startswith("docs/") for path in paths)
    if not needs_person and (only_docs or (policy.undeclared == "pass" and not builders)):
        return PASS

    barred = openers if policy.committers_may_approve else authors
    approvers = {r.by for r in standing if r.by not in barred and _covers(r.saw, pull.change)}
    people = {login for login in approvers if login not in FAMILY_OF_APP}
    builders_known = UNKNOWN not in builders if builders else policy.undeclared != "person"
    apps = {app for app in approvers - people if builders_known and FAMILY_OF_APP[app] not in builders}
    return PASS if len(people | apps) >= policy.approvals and (people or not needs_person) else WAIT


def _last_words(pull):
    naming_head = [comment for comment in pull.clean_comments if comment.saw.head == pull.change.head]
    return {review.by: review for review in (*pull.reviews, *pull.clean_comments, *naming_head)}.values()


def _covers(saw, change):
    return (saw.head, saw.base) == (change.head, change.base) or saw.diff == change.diff


def worst(verdicts):
    return max(verdicts, key=(PASS, WAIT, BLOCK).index)
