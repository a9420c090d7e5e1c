"""Which pull requests need no approval."""

from crossgate_checks.accounts import authors_of
from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import Exemption
from crossgate_checks.globs import compile_globs
from crossgate_checks.policy import Policy
from crossgate_checks.snapshot import GHOST, Actor, Snapshot


def exemption(snapshot: Snapshot, policy: Policy, catalog: Catalog, *, agent_built: bool) -> Exemption | None:
    if snapshot.gaps:  # What was not read could be anything.
        return None
    if not agent_built and policy.exempt.authors and _all_authors_listed(snapshot, policy, catalog):
        return Exemption.AUTHORS
    if snapshot.paths and all(map(compile_globs(policy.exempt.paths).match, snapshot.paths)):
        return Exemption.PATHS
    if not agent_built and policy.undeclared == "pass":
        return Exemption.UNDECLARED
    return None


def _all_authors_listed(snapshot: Snapshot, policy: Policy, catalog: Catalog) -> bool:
    authors = authors_of(snapshot)
    listed = {author.id for author in authors if _is_listed(author, policy.exempt.authors, catalog)}
    return all(author.id in listed and author.id != GHOST.id for author in authors)


def _is_listed(actor: Actor, logins: tuple[str, ...], catalog: Catalog) -> bool:
    """`name[bot]` is never a person, and neither is the bare name of a catalogued bot."""
    login = actor.login.lower()
    known = catalog.bot(login)
    if actor.bot or (known and known.id == actor.id):
        return login in logins or f"{login}[bot]" in logins
    return login in logins and known is None
