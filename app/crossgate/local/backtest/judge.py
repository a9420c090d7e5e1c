"""Give a merged pull request to the gate's own `assemble` and `decide`, with every reviewer approving."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from crossgate.github import shapes
from crossgate.local.audit.log import Commit
from crossgate.local.backtest.clone import Clone
from crossgate.local.backtest.people import account_of, co_authors, is_via_web, made_up_id
from crossgate.local.backtest.pulls import MergedPull, merge_base
from crossgate.local.backtest.supposed import supposed
from crossgate.reading.observe import commit_fact
from crossgate_checks.attribution import Identity
from crossgate_checks.catalog import BOT_SUFFIX, Catalog
from crossgate_checks.decide import decide
from crossgate_checks.decision import Decision
from crossgate_checks.history import facts
from crossgate_checks.history.assemble import assemble
from crossgate_checks.history.present import CleanComment, CurrentPull, ShownReview
from crossgate_checks.model.snapshot import Actor, FileChange, ReviewState, Signal
from crossgate_checks.policy import EffectivePolicy, Policy
from crossgate_checks.policy.apps import listed_apps
from crossgate_checks.rules.choice import DEFAULT_REVIEWER_MODELS
from crossgate_checks.steering.changes import with_imports

_RULES_FILE = "AGENTLTL.yaml"
# Git's dates say nothing sure of when a commit was pushed, and only the order of events matters.
_OPENED = datetime(2000, 1, 1, tzinfo=UTC)
_DESCRIBED = _OPENED + timedelta(days=1)
_REVIEWED = _OPENED + timedelta(days=2)


class Judge:
    """One judge serves any number of pull requests and policies."""

    def __init__(self, clone: Clone, catalog: Catalog) -> None:
        self._clone, self._catalog = clone, catalog
        self._imports = clone.imports(catalog)
        self._has_rules = bool(clone.object_at(f"{clone.tip}:{_RULES_FILE}"))
        # How many pull requests had lines that a partial clone cannot count.
        self.uncounted = 0

    def decide(self, pull: MergedPull, policy: EffectivePolicy) -> Decision:
        change = facts.Change(pull.commits[-1].sha, self._clone.branch, pull.base)
        known = list(self._facts(pull, change))
        present = self._approved(self._present(pull, change), known, policy.policy)
        compared: set[tuple[str, str]] = set()
        while True:
            history = facts.History([*known, *self._fingerprints(pull, compared)])
            snapshot, wanted = assemble(present, history, self._catalog)
            if not wanted:
                break
            compared |= wanted
        snapshot = with_imports(snapshot, self._imports, self._catalog)
        if policy.policy.rules:  # Counting lines takes about as long as all the rest.
            snapshot = replace(snapshot, files=self._files(pull))
        if policy.policy.uses_code_owners:
            snapshot = replace(snapshot, code_owners=self._clone.code_owners(pull.base, pull.paths))
        # An operator is taken to offer the models that a policy asks for.
        offered = policy.policy.review.models or DEFAULT_REVIEWER_MODELS
        return decide(supposed(snapshot, policy.policy, self._catalog, offered), policy, self._catalog)

    def _files(self, pull: MergedPull) -> tuple[FileChange, ...]:
        files = self._clone.differ.sizes(*pull.span)
        self.uncounted += any(file.lines is None for file in files)
        counted = {name for file in files for name in file.names}
        # A squash leaves out a file whose change had reached the default branch already.
        return (*files, *(FileChange(path, 0) for path in pull.paths if path not in counted))

    def _fingerprints(self, pull: MergedPull, keys: set[tuple[str, str]]) -> list[facts.Fingerprint]:
        """Give the fingerprint of each (base, head). They can be compared only if they are made together."""
        starts = {(base, head): self._start(pull, base, head) for base, head in keys}
        digests = self._clone.differ.fingerprints([(start, key[1]) for key, start in starts.items() if start])
        return [
            replace(digests[start, head], base_sha=base) if start else facts.Fingerprint(base, head, None)
            for (base, head), start in starts.items()
        ]

    def _start(self, pull: MergedPull, base: str, head: str) -> str:
        if base == pull.base:
            return merge_base(self._clone, base, pull.commits, head)
        return self._clone.merge_base(base, head)

    def _present(self, pull: MergedPull, change: facts.Change) -> CurrentPull:
        # Describe the pull request. Its stamps are compared with the rule file at its base, not with today's.
        rules = self._clone.object_at(f"{pull.base}:{_RULES_FILE}") if self._has_rules else ""
        return CurrentPull(
            repository="",
            number=pull.number,
            title=pull.title,
            opener=pull.opener,
            opened_at=_OPENED,
            state=facts.PullState(_REVIEWED, change, is_open=True, draft=False, labels=()),
            opener_can_write=pull.opener_can_write,
            from_fork=pull.from_fork,
            paths=pull.paths,
            commits=tuple(commit.sha for commit in pull.commits),
            gaps=pull.gaps,
            rules_digest=rules or None,
        )

    def _facts(self, pull: MergedPull, change: facts.Change) -> Iterator[facts.Fact]:
        yield from (commit_fact(self._as_github_shows(commit), self._catalog) for commit in pull.commits)
        first = pull.pushes[0]
        yield facts.Anchor(first.head, _OPENED, "opened")
        yield facts.EarlyPusher(first.by, first.head)
        for count, push in enumerate(pull.pushes):
            at = _OPENED + timedelta(seconds=count)
            yield facts.PullState(at, replace(change, head=push.head), is_open=True, draft=False, labels=())
            if count:
                yield facts.Push(pull.pushes[count - 1].head, push.head, push.by, at)
        yield facts.Body(pull.description, _DESCRIBED)

    def _as_github_shows(self, commit: Commit) -> shapes.Commit:
        return shapes.Commit(
            oid=commit.sha,
            id=commit.sha,
            message=commit.message,
            authored_date=_OPENED,
            committed_via_web=is_via_web(commit),
            committer=self._writer(commit.committer),
            parents=shapes.Nodes([shapes.Oid(parent) for parent in commit.parents]),
            authors=shapes.Nodes([self._writer(each) for each in (commit.author, *co_authors(commit))]),
        )

    def _writer(self, identity: Identity) -> shapes.Writer:
        account = account_of(identity, self._catalog)
        who = shapes.Who(login=str(account), database_id=account.id)
        return shapes.Writer(name=identity.name, email=identity.email, user=who)

    def _approved(self, present: CurrentPull, known: list[facts.Fact], policy: Policy) -> CurrentPull:
        """Add each approval in the form that counts for it. `decide` works out which are independent."""
        commits = (fact for fact in known if isinstance(fact, facts.Commit))
        authors = [present.opener, *(writer for commit in commits for writer in commit.writers)]
        ids = {author.login.lower(): author.id for author in authors if author.bot}
        reviews, comments = [], []
        for number, app in enumerate(listed_apps(policy, self._catalog), 1):
            account = Actor(app.id or ids.get(app.slug) or made_up_id(app.slug + BOT_SUFFIX), app.slug, True)
            entry = self._catalog.reviewer(app.slug)
            if Signal.APPROVAL in app.accept:
                head = present.change.head
                reviews.append(ShownReview(number, account, ReviewState.APPROVED, _REVIEWED, False, head))
                known.append(facts.Reviewed(number, ReviewState.APPROVED, _REVIEWED, present.change))
            elif entry and Signal.COMMENT in entry.signals:
                comments.append(CleanComment(account, _REVIEWED, present.change.head))
        return replace(present, reviews=tuple(reviews), clean_comments=tuple(comments))
