"""What a webhook says about access, teams, or the code owners of a branch other than the default one."""

from crossgate.github import payloads
from crossgate.store.access import AccessChange, BasePushed, Moved
from crossgate.store.repositories import PolicyPush

# A mark's key is indexed, so it must be short. No real login, slug or branch is this long.
_LONGEST_NAME = 255


def access_change(event: payloads.AccessEvent) -> AccessChange:
    who = event.member or (event.membership.user if event.membership else None)
    moved = None
    if event.member and event.team and event.action in ("added", "removed"):
        slugs = tuple(team.slug.lower()[:_LONGEST_NAME] for team in (event.team, event.team.parent) if team)
        moved = Moved(event.member.login.lower()[:_LONGEST_NAME], slugs, left=event.action == "removed")
    return AccessChange(event.repository.id if event.repository else None, who.id if who else None, moved)


def base_push(event: payloads.PushEvent) -> AccessChange | None:
    """None for a tag, and for a branch that is new or deleted, on which no pull request rests."""
    repository, branch = event.repository, event.ref.removeprefix("refs/heads/")
    if not (repository and repository.pushed and event.before.strip("0") and event.after.strip("0")):
        return None
    pushed = BasePushed(branch[:_LONGEST_NAME], PolicyPush(repository.pushed, event.before, event.after))
    return None if branch == event.ref else AccessChange(repository.id, detail=pushed)
