"""Put one question to one model, through the first engine that gives a sound and independent answer."""

import asyncio
import hashlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from crossgate.reviewer.engine import Engine, EngineError, ModelReply, Prompt
from crossgate.reviewer.journal import Answered, Journal
from crossgate.reviewer.meter import Meter
from crossgate.reviewer.reply import Reply, Rulings, objects, read_reply, seems_to_object
from crossgate.reviewer.tools import Toolbox
from crossgate_checks.model.attempts import ReviewOutcome
from crossgate_checks.model.evidence import UNKNOWN

R = TypeVar("R", Reply, Rulings)


@dataclass
class Answer(Generic[R]):
    reply: R
    model: str
    family: str
    engine: str
    refused_tools: bool
    read_code: bool
    called_tools: bool = False


class UnusableObjectionError(EngineError):
    """A model objected in an unusable reply. No other is asked, since that would be a second chance."""


class NoAnswerError(Exception):
    """Every engine failed. Each error's message starts with its engine's name."""

    def __init__(self, errors: list[EngineError]) -> None:
        super().__init__("; ".join(map(str, errors)))
        self.errors = errors

    @property
    def outcome(self) -> ReviewOutcome:
        outcomes = {error.outcome for error in self.errors}
        if ReviewOutcome.BUDGET in outcomes:
            return ReviewOutcome.BUDGET
        return outcomes.pop() if len(outcomes) == 1 else ReviewOutcome.FAILED

    @property
    def was_objection(self) -> bool:
        return any(isinstance(error, UnusableObjectionError) for error in self.errors)

    @property
    def waits(self) -> list[float]:
        """Give the wait that the engine asked for, in seconds, for each failure that may be temporary."""
        if self.was_objection:
            return []
        return [error.retry_after or 0 for error in self.errors if error.passing]


@dataclass
class Asker:
    engines: Mapping[str, Engine]
    meter: Meter
    family_of: Callable[[str], str]
    seconds: int
    journal: Journal
    # Why each engine that was passed over failed.
    failures: list[str] = field(default_factory=list)

    async def ask(
        self,
        model: str,
        prompt: Prompt,
        shape: type[R],
        barred: Collection[str],
        *,
        subject: object,
        family: str | None = None,
        tools: Callable[[], Toolbox] | None = None,
    ) -> Answer[R]:
        """An answer from a `barred` family, or from any but a given `family`, is its engine's failure.

        A model is asked about one `subject` only once: after that, its answer comes from the journal.
        """
        question = hashlib.sha256(msgspec.json.encode([model, prompt.purpose, subject])).hexdigest()
        for data in self.journal.recall(question):
            given: Answer[R] = msgspec.json.decode(data, type=Answer[shape])  # type: ignore[valid-type]
            found = self.family_of(given.model)
            if found == given.family and found not in barred and family in (None, found):
                return given
        errors = []
        for name in self.meter.settings.engines_for(model):
            equipped = replace(prompt, tools=tools() if tools else None, drafts=[])
            try:
                answer = await self._through(name, model, equipped, shape, barred, family)
                await self.journal.keep(Answered(question, msgspec.json.encode(answer).decode()))
                return answer
            except EngineError as failure:
                self.meter.release()
                error = _weighed(failure, equipped)
                where = f"{name}, for images with {model}" if prompt.images else name
                error.args = (f"{where}: {error}",)
                errors.append(error)
                self.failures.append(str(error))
                if error.outcome is ReviewOutcome.BUDGET or isinstance(error, UnusableObjectionError):
                    break
        raise NoAnswerError(errors)

    async def _through(
        self,
        name: str,
        model: str,
        prompt: Prompt,
        shape: type[R],
        barred: Collection[str],
        family: str | None,
    ) -> Answer[R]:
        try:
            async with asyncio.timeout(self.seconds):
                answer: ModelReply = await self.engines[name].ask(model, prompt, self.meter)
        except TimeoutError:
            self.meter.assume_spent()
            raise EngineError(
                f"no answer within {self.seconds} s", ReviewOutcome.TIMED_OUT, passing=True
            ) from None
        self.meter.assume_spent()
        family = family or self.family_of(answer.model)
        for each in (answer.model, *answer.earlier_models):
            if (found := self.family_of(each)) != family or found == UNKNOWN or found in barred:
                said = f"asked for {model}, it answered as {each[:100] or 'no model'} ({found})"
                raise EngineError(said, ReviewOutcome.NOT_INDEPENDENT)
        prompt.drafts.append(answer.text)
        reply = read_reply(answer.text, prompt.ticket, shape)
        if not objects(reply) and any(seems_to_object(each) for each in prompt.drafts if each != answer.text):
            raise UnusableObjectionError("the model withdrew its objection when asked only to put it in form")
        if isinstance(reply, Reply) and reply.verdict == "cannot_see":
            raise EngineError("the model could not see what it was sent")
        read_code = bool(prompt.tools and prompt.tools.showed_code)
        called_tools = bool(prompt.tools and prompt.tools.given)
        return Answer(reply, answer.model, family, name, answer.refused_tools, read_code, called_tools)


def _weighed(failure: EngineError, prompt: Prompt) -> EngineError:
    """Only a reply with the ticket is the model's own, and only an independent model's objection counts."""
    if isinstance(failure, UnusableObjectionError) or failure.outcome is ReviewOutcome.NOT_INDEPENDENT:
        return failure
    if any(prompt.ticket in each and seems_to_object(each) for each in prompt.drafts):
        return UnusableObjectionError(f"the model objected, but {failure}", failure.outcome)
    return failure
