"""`crossgate audit`'s speed and memory.

git fast-import builds two histories, one four times the other. About a third of the commits have an agent,
in the common forms, with their own session links; people come from a pool of 2,000; one commit in 25 is a
long squash. The real command runs on each. Speed is commits over wall-clock time, start-up and git
included. Memory is the peak of the Python process; git's own walk is not counted.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from bench.attribution import ordinary_message

SIZES = (50_000, 200_000)
TARGET_COMMITS_A_SECOND = 10_000
TARGET_GROWTH_MB = 5
PROSE = "fix add the parser cache retry limit when empty input error file model cursor Claude by with"

# Not getrusage, whose peak starts at that of the process which forked this one.
RUN_AND_REPORT_MEMORY = """
import atexit, pathlib, re, sys
from crossgate.cli import main
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", status.read_text())[1], file=sys.stderr))
main()
"""


def history(size: int) -> Iterator[bytes]:
    chance = random.Random(1)

    def person() -> str:
        number = int(2000 * chance.random() ** 3)
        return f"Person {number} <person{number}@example.com>"

    def message(number: int) -> str:
        prose = [" ".join(chance.choices(PROSE.split(), k=10)) for _ in range(chance.randrange(1, 8))]
        ending = chance.choices([ordinary_message(number), f"Signed-off-by: {person()}", ""], [3, 2, 5])[0]
        return "\n".join([prose[0], "", *prose[1:], "", ending])

    for number in range(size):
        text = message(number)
        if number % 25 == 0:
            text = "\n\n* ".join(message(number + n) for n in range(6))
            text += f"\n\n---------\n\nCo-authored-by: {person()}\n"
        author = "Cursor Agent <cursoragent@cursor.com>" if number % 30 == 0 else person()
        when = f"{1_600_000_000 + number * 600} +0000"
        header = f"commit refs/heads/main\nauthor {author} {when}\ncommitter {person()} {when}\n"
        yield f"{header}data {len(text.encode())}\n{text}\n".encode()


def measure(size: int) -> tuple[float, float]:
    """Commits a second, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", folder], check=True)
        subprocess.run(
            ["git", "fast-import", "--quiet"], input=b"".join(history(size)), cwd=folder, check=True
        )
        command = [sys.executable, "-c", RUN_AND_REPORT_MEMORY, "audit", folder, "--json"]
        start = time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds = time.perf_counter() - start
    counts = json.loads(result.stdout)["history"]
    assert counts["commits"] == size
    print(f"{size:,} commits, {counts['agent'] / size:.0%} with an agent: ", end="")
    return size / seconds, int(result.stderr) / 1024


def main() -> int:
    speeds, peaks = [], []
    for size in SIZES:
        speed, peak = measure(size)
        print(f"{speed:,.0f} a second (target {TARGET_COMMITS_A_SECOND:,}), {peak:.1f} MB")
        speeds.append(speed)
        peaks.append(peak)
    growth = peaks[-1] - peaks[0]
    print(f"Memory growth: {growth:.1f} MB (target {TARGET_GROWTH_MB} MB)")
    return int(min(speeds) < TARGET_COMMITS_A_SECOND or growth > TARGET_GROWTH_MB)


if __name__ == "__main__":
    sys.exit(main())
