"""What an account is to a pull request. Authors are compared by id, as a commit does not mark a bot."""

from collections.abc import Iterable

from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import Standing
from crossgate_checks.policy import Policy
from crossgate_checks.policy.apps import ListedApp
from crossgate_checks.policy.values import GITHUB_ACTIONS
from crossgate_checks.snapshot import GHOST, Actor, Role, Snapshot


def authors_of(snapshot: Snapshot) -> set[Actor]:
    return {snapshot.opener, *(author.actor for author in snapshot.authors)}


def may_be_author(actor: Actor, snapshot: Snapshot) -> bool:
    """A deleted account could have been anyone."""
    return actor.id == GHOST.id or any(actor.id == author.id for author in authors_of(snapshot))


def barred_from_approving(snapshot: Snapshot, policy: Policy) -> set[Actor]:
    if not policy.committers_may_approve:
        return authors_of(snapshot)
    askers = (author.actor for author in snapshot.authors if author.role in (Role.OPENER, Role.REQUESTER))
    return {snapshot.opener, *askers}


def is_automation_work(snapshot: Snapshot, catalog: Catalog) -> bool:
    return catalog.is_automation(snapshot.opener) and all(
        author.id == snapshot.opener.id or catalog.is_automation(author) for author in authors_of(snapshot)
    )


def app_of(actor: Actor, apps: Iterable[ListedApp]) -> ListedApp | None:
    # On Enterprise Server, github-actions has an id that a policy's validation cannot know.
    if not actor.bot or actor.login.lower() == GITHUB_ACTIONS:
        return None
    return next((app for app in apps if app.is_named_by(actor)), None)


def why_unheard(actor: Actor, can_write: bool, app: ListedApp | None, policy: Policy) -> Standing | None:
    """Say why this reviewer can neither approve nor block, if so."""
    if actor.bot:
        return None if app else Standing.UNLISTED_APP
    if any(actor.login.lower() == login.removesuffix("[bot]") for login in policy.machine_users):
        return Standing.MACHINE_USER
    return None if can_write and actor.id != GHOST.id else Standing.NO_WRITE_ACCESS
