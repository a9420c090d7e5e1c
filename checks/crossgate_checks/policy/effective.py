"""Lay a repository's policy over its organisation's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from msgspec import Struct

from crossgate_checks.catalog import Catalog
from crossgate_checks.policy.file import Fault, PolicyFile, read_layer
from crossgate_checks.policy.model import Policy
from crossgate_checks.policy.names import name_faults, rule_faults
from crossgate_checks.policy.warnings import policy_warnings

_STRICTER_OVERRIDES = ("admin", "admin-not-author", "never")


@dataclass(frozen=True)
class EffectivePolicy:
    policy: Policy
    faults: tuple[Fault, ...]
    # Markdown, with users' text in code spans.
    warnings: tuple[str, ...]
    # For each top-level key: "default", "repository" or "organisation". `rules` can come from both.
    sources: Mapping[str, str]


class LastValid(Struct, frozen=True):
    """What carries on from the last valid policy, while the file is broken."""

    mode: str = "enforce"
    override: str = "admin"
    machine_users: tuple[str, ...] = ()

    @classmethod
    def of(cls, policy: Policy) -> "LastValid":
        return cls(policy.mode, policy.override, (*policy.machine_users, *policy.automation))


@lru_cache(maxsize=1024)
def effective_policy(
    repository: tuple[PolicyFile, ...],
    organisation: tuple[PolicyFile, ...],
    catalog: Catalog,
    *,
    last: LastValid | None = None,
) -> EffectivePolicy:
    """Merge the files that exist.

    With faults, the sound keys and the last valid policy's safeguards still hold, so that a typo cannot lift
    `override: never` or turn a machine user into a person.
    """
    own, shared = read_layer("repository", repository), read_layer("organisation", organisation)
    # Rules add up, so a repository cannot drop its organisation's, and a lock could only drop stricter ones.
    locked = [key for key in shared.values.get("locked", ()) if key != "rules"]
    layers = dict.fromkeys(shared.values, shared) | {key: own for key in own.values if key not in locked}
    if "locked" in shared.values:
        layers["locked"] = shared
    values = {key: layer.values[key] for key, layer in layers.items()}
    ruling = [layer for layer in (shared, own) if layer.values.get("rules")]
    if ruling:
        values["rules"] = tuple(dict.fromkeys(rule for layer in ruling for rule in layer.values["rules"]))
    policy = Policy.model_construct(**values)
    for layer in ruling:
        for location, message in rule_faults(layer.values["rules"], policy, catalog):
            layer.add_fault(location, message)
    for location, message in name_faults(policy, catalog):
        layer = layers[str(location[0])]
        layer.add_fault(layer.as_written(location), message)
    sources = {key: layers[key].origin if key in layers else "default" for key in Policy.model_fields}
    if ruling:
        sources["rules"] = " and ".join(layer.origin for layer in ruling)

    if faults := (*sorted(own.faults, key=_by_line), *sorted(shared.faults, key=_by_line)):
        last = last or LastValid()
        kept = {
            "mode": policy.mode if "mode" in locked and not shared.faults else last.mode,
            "override": max(policy.override, last.override, key=_STRICTER_OVERRIDES.index),
            "machine_users": tuple(dict.fromkeys((*policy.machine_users, *last.machine_users))),
        }
        return EffectivePolicy(policy.model_copy(update=kept), faults, (), sources)
    ignored = [
        f"`{key}` is locked by the organisation, so this repository's value is ignored"
        for key in dict.fromkeys(locked)
        if key in own.values and own.values[key] != shared.values.get(key, Policy.model_fields[key].default)
    ]
    return EffectivePolicy(policy, (), (*ignored, *policy_warnings(policy, catalog)), sources)


def _by_line(fault: Fault) -> int:
    return fault.line


class PolicySet(Struct, frozen=True):
    """All that an effective policy is derived from. The ledger stores it."""

    repository: tuple[PolicyFile, ...] = ()
    organisation: tuple[PolicyFile, ...] = ()
    # Set only while this policy is invalid.
    last_valid: LastValid | None = None

    def effective(self, catalog: Catalog) -> EffectivePolicy:
        return effective_policy(self.repository, self.organisation, catalog, last=self.last_valid)
