"""Writes a repository with git fast-import, the way GitHub leaves one after merging pull requests."""

import subprocess
from itertools import count

from crossgate.config.catalog import current_catalog
from crossgate.local.backtest.clone import Clone
from crossgate.local.backtest.judge import Judge
from crossgate.local.backtest.pulls import MergedPulls
from crossgate.local.backtest.tally import backtest
from crossgate_checks.policy import PolicyFile, effective_policy

MINA = "Mina <501+mina@users.noreply.github.com>"
GITHUB = "GitHub <noreply@github.com>"
CLAUDE = "Retry uploads\n\nCo-Authored-By: Claude Opus 4.5 <noreply@anthropic.com>"
CODEX = "Retry downloads\n\nCo-authored-by: Codex <noreply@openai.com>"
CURSOR = "Retry reads\n\nCo-authored-by: Cursor <cursoragent@cursor.com>"
APPS = "reviewers: [claude, chatgpt-codex-connector]\n"


def app(slug, number):
    return f"{slug}[bot] <{number}+{slug}[bot]@users.noreply.github.com>"


DEPENDABOT = app("dependabot", 49699333)


def git(folder, *arguments, stdin=None):
    done = subprocess.run(["git", "-C", folder, *arguments], input=stdin, check=True, capture_output=True)
    return done.stdout.decode().strip()


def _bytes(text):
    return text.encode(errors="surrogateescape")


class History:
    """A commit is known by its mark. In `files`, None deletes, and a tuple holds a link's target."""

    def __init__(self, files=None, branch="main"):
        self.branch = branch
        self._marks, self._stream, self._refs, self._made = count(1), [], {}, {}
        self.tip = None
        self.push("Start the project", files or {"README.md": "Hello\n"})

    def commit(self, parents, message, files=None, *, by=MINA, committer=None, authored=None):
        mark = next(self._marks)
        files = {f"src/change_{mark}.py": f"{mark}\n"} if files is None else files
        authored, now = authored or 1_700_000_000 + mark * 60, 1_700_000_000 + mark * 60
        self._made[mark] = message, files, by, authored
        lines = [
            f"reset refs/scratch\ncommit refs/scratch\nmark :{mark}",
            f"author {by} {authored} +0000\ncommitter {committer or by} {now} +0000",
            f"data {len(_bytes(message))}\n{message}",
            *(f"{word} :{parent}" for word, parent in zip(("from", "merge"), parents, strict=False)),
        ]
        for path, content in files.items():
            if content is None:
                lines.append(f"D {path}")
            else:
                mode, text = ("120000", content[0]) if isinstance(content, tuple) else ("100644", content)
                lines.append(f"M {mode} inline {path}\ndata {len(_bytes(text))}\n{text}")
        self._stream.append(_bytes("\n".join(lines) + "\n"))
        return mark

    def push(self, message, files=None, *, merging=None, **people):
        self.tip = self.commit([mark for mark in (self.tip, merging) if mark], message, files, **people)
        return self.tip

    def work(self, *commits, start=None):
        """Make a branch's commits, each a message or a dict of `commit`'s arguments."""
        marks = []
        for each in commits:
            parent = marks[-1] if marks else start or self.tip
            marks.append(self.commit([parent], **(each if isinstance(each, dict) else {"message": each})))
        return marks

    def files_of(self, marks):
        return {path: content for mark in marks for path, content in self._made[mark][1].items()}

    def ref(self, number, mark):
        self._refs[f"refs/pull/{number}/head"] = mark

    def squash(self, number, marks, body="", *, ref=True, by=MINA, files=None):
        if ref:
            self.ref(number, marks[-1])
        files = self.files_of(marks) if files is None else files
        return self.push(f"Change things (#{number})\n\n{body}", files, by=by, committer=GITHUB)

    def merge(self, number, marks, owner="acme", *, by=MINA):
        message = f"Merge pull request #{number} from {owner}/topic-{number}\n\nChange things"
        return self.push(message, self.files_of(marks), merging=marks[-1], by=by, committer=GITHUB)

    def rebase(self, number, marks):
        self.ref(number, marks[-1])
        for mark in marks:
            message, files, by, authored = self._made[mark]
            self.push(message, files, by=by, committer=MINA, authored=authored)

    def save(self, folder):
        refs = self._refs | {f"refs/heads/{self.branch}": self.tip}
        ending = "".join(f"reset {name}\nfrom :{mark}\n" for name, mark in refs.items())
        folder.mkdir(exist_ok=True)
        git(folder, "init", "--bare", f"--initial-branch={self.branch}")
        git(folder, "fast-import", "--quiet", stdin=b"".join([*self._stream, ending.encode()]))
        git(folder, "update-ref", "-d", "refs/scratch")
        return folder


def rebuilt(folder):
    with Clone(folder) as clone:
        return {pull.number: pull for pull in MergedPulls(clone, current_catalog())}


def judged(folder, policy=APPS):
    catalog = current_catalog()
    effective = effective_policy((PolicyFile("policy.yml", policy, len(policy)),), (), catalog)
    assert not effective.faults
    with Clone(folder) as clone:
        result = backtest(MergedPulls(clone, catalog), Judge(clone, catalog), effective)
    return {item.number: item for item in result.items}
