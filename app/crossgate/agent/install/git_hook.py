"""The git hook that stamps commits, beside whatever hooks are already there."""

import os
import re
from pathlib import Path

from crossgate.agent.git import ask_git, git
from crossgate.agent.hook import GIT_HOOK
from crossgate.agent.install.commands import own_executable, posix
from crossgate.agent.install.plan import File, InstallError, Plan
from crossgate.agent.places import state_path

_CALL = f"hook git {GIT_HOOK}"
_OUR_LINE = re.compile(rf"(?m)^command -v .* {_CALL} .*\n?")
_SHEBANG = "#!/bin/sh\n"
_SHELL_SCRIPT = re.compile(rb"(?!#!)[^\0]*\Z|#!.*\b(ba|da|k|z)?sh\b")
_KEPT_SUFFIX = ".before-crossgate"
_RUN_KEPT = f'{_SHEBANG}[ ! -x "$0{_KEPT_SUFFIX}" ] || exec "$0{_KEPT_SUFFIX}" "$@"\n'

# A global core.hooksPath hides each repository's own hooks, so each of these passes the call on.
# Left out are those whose mere presence changes what git does, such as push-to-checkout.
_RELAYED = f"""
    applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit {GIT_HOOK} commit-msg
    post-commit pre-rebase post-checkout post-merge pre-push pre-receive update post-receive post-update
    reference-transaction pre-auto-gc post-rewrite sendemail-validate post-index-change
""".split()
_RELAY = (
    f'{_SHEBANG}own="$(git rev-parse --git-common-dir 2>/dev/null)/hooks/${{0##*/}}"\n'
    '[ ! -x "$own" ] || exec "$own" "$@"\n'
)


def add_to_repository(plan: Plan, root: str, executable: str) -> None:
    _add(plan, repository_hook(root), executable)


def remove_from_repository(plan: Plan, root: str) -> None:
    for hook in {repository_hook(root), _hooks_folder(root) / GIT_HOOK, _own_folder(root) / GIT_HOOK}:
        if hook.parent not in (_relay_folder(), _global_folder()) or not _is_user_line(plan, hook):
            _remove(plan, hook)


def add_for_user(plan: Plan, executable: str) -> None:
    folder = _global_folder()
    if folder is None:
        folder = _relay_folder()
        plan.git_commands.append(("config", "--global", "core.hooksPath", str(folder)))
    if folder == _relay_folder():
        for name in _RELAYED:
            plan.put(folder / name, plan.get(folder / name) or File(_RELAY.encode(), 0o755))
    # A relative path names a folder in each repository, which the session's first hook attends to.
    if folder.is_absolute():
        _add(plan, folder / GIT_HOOK, executable, replace=True)


def remove_for_user(plan: Plan) -> None:
    if (folder := _global_folder()) and folder.is_absolute():
        _remove(plan, folder / GIT_HOOK)
    if folder == _relay_folder():
        plan.git_commands.append(("config", "--global", "--unset", "core.hooksPath"))
    for name in _RELAYED:
        plan.edit(_relay_folder() / name, lambda text: "" if _OUR_LINE.sub("", text) == _RELAY else text)
    if added := plan.get(_added_hooks()):
        for line in added.content.splitlines():
            _remove(plan, Path(os.fsdecode(line)))
        plan.put(_added_hooks(), None)


def repository_hook(root: str) -> Path:
    folder = _hooks_folder(root)
    if folder == _relay_folder():
        folder = _own_folder(root)
    elif folder.name == "_":  # Husky generates this folder, and from it runs the files one level up.
        folder = folder.parent
    return folder / GIT_HOOK


def git_hook_runs(root: str) -> bool:
    first = _hooks_folder(root) / GIT_HOOK
    hooks = [hook for hook in (first, repository_hook(root)) if hook.is_file()]
    return os.access(first, os.X_OK) and any(_CALL.encode() in hook.read_bytes() for hook in hooks)


def ensure_git_hook(root: str) -> bool:
    """Add the hook if that needs no commit: a clone has no git hooks, and husky hides the user's."""
    if git_hook_runs(root):
        return True
    hook = _hooks_folder(root) / GIT_HOOK
    if hook.parent != _own_folder(root) and ask_git("check-ignore", str(hook), cwd=root) is None:
        return False
    plan = Plan()
    try:
        _add(plan, hook, own_executable())
        plan.edit(_added_hooks(), lambda text: text.replace(f"{hook}\n", "") + f"{hook}\n")
        plan.apply()
    except (InstallError, OSError):
        return False
    return True


def write_lone_hook(folder: str) -> None:
    plan = Plan()
    _add(plan, Path(folder, GIT_HOOK), own_executable(), replace=True)
    plan.apply()


def _add(plan: Plan, hook: Path, executable: str, *, replace: bool = False) -> None:
    file = plan.get(hook)
    if file and _CALL.encode() in file.content and not (replace and _has_our_line(file)):
        plan.put(hook, file._replace(mode=file.mode | 0o100) if not _runs_as_it_is(hook, file) else file)
        return
    if hook.is_symlink() and not hook.resolve().name.startswith(GIT_HOOK):
        raise InstallError(
            f"{hook} is a link to a script that other hooks may share. "
            f'Have it run `crossgate {_CALL} "$1"` for this hook'
        )
    if file and not (_SHELL_SCRIPT.match(file.content) and _runs_as_it_is(hook, file)):
        if plan.get(_kept(hook)):
            raise InstallError(f"{hook} must be set aside, but {_kept(hook)} is in the way")
        plan.put(_kept(hook), file)
        plan.put(hook, File(_RUN_KEPT.encode(), 0o755))

    def insert(text: str) -> str:
        # At the top, since the script may end in `exit` or `exec`.
        script = _OUR_LINE.sub("", text) or _SHEBANG
        top = script.find("\n") + 1 if script.startswith("#!") else 0
        line = posix(executable, f'{_CALL} "$1"')
        return f"{script[:top]}{line}\n{script[top:]}"

    plan.edit(hook, insert, mode=0o755)


def _remove(plan: Plan, hook: Path) -> None:
    if not hook.is_file() or not _has_our_line(plan.get(hook)):
        return
    plan.edit(hook, lambda text: "" if (rest := _OUR_LINE.sub("", text)) == _SHEBANG else rest)
    if (file := plan.get(hook)) and file.content == _RUN_KEPT.encode():
        plan.put(hook, plan.get(_kept(hook)))
        plan.put(_kept(hook), None)


def _has_our_line(file: File | None) -> bool:
    return bool(file and _OUR_LINE.search(file.content.decode(errors="replace")))


def _is_user_line(plan: Plan, hook: Path) -> bool:
    file = plan.get(hook)
    return file is not None and b"command -v crossgate " not in file.content


def _runs_as_it_is(hook: Path, file: File) -> bool:
    """Git skips a hook that is not executable. Husky and Windows do not look."""
    return bool(file.mode & 0o100) or (hook.parent / "_").is_dir() or os.name == "nt"


def _kept(hook: Path) -> Path:
    return hook.with_name(hook.name + _KEPT_SUFFIX)


def _hooks_folder(root: str) -> Path:
    return Path(root, git("rev-parse", "--git-path", "hooks", cwd=root)).resolve()


def _own_folder(root: str) -> Path:
    return Path(root, git("rev-parse", "--git-common-dir", cwd=root), "hooks").resolve()


def _global_folder() -> Path | None:
    for scope in ("--global", "--system"):
        if value := ask_git("config", scope, "--includes", "--type=path", "core.hooksPath"):
            return Path(value).resolve() if Path(value).is_absolute() else Path(value)
    return None


def _relay_folder() -> Path:
    return Path("~/.config/crossgate/git-hooks").expanduser().resolve()


def _added_hooks() -> Path:
    return Path(state_path("added-git-hooks"))
