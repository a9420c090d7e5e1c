"""The reviewer apps that a policy lists, with what the catalog knows of them."""

from collections.abc import Iterable

from msgspec import Struct

from crossgate_checks.catalog import Catalog
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.model.snapshot import Actor
from crossgate_checks.policy.model import Policy

_SEARCH_WIDTH = 64


class ListedApp(Struct, frozen=True):
    slug: str
    id: int | None
    families: frozenset[str]
    accept: tuple[str, ...]
    # As the catalog says. An app that it does not know is taken to do both.
    approves: bool = True
    answers_apps: bool = True

    @property
    def known(self) -> bool:
        return UNKNOWN not in self.families

    def is_named_by(self, actor: Actor) -> bool:
        """Say whether this is the app's id or, failing an id, its slug, which a person may also own."""
        return actor.id == self.id if self.id else actor.login.lower() == self.slug


def listed_apps(policy: Policy, catalog: Catalog) -> list[ListedApp]:
    apps = []
    for reviewer in policy.reviewers:
        entry = catalog.reviewer(reviewer.app)
        account = reviewer.id or (entry.id if entry else None)
        families = reviewer.families or (entry.families if entry else ()) or (UNKNOWN,)
        habits = (entry.approves, entry.answers_apps) if entry else ()
        apps.append(ListedApp(reviewer.app, account, frozenset(families), reviewer.accept, *habits))
    return apps


def disjoint_apps(apps: Iterable[ListedApp]) -> tuple[ListedApp, ...]:
    """Choose as many apps as possible with no family in common.

    This is set packing, which has no quick exact method. Taking every single-family app is always right.
    The search over the others keeps a fixed number of choices: it is exact for up to seven of them, and
    beyond that can only choose too few, which never makes a wrong pass.
    """
    choices: dict[frozenset[str], tuple[ListedApp, ...]] = {frozenset(): ()}
    for app in sorted(apps, key=lambda app: (len(app.families), app.slug)):
        grown = {
            used | app.families: (*chosen, app)
            for used, chosen in choices.items()
            if used.isdisjoint(app.families)
        }
        if grown and len(app.families) == 1:
            choices = grown
            continue
        choices |= {
            used: chosen for used, chosen in grown.items() if len(chosen) > len(choices.get(used, ()))
        }
        if len(choices) > _SEARCH_WIDTH:
            choices = dict(
                sorted(choices.items(), key=lambda item: (-len(item[1]), len(item[0])))[:_SEARCH_WIDTH]
            )
    return max(choices.values(), key=len)
