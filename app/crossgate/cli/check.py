"""`crossgate check`: the verdict for a real pull request."""

import asyncio
import os
from typing import Annotated

import msgspec
import typer
from rich.console import Console
from rich.markdown import Markdown

from crossgate.base.logs import redact
from crossgate.cli.refusals import refuse
from crossgate.config.catalog import current_catalog
from crossgate.config.settings import Settings, SettingsError, from_environment
from crossgate.github.errors import GitHubError
from crossgate.local.check import NotAPullRequestError, check_pull
from crossgate_checks.decision import Decision, Verdict, unreadable
from crossgate_checks.report import report


def command(
    pull_request: Annotated[str, typer.Argument(help="OWNER/REPO#N, or the pull request's address.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show the verdict for a real pull request, read with GH_TOKEN. It writes nothing and has no history.

    Exits 0 with any verdict, 1 if GitHub cannot be read, and 2 if the arguments or settings are wrong.
    """
    token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
    if not token:
        refuse("set GH_TOKEN to a token that can read the repository, for example with `gh auth token`")
    if not (token.isascii() and token.isprintable()) or " " in token:
        refuse("GH_TOKEN must hold the token alone, with no spaces, line breaks or curly quotes")
    try:
        decision = asyncio.run(check_pull(pull_request, token, from_environment(Settings).github_api_url))
    except (NotAPullRequestError, SettingsError) as error:
        refuse(str(error))
    except GitHubError as error:
        cause = redact(str(error).replace(token, "[redacted]"))
        typer.echo(f"crossgate: {cause}", err=True)
        if as_json:
            _print_json(msgspec.structs.replace(unreadable(cause), has_history=False))
        raise typer.Exit(1) from None
    if as_json:
        _print_json(decision)
        return
    text, console = report(decision, current_catalog()), Console()
    colour = {Verdict.PASS: "green", Verdict.WAIT: "yellow"}.get(decision.verdict, "red")
    console.print(f"{decision.verdict} ({decision.reason}): {text.title}\n", style=colour, markup=False)
    console.print(Markdown(text.summary, hyperlinks=False))


def _print_json(decision: Decision) -> None:
    text = report(decision, current_catalog())
    fields = {
        "verdict": decision.verdict,
        "reason": decision.reason,
        "builders": decision.builders,
        "reviews": {str(review.reviewer): review.standing for review in decision.reviews},
        "title": text.title,
        "summary": text.summary,
        "has_history": decision.has_history,
    }
    typer.echo(msgspec.json.encode(fields))
