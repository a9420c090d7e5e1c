"""Run every benchmark in turn, each in a process of its own. Exits 1 if any misses a target.

A benchmark is a module here with a `main` function. Those that take far longer, or need a model or clones,
are run by name.
"""

import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
ONLY_BY_NAME = {"faults", "real_history", "review_quality"}


def main():
    runnable = (
        path for path in FOLDER.glob("[a-z]*.py") if re.search(r"def main\(", path.read_text("utf-8"))
    )
    missed = []
    for name in sorted({path.stem for path in runnable} - ONLY_BY_NAME):
        print(f"\n== bench.{name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"bench.{name}"], cwd=FOLDER.parent).returncode:
            missed.append(name)
    print(f"\nMissed or failed: {', '.join(missed)}" if missed else "\nEvery target was met.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
