"""The MCP server. Its tools only read: none approves, merges or changes anything."""

import asyncio
import os
import shutil
import subprocess
from dataclasses import dataclass
from importlib import metadata

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from crossgate.agent.places import repository_root
from crossgate.agent.policy import local_policy
from crossgate.config.catalog import current_catalog
from crossgate.doctor import examine
from crossgate.doctor.host import GH_VARIABLES
from crossgate.doctor.rows import Row
from crossgate_checks.decision import Decision, Reason
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.report import report
from crossgate_checks.rules.choice import DEFAULT_REVIEWER_MODELS, pick_reviewers

_NEXT_STEPS = {
    Reason.UNREADABLE: "Try again later.",
    Reason.CHANGES_REQUESTED: "Make the requested changes, push them, and ask that reviewer to look again.",
    Reason.INVALID_POLICY: "Correct the policy file in a pull request that touches nothing else.",
    Reason.DRAFT: "When the work is done, run `gh pr ready`.",
    Reason.NEEDS_REVIEW: "Call pick_reviewer, and ask the app that it names for a review.",
    Reason.NEEDS_PERSON: "Tell the user that this needs a person, and stop. You cannot do that step.",
    Reason.SHARED_HEAD: "Another pull request on the same commit holds this one back. Ask for its status.",
}


@dataclass
class Status:
    verdict: str
    reason: str
    builders: list[str]
    title: str
    next_step: str
    summary: str


@dataclass
class App:
    slug: str
    summon_with_comment: str | None


@dataclass
class Pick:
    builders: list[str]
    models: list[str]
    apps: list[App]
    needs_person: bool


async def status(pull_request: str) -> Status:
    """The gate's verdict on a pull request (OWNER/REPO#N or its URL), and what you can do next.

    It is worked out from GitHub as it is now, so the app, which remembers force-pushes, may be stricter.
    """
    decision = await _decide(pull_request)
    text = report(decision, current_catalog())
    next_step = _NEXT_STEPS.get(decision.reason, "The gate needs nothing more.")
    return Status(
        decision.verdict, decision.reason, list(decision.builders), text.title, next_step, text.summary
    )


async def pick_reviewer(
    pull_request: str | None = None, built_by: list[str] | None = None, models: list[str] | None = None
) -> Pick:
    """Choose a reviewer outside the model families that built a change.

    Give a pull request (OWNER/REPO#N or its URL), or `built_by`, the names of the models that wrote it.
    `models` are those to choose from, best first. `apps` in the answer are those that the gate would count.
    """
    if not pull_request and not built_by:
        raise ToolError("Give pull_request or built_by. `crossgate declare` prints this session's models.")
    catalog, policy = current_catalog(), local_policy(repository_root(".") or ".").policy
    decision = await _decide(pull_request) if pull_request else None
    families = {catalog.family_of(model, policy.models) for model in built_by or ()}
    builders = sorted(families.union(decision.builders if decision else ()))
    in_pairs = decision.in_pairs if decision else policy.unknown_builder == "two-families"
    # Undeclared commits could be by any family, as an unknown builder's could.
    doubted = [UNKNOWN] if decision and decision.undeclared_rule in ("person", "two-families") else []
    chosen = pick_reviewers(
        builders + doubted,
        models or DEFAULT_REVIEWER_MODELS,
        catalog,
        two_families=in_pairs,
        overrides=policy.models,
    )
    apps = [
        App(slug, known.trigger if (known := catalog.reviewer(slug)) else None)
        for slug in (decision.candidates if decision else ())
    ]
    needs_person = not chosen
    if decision:
        has_nobody = decision.reason is Reason.NEEDS_REVIEW and not (apps or decision.review_plan)
        needs_person = decision.reason is Reason.NEEDS_PERSON or has_nobody
    # With no builder declared, no model is known to be independent.
    return Pick(builders, list(chosen) if builders or doubted else [], apps, needs_person)


async def doctor() -> list[Row]:
    """Check that the hooks, commit stamp, rule file and policy work here. Each fault has a fix."""
    return await asyncio.to_thread(examine)


def build_server() -> MCPServer:
    server = MCPServer("crossgate", version=metadata.version("crossgate"), log_level="WARNING")
    for tool in (status, pick_reviewer, doctor):
        server.add_tool(tool, annotations=ToolAnnotations(read_only_hint=True))
    return server


async def _decide(pull_request: str) -> Decision:
    # Imported late, since every session starts this server and few ask about a pull request.
    from crossgate.base.logs import redact
    from crossgate.config.settings import Settings, SettingsError, from_environment
    from crossgate.github.address import Address
    from crossgate.github.errors import GitHubError
    from crossgate.local.check import NotAPullRequestError, check_pull

    try:
        api_url = from_environment(Settings).github_api_url
        token = await asyncio.to_thread(_token, Address.of(api_url).web.partition("://")[2])
        return await check_pull(pull_request, token, api_url)
    except (NotAPullRequestError, SettingsError, GitHubError) as error:
        raise ToolError(redact(str(error))) from None


def _token(host: str) -> str:
    """Hosts pass few variables on to an MCP server, so the login of gh is the usual source."""
    token = next(filter(None, map(os.environ.get, GH_VARIABLES)), "").strip()
    if not token and (gh := shutil.which("gh")):
        asked = [gh, "auth", "token", "--hostname", host]
        token = subprocess.run(asked, input="", capture_output=True, text=True).stdout
    if not token.strip():
        raise ToolError(
            "There is no token to read GitHub with. Ask the user to run `gh auth login` or set GH_TOKEN."
        )
    return token.strip()
