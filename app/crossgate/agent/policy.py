"""The gate's policy as it stands in a work tree, without the organisation's."""

from pathlib import Path

from crossgate.config.catalog import current_catalog
from crossgate_checks.policy import POLICY_PATHS, EffectivePolicy, PolicyFile, effective_policy


def policy_files(root: str) -> tuple[PolicyFile, ...]:
    paths = {name: Path(root, name) for name in POLICY_PATHS}
    return tuple(
        PolicyFile.from_bytes(name, path.read_bytes()) for name, path in paths.items() if path.is_file()
    )


def local_policy(root: str) -> EffectivePolicy:
    return effective_policy(policy_files(root), (), current_catalog())
