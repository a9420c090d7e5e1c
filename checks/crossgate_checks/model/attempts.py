"""What was tried and what is planned. All of it is stored, so new fields need defaults."""

from datetime import datetime, timedelta
from enum import StrEnum

from msgspec import Struct

# The built-in reviewer's verdicts are counted under this prefix and a family, as in `crossgate/openai`.
SLUG_PREFIX = "crossgate/"
# For how long a review is tried again after a temporary fault.
RETRY_MINUTES = 60


class Asked(StrEnum):
    MODEL = "model"
    APP = "app"
    PEOPLE = "people"


class ReviewOutcome(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    # Nothing serious was found, but some file was left out.
    INCOMPLETE = "incomplete"
    FAILED = "failed"
    NOT_INDEPENDENT = "not-independent"
    TIMED_OUT = "timed-out"
    QUOTA = "quota"
    BUDGET = "budget"
    SUMMONED = "summoned"
    REFUSED = "refused"


VERDICTS = (ReviewOutcome.APPROVED, ReviewOutcome.REJECTED, ReviewOutcome.INCOMPLETE)


class Finding(Struct, frozen=True, omit_defaults=True):
    file: str
    line: int
    serious: bool
    why: str
    # The diff shows this line, so GitHub takes a comment on it.
    in_diff: bool = False


class Dropped(Struct, frozen=True):
    """A serious finding that the second check refuted."""

    finding: Finding
    why: str


class ReviewAttempt(Struct, frozen=True, omit_defaults=True):
    asked: Asked
    # The model that was asked for, the app's slug, or the people and teams.
    name: str
    outcome: ReviewOutcome
    at: datetime
    # The model's summary, or why there is no verdict. Never Markdown.
    detail: str = ""
    # The digest of the diff that a model was given.
    diff: str = ""
    # The models that the engines said had answered.
    reported: tuple[str, ...] = ()
    engines: tuple[str, ...] = ()
    # Why each engine that was passed over failed.
    fallbacks: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    left_out: tuple[str, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    # How many serious findings stand only because the second check did not settle them.
    unconfirmed: int = 0
    # The earlier round's findings that the model saw fixed.
    fixed: tuple[Finding, ...] = ()
    # Why the model could not read the repository.
    diff_only: str = ""
    # By its own choice, or because its server dropped the tools without a word.
    used_no_tool: bool = False
    guidelines: tuple[str, ...] = ()
    # The models that the engines said had looked at the changed images.
    image_models: tuple[str, ...] = ()
    # The model was told that the diff changes agents' instructions, and what such a change can do.
    told_of_instructions: bool = False
    # If so, the changed files that are links or executables, or may grant tools or run commands.
    not_prose: tuple[str, ...] = ()
    # The pull request on which this verdict was first given, where it is taken over.
    taken_from: int | None = None
    # The failure may be over soon, and an engine asked for this many seconds' rest.
    passing: bool = False
    retry_after: float = 0

    @property
    def key(self) -> str:
        """Identify a verdict by its diff and its models, since a family gives only one verdict on a diff."""
        return " ".join([self.diff, *self.reported])

    @property
    def is_failed_run(self) -> bool:
        return self.asked is Asked.MODEL and self.outcome not in VERDICTS

    @property
    def tried_until(self) -> datetime:
        return self.at + timedelta(minutes=RETRY_MINUTES)


class Cause(StrEnum):
    """Why a pull request went to a person, where no single attempt's outcome says so."""

    ROUNDS = "rounds"
    DISMISSED = "dismissed"
    NO_ENGINE = "no-engine"
    NO_MODEL = "no-model"
    NO_LABEL = "no-label"


class ReviewPlan(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What Crossgate has done, and must do next, to get a review."""

    # To do now: the models to run, the apps to summon, and the people and teams to request.
    models: tuple[str, ...] = ()
    summon: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    # The keys of verdicts to post, and the ids of posted change requests that no longer block.
    post: tuple[str, ...] = ()
    withdraw: tuple[int, ...] = ()
    # Each summoned app, and when its time is up.
    awaited: tuple[tuple[str, datetime], ...] = ()
    # The temporary fault because of which the first of `models` is being tried again.
    retrying: ReviewAttempt | None = None
    # An answer from one of these families would add nothing.
    spent_families: tuple[str, ...] = ()

    # Why it is handed to a person: a cause, or else the attempt that came to nothing.
    cause: Cause | None = None
    setback: ReviewAttempt | None = None
    # The apps that would have been summoned, if they answered an app.
    not_summoned: tuple[str, ...] = ()
    # The label with which a writer can have an outsider's pull request reviewed, while it is lacking.
    label: str | None = None
    rejected_rounds: int = 0
    # The other pull requests in which some of those rounds were rejected.
    rejected_in: tuple[int, ...] = ()
    # A rejection blocks, and GitHub shows no change request for it.
    nothing_to_dismiss: bool = False
    # The attempts on the present diff.
    attempts: tuple[ReviewAttempt, ...] = ()
    # What GitHub said when it would not take a write.
    refusals: tuple[str, ...] = ()

    @property
    def has_work(self) -> bool:
        return bool(self.models) or self.has_writes

    @property
    def has_writes(self) -> bool:
        return any((self.summon, self.people, self.teams, self.post, self.withdraw))

    @property
    def apps(self) -> tuple[str, ...]:
        return (*self.summon, *(slug for slug, _ in self.awaited))
