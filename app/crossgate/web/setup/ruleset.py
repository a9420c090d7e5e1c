"""The ruleset that requires the check, from this app alone."""

from typing import Any

from crossgate.github.repository import CHECK_NAME


def ruleset(app_id: int, *, for_organisation: bool) -> dict[str, Any]:
    everywhere = {"repository_name": {"include": ["~ALL"], "exclude": []}} if for_organisation else {}
    required = {
        "strict_required_status_checks_policy": False,
        # Otherwise no new repository could have its first push.
        "do_not_enforce_on_create": True,
        "required_status_checks": [{"context": CHECK_NAME, "integration_id": app_id}],
    }
    return {
        "name": "Crossgate",
        "target": "branch",
        "enforcement": "active",
        "conditions": {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}, **everywhere},
        "rules": [{"type": "required_status_checks", "parameters": required}],
    }
