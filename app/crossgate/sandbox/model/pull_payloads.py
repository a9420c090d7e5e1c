"""Pull requests, reviews, comments and checks as REST and webhooks show them, at full size."""

from __future__ import annotations

from typing import TYPE_CHECKING
from zlib import crc32

from crossgate.sandbox.clock import timestamp
from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.payloads import Json, api_url, user, web_url

if TYPE_CHECKING:
    from crossgate.sandbox.model.checks import CheckRun, CheckSuite
    from crossgate.sandbox.model.pull import Pull
    from crossgate.sandbox.model.records import Comment, Review
    from crossgate.sandbox.model.repository import Repository

# A private member looks like this too, so it says nothing about access.
ASSOCIATION = "CONTRIBUTOR"
REACTIONS = ("total_count", "+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket")


def label(repository: Repository, name: str) -> Json:
    number = crc32(name.encode())
    return {
        "id": number,
        "node_id": f"LA_{number}",
        "url": f"{api_url(repository)}/labels/{name}",
        "name": name,
        "color": "ededed",
        "default": False,
        "description": None,
        "archived_at": None,
        "archived_by": None,
    }


def _shared_with_issue(pull: Pull) -> Json:
    assignees = [user(pull.sandbox, account) for account in pull.assignees]
    return {
        "id": pull.id,
        "node_id": f"PR_{pull.repository.id}_{pull.number}",
        "html_url": f"{web_url(pull.repository)}/pull/{pull.number}",
        "number": pull.number,
        "state": "open" if pull.state == "OPEN" else "closed",
        "locked": False,
        "title": pull.title,
        "user": user(pull.sandbox, pull.author),
        "body": pull.body or None,
        "created_at": timestamp(pull.created_at),
        "updated_at": timestamp(pull.updated_at),
        "closed_at": timestamp(pull.closed_at),
        "assignee": next(iter(assignees), None),
        "assignees": assignees,
        "labels": [label(pull.repository, name) for name in pull.labels],
        "milestone": None,
        "draft": pull.draft,
        "author_association": ASSOCIATION,
        "active_lock_reason": None,
    }


def _end(repository: Repository, branch: str, sha: str) -> Json:
    described = payloads.repository(repository)
    label = f"{repository.owner.account.login}:{branch}"
    return {"label": label, "ref": branch, "sha": sha, "user": described["owner"], "repo": described}


def short_pull_request(pull: Pull) -> Json:
    api, fields = api_url(pull.repository), _shared_with_issue(pull)
    url, issue = f"{api}/pulls/{pull.number}", f"{api}/issues/{pull.number}"
    related = {
        "issue": issue,
        "comments": f"{issue}/comments",
        "review_comments": f"{url}/comments",
        "review_comment": f"{api}/pulls/comments{{/number}}",
        "commits": f"{url}/commits",
        "statuses": f"{api}/statuses/{pull.head.sha}",
    }
    every_link = {"self": url, "html": fields["html_url"], **related}
    return fields | {
        "url": url,
        "diff_url": f"{fields['html_url']}.diff",
        "patch_url": f"{fields['html_url']}.patch",
        **{f"{name}_url": link for name, link in related.items()},
        "merged_at": timestamp(pull.closed_at) if pull.merge_commit else None,
        "merge_commit_sha": pull.merge_commit and pull.merge_commit.sha,
        "requested_reviewers": [],
        "requested_teams": [],
        "head": _end(pull.source, pull.branch, pull.head.sha),
        "base": _end(pull.repository, pull.base, pull.base_commit.sha),
        "_links": {name: {"href": link} for name, link in every_link.items()},
        "auto_merge": None,
    }


def pull_request(pull: Pull) -> Json:
    return short_pull_request(pull) | {
        "merged": pull.state == "MERGED",
        "mergeable": None,
        "rebaseable": None,
        "mergeable_state": "unknown",
        "merged_by": pull.merged_by and user(pull.sandbox, pull.merged_by),
        "comments": len(pull.comments),
        "review_comments": 0,
        "maintainer_can_modify": pull.from_fork,
        "commits": len(pull.commits),
        "additions": sum(file.count(b"+") for file in pull.files),
        "deletions": sum(file.count(b"-") for file in pull.files),
        "changed_files": len(pull.files),
    }


def review(pull: Pull, review: Review) -> Json:
    html = f"{web_url(pull.repository)}/pull/{pull.number}#pullrequestreview-{review.id}"
    url = f"{api_url(pull.repository)}/pulls/{pull.number}"
    return {
        "id": review.id,
        "node_id": f"PRR_{review.id}",
        "user": user(pull.sandbox, review.author),
        "body": review.body,
        "commit_id": review.commit.sha,
        "submitted_at": timestamp(review.submitted_at),
        "state": review.state,
        "html_url": html,
        "pull_request_url": url,
        "author_association": ASSOCIATION,
        "_links": {"html": {"href": html}, "pull_request": {"href": url}},
    }


def review_event(pull: Pull, submitted: Review) -> Json:
    described = review(pull, submitted) | {"state": submitted.state.lower(), "body": submitted.body or None}
    return {"review": described, "pull_request": short_pull_request(pull)}


def _reactions(url: str) -> Json:
    return {"url": f"{url}/reactions"} | dict.fromkeys(REACTIONS, 0)


def comment(pull: Pull, comment: Comment) -> Json:
    url = f"{api_url(pull.repository)}/issues/comments/{comment.id}"
    return {
        "url": url,
        "html_url": f"{web_url(pull.repository)}/pull/{pull.number}#issuecomment-{comment.id}",
        "issue_url": f"{api_url(pull.repository)}/issues/{pull.number}",
        "id": comment.id,
        "node_id": f"IC_{comment.id}",
        "user": user(pull.sandbox, comment.author),
        "created_at": timestamp(comment.created_at),
        "updated_at": timestamp(comment.last_edited_at or comment.created_at),
        "author_association": ASSOCIATION,
        "body": comment.body,
        "reactions": _reactions(url),
        "performed_via_github_app": None,
    }


def comment_event(pull: Pull, posted: Comment) -> Json:
    api, issue = api_url(pull.repository), _shared_with_issue(pull)
    url = f"{api}/issues/{pull.number}"
    issue |= payloads.links(url, "labels:labels{/name} comments events timeline") | {
        "repository_url": api,
        "comments": len(pull.comments),
        "pull_request": {"url": f"{api}/pulls/{pull.number}", "html_url": issue["html_url"]},
        "reactions": _reactions(url),
    }
    return {"issue": issue, "comment": comment(pull, posted)}


def _pulls_of(repository: Repository, suite: CheckSuite) -> list[Json]:
    """Those from forks are never listed."""
    api = api_url(repository)
    home = {"id": repository.id, "url": api, "name": repository.name}
    return [
        {
            "url": f"{api}/pulls/{pull.number}",
            "id": pull.id,
            "number": pull.number,
            "head": {"ref": pull.branch, "sha": pull.head.sha, "repo": home},
            "base": {"ref": pull.base, "sha": pull.base_commit.sha, "repo": home},
        }
        for pull in repository.pulls.values()
        if (pull.head is suite.commit or pull.branch == suite.branch)
        and pull.state == "OPEN"
        and not pull.from_fork
    ]


def check_suite(repository: Repository, suite: CheckSuite) -> Json:
    url = f"{api_url(repository)}/check-suites/{suite.id}"
    return {
        "id": suite.id,
        "node_id": f"CS_{suite.id}",
        "head_branch": suite.branch,
        "head_sha": suite.commit.sha,
        "status": "queued",
        "conclusion": None,
        "url": url,
        "before": None,
        "after": suite.commit.sha,
        "pull_requests": _pulls_of(repository, suite),
        "app": payloads.app(repository.sandbox, suite.app),
        "created_at": timestamp(suite.created_at),
        "updated_at": timestamp(suite.created_at),
        "latest_check_runs_count": len(suite.latest_runs),
        "check_runs_url": f"{url}/check-runs",
        "head_commit": payloads.short_commit(suite.commit),
    }


def check_run(repository: Repository, run: CheckRun) -> Json:
    url, suite = f"{api_url(repository)}/check-runs/{run.id}", check_suite(repository, run.suite)
    return {
        "id": run.id,
        "name": run.name,
        "node_id": f"CR_{run.id}",
        "head_sha": run.sha,
        "external_id": run.external_id,
        "url": url,
        "html_url": f"{web_url(repository)}/runs/{run.id}",
        "details_url": run.details_url or repository.sandbox.url,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": timestamp(run.started_at),
        "completed_at": timestamp(run.completed_at),
        "output": {
            "title": run.title,
            "summary": run.summary,
            "text": run.text,
            "annotations_count": 0,
            "annotations_url": f"{url}/annotations",
        },
        "check_suite": suite,
        "app": suite["app"],
        "pull_requests": suite["pull_requests"],
    }
