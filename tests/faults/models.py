"""A scripted model for the built-in reviewer. It rejects a planted bug, and approves any other diff."""

import re
from collections import defaultdict
from dataclasses import replace

from crossgate.reviewer.engine import EngineError
from crossgate.reviewer.reply import Remark
from crossgate.reviewer.scripted import ScriptedEngine, plugged
from tests.faults.rules import BLOCK, WAIT

BUG = "a planted bug"
FAMILY_OF_MODEL = {"claude-opus-5.5": "anthropic", "gpt-6.1-sol": "openai", "gemini-4-argon": "google"}
_POSTED = re.compile(r"/pulls/(\d+)/reviews$")


class Script:
    """All that the fault test knows of the reviewer's insides is in this class."""

    # Those of the history that is being played.
    models = None

    @property
    def settings(self):
        return plugged(ScriptedEngine(self._findings)) | {"review_models": tuple(FAMILY_OF_MODEL)}

    async def _findings(self, model, prompt):
        if (approves := await self.models.review(model, prompt.material)) is None:
            raise EngineError("it answered 500")
        return [] if approves else [Remark(file="README.md", line=1, severity="serious", why="It is wrong.")]


def _paths(pull):
    """Each commit of a story writes a file of its own, so the paths tell one diff from another."""
    return frozenset(path for path, *_ in pull.change.diff)


class Models:
    def __init__(self, history):
        self._history, self._record = history, history.record
        self._approved, self._rejected, self._failed = defaultdict(frozenset), set(), set()

    async def review(self, model, prompt):
        """Say whether the model approves, or give None if its engine fails."""
        history = self._history
        known = {
            path for state in self._record.states for pull in state.pulls.values() for path in _paths(pull)
        }
        paths = frozenset(path for path in known if re.search(rf"(?<![\w/]){re.escape(path)}", prompt))
        say = history.speaker(f"{model} on {sorted(paths)}")
        await history.network.maybe_hold(say, "is slow")
        if history.network.strikes("failed request"):
            self._failed.add(paths)
            return say("fails")
        if BUG in prompt:
            self._rejected.add(paths)
        else:
            self._approved[paths] |= {FAMILY_OF_MODEL[model]}
        outcome = "rejections" if BUG in prompt else "approvals"
        history.counts[f"{outcome} by a model"] += 1
        say(f"adds to its {outcome}")
        return BUG not in prompt

    def note_request(self, url, body):
        """A crash or a push can cut a review short. Once the app posts a rejection, it plainly has it."""
        if (route := _POSTED.search(url)) and body.get("event") == "REQUEST_CHANGES":
            self._record.heard |= {(("rejection", int(route[1])), body["commit_id"])}

    def add_to(self, number, pull, heard):
        posted = (("rejection", number), pull.change.head) in heard
        rejected = posted and _paths(pull) in self._rejected
        return replace(pull, approving_models=self._approved[_paths(pull)], rejected_by_model=rejected)

    def once_asked(self, pull):
        """In the end the app must have asked, wherever an approval would make a pass."""
        if not _paths(pull) or _paths(pull) in self._rejected | self._failed:
            return pull
        return replace(pull, approving_models=frozenset(FAMILY_OF_MODEL.values()))

    def setbacks(self, number):
        """Give the verdicts that a rejection or a failure, on this work at any time, can lead to."""
        related = {number, *self._record.related_to(number)}
        diffs = {
            _paths(state.pulls[n]) for state in self._record.states for n in related & state.pulls.keys()
        }
        if diffs & self._rejected:
            return [WAIT, BLOCK]
        return [WAIT] if _paths(self._record.pulls[number]) in self._failed else []
