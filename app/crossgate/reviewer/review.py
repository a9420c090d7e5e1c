"""One review of one diff: each part of its text, a second check of the serious findings, and its images."""

import asyncio
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple, TypeVar

from crossgate.base.clock import Clock
from crossgate.config.reviewer import ReviewSettings
from crossgate.reviewer.asking import Answer, Asker, NoAnswerError
from crossgate.reviewer.engines import engine_named
from crossgate.reviewer.journal import Journal
from crossgate.reviewer.meter import Meter
from crossgate.reviewer.parts import Parts, split
from crossgate.reviewer.prompt import Prompts, cut_guidelines
from crossgate.reviewer.reply import Remark, Reply, Rulings
from crossgate.reviewer.submission import ChangedImage, Submission
from crossgate.reviewer.tools import Toolbox
from crossgate_checks.catalog import Catalog
from crossgate_checks.model.attempts import Asked, Dropped, Finding, ReviewAttempt, ReviewOutcome
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.policy import Policy

T = TypeVar("T")
MAX_FINDINGS = 25
MAX_IMAGES = 20
_IMAGES_IN_A_CALL = 2
_KEPT_CHARACTERS = 1000
_NUMBERING = re.compile(r"[0-9 ]+")


def within(operator: int, policy: int | None) -> int:
    """A policy can lower the operator's limit, and never raise it."""
    return operator if policy is None else min(operator, policy)


class Earlier(NamedTuple):
    """What was tried on this diff before, and the families that built it."""

    attempts: Sequence[ReviewAttempt]
    builders: Collection[str]


class Reviewer:
    def __init__(self, settings: ReviewSettings, catalog: Catalog, clock: Clock) -> None:
        self._settings, self._catalog, self._clock = settings, catalog, clock
        self._engines = {name: engine_named(name, settings) for name in settings.review_engines}

    async def aclose(self) -> None:
        for engine in self._engines.values():
            await engine.close()

    async def review(
        self,
        submission: Submission,
        model: str,
        policy: Policy,
        barred: Collection[str],
        meter: Meter,
        earlier: Earlier | None = None,
        journal: Journal | None = None,
    ) -> ReviewAttempt:
        """Review with a model. An answer from one of the `barred` families counts as its engine's failure."""
        settings, family_of = self._settings, partial(self._catalog.family_of, overrides=policy.models)
        max_bytes = within(settings.review_max_bytes, policy.review.max_bytes)
        images = {image.path for image in submission.images}
        parts = await asyncio.to_thread(
            split, submission.files, max_bytes, settings.review_part_bytes, submission.unread, images
        )
        parts.left_out += submission.unlisted
        if not submission.files and not parts.left_out:
            parts.left_out.append("everything (the diff is empty)")
        seconds = within(settings.review_timeout_seconds, policy.review.timeout_seconds)
        asker = Asker(self._engines, meter, family_of, seconds, journal or Journal())
        run = _Run(submission, parts, Prompts(submission, policy.review.instructions), asker, model)
        setback = None
        try:
            for index in range(len(parts.texts)):
                await run.read_part(index, barred)
            await run.look_at_images(barred, earlier)
        except NoAnswerError as error:
            setback = error
        return run.conclude(setback, datetime.fromtimestamp(self._clock(), UTC))


class _Run:
    def __init__(
        self, submission: Submission, parts: Parts, prompts: Prompts, asker: Asker, model: str
    ) -> None:
        self._submission, self._parts, self._prompts = submission, parts, prompts
        self._asker, self._model, self._settings = asker, model, asker.meter.settings
        view = submission.view
        self._tools = partial(Toolbox, view, parts.diffs, prompts.seal, self._settings) if view else None
        self._readings: list[Answer[Reply]] = []
        self._looks: list[Answer[Reply]] = []
        self._refuted: dict[Remark, str] = {}
        self._confirmed: set[Remark] = set()

    def _subject(self, index: int) -> object:
        """Name one part of this diff, even after a rebase has changed its lines' numbers."""
        text = _NUMBERING.sub("", self._parts.texts[index])
        return index, len(self._parts.texts), text, self._submission.instructs_agents

    async def read_part(self, index: int, barred: Collection[str]) -> None:
        # Review one part of the diff. Every part must be answered by the same model family.
        family = self._readings[0].family if self._readings else None
        prompt = self._prompts.review(self._parts.texts, index)
        answer = await self._asker.ask(
            self._model, prompt, Reply, barred, subject=self._subject(index), family=family, tools=self._tools
        )
        self._readings.append(answer)
        serious = _distinct(each for each in answer.reply.findings if each.severity == "serious")
        if serious and self._tools and not answer.refused_tools:
            await self._check(index, serious[:MAX_FINDINGS], answer.family)

    async def _check(self, index: int, remarks: Sequence[Remark], family: str) -> None:
        """Check serious findings afresh. One is dropped only if the model reads code and refutes it."""
        prompt = self._prompts.check(self._parts.texts, index, remarks)
        try:
            answer = await self._asker.ask(
                self._model,
                prompt,
                Rulings,
                (),
                subject=(self._subject(index), remarks),
                family=family,
                tools=self._tools,
            )
        except NoAnswerError:
            return
        for number, remark in enumerate(remarks, 1):
            rulings = [each for each in answer.reply.rulings if each.finding == number]
            results = {each.result for each in rulings}
            if "confirmed" in results:
                self._confirmed.add(remark)
            elif results == {"refuted"} and answer.read_code and rulings[0].why.strip():
                self._refuted[remark] = rulings[0].why

    async def look_at_images(self, barred: Collection[str], earlier: Earlier | None) -> None:
        candidates = [*self._settings.review_image_models, self._model]
        if earlier and (looks := [each for each in earlier.attempts if each.image_models]):
            # A second verdict needs another family to see the images. The first verdict's text model will do.
            lookers = (self._asker.family_of(name) for each in looks for name in each.image_models)
            barred = {*earlier.builders, *lookers}
            candidates += [each.name for each in looks]
        images = [each for each in self._submission.images if each.path in self._parts.diffs]
        self._leave_out(images[MAX_IMAGES:], f"past the limit of {MAX_IMAGES} images")
        models = self._image_models(candidates, barred) if images else []
        for start in range(0, min(len(images), MAX_IMAGES), _IMAGES_IN_A_CALL):
            await self._look_at(images[start : start + _IMAGES_IN_A_CALL], models, barred)

    def _image_models(self, candidates: Sequence[str], barred: Collection[str]) -> list[str]:
        models = []
        for model in _distinct(candidates):
            if not self._settings.engines_for(model):
                self._asker.failures.append(f"{model}, for images: no engine serves it")
            elif (family := self._asker.family_of(model)) == UNKNOWN or family in barred:
                self._asker.failures.append(f"{model}, for images: it is not independent ({family})")
            else:
                models.append(model)
        return models

    async def _look_at(
        self, images: Sequence[ChangedImage], models: list[str], barred: Collection[str]
    ) -> None:
        errors, paths = [], [image.path for image in images]
        for model in list(models):
            try:
                self._looks.append(
                    await self._asker.ask(model, self._prompts.images(images), Reply, barred, subject=paths)
                )
                return
            except NoAnswerError as error:
                if error.was_objection:
                    raise
                errors += error.errors
                if len(models) > 1:  # Do not try this model on later images.
                    models.remove(model)
        failure = NoAnswerError(errors)
        # A verdict is final for its diff, so a temporary fault must not become one.
        if failure.waits or failure.outcome in (ReviewOutcome.BUDGET, ReviewOutcome.QUOTA):
            raise failure
        self._leave_out(images, "no independent model could look at it")

    def _leave_out(self, images: Iterable[ChangedImage], why: str) -> None:
        self._parts.left_out += [f"{image.path} ({why})" for image in images]

    def _is_dropped(self, remark: Remark) -> bool:
        return remark in self._refuted and remark not in self._confirmed

    def _objects(self, reply: Reply) -> bool:
        grave = [each for each in reply.findings if each.severity != "minor"]
        return not all(map(self._is_dropped, grave)) if grave else reply.verdict != "approve"

    def _finding(self, remark: Remark) -> Finding:
        in_diff = remark.line in self._parts.lines.get(remark.file, ())
        file, why = remark.file[:_KEPT_CHARACTERS], remark.why[:_KEPT_CHARACTERS]
        return Finding(file, remark.line, remark.severity != "minor", why, in_diff)

    def conclude(self, setback: NoAnswerError | None, now: datetime) -> ReviewAttempt:
        submission, failures = self._submission, _distinct(self._asker.failures)
        replies = [answer.reply for answer in (*self._readings, *self._looks)]
        # An objection to one part stands, whatever becomes of the rest.
        if objections := list(filter(self._objects, replies)):
            outcome = ReviewOutcome.REJECTED
        elif setback:
            waits = setback.waits if setback.outcome is not ReviewOutcome.BUDGET else []
            return ReviewAttempt(
                Asked.MODEL,
                self._model,
                setback.outcome,
                now,
                "; ".join(failures),
                passing=bool(waits),
                retry_after=min(waits, default=0),
            )
        else:
            outcome = ReviewOutcome.INCOMPLETE if self._parts.left_out else ReviewOutcome.APPROVED
        remarks = _distinct(remark for reply in replies for remark in reply.findings)
        standing = [each for each in remarks if not self._is_dropped(each)]
        findings = sorted(_distinct(map(self._finding, standing)), key=lambda each: not each.serious)
        # The summary of a reply whose objection was refuted would contradict the verdict.
        sound = objections or [each for each in replies if not any(map(self._is_dropped, each.findings))]
        summary = " ".join(_distinct(reply.summary for reply in sound))
        if len(findings) > MAX_FINDINGS:
            summary = f"{MAX_FINDINGS} of {len(findings)} findings are shown. {summary}"
        no_view = submission.view.trouble if submission.view else submission.no_view
        refused = any(answer.refused_tools for answer in self._readings)
        return ReviewAttempt(
            Asked.MODEL,
            self._model,
            outcome,
            now,
            summary[:_KEPT_CHARACTERS],
            reported=_distinct(answer.model for answer in self._readings),
            engines=_distinct(answer.engine for answer in self._readings),
            fallbacks=failures,
            findings=tuple(findings[:MAX_FINDINGS]),
            left_out=tuple(self._parts.left_out),
            dropped=tuple(
                Dropped(self._finding(each), self._refuted[each][:_KEPT_CHARACTERS])
                for each in filter(self._is_dropped, remarks)
            )[:MAX_FINDINGS],
            unconfirmed=sum(each.severity == "serious" and each not in self._confirmed for each in standing),
            fixed=self._fixed(findings),
            used_no_tool=bool(self._readings) and not any(each.called_tools for each in self._readings),
            diff_only="the engine takes no tools" if refused else no_view,
            guidelines=tuple(
                kept.path if kept == whole else f"{kept.path} (cut short)"
                for kept, whole in zip(
                    cut_guidelines(submission.guidelines), submission.guidelines, strict=True
                )
            ),
            image_models=_distinct(answer.model for answer in self._looks),
        )

    def _fixed(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        """Give the earlier findings that were called fixed, unless another part reported them again."""
        numbers = {number for answer in self._readings for number in answer.reply.fixed}
        again = {(each.file, each.why) for each in findings}
        earlier = (each.finding for n, each in enumerate(self._submission.earlier, 1) if n in numbers)
        return tuple(each for each in earlier if (each.file, each.why) not in again)


def _distinct(values: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))
