"""Let the app merge on a sandbox."""

from crossgate.sandbox.world import Sandbox


def allow_merging(sandbox: Sandbox) -> None:
    """Give the app and its installations what set-up asks for when merging is chosen."""
    permissions = {"actions": "read", "contents": "write", "pull_requests": "write"}
    sandbox.app.permissions |= permissions
    sandbox.app.events.add("status")
    for installation in sandbox.installations.values():
        installation.accept_permissions(**permissions)
