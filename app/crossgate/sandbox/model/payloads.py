"""Accounts, repositories and commits as REST and webhooks show them, at full size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from crossgate.sandbox.clock import JUNE_2026, timestamp
from crossgate.sandbox.git import NO_COMMIT, Commit, object_id
from crossgate.sandbox.model.accounts import GHOST, Account
from crossgate.sandbox.model.diffs import FileDiff

if TYPE_CHECKING:
    from crossgate.sandbox.model.apps import App, Installation
    from crossgate.sandbox.model.owner import Owner, Team
    from crossgate.sandbox.model.records import Push
    from crossgate.sandbox.model.repository import Repository
    from crossgate.sandbox.world import Sandbox

Json = dict[str, Any]
MAX_PUSH_COMMITS = 2048

# Each becomes NAME_url. The path is the name unless one follows the colon.
USER_LINKS = """followers following:following{/other_user} gists:gists{/gist_id} subscriptions repos
    starred:starred{/owner}{/repo} organizations:orgs events:events{/privacy} received_events"""
ORGANISATION_LINKS = (
    "repos events hooks issues members:members{/member} public_members:public_members{/member}"
)
REPOSITORY_LINKS = """forks keys:keys{/key_id} collaborators:collaborators{/collaborator} teams hooks
    events tags issue_events:issues/events{/number} assignees:assignees{/user} branches:branches{/branch}
    blobs:git/blobs{/sha} git_tags:git/tags{/sha} git_refs:git/refs{/sha} trees:git/trees{/sha} stargazers
    statuses:statuses/{sha} contributors subscribers subscription commits:commits{/sha} merges downloads
    git_commits:git/commits{/sha} comments:comments{/number} issue_comment:issues/comments{/number}
    contents:contents/{+path} compare:compare/{base}...{head} archive:{archive_format}{/ref} deployments
    issues:issues{/number} pulls:pulls{/number} milestones:milestones{/number} labels:labels{/name}
    notifications:notifications{?since,all,participating} releases:releases{/id} languages"""
REPOSITORY_SETTINGS: Json = {
    **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
    **dict.fromkeys(("size", "stargazers_count", "watchers_count", "watchers", "forks_count", "forks"), 0),
    **dict.fromkeys(("open_issues_count", "open_issues"), 0),
    **dict.fromkeys(("has_issues", "has_projects", "has_downloads", "has_wiki", "allow_forking"), True),
    **dict.fromkeys(("has_pages", "has_discussions", "disabled", "is_template"), False),
    "web_commit_signoff_required": False,
    "topics": [],
}


@lru_cache(maxsize=512)
def links(url: str, names: str) -> Json:
    pairs = (entry.partition(":") for entry in names.split())
    return {"url": url} | {f"{name}_url": f"{url}/{path or name}" for name, _, path in pairs}


def user(sandbox: Sandbox, account: Account) -> Json:
    account = GHOST if account.deleted else account
    return {
        "login": account.rest_login,
        "id": account.id,
        "node_id": f"{account.kind[0]}_{account.id}",
        "avatar_url": f"{sandbox.url}/avatars/{account.id}",
        "gravatar_id": "",
        "html_url": f"{sandbox.url}/{'apps/' * account.is_bot}{account.login}",
        **links(f"{sandbox.api_url}/users/{account.rest_login}", USER_LINKS),
        "type": account.kind,
        "site_admin": False,
    }


def organisation(owner: Owner) -> Json:
    sandbox, account = owner.sandbox, owner.account
    return {
        "login": account.login,
        "id": account.id,
        "node_id": f"O_{account.id}",
        **links(f"{sandbox.api_url}/orgs/{account.login}", ORGANISATION_LINKS),
        "avatar_url": f"{sandbox.url}/avatars/{account.id}",
        "description": None,
    }


def membership(owner: Owner, account: Account) -> Json:
    url = organisation(owner)["url"]
    return {
        "url": f"{url}/memberships/{account.login}",
        "state": "inactive",
        "role": "unaffiliated",
        "organization_url": url,
        "user": user(owner.sandbox, account),
    }


def team(team: Team) -> Json:
    return {"id": team.id, "node_id": f"T_{team.id}", "name": team.name, "slug": team.name.lower()}


def rights(role: str) -> Json:
    return {"pull": role != "none", "push": role in ("write", "maintain", "admin"), "admin": role == "admin"}


def app(sandbox: Sandbox, app: App) -> Json:
    return {
        "id": app.id,
        "client_id": app.client_id,
        "slug": app.slug,
        "node_id": f"A_{app.id}",
        "owner": user(sandbox, sandbox.accounts["admin"]),
        "name": app.slug,
        "description": None,
        "external_url": sandbox.url,
        "html_url": f"{sandbox.url}/apps/{app.slug}",
        "created_at": timestamp(JUNE_2026),
        "updated_at": timestamp(JUNE_2026),
        "permissions": app.permissions,
        # GitHub's description of an app has no names for these two.
        "events": sorted(app.events - {"installation_target", "merge_group"}),
    }


def installation(installation: Installation) -> Json:
    sandbox, account = installation.sandbox, installation.owner.account
    suspended = installation.suspended_at is not None
    return {
        "id": installation.id,
        "account": user(sandbox, account),
        "repository_selection": installation.selection,
        "access_tokens_url": f"{sandbox.api_url}/app/installations/{installation.id}/access_tokens",
        "repositories_url": f"{sandbox.api_url}/installation/repositories",
        "html_url": f"{sandbox.url}/settings/installations/{installation.id}",
        "app_id": sandbox.app.id,
        "app_slug": sandbox.app.slug,
        "target_id": account.id,
        "target_type": account.kind,
        "permissions": installation.permissions,
        "events": sorted(sandbox.app.events),
        "created_at": timestamp(installation.created_at),
        "updated_at": timestamp(installation.suspended_at or installation.created_at),
        "single_file_name": None,
        "suspended_by": user(sandbox, sandbox.accounts["admin"]) if suspended else None,
        "suspended_at": timestamp(installation.suspended_at),
    }


def api_url(repository: Repository) -> str:
    return f"{repository.sandbox.api_url}/repos/{repository.full_name}"


def web_url(repository: Repository) -> str:
    return f"{repository.sandbox.url}/{repository.full_name}"


def short_repository(repository: Repository) -> Json:
    return {
        "id": repository.id,
        "node_id": f"R_{repository.id}",
        "name": repository.name,
        "full_name": repository.full_name,
        "private": repository.private,
    }


def repository(repository: Repository) -> Json:
    web = web_url(repository)
    return {
        **short_repository(repository),
        "owner": user(repository.sandbox, repository.owner.account),
        "html_url": web,
        "fork": repository.parent is not None,
        **links(api_url(repository), REPOSITORY_LINKS),
        "created_at": timestamp(repository.created_at),
        "updated_at": timestamp(repository.pushed_at),
        "pushed_at": timestamp(repository.pushed_at),
        **dict.fromkeys(("git_url", "ssh_url", "clone_url", "svn_url"), f"{web}.git"),
        **REPOSITORY_SETTINGS,
        "archived": repository.archived,
        "visibility": "private" if repository.private else "public",
        "default_branch": repository.default_branch,
    }


def commit_id(repository: Repository, commit: Commit) -> str:
    return f"C_{repository.id}_{commit.sha}"


def short_commit(commit: Commit) -> Json:
    return {
        "id": commit.sha,
        "tree_id": commit.tree_id,
        "message": commit.message,
        "timestamp": timestamp(commit.committed_at),
        "author": commit.author._asdict(),
        "committer": commit.committer._asdict(),
    }


def commit(repository: Repository, commit: Commit) -> Json:
    sandbox, api = repository.sandbox, api_url(repository)
    author, committer = (
        sandbox.accounts.with_address(who.email) for who in (commit.author, commit.committer)
    )
    return {
        "sha": commit.sha,
        "node_id": commit_id(repository, commit),
        "commit": {
            "author": commit.author._asdict() | {"date": timestamp(commit.authored_at)},
            "committer": commit.committer._asdict() | {"date": timestamp(commit.committed_at)},
            "message": commit.message,
            "tree": {"sha": commit.tree_id, "url": f"{api}/git/trees/{commit.tree_id}"},
            "url": f"{api}/git/commits/{commit.sha}",
            "comment_count": 0,
        },
        "url": f"{api}/commits/{commit.sha}",
        "html_url": f"{web_url(repository)}/commit/{commit.sha}",
        "comments_url": f"{api}/commits/{commit.sha}/comments",
        "author": author and user(sandbox, author),
        "committer": committer and user(sandbox, committer),
        "parents": [{"sha": parent.sha, "url": f"{api}/commits/{parent.sha}"} for parent in commit.parents],
    }


def file(repository: Repository, head: Commit, file: FileDiff) -> Json:
    added, removed = file.count(b"+"), file.count(b"-")
    optional = {"patch": file.patch, "previous_filename": file.previous_path}
    return {
        "sha": object_id("blob", (file.old or b"") if file.new is None else file.new),
        "filename": file.path,
        "status": file.status,
        "additions": added,
        "deletions": removed,
        "changes": added + removed,
        "blob_url": f"{web_url(repository)}/blob/{head.sha}/{file.path}",
        "raw_url": f"{web_url(repository)}/raw/{head.sha}/{file.path}",
        "contents_url": f"{api_url(repository)}/contents/{file.path}?ref={head.sha}",
    } | {key: value for key, value in optional.items() if value}


def ends(push: Push) -> Json:
    return {
        "ref": f"refs/heads/{push.branch}",
        "before": push.before.sha if push.before else NO_COMMIT,
        "after": push.after.sha if push.after else NO_COMMIT,
    }


def _pushed_commits(target: Repository, commits: Sequence[Commit]) -> Iterator[Json]:
    # One running set of paths, since a long push cannot afford a tree for each commit.
    present = set(commits[0].parents[0].tree) if commits and commits[0].parents else set()
    for commit in commits:
        paths: Json = {"added": [], "removed": [], "modified": []}
        for path, content in commit.edits.items():
            paths["removed" if content is None else "modified" if path in present else "added"].append(path)
        present.update(paths["added"])
        present.difference_update(paths["removed"])
        yield (
            short_commit(commit) | {"distinct": True, "url": f"{web_url(target)}/commit/{commit.sha}"} | paths
        )


def push(target: Repository, push: Push, added: tuple[Commit, ...]) -> Json:
    fields = ends(push)
    return fields | {
        "created": push.before is None,
        "deleted": push.after is None,
        "forced": push.kind == "force_push",
        "base_ref": None,
        "compare": f"{web_url(target)}/compare/{fields['before'][:12]}...{fields['after'][:12]}",
        "commits": list(_pushed_commits(target, added[:MAX_PUSH_COMMITS])),
        "head_commit": push.after and next(_pushed_commits(target, [push.after])),
        "pusher": {"name": push.by.rest_login, "email": push.by.signature.email},
        # In this event alone, these two times are numbers.
        "repository": repository(target) | {"created_at": target.created_at, "pushed_at": target.pushed_at},
    }
