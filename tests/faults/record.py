"""What really happened in one repository, step by step, and how much of it the app has been told."""

import re
from collections import defaultdict
from dataclasses import replace

from tests.faults.rules import PASS, UNKNOWN, Change, Hands, Pull, State, is_app, verdict

POLICY, ACCESS, PAUSE, REVERT = "policy", "access", "pause", "revert"
COPILOT = "Co-authored-by: Copilot <223556219+Copilot@users.noreply.github.com>"
DECLARATION = "Assisted-by: Copilot:gpt-6-luna"
FOOTER = "🤖 Generated with [Claude Code](https://claude.com/claude-code)"
UNKNOWN_MODEL = "Aayudha-Model: unknown"
MARKS = {"claude-sonnet-5.5": "anthropic", "gpt-6-luna": "openai", "gemini-3-pro": "google"}
_CO_AUTHOR = re.compile(r"^Co-authored-by: .* <(\w+)@example\.com>$", re.MULTILINE)


def builders_in(text):
    marks = MARKS | {UNKNOWN_MODEL: UNKNOWN, FOOTER: "anthropic"}
    return frozenset(family for mark, family in marks.items() if mark in text)


def hands_in(commits):
    builders = (family for commit in commits for family in builders_in(commit.message))
    # The app's own squash can put a tool and its model in one commit, and credits other people in it.
    nameless = (c.sha for c in commits if COPILOT in c.message and not builders_in(c.message))
    authors = (login for c in commits for login in (c.author.name, *_CO_AUTHOR.findall(c.message)))
    unmarked = {c for c in commits if COPILOT not in c.message and not builders_in(c.message)}
    # An app's commits are the app's, and the stories' merges add nothing of their own.
    undeclared = {c for c in unmarked if len(c.parents) == 1 and not is_app(c.author.name)}
    shas = (frozenset(c.sha for c in each) for each in (undeclared, unmarked - undeclared))
    return Hands(frozenset(builders), frozenset(authors), frozenset(nameless), *shas)


def _vouched_for(hands):
    return replace(hands, undeclared=frozenset(), vouched=hands.vouched | hands.undeclared)


def ancestry(commit):
    return {commit.sha}.union(*map(ancestry, commit.parents))


def change_of(pull):
    return Change(pull.head.sha, pull.base, frozenset((file.path, file.old, file.new) for file in pull.files))


def latest(heard, subject):
    return max((step for about, step in heard if about == subject), default=0)


class Record:
    def __init__(self, repository, policy, writers):
        self.repository = repository
        self.policy, self.writers, self.pulls = policy, writers, {}
        self.states = [State(policy, writers)]
        # By merge group's SHA, the pull requests that it was built from.
        self.members = {}
        # By pull request. Commits that a retarget brought in from a base are "borrowed".
        self.own, self.borrowed = defaultdict(set), defaultdict(set)
        # The steps at which a closed pull request was pushed to, which no delivery tells.
        self.unannounced = set()
        # The pull requests whose base was rewritten under them, which no delivery tells either.
        self.undermined = set()
        self.moved_at, self.idle_pushers = {}, defaultdict(set)
        self.retargeted_at = defaultdict(set)
        # By Pull's field `declared` or `described`, and by pull request: the heads that a body spoke for.
        self._spoken_for = defaultdict(set)
        # By pull request, the earlier ones that passed on work, and when each ended.
        self._bequests = defaultdict(dict)
        # By delivery, its subject (a pull request's number, or one of the names above) and its step.
        self.news = {}
        # The news that the app has acknowledged, or was given by an admin. A job keeps it as it was.
        self.heard = frozenset()
        # GitHub sends nothing to an app that is shut out, nor when a base is rewritten under a pull request.
        self.some_untold = False
        self.paused = False
        # By step, the number of the pull request that it reverted.
        self.reverts = {}

    @property
    def step(self):
        return len(self.states) - 1

    def passes(self, pull):
        policy = replace(self.policy, paused=self.paused, earned=True)
        return verdict(self.pulls[pull.number], policy, self.writers) == PASS

    def amend(self, pull, **changes):
        self.pulls[pull.number] = replace(self.pulls[pull.number], **changes)

    def add_hands(self, pull, hands):
        self.amend(pull, hands=self.pulls[pull.number].hands | hands)

    def opened(self, pull, predecessor=None):
        self.own[pull.number].update(pull.commits)
        hands = hands_in(pull.commits)
        hands = _vouched_for(hands) if pull.author.is_bot else hands
        self.pulls[pull.number] = Pull(pull.author.rest_login, change_of(pull), hands)
        if predecessor:
            self.inherit(pull, predecessor)
            # Its branch was pushed to in the second of its opening, before or after.
            self.moved_at[pull.number] = pull.sandbox.clock.second
        self.saved_body(pull)

    def inherit(self, pull, predecessor):
        earlier = self.pulls[predecessor.number]
        openers = {*self.pulls[pull.number].earlier_openers, *earlier.earlier_openers, earlier.opener}
        authors = earlier.hands.authors.union(login for _, login in earlier.pushers)
        name = frozenset({f"#{predecessor.number}"})
        self._bequests[pull.number][name] = predecessor.closed_at
        passed_on = Hands(
            earlier.hands.builders,
            authors,
            nameless=name if UNKNOWN in earlier.builders else frozenset(),
            undeclared=name if earlier.hands.undeclared - earlier.described else frozenset(),
            vouched=name if earlier.hands.vouched or earlier.hands.undeclared else frozenset(),
        )
        self.add_hands(pull, passed_on)
        numbers = self.pulls[pull.number].predecessors | earlier.predecessors | {predecessor.number}
        self.amend(pull, earlier_openers=frozenset(openers), predecessors=numbers)
        self.borrowed[pull.number] |= self.borrowed[predecessor.number]
        self.idle_pushers[pull.number] |= self.idle_pushers[predecessor.number]

    def _cover(self, pull, field, heads, bequests=()):
        shas = (sha for head in heads for sha in ancestry(self.repository.commits[head]))
        if field == "described":  # It speaks for the pull request's commits, not for its base's.
            held = {*pull.commits, *self.own[pull.number], *self.borrowed[pull.number]}
            shas = {commit.sha for commit in held}.intersection(shas)
        self.amend(pull, **{field: getattr(self.pulls[pull.number], field).union(shas, *bequests)})
        self._spoken_for[field, pull.number].update(heads)

    def heads_of(self, number):
        return {state.pulls[number].change.head for state in self.states if number in state.pulls}

    def related_to(self, number):
        """Give the other pull requests that are linked to one by a branch or a commit, at any remove."""
        work = {n: {n, *pull.predecessors, *self.own[n], *self.borrowed[n]} for n, pull in self.pulls.items()}
        shared = work[number]
        for _ in work:
            shared = shared.union(*(each for each in work.values() if each & shared))
        return {n for n in work if n in shared} - {number}

    def saved_body(self, pull):
        self.add_hands(pull, Hands(builders_in(pull.body)))
        heads, now = {pull.head.sha, *self.heads_of(pull.number)}, pull.sandbox.clock.second
        bequests = [name for name, ended in self._bequests[pull.number].items() if ended < now]
        if pull.body == DECLARATION:
            self._cover(pull, "declared", heads, bequests)
        if any(model in pull.body for model in MARKS):
            self._cover(pull, "described", heads, bequests)

    def pushed(self, pull, by, *, merged_in=False):
        number, before = pull.number, self.pulls[pull.number]
        brought = set(pull.commits) - self.own[number] - self.borrowed[number]
        self.own[number] |= brought
        hands = hands_in(brought)
        if change_of(pull).diff == before.change.diff:
            self.idle_pushers[number].add(by)
            self.add_hands(pull, _vouched_for(replace(hands, authors=hands.authors - {by})))
            for field in ("declared", "described"):
                if before.change.head in self._spoken_for[field, number]:
                    self._cover(pull, field, {pull.head.sha})
        else:
            hands = _vouched_for(hands) if merged_in or is_app(by) else hands
            self.amend(pull, hands=before.hands | hands, pushers=(*before.pushers, (self.step + 1, by)))

    def close_step(self, deliveries, done_in_app=None):
        """Note the state that an action left, and what each of its deliveries tells."""
        now = {}
        for number, pull in self.repository.pulls.items():
            was = self.pulls[number].change
            if was.base != pull.base:
                self.retargeted_at[number].add(pull.sandbox.clock.second)
            if (was.head, was.base) != (pull.head.sha, pull.base):
                self.moved_at[number] = pull.sandbox.clock.second
            elif was != change_of(pull):
                self.undermined.add(number)
            self.amend(
                pull,
                change=change_of(pull),
                state=pull.state,
                draft=pull.draft,
                labels=frozenset(pull.labels),
            )
            borrowed = set(pull.commits) - self.own[number]
            self.borrowed[number] |= borrowed
            now[number] = replace(self.pulls[number], hands=self.pulls[number].hands | hands_in(borrowed))
        before = self.states[-1]
        changed = {n for n in now if n not in before.pulls or now[n] != replace(before.pulls[n], foot=None)}
        for number, pull in self.repository.pulls.items():
            # A new foot is news of another pull request. Enterprise Server has no stacks.
            if pull.stack and not pull.sandbox.enterprise:
                now[number] = replace(now[number], foot=pull.stack[0].base)
        for group in self.repository.queue.groups:
            queue = self.repository.queue.on(group.base)
            self.members.setdefault(group.head.sha, [g.pull.number for g in queue[: queue.index(group) + 1]])
        self.states.append(State(self.policy, self.writers, now, self.paused))
        changed |= {POLICY} if self.policy != before.policy else set()
        changed |= {ACCESS} if self.writers != before.writers else set()
        last = {_subject(delivery): delivery for delivery in deliveries}
        if self.step in self.reverts:
            changed.add(REVERT)
            last |= {REVERT: last[POLICY]} if POLICY in last else {}
        if done_in_app:
            changed.discard(done_in_app)
            self.heard |= {(done_in_app, self.step)}
        self.news |= {last.get(subject, object()): (subject, self.step) for subject in changed}
        self.some_untold |= not changed <= last.keys()

    def acknowledged(self, delivery):
        if news := self.news.get(delivery):
            self.heard |= {news}

    def missing(self, subject):
        """Give the steps whose news of a subject has not reached the app."""
        return {step for about, step in set(self.news.values()) - self.heard if about == subject}

    def unheard_access(self, heard):
        """A delivery about one person's access tells nothing of another's."""
        unheard = frozenset()
        for step in range(1, latest(heard, ACCESS) + 1):
            changed = self.states[step].writers ^ self.states[step - 1].writers
            unheard = unheard - changed if (ACCESS, step) in heard else unheard | changed
        return unheard

    def unnamed_pushes(self, number):
        return self.missing(number) | self.unannounced


def _subject(delivery):
    if delivery.event in ("pull_request", "pull_request_review", "issue_comment"):
        payload = delivery.payload
        about = payload.get("pull_request") or payload["issue"]
        return None if delivery.action in ("enqueued", "dequeued") else about["number"]
    if delivery.event == "push" and delivery.payload["ref"] == "refs/heads/main":
        return POLICY
    return ACCESS if delivery.event == "member" else None
