"""REST: the checks that a branch requires, by ruleset or by a classic rule."""

from dataclasses import dataclass

from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.errors import not_found
from crossgate.sandbox.model.merges import Rules
from crossgate.sandbox.model.payloads import Json
from crossgate.sandbox.model.repository import Repository
from crossgate.sandbox.routing import Call, Routes

routes = Routes()


@dataclass(frozen=True)
class Protection(Rules):
    """A branch's rules, with the details that only the REST API shows."""

    pinned_to: int | None = None
    classic: bool = False


def _required(call: Call, repository: Repository, *, classic: bool) -> list[tuple[str, int | None]]:
    rules = Protection(**vars(repository.merges.rules.get(call.http.match_info["branch"], Rules())))
    return [(name, rules.pinned_to) for name in rules.required_checks if rules.classic == classic]


@routes.add("GET", "/repos/{owner}/{repo}/rules/branches/{branch:.+}")
def list_branch_rules(call: Call) -> list[Json]:
    """Classic rules are not among them."""
    rules = [
        {
            "type": "required_status_checks",
            "parameters": {
                "strict_required_status_checks_policy": False,
                "required_status_checks": [
                    {"context": name} | ({"integration_id": app_id} if app_id else {})
                ],
            },
        }
        for name, app_id in _required(call, call.repository("metadata"), classic=False)
    ]
    return list(call.page(rules))


@routes.add("GET", "/repos/{owner}/{repo}/branches/{branch:.+}")
def get_branch(call: Call) -> Json:
    repository, name = call.repository("contents"), call.http.match_info["branch"]
    if name not in repository.branches.tips:
        raise not_found()
    checks, url = _required(call, repository, classic=True), f"{payloads.api_url(repository)}/branches/{name}"
    required = {
        "enforcement_level": "non_admins" if checks else "off",
        "contexts": [context for context, _ in checks],
        "checks": [{"context": context, "app_id": app_id} for context, app_id in checks],
    }
    return {
        "name": name,
        "commit": payloads.commit(repository, repository.branches[name]),
        "_links": {"self": url, "html": f"{payloads.web_url(repository)}/tree/{name}"},
        "protected": bool(checks),
        "protection": {"enabled": bool(checks), "required_status_checks": required},
        "protection_url": f"{url}/protection",
    }
