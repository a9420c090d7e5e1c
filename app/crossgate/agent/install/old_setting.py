"""Undoes the global core.hooksPath that the first release set. It hid Git LFS's hooks and the user's own."""

import re
from pathlib import Path

from crossgate.agent.install.hook_places import relay_folder
from crossgate.agent.install.plan import Plan
from crossgate.base.git import ask_git

HARM = "core.hooksPath names Crossgate's old folder, which stops Git LFS uploading and hides other hooks."
LFS_REPAIR = "In each repository that uses Git LFS, run `git lfs install` and `git lfs push --all origin`."

_RELAY = re.compile(
    rb"#!/bin/sh\n(command -v .* hook git prepare-commit-msg .*\n)?"
    + re.escape(b'own="$(git rev-parse --git-common-dir 2>/dev/null)/hooks/${0##*/}"\n')
    + re.escape(b'[ ! -x "$own" ] || exec "$own" "$@"\n')
)


def old_settings() -> list[tuple[str, str]]:
    """Each file of git's settings that names the old folder, and how it spells it."""
    listed = ask_git("config", "--show-origin", "-z", "--get-all", "core.hooksPath") or ""
    fields = listed.split("\0")
    return [
        (origin.removeprefix("file:"), value)
        for origin, value in dict.fromkeys(zip(fields[::2], fields[1::2], strict=False))
        if origin.startswith("file:") and Path(value).expanduser().resolve() == relay_folder()
    ]


def undo(plan: Plan) -> None:
    """Remove the old setting and its hooks. It replaced none of the user's values, so those apply again."""
    settings = old_settings()
    for file, value in settings:
        plan.git_commands.append(
            ("config", "--file", file, "--fixed-value", "--unset-all", "core.hooksPath", value)
        )
    if settings:
        plan.notes.append(f"{HARM} {LFS_REPAIR}")
    for hook in sorted(filter(Path.is_file, relay_folder().glob("*"))):
        if _RELAY.fullmatch(hook.read_bytes()):
            plan.put(hook, None)
        elif settings:
            plan.notes.append(
                f"{hook} is not as Crossgate wrote it. It is kept, but git will no longer run it."
            )
