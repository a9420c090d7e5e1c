"""The policy files that a read brought with it."""

from crossgate.github import shapes
from crossgate.github.repository import Repository
from crossgate_checks.catalog import Catalog
from crossgate_checks.policy import POLICY_PATHS, LastValid, PolicyFile, PolicySet

ORGANISATION_REPOSITORY = ".github"


def policy_files(found: shapes.PolicyFiles | None) -> tuple[PolicyFile, ...]:
    blobs = zip(POLICY_PATHS, (found.yml, found.yaml), strict=True) if found else ()
    return tuple(
        PolicyFile(path, None if blob.is_truncated else blob.text, blob.byte_size)
        for path, blob in blobs
        if blob
    )


def _holds_defaults(repo: shapes.Repo) -> bool:
    return repo.owner.defaults is not None and repo.owner.defaults.database_id == repo.database_id


def policies_of(repo: shapes.Repo, catalog: Catalog, last_valid: LastValid | None = None) -> PolicySet:
    # Give the policy files in a read. The `.github` repository's file counts once, as the organisation's.
    own = () if _holds_defaults(repo) else policy_files(repo)
    found = PolicySet(own, policy_files(repo.owner.defaults))
    return PolicySet(own, found.organisation, last_valid) if found.effective(catalog).faults else found


async def repairs_policy(
    repository: Repository, read: shapes.PullRead, paths: tuple[str, ...], catalog: Catalog
) -> bool:
    """Say whether a pull request touches only the invalid policy file, and makes it valid."""
    current, pull = policies_of(read, catalog), read.pull_request
    onto_default = read.default_branch_ref is not None and read.default_branch_ref.name == pull.base_ref_name
    if not (paths and set(paths) <= set(POLICY_PATHS) and onto_default and current.effective(catalog).faults):
        return False
    proposed = policy_files(await repository.policy_at(pull.head_ref_oid))
    repaired = PolicySet((), proposed) if _holds_defaults(read) else PolicySet(proposed, current.organisation)
    return not repaired.effective(catalog).faults
