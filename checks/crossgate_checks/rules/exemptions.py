"""Which pull requests need no approval."""

from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import Exemption
from crossgate_checks.model.snapshot import GHOST, Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.rules.accounts import authors_of, is_listed
from crossgate_checks.rules.undeclared import Authorship
from crossgate_checks.text.globs import compile_globs


def exemption(snapshot: Snapshot, policy: Policy, catalog: Catalog, built: Authorship) -> Exemption | None:
    if snapshot.gaps:  # What was not read could be anything.
        return None
    if not built.shows_agent and policy.exempt.authors and _all_authors_listed(snapshot, policy, catalog):
        return Exemption.AUTHORS
    if snapshot.paths and all(map(compile_globs(policy.exempt.paths).match, snapshot.paths)):
        return Exemption.PATHS
    if not built.builders and policy.undeclared == "pass":
        return Exemption.UNDECLARED
    return None


def _all_authors_listed(snapshot: Snapshot, policy: Policy, catalog: Catalog) -> bool:
    authors = authors_of(snapshot)
    listed = {author.id for author in authors if is_listed(author, policy.exempt.authors, catalog)}
    return all(author.id in listed and author.id != GHOST.id for author in authors)
