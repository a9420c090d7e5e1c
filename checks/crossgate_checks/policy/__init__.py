"""The policy: its keys, how a file is read, and how a repository's meets its organisation's."""

from crossgate_checks.policy.effective import EffectivePolicy, LastValid, PolicySet, effective_policy
from crossgate_checks.policy.file import Fault, PolicyFile
from crossgate_checks.policy.model import MAX_POLICY_BYTES, POLICY_PATHS, Policy, json_schema

__all__ = [
    "MAX_POLICY_BYTES",
    "POLICY_PATHS",
    "EffectivePolicy",
    "Fault",
    "LastValid",
    "Policy",
    "PolicyFile",
    "PolicySet",
    "effective_policy",
    "json_schema",
]
