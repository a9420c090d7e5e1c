"""Whether those who dismissed a review or removed a label have write access. The query cannot say."""

from crossgate.github.errors import GitHubError
from crossgate.github.repository import Repository
from crossgate_checks.history.facts import Access, History
from crossgate_checks.history.present import CurrentPull
from crossgate_checks.history.stances import clearers, known_access

WRITERS = ("admin", "write")


async def read_access(
    repository: Repository, present: CurrentPull, history: History, *, afresh: bool, may_be_refused: bool
) -> None:
    known = known_access(history)
    reviewers = {review.reviewer.id: review.can_write for review in present.reviews}
    for person in sorted(clearers(present, history), key=repr):
        last = known.get(person.id)
        if person.id in reviewers:
            can_write = reviewers[person.id]
        elif last and not afresh:
            continue
        else:
            try:
                can_write = await repository.permission(person.login) in WRITERS
            except GitHubError as error:
                # GitHub tells a person's token about another's access only if that person can push.
                if not (may_be_refused and error.status == 403):
                    raise
                history.assume(Access(person.id, can_write=False))
                continue
        if last is None or last.can_write != can_write:
            history.learn([Access(person.id, can_write, last.serial + 1 if last else 0)])
