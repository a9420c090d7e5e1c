"""How installed hooks call Crossgate. Where it is missing or broken they do nothing, and succeed."""

import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

# Files that may be committed cannot name a path on one person's machine.
ON_PATH = "crossgate"


def own_executable() -> str:
    if Path(sys.argv[0]).stem == ON_PATH:
        return str(Path(sys.argv[0]).absolute())
    return shutil.which(ON_PATH, path=sysconfig.get_path("scripts")) or ON_PATH


def posix(executable: str, arguments: str) -> str:
    program = shlex.quote(executable)
    return f"command -v {program} >/dev/null 2>&1 && {program} {arguments} || true"


def powershell(executable: str, arguments: str) -> str:
    program = "'{}'".format(executable.replace("'", "''"))
    return f"if (Get-Command {program} -ErrorAction SilentlyContinue) {{ & {program} {arguments} }}; exit 0"
