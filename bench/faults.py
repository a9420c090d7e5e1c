"""The fault test at length: random pull request histories, with deliveries and requests going wrong.

python -m bench.faults --histories 10000 --jobs 2
python -m bench.faults --replay SEED
"""

import argparse
import asyncio
import gc
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.figures import Figures
from tests.faults.ledger import STALE_LEDGER
from tests.faults.merging import DOUBLE_MERGE, WRONG_MERGE
from tests.faults.play import CRASHED_JOB, STUCK, WRONG_PASS, play

BATCH = 100
# No power is cut here, so waiting for a disk would only cost time.
MEMORY = Path("/dev/shm")
FORBIDDEN = (WRONG_PASS, STUCK, WRONG_MERGE, DOUBLE_MERGE, STALE_LEDGER, CRASHED_JOB)


def options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="the first history's; the rest count up")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--database-url", help="an empty database, for one job; default: temporary SQLite")
    parser.add_argument(
        "--enterprise", action="store_true", help="as Enterprise Server, which merges otherwise"
    )
    parser.add_argument(
        "--replay", type=int, metavar="SEED", help="play its batch up to this history, and tell its steps"
    )
    given = parser.parse_args()
    if given.database_url and given.jobs > 1:
        parser.error("--database-url takes one job: each has a GitHub of its own")
    return given


def play_batch(seeds, **settings):
    gc.set_threshold(50_000)
    began = time.process_time()
    with TemporaryDirectory(dir=MEMORY if MEMORY.is_dir() else None) as folder:
        outcome = asyncio.run(play(seeds, **{"database_url": f"sqlite:///{folder}/faults.db"} | settings))
    return outcome, time.process_time() - began


def main():
    given = options()
    database = {"database_url": given.database_url} if given.database_url else {}
    run = partial(play_batch, enterprise=given.enterprise, **database)
    seeds = range(given.seed, given.seed + given.histories)
    counts, cpu_seconds = Counter(), 0
    with ProcessPoolExecutor(given.jobs) as pool:
        if given.replay is not None:
            # Earlier histories leave open connections, which change the order of replies.
            first = given.replay - (given.replay - given.seed) % BATCH
            results = [run(range(first, given.replay + 1), trace=print)]
        else:
            size = len(seeds) if given.database_url else BATCH
            results = pool.map(run, (seeds[start : start + size] for start in range(0, len(seeds), size)))
        for outcome, seconds in results:
            counts += outcome.counts
            cpu_seconds += seconds
            for seed, kind, cause in outcome.findings:
                print(f"seed {seed}, {kind}: {cause}", flush=True)
            print(f"{counts['histories']:,} played", file=sys.stderr)
    for name in sorted(counts.keys() - FORBIDDEN):
        print(f"{name}: {counts[name]:,}")
    print(f"CPU seconds a history: {cpu_seconds / counts['histories']:.2f}")
    figures = Figures()
    for name in FORBIDDEN:
        figures.exactly(name, counts[name], 0)
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
