"""Where things are on a developer's machine."""

# ruff: noqa: PTH100, PTH110, PTH111, PTH118, PTH120
import os

RULE_FILE = "AGENTLTL.yaml"
GIT_HOOK, MESSAGE_HOOK = "prepare-commit-msg", "commit-msg"


def nearest(name: str, folder: str) -> str | None:
    """Find `name` in the folder or above it, no higher than the top of its repository."""
    folder = os.path.abspath(folder)
    while not os.path.exists(path := os.path.join(folder, name)):
        parent = os.path.dirname(folder)
        if parent == folder or os.path.exists(os.path.join(folder, ".git")):
            return None
        folder = parent
    return path


def repository_root(folder: str) -> str | None:
    git_folder = nearest(".git", folder)
    return git_folder and os.path.dirname(git_folder)


def state_path(*names: str) -> str:
    """A place for what hooks remember. XDG_STATE_HOME is not read: some hosts hide it from their shell."""
    return os.path.join(os.path.expanduser("~"), ".local", "state", "crossgate", *names)
