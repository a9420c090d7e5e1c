"""`crossgate backtest`'s speed and memory.

git fast-import builds a repository with 20,000 files and 20,000 merged pull requests of three commits, each
with its refs/pull head. Most are squashed, one in ten has a merge commit, and one in five first merged the
default branch in. The policy is the autonomous preset with code owners. The real command runs on the
newest 300, and on ten times as many. Time is wall-clock, start-up and git included.
Memory is the peak of the Python process.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.attribution import ordinary_message
from bench.audit import RUN_AND_REPORT_MEMORY
from bench.figures import Figures
from bench.rig import scale_option
from crossgate.config.presets import Preset, preset_text
from crossgate.config.sensitive import BY_NAME
from tests.support.git_history import History

FILES = PULLS = 20_000
LIMITS = (300, 3000)
POLICY = preset_text(Preset.AUTONOMOUS, BY_NAME) + "  - {name: owners, require: {code_owners: true}}\n"


def build(folder, files, pulls):
    chance = random.Random(1)
    paths = [f"src/{n % 20}/{n // 20 % 30}/file_{n}.py" for n in range(files)]
    rules = {".github/crossgate.yml": POLICY, "CODEOWNERS": "/src/1/ @acme/core\n"}
    history = History(dict.fromkeys(paths, "pass\n") | rules)

    def change(number):
        message = f"Fix the parser\n\n{ordinary_message(number) if chance.random() < 0.8 else ''}"
        return {"message": message, "files": dict.fromkeys(chance.sample(paths, 2), f"value = {number}\n")}

    for number in range(1, pulls + 1):
        marks = history.work(*(change(number) for _ in range(3)))
        if number % 5 == 0:
            other = history.push("Release", edits := {"VERSION": f"{number}\n"})
            marks.append(history.commit([marks[-1], other], "Merge branch 'main' into topic", edits))
        history.ref(number, marks[-1])
        (history.merge if number % 10 == 1 else history.squash)(number, marks)
    subprocess.run(["git", "-C", history.save(folder), "pack-refs", "--all"], check=True)


def measure(folder, limit):
    """Seconds, and peak megabytes."""
    command = [sys.executable, "-c", RUN_AND_REPORT_MEMORY, "backtest", folder, f"--limit={limit}", "--json"]
    start, cpu_before = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds, result = time.perf_counter() - start, json.loads(done.stdout)
    assert (result["pulls"], result["squash_only"]) == (limit, 0)
    peak = int(done.stderr.split()[-1]) / 1024
    cpu = sum(os.times()[2:4]) - cpu_before
    print(f"{limit:,} pull requests: {seconds:.1f} s, {cpu:.1f} s of CPU, {peak:.1f} MB", flush=True)
    return seconds, peak


def main():
    scaled, figures = scale_option(__doc__), Figures()
    with TemporaryDirectory() as folder:
        build(Path(folder), scaled(FILES), scaled(PULLS))
        (seconds, least), (_, most) = (measure(folder, scaled(limit)) for limit in LIMITS)
    figures.under(f"{scaled(LIMITS[0])} pull requests", seconds, 10, "s")
    figures.at_most("memory growth for ten times as many", most - least, 10, "MB")
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
