"""How long the largest CODEOWNERS takes against the largest pull request: 3 MB, and 3,000 paths.

Each file is generated in one style. Every path is owned by a line of its own, spread through the file, so all
of it is read and no answer can be reused. Figures are CPU time, from bytes to owners, with nothing cached.
"""

import re
import sys
import time

from bench.figures import Figures
from crossgate_checks.owners.file import MAX_BYTES, read_code_owners

PATHS = 3000
# A line's pattern, and a path that it owns.
STYLES = {
    "folders": ("/services/group{g}/part{n}/", "services/group{g}/part{n}/src/main.py"),
    "folders with wildcards": ("/services/part{n}/**/*.py", "services/part{n}/src/store/main.py"),
    "names at any depth": ("**/part{n}/", "services/group{g}/part{n}/src/main.py"),
    "endings": ("*.kind{n}", "services/group{g}/src/main.kind{n}"),
    "wildcards on both sides": ("*_part{n}_*", "services/group{g}/src/test_part{n}_store.py"),
}


def generated(pattern, path):
    lines, size = [], 0
    while True:
        n = len(lines)
        line = f"{pattern.format(n=n, g=n % 97)} @acme/team-{n % 500}\n"
        if (size := size + len(line)) > MAX_BYTES:
            break
        lines.append(line)
    chosen = range(0, n, n // PATHS)[:PATHS]
    return "".join(lines).encode(), {path.format(n=n, g=n % 97): (f"acme/team-{n % 500}",) for n in chosen}


def main():
    figures = Figures()
    for name, style in STYLES.items():
        content, expected = generated(*style)
        re.purge()
        began = time.process_time()
        found = read_code_owners("CODEOWNERS", content, expected)
        seconds = time.process_time() - began
        assert {path: each.owners for each in found.owned for path in each.paths} == expected, found.fault
        figures.under(f"3 MB of {name} against 3,000 paths", seconds, 1, "s")
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
