"""Whether those who dismissed a review or removed a label have write access. The query cannot say."""

from crossgate.github.errors import GitHubError
from crossgate.github.repository import Repository
from crossgate.reading.gaps import Gaps
from crossgate_checks.history.facts import Access, History
from crossgate_checks.history.present import CurrentPull
from crossgate_checks.history.stances import clearers, known_access
from crossgate_checks.model.snapshot import Actor

WRITERS = ("admin", "write")


def about_access(person: Actor) -> str:
    return f"the permission of {person}"


async def has_write_access(repository: Repository, person: Actor, gaps: Gaps) -> bool | None:
    with gaps.reading(about_access(person)):
        return await repository.permission(person.login) in WRITERS
    return None


async def read_access(
    repository: Repository,
    present: CurrentPull,
    history: History,
    gaps: Gaps,
    *,
    afresh: bool,
    may_be_refused: bool,
) -> None:
    known = known_access(history)
    reviewers = {review.reviewer.id: review.can_write for review in present.reviews}
    for person in sorted(clearers(present, history), key=repr):
        last = known.get(person.id)
        can_write: bool | None
        if person.id in reviewers:
            can_write = reviewers[person.id]
        elif last and not (afresh or gaps.ever_lacked(about_access(person))):
            continue
        else:
            try:
                can_write = await has_write_access(repository, person, gaps)
            except GitHubError as error:
                # GitHub tells a person's token about another's access only if that person can push.
                if not (may_be_refused and error.status == 403):
                    raise
                can_write = None
        if can_write is None:
            history.assume(Access(person.id, can_write=False, serial=last.serial + 1 if last else 0))
        elif last is None or last.can_write != can_write:
            history.learn([Access(person.id, can_write, last.serial + 1 if last else 0)])
