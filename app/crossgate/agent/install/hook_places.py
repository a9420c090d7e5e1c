"""Where git looks for hooks, and which settings decide that."""

import os
from pathlib import Path

from crossgate.agent.places import GIT_HOOK
from crossgate.base.git import ask_git, git


def hooks_folder(root: str) -> Path:
    """The folder whose hooks git runs now."""
    return Path(root, git("rev-parse", "--git-path", "hooks", cwd=root)).resolve()


def own_folder(root: str) -> Path:
    return Path(root, git("rev-parse", "--git-common-dir", cwd=root), "hooks").resolve()


def relay_folder() -> Path:
    """Where the first release pointed the global core.hooksPath."""
    return Path("~/.config/crossgate/git-hooks").expanduser().resolve()


def chosen_folder(*scope: str, root: str | None = None) -> Path | None:
    """core.hooksPath as the user set it, which may be relative."""
    listed = ask_git(
        "config", *scope, "--includes", "-z", "--type=path", "--get-all", "core.hooksPath", cwd=root
    )
    paths = [Path(value or os.devnull) for value in (listed or "").split("\0")[:-1]]
    return next((path for path in reversed(paths) if path.resolve() != relay_folder()), None)


def global_folder() -> Path | None:
    """The user's own folder of hooks for all repositories."""
    folder = chosen_folder("--global") or chosen_folder("--system")
    return folder.resolve() if folder and folder.is_absolute() else None


def is_per_worktree(root: str) -> bool:
    folder = chosen_folder(root=root)
    return folder is not None and not folder.is_absolute()


def repository_hook(root: str) -> Path:
    """Where `install` puts its line."""
    folder = Path(root, chosen_folder(root=root) or own_folder(root)).resolve()
    # Husky generates a folder of this name, and from it runs the files one level up.
    return (folder.parent if folder.name == "_" else folder) / GIT_HOOK


def deciding_files(root: str) -> list[str]:
    """Every file whose change, creation or removal could stop git from running the hook."""
    asked = [word for name in ("config", "config.worktree", "HEAD") for word in ("--git-path", name)]
    config, of_worktree, head = git("rev-parse", *asked, cwd=root).split("\n")
    shared = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", "config")
    files = [".git", config, of_worktree, "~/.gitconfig", shared, os.environ.get("GIT_CONFIG_GLOBAL", config)]
    fields = git("config", "--list", "--show-origin", "-z", cwd=root).split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        file, (key, _, value) = origin.removeprefix("file:"), setting.partition("\n")
        files.append(file)
        if key.startswith("include"):
            files += [Path(file).parent / Path(value).expanduser(), *[head] * ("onbranch:" in key)]
    # Not resolved, so that a link that is pointed elsewhere is noticed.
    files += [Path(git("rev-parse", "--git-path", "hooks", cwd=root), GIT_HOOK), repository_hook(root)]
    return sorted({str(Path(root) / Path(str(file)).expanduser()) for file in files})
