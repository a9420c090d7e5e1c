"""Runs the real command."""

import os
import subprocess
import sys
from pathlib import Path

CROSSGATE = Path(sys.executable).with_name("crossgate")


def crossgate(*arguments, stdin=b"", **variables):
    """The exit status, the output and the errors."""
    result = subprocess.run(
        [CROSSGATE, *arguments], input=stdin, capture_output=True, env=os.environ | variables
    )
    return result.returncode, result.stdout.decode(), result.stderr.decode()
