"""The git hook that stamps commits, beside whatever hooks are already there."""

import os
import re
from contextlib import suppress
from pathlib import Path

from crossgate.agent.install.commands import own_executable, posix
from crossgate.agent.install.hook_places import (
    global_folder,
    hooks_folder,
    own_folder,
    repository_hook,
)
from crossgate.agent.install.plan import File, InstallError, Plan
from crossgate.agent.places import GIT_HOOK, MESSAGE_HOOK, repository_root, state_path
from crossgate.base.git import ask_git, git

_CALL = f"hook git (?:{GIT_HOOK}|{MESSAGE_HOOK})"
_OUR_LINE = re.compile(rf"(?m)^command -v .* {_CALL} .*\n?")
_SHEBANG = "#!/bin/sh\n"
_SHELL_SCRIPT = re.compile(rb"(?!#!)[^\0]*\Z|#!.*\b(ba|da|k|z)?sh\b")
_KEPT_SUFFIX = ".before-crossgate"
_FIRST_RUN_KEPT = f'{_SHEBANG}[ ! -x "$0{_KEPT_SUFFIX}" ] || exec "$0{_KEPT_SUFFIX}" "$@"\n'
_READS_OWN_NAME = re.compile(rb"\$0|argv\[0\]|PROGRAM_NAME|basename", re.IGNORECASE)
# What pre-commit and lefthook rename a hook to when they install their own.
_SET_ASIDE = (".legacy", ".old")
_EXCLUDED = "# Crossgate's stamp hook\n"


def add_to_repository(plan: Plan, root: str, executable: str) -> None:
    hook = repository_hook(root)
    # A line that a session added has a path on this machine, so it is replaced before the hook is committed.
    _add(plan, hook, executable, replace=_unexclude(plan, hook))


def remove_from_repository(plan: Plan, root: str) -> None:
    for hook in {repository_hook(root), hooks_folder(root) / GIT_HOOK, own_folder(root) / GIT_HOOK}:
        if hook.parent != global_folder() or not _is_user_line(plan, hook):
            _remove(plan, hook)
            _remove(plan, hook.with_name(MESSAGE_HOOK))


def add_for_user(plan: Plan, executable: str) -> None:
    """Join the user's own global hooks. Without any, each repository gets the hook when an agent starts."""
    if (folder := global_folder()) and (folder.is_dir() or not folder.exists()):
        with suppress(InstallError):  # The next session reports the cause in its own repository.
            _add_unseen(plan, folder / GIT_HOOK, executable)


def remove_for_user(plan: Plan) -> None:
    if folder := global_folder():
        _remove(plan, folder / GIT_HOOK)
    if added := plan.get(_added_hooks()):
        for line in added.content.splitlines():
            _remove(plan, Path(os.fsdecode(line)))
        plan.put(_added_hooks(), None)


def git_hook_runs(root: str) -> bool:
    first = hooks_folder(root) / GIT_HOOK
    hooks = [first, *[first.parent.parent / GIT_HOOK] * (first.parent.name == "_")]
    return os.access(first, os.X_OK) and any(
        hook.is_file() and _calls_us(hook.read_bytes()) for hook in hooks
    )


def ensure_git_hook(root: str) -> None:
    """Add the hook where git looks for it now. Raises InstallError if it would have to be committed."""
    if not git_hook_runs(root):
        plan_missing_hook(root).apply()


def plan_missing_hook(root: str, name: str = GIT_HOOK) -> Plan:
    if ((folder := hooks_folder(root)).exists() and not folder.is_dir()) or _hooks_are_off(root):
        raise InstallError("core.hooksPath names no folder, which switches every git hook off")
    plan, hook = Plan(), folder / name
    _add_unseen(plan, hook, own_executable())
    plan.edit(_added_hooks(), lambda text: text.replace(f"{hook}\n", "") + f"{hook}\n")
    return plan


def _hooks_are_off(root: str) -> bool:
    return ask_git("config", "core.hooksPath", cwd=root) == ""


def _add_unseen(plan: Plan, hook: Path, executable: str) -> None:
    """Add the line so that `git status` shows nothing, even where the hook is among dotfiles."""
    if place := _place_in_work_tree(hook):
        root, name = place
        if git("--literal-pathspecs", "ls-files", "--", name, cwd=root):
            raise InstallError(f"the hook belongs in {hook}, which is a committed file")
        if ask_git("check-ignore", "--", name, cwd=root) is None:
            if hook.exists():
                raise InstallError(f"the hook belongs in {hook}, which is yet to be committed")
            entry = _exclusion(name)
            plan.edit(_exclude_file(root), lambda text: entry + text.replace(entry, ""))
    _add(plan, hook, executable, replace=True)


def _unexclude(plan: Plan, hook: Path) -> bool:
    if not (place := _place_in_work_tree(hook)):
        return False
    file, entry = _exclude_file(place[0]), _exclusion(place[1])
    if found := os.fsencode(entry) in (plan.get(file) or File(b"", 0)).content:
        plan.edit(file, lambda text: text.replace(entry, ""))
    return found


def _place_in_work_tree(hook: Path) -> tuple[str, str] | None:
    real = hook.resolve()
    root = repository_root(str(real.parent))
    if root is None or ".git" in real.relative_to(root).parts:
        return None
    return root, real.relative_to(root).as_posix()


def _exclude_file(root: str) -> Path:
    return Path(root, git("rev-parse", "--git-path", "info/exclude", cwd=root))


def _exclusion(name: str) -> str:
    return _EXCLUDED + "/" + re.sub(r"([\[*?\\])", r"\\\1", name) + "\n"


def write_lone_hook(folder: str) -> None:
    plan = Plan()
    _add(plan, Path(folder, GIT_HOOK), own_executable(), replace=True)
    plan.apply()


def _add(plan: Plan, hook: Path, executable: str, *, replace: bool = False) -> None:
    file, call = plan.get(hook), f'hook git {hook.name} "$1"'
    advice = f"Have it run `crossgate {call}` for this hook"
    if file and _calls_us(file.content) and not (replace and _has_our_line(file)):
        plan.put(hook, file._replace(mode=file.mode | 0o100) if not _runs_as_it_is(hook, file) else file)
        return
    if hook.is_symlink() and not hook.resolve().name.startswith(hook.name):
        raise InstallError(f"{hook} is a link to a script that other hooks may share. {advice}")
    if file and not (_SHELL_SCRIPT.match(file.content) and _runs_as_it_is(hook, file)):
        if _runs_as_it_is(hook, file) and _READS_OWN_NAME.search(file.content):
            raise InstallError(f"{hook} may depend on its own name, so it cannot be set aside. {advice}")
        if plan.get(_kept(hook)) not in (None, file):
            raise InstallError(f"{hook} must be set aside, but {_kept(hook)} is in the way")
        plan.put(_kept(hook), file)
        plan.put(hook, File(_run_kept(hook).encode(), 0o755))

    def insert(text: str) -> str:
        # At the top, since the script may end in `exit` or `exec`.
        script = _OUR_LINE.sub("", text) or _SHEBANG
        top = script.find("\n") + 1 if script.startswith("#!") else 0
        line = posix(executable, call)
        return f"{script[:top]}{line}\n{script[top:]}"

    plan.edit(hook, insert, mode=0o755)


def _remove(plan: Plan, hook: Path) -> None:
    for script in (hook, *(hook.with_name(hook.name + suffix) for suffix in _SET_ASIDE)):
        if not script.is_file() or not _has_our_line(plan.get(script)):
            continue
        plan.edit(script, lambda text: "" if (rest := _OUR_LINE.sub("", text)) == _SHEBANG else rest)
        if (file := plan.get(script)) and file.content.decode() in (_run_kept(hook), _FIRST_RUN_KEPT):
            plan.put(script, plan.get(_kept(hook)))
            plan.put(_kept(hook), None)
    _unexclude(plan, hook)


def _calls_us(script: bytes) -> bool:
    return re.search(rf"(?m)^(?![ \t]*#).*{_CALL}".encode(), script) is not None


def _run_kept(hook: Path) -> str:
    """Give a script that runs the set-aside hook by its name, since pre-commit changes "$0"."""
    return f'{_SHEBANG}kept="$(dirname "$0")/{_kept(hook).name}"\n[ ! -x "$kept" ] || exec "$kept" "$@"\n'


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


def _added_hooks() -> Path:
    return Path(state_path("added-git-hooks"))
