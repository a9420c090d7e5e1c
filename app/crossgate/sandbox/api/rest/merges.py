"""REST: the two ways to merge a pull request."""

from aiohttp import web
from msgspec.structs import replace

from crossgate.base.clock import DAY
from crossgate.sandbox.model.accounts import Account
from crossgate.sandbox.model.errors import GitHubRefusalError, not_found
from crossgate.sandbox.model.merges import Order, Task
from crossgate.sandbox.model.payloads import Json
from crossgate.sandbox.model.pull import Pull
from crossgate.sandbox.routing import Call, Routes, reply

_PULL = "/repos/{owner}/{repo}/pulls/{pull_number}"
routes = Routes()


def caller(call: Call) -> str:
    holder = call.token.holder
    return holder.login if isinstance(holder, Account) else f"{call.sandbox.app.slug}[bot]"


def _finished(pull: Pull, status: str, message: str) -> Json:
    commit = {"sha": pull.merge_commit.sha} if status == "merged" and pull.merge_commit else {}
    return {"status": status, "details": {"message": message, **commit}}


def _result(task: Task) -> Json:
    if task.status != "pending":
        return _finished(task.pull, task.status, task.message)
    details = {
        "message": task.message,
        "uuid": task.uuid,
        "merge_method": task.order.merge_method,
        "merge_action": task.order.merge_action,
        "expected_head_sha": task.order.sha,
        "bypass_rules": task.order.bypass_rules,
    }
    return {"status": "pending", "details": details}


def _pull_to_merge_later(call: Call) -> Pull:
    if call.sandbox.enterprise:
        raise not_found()
    return call.pull("contents", "write")


@routes.add("PUT", _PULL + "/merge")
def merge_pull(call: Call) -> Json:
    pull = call.pull("contents", "write")
    if pull.stack and not call.sandbox.enterprise:
        raise GitHubRefusalError("A stacked pull request must be merged asynchronously", 405)
    pull.repository.merges.merge(pull, replace(call.json(Order), bypass_rules=True), caller(call))
    sha = pull.repository.branches[pull.base].sha
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@routes.add("PUT", _PULL + "/merge-async", status=202)
def merge_pull_async(call: Call) -> Json | web.Response:
    pull, order = _pull_to_merge_later(call), call.json(Order)
    merges = pull.repository.merges
    if pull.state == "MERGED":
        return reply(_finished(pull, "merged", "The pull request is already merged."))
    if merges.is_queued(pull):
        return reply(_finished(pull, "enqueued", "The pull request is already in the merge queue."))
    if pull.state != "OPEN" or pull.draft:
        return reply(_finished(pull, "failed", "The pull request is closed or a draft."), 400)
    if earlier := next((task for task in merges.pending if task.pull is pull), None):
        return reply(_result(earlier), 409)
    task = Task(pull, replace(order, sha=order.sha or pull.head.sha), caller(call), call.sandbox.clock.second)
    merges.tasks[task.uuid] = task
    accepted = _result(task)
    if not merges.holding:
        merges.run()
    return accepted


@routes.add("GET", _PULL + "/merge-async/{uuid}")
def get_merge_result(call: Call) -> Json:
    pull = _pull_to_merge_later(call)
    task = pull.repository.merges.tasks.get(call.http.match_info["uuid"])
    if task is None or task.pull is not pull or task.at + DAY <= call.sandbox.clock():
        raise not_found()
    return _result(task)
