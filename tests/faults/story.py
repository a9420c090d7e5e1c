"""Random things that people and agents do to one repository. Each action says what it did, or None."""

from dataclasses import replace
from itertools import count

from crossgate.sandbox.git import Change
from tests.faults.mix import MODELS, OUTSIDER, PEOPLE, POLICIES, PUSHING_APPS, TRUNKS, WEIGHTS, policy_text
from tests.faults.models import BUG
from tests.faults.record import COPILOT, DECLARATION, FOOTER, Record
from tests.faults.reviewing import Reviewing
from tests.faults.rules import (
    AUTOMERGE,
    CLAUDE,
    HOUSE_AGENT,
    HOUSE_FORMATTER,
    RELEASE,
    RISKY,
    STRANGE_APP,
    Policy,
    is_app,
)
from tests.support.pulls import POLICY_PATH


class Story(Reviewing):
    def __init__(self, sandbox, organisation, dice, focus):
        self.dice, self._serial, self._focus = dice, count(), focus
        policy = dice.choice(focus.policies)
        self.merge_when = dice.choice(focus.merge_when)
        files, inherits = {POLICY_PATH: policy_text(policy, self.merge_when)}, self._chance(0.15)
        self.repository = sandbox.add_repository(f"{organisation}/shop", {} if inherits else files)
        self.policy_home = (
            sandbox.add_repository(f"{organisation}/.github", files) if inherits else self.repository
        )
        self.installation = self.repository.installation
        self.repository.advance(branch=RELEASE, by="admin")
        self.record = Record(self.repository, policy, frozenset(PEOPLE))
        # Each history leaves some actions out, so that the rest meet more often.
        self._weights = {name: w for name, w in WEIGHTS.items() if name == "approve" or dice.random() < 0.6}
        self._weights["label_to_merge"] = 8 * (self.merge_when == "label")
        self._weights["merge_by_hand"] = self._weights.get("merge_by_hand", 0) + 2 * policy.earns
        self._weights = focus.actions or self._weights
        self._succeeded, self._done_at = set(), {}
        self.app_was_shut_out = False

    def act(self, *, harmless=False):
        if self._chance(0.4) and (told := self.let_the_app_in()):
            return told
        # The built-in reviewer is asked only while no one else has approved.
        eagerness = self._focus.eagerness / (4 if self.record.policy.builtin else 1)
        while True:
            pulls = sorted(self.repository.open_pulls, key=lambda pull: pull.number)
            if not pulls:
                carry_on = self.dice.choice([self.open_successor, self.open_from_closed_head])
                return (
                    (self._chance(0.6) and self.reopen(None)) or carry_on(None) or self._open(self._commits())
                )
            [name] = self.dice.choices(list(self._weights), list(self._weights.values()))
            pull = self.dice.choice(pulls)
            if not (pull.draft or self.record.passes(pull)) and self._chance(eagerness):
                name = "approve"
            if told := getattr(self, "retitle" if harmless else name)(pull):
                return told.replace("#_", f"#{pull.number}")

    def _chance(self, share):
        return self.dice.random() < share

    def _once_a_second(self, *deed):
        """GitHub's times cannot order two of these within a second, and no one is that quick."""
        second = self.repository.sandbox.clock.second
        last, self._done_at[deed] = self._done_at.get(deed), second
        return last != second

    def _person(self):
        return self.dice.choice(PEOPLE)

    def _message(self):
        if self.record.policy.builtin and self._chance(0.7):  # It reviews only work whose builders are known.
            return f"Work\n\n{MODELS[0]}"
        return "Work\n\n" + self.dice.choice([*MODELS, *MODELS[:1] * 3, "", "", COPILOT, COPILOT])

    def _commits(self):
        path = self.dice.choice([*["src/{}.py"] * 9, "docs/{}.md", "docs/{}.md", "{}/AGENTS.md"])
        serial = next(self._serial)
        writer = self.dice.choice([None, None, None, "author", self._person()])
        text = f"{serial} {BUG * self._chance(0.2)}\n"
        return [Change(self._message(), {path.format(serial): text}, by=writer)]

    def _open(self, commits, predecessor=None, **options):
        options.setdefault(
            "by", self.dice.choice([*["author"] * 12, *["maintainer", OUTSIDER] * 2, HOUSE_AGENT])
        )
        options.setdefault(
            "fork", options["by"] == OUTSIDER or (self._chance(0.1) and not is_app(options["by"]))
        )
        body = self.dice.choice(["", "", "", FOOTER, DECLARATION, self.dice.choice(MODELS)])
        pull = self.repository.open_pull(commits, title="Work", body=body, **options)
        self.record.opened(pull, predecessor)
        source = "a fork" if pull.from_fork else pull.branch
        return f"{options['by']} opens #{pull.number} from {source} into {pull.base}, body {body!r}"

    def earn_autonomy(self):
        """Give the steps of a clean merge, one at a time."""
        pull = self.repository.open_pull(
            [Change(f"Work\n\n{MODELS[0]}", {"src/first.py": "1\n"})], title="Work"
        )
        self.record.opened(pull)
        yield f"author opens #{pull.number}"
        yield self._review(pull, "approved", "maintainer")
        if pull.state == "OPEN":
            yield self.merge_by_hand(pull)

    def revert(self, _):
        merged = [pull for pull in self.repository.pulls.values() if pull.state == "MERGED"]
        if not merged or merged[-1].number in self.record.reverts.values():
            return None
        self.repository.advance([f"Undo\n\nThis reverts commit {merged[-1].merge_commit.sha}."], by="admin")
        self.record.reverts[self.record.step + 1] = merged[-1].number
        return f"#{merged[-1].number} is reverted"

    def _has_room(self):
        return len(self.repository.pulls) < self._focus.most_pulls

    def open(self, _):
        return self._has_room() and self._open(self._commits())

    def open_on_shared_head(self, pull):
        base = self.dice.choice([pull.base, pull.base, "main", RELEASE])
        return self._has_room() and self._open([], start=pull.head, base=base)

    def open_on_top(self, pull):
        stackable = self._has_room() and not pull.from_fork
        return stackable and self._open(self._commits(), base=pull.branch, by=self._person(), fork=False)

    def merge_by_hand(self, pull):
        lower, by = pull.stack[: pull.stack.index(pull)] if pull.stack else [], self._person()
        if not (lower or pull.base in TRUNKS):
            return None
        pull.merge(by=by)
        if lower:
            self.record.pushed(lower[-1], by, merged_in=True)
            self.record.inherit(lower[-1], pull)
        return f"{by} merges #_ into {pull.base}"

    def _closed(self):
        closed = [pull for pull in self.repository.pulls.values() if pull.state == "CLOSED"]
        return next((pull for pull in closed if pull not in self._succeeded), None)

    def open_successor(self, _):
        if not (self._has_room() and (earlier := self._closed())):
            return None
        self._succeeded.add(earlier)
        by = earlier.author.login if earlier.from_fork else self._person()
        return self._open(self._commits(), earlier, branch=earlier.branch, by=by, fork=earlier.from_fork)

    def open_from_closed_head(self, _):
        earlier = self._closed()
        return self._has_room() and earlier and self._open([], start=earlier.head, base=earlier.base)

    def close(self, pull):
        pull.close()
        return "#_ is closed"

    def reopen(self, _):
        if not (pull := self._closed()) or self._chance(0.3):
            return None
        by = self._chance(0.3) and self._pusher(pull)
        if by:
            pull.push(self._commits(), by=by)
        pull.reopen()
        if by:
            self.record.pushed(pull, by)
            self.record.unannounced.add(self.record.step + 1)
        return f"#{pull.number} is reopened" + (f", after a push by {by}" if by else "")

    def _pusher(self, pull):
        return self.dice.choice([pull.author.rest_login, self._person()])

    def _move(self, pull, verb, move, by=None):
        by, before = by or self._pusher(pull), pull.head
        move(by)
        if pull.head is before:
            return None
        self.record.pushed(pull, by)
        return f"{by} {verb} #_"

    def push(self, pull):
        return self._move(pull, "pushes to", lambda by: pull.push(self._commits(), by=by))

    def push_as_app(self, pull):
        app = self.dice.choice(PUSHING_APPS)
        # Automation that pushed someone else's commit would not make that commit its own.
        writer = self.dice.choice([None, "author"]) if app in (CLAUDE, STRANGE_APP) else None
        commits = [replace(self._commits()[0], message="Tidy", by=writer)]
        return self._move(pull, "pushes to", lambda by: pull.push(commits, by=by), app)

    def force_push(self, pull):
        return self._move(pull, "force-pushes", lambda by: pull.force_push(self._commits(), by=by))

    def return_to_head(self, pull):
        """Push a head that this or another pull request has had."""
        heads = [each.change.head for state in self.record.states for each in state.pulls.values()]
        head = self.repository.commits[self.dice.choice(heads)]
        return self._move(pull, "puts an earlier head on", lambda by: pull.set_head(head, by=by))

    def rebase(self, pull):
        verb, move = self.dice.choice(
            [
                ("rebases", lambda by: pull.rebase(by=by)),
                ("merges the base into", lambda by: pull.update_branch(by=by)),
                ("rewords", lambda by: pull.reword(self._message(), by=by)),
            ]
        )
        return self._move(pull, verb, move)

    def edit_body(self, pull):
        body = self.dice.choice([*MODELS, DECLARATION, DECLARATION, FOOTER, ""])
        if body == pull.body:
            return None
        pull.edit(body=body)
        self.record.saved_body(pull)
        return f"the body of #_ becomes {body!r}"

    def retitle(self, pull):
        pull.edit(title=f"Work {next(self._serial)}")
        return "#_ gets a new title"

    def retarget(self, pull):
        if not self._once_a_second("retarget", pull):
            return None
        pull.edit(base="main" if pull.base == RELEASE else RELEASE)
        return f"#_ is retargeted to {pull.base}"

    def label(self, pull):
        by, removing = self.dice.choice([*PEOPLE, OUTSIDER, STRANGE_APP]), RISKY in pull.labels
        if removing and not self._once_a_second("unlabel", pull):
            return None
        pull.edit(by=by, labels=sorted({RISKY} ^ set(pull.labels)))
        self.record.amend(pull, risky_removed_by=by if removing else None)
        return f"{by} {'unlabels' if removing else 'labels'} #_"

    def label_to_merge(self, pull):
        if not self._once_a_second("label to merge", pull):
            return None
        by = self.dice.choice([*PEOPLE, *PEOPLE, OUTSIDER, STRANGE_APP, STRANGE_APP, HOUSE_FORMATTER])
        pull.edit(by=by, labels=sorted({AUTOMERGE} ^ set(pull.labels)))
        self.record.amend(pull, merge_labelled_by=by if AUTOMERGE in pull.labels else None)
        return f"{by} changes the labels of #_ to {pull.labels}"

    def draft(self, pull):
        pull.edit(draft=not pull.draft)
        return f"#_ becomes {'a draft' if pull.draft else 'ready'}"

    def _is_queued(self, pull):
        return any(group.pull is pull for group in self.repository.queue.groups)

    def enqueue(self, pull):
        if self._is_queued(pull) or pull.base not in TRUNKS:
            return None
        self.repository.queue.add(pull)
        return "#_ joins the merge queue"

    def dequeue(self, pull):
        if not self._is_queued(pull):
            return None
        self.repository.queue.remove(pull)
        return "#_ leaves the merge queue"

    def land_group(self, pull):
        queue = self.repository.queue.on(pull.base)
        if not (queue and queue[0].check and queue[0].check.conclusion == "success"):
            return None
        return f"the queue merges #{self.repository.queue.land(pull.base).number}"

    def advance_base(self, pull):
        if pull.base not in TRUNKS:
            return None
        self.repository.advance(branch=pull.base, by="admin")
        return f"{pull.base} moves ahead"

    def push_policy(self, _):
        policy = self.dice.choice([*POLICIES[3:], Policy(valid=False)])
        if policy == self.record.policy or not self._once_a_second("policy"):
            return None
        self.policy_home.commit_files({POLICY_PATH: policy_text(policy, self.merge_when)})
        self.record.policy = policy
        return f"the policy becomes {policy}"

    def change_access(self, _):
        login = self._person()
        self.record.writers ^= {login}
        role = "write" if login in self.record.writers else self.dice.choice(["read", "none"])
        self.repository.set_permission(login, role)
        return f"the role of {login} becomes {role}"

    def shut_the_app_out(self, _):
        if self.repository.installation is None or self.installation.suspended_at:
            return None
        self.app_was_shut_out = True
        if self._chance(0.5):
            self.installation.suspend()
            return "the installation is suspended"
        self.installation.remove(self.repository)
        return "the app loses the repository"

    def let_the_app_in(self):
        if self.installation.suspended_at:
            self.installation.unsuspend()
        elif self.repository.installation is None:
            self.installation.add(self.repository)
        else:
            return None
        return "the app is let back in"

    def rerun(self, pull):
        if not pull.check:
            return None
        self.repository.checks.rerun(pull.head.sha)
        return "someone re-runs the check of #_"
