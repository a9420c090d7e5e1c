"""One review of one diff by one model: in parts, through the first engine that gives a sound reply."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import cast

from crossgate.base.clock import Clock
from crossgate.config.reviewer import COPILOT, PluggedEngine, ReviewSettings
from crossgate.config.settings import PREFIX, SettingsError
from crossgate.reviewer.copilot import CopilotEngine
from crossgate.reviewer.engine import Engine, EngineError, Prompt
from crossgate.reviewer.meter import Meter
from crossgate.reviewer.parts import Parts, split
from crossgate.reviewer.prompt import prompt_for
from crossgate.reviewer.reply import Reply, read_reply
from crossgate.reviewer.submission import Submission
from crossgate_checks.catalog import Catalog
from crossgate_checks.model.attempts import Asked, Finding, ReviewAttempt, ReviewOutcome
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.policy import Policy

MAX_FINDINGS = 25
_KEPT_CHARACTERS = 1000


def within(operator: int, policy: int | None) -> int:
    """A policy can lower the operator's limit, and never raise it."""
    return operator if policy is None else min(operator, policy)


def _engine(name: str, settings: ReviewSettings) -> Engine:
    if name == COPILOT:
        return CopilotEngine()
    if isinstance(given := settings.review_endpoints[name], PluggedEngine):
        return cast(Engine, given.engine)
    try:
        from crossgate.reviewer.endpoint import EndpointEngine
    except ImportError:
        cause = "an endpoint needs Crossgate's `openai` extra: pip install '.[openai]'"
        raise SettingsError(f"{PREFIX}REVIEW_ENGINES: {cause}") from None
    return EndpointEngine(settings.review_endpoints[name])


@dataclass
class _Run:
    model: str
    policy: Policy
    barred: Collection[str]
    meter: Meter
    # That of the first part's answer. One verdict is one family's.
    family: str | None = None
    replies: list[Reply] = field(default_factory=list)
    reported: list[str] = field(default_factory=list)
    engines: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    errors: list[EngineError] = field(default_factory=list)


class Reviewer:
    def __init__(self, settings: ReviewSettings, catalog: Catalog, clock: Clock) -> None:
        self._settings, self._catalog, self._clock = settings, catalog, clock
        self._engines = {name: _engine(name, settings) for name in settings.review_engines}

    async def aclose(self) -> None:
        for engine in self._engines.values():
            await engine.close()

    async def review(
        self, submission: Submission, model: str, policy: Policy, barred: Collection[str], meter: Meter
    ) -> ReviewAttempt:
        """Review with a model. An answer from one of the `barred` families counts as its engine's failure."""
        settings, run = self._settings, _Run(model, policy, barred, meter)
        max_bytes = within(settings.review_max_bytes, policy.review.max_bytes)
        parts = await asyncio.to_thread(split, submission.files, max_bytes, settings.review_part_bytes)
        parts.left_out += submission.unlisted
        if not submission.files and not parts.left_out:
            parts.left_out.append("everything (the diff is empty)")
        setback = None
        for index in range(len(parts.texts)):
            if setback := await self._review_part(run, prompt_for(submission, parts.texts, index)):
                break
        return self._conclude(run, parts, setback)

    async def _review_part(self, run: _Run, prompt: Prompt) -> ReviewOutcome | None:
        """Try the engines in order. If all fail, give the outcome that says why."""
        seconds = within(self._settings.review_timeout_seconds, run.policy.review.timeout_seconds)
        outcomes = set()
        for name in self._settings.engines_for(run.model):
            try:
                await self._ask(name, run, prompt, seconds)
                return None
            except EngineError as error:
                outcomes.add(error.outcome)
                run.errors.append(error)
                run.failures.append(f"{name}: {error}")
                if error.outcome is ReviewOutcome.BUDGET:
                    return error.outcome
        return outcomes.pop() if len(outcomes) == 1 else ReviewOutcome.FAILED

    async def _ask(self, name: str, run: _Run, prompt: Prompt, seconds: int) -> None:
        try:
            async with asyncio.timeout(seconds):
                answer = await self._engines[name].ask(run.model, prompt, run.meter)
        except TimeoutError:
            raise EngineError(
                f"no answer within {seconds} s", ReviewOutcome.TIMED_OUT, passing=True
            ) from None
        family = self._catalog.family_of(answer.model, run.policy.models)
        if family == UNKNOWN or family in run.barred or run.family not in (None, family):
            answered = f"asked for {run.model}, it answered as {answer.model[:100] or 'no model'} ({family})"
            raise EngineError(answered, ReviewOutcome.NOT_INDEPENDENT)
        run.replies.append(read_reply(answer.text, prompt.ticket))
        run.family = family
        run.reported.append(answer.model)
        run.engines.append(name)

    def _conclude(self, run: _Run, parts: Parts, setback: ReviewOutcome | None) -> ReviewAttempt:
        now = datetime.fromtimestamp(self._clock(), UTC)
        # An objection to one part stands, whatever becomes of the rest.
        if objections := [reply for reply in run.replies if reply.objects]:
            outcome = ReviewOutcome.REJECTED
        elif setback:
            waits = [error.retry_after or 0 for error in run.errors if error.passing]
            detail = "; ".join(_distinct(run.failures))
            return ReviewAttempt(
                Asked.MODEL,
                run.model,
                setback,
                now,
                detail,
                passing=bool(waits),
                retry_after=min(waits, default=0),
            )
        else:
            outcome = ReviewOutcome.INCOMPLETE if parts.left_out else ReviewOutcome.APPROVED
        findings = dict.fromkeys(
            Finding(
                remark.file[:_KEPT_CHARACTERS],
                remark.line,
                remark.severity == "serious",
                remark.why[:_KEPT_CHARACTERS],
                in_diff=remark.line in parts.lines.get(remark.file, ()),
            )
            for reply in run.replies
            for remark in reply.findings
        )
        summary = " ".join(_distinct(reply.summary for reply in objections or run.replies))
        if len(findings) > MAX_FINDINGS:
            summary = f"{MAX_FINDINGS} of {len(findings)} findings are shown. {summary}"
        return ReviewAttempt(
            Asked.MODEL,
            run.model,
            outcome,
            now,
            summary[:_KEPT_CHARACTERS],
            reported=_distinct(run.reported),
            engines=_distinct(run.engines),
            fallbacks=_distinct(run.failures),
            findings=tuple(sorted(findings, key=lambda finding: not finding.serious)[:MAX_FINDINGS]),
            left_out=tuple(parts.left_out),
        )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))
