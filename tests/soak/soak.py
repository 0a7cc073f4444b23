"""C, php-fpm and nginx workers check and add keys, under rebuilds, growth and SIGKILLs."""

import argparse
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from rebuilder import Rebuilder
from table import LANES, LIVE_ROWS, Table
from workers import HERE, CWorker, Failure, start_nginx, start_php

FULL_MINUTES = 20
FULL_TARGETS = {"checks of known keys": 10**9, "swaps": 5000, "kills": 5000}
MEAN_SECONDS_BETWEEN_KILLS = 0.08
# A short run on a busy machine goes on for up to this long, until everything has happened.
OVERTIME_SECONDS = 60
# Twice the most layers that a filter can have, against thousands of layers in a run.
MOST_MAPPINGS = 64


class Soak:
    def __init__(self, stack: ExitStack, build_dir: Path, seed: int) -> None:
        self.seed, self.name = seed, f"soak-{os.getpid()}"
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="shmbloom-soak-"))
        self.table = Table(Path(folder) / "table")
        source = [build_dir / "tests/soak/soak-worker", self.table.path]
        self.rebuilder = Rebuilder(stack, build_dir / "tools/shmbloom", self.name, source, seed)
        self.pools = [start(stack, build_dir, self.name) for start in (start_php, start_nginx)]
        self.mortal, self.survivor = (
            CWorker(stack, [*source, self.name], lane, seed) for lane in LANES[:2]
        )
        self.stop = threading.Event()

    def repeat(self, label: str, step: Callable[[random.Random], None]) -> None:
        chance = random.Random(f"{self.seed} {label}")
        try:
            while not self.stop.is_set():
                step(chance)
        finally:
            self.stop.set()

    def kill_a_worker(self, chance: random.Random) -> None:
        self.stop.wait(chance.expovariate(1 / MEAN_SECONDS_BETWEEN_KILLS))
        chance.choice([self.mortal, *self.pools]).kill_one(chance)

    def total(self, field: str) -> int:
        return sum(getattr(lane, field) for lane in self.table.lanes)

    def kills(self) -> dict[str, int]:
        pools = {pool.lane: pool.kills for pool in self.pools}
        return {"C": self.mortal.kills, **pools, "rebuilders": self.rebuilder.kills}

    def work(self) -> dict[str, int]:
        """All of these must happen."""
        lanes, kills = dict(zip(LANES, self.table.lanes)), self.kills()
        return {
            "checks of known keys": self.total("checks"),
            **{f"  checks by {label}": lane.checks for label, lane in lanes.items()},
            "adds": self.total("committed") - LIVE_ROWS * len(LANES),
            **{f"  adds by {label}": lane.committed - LIVE_ROWS for label, lane in lanes.items()},
            "swaps": self.rebuilder.swaps(),
            "growths by workers": self.rebuilder.growths,
            "kills": sum(kills.values()),
            **{f"  kills of {label}": count for label, count in kills.items()},
        }

    def goes_on(self, overtime_seconds: float) -> bool:
        if self.total("absent") or overtime_seconds > OVERTIME_SECONDS:
            return False
        return overtime_seconds < 0 or not all(self.work().values())

    def run(self, seconds: float) -> None:
        steps = {"rebuilder": self.rebuilder.take_turn, "killer": self.kill_a_worker}
        for pool in self.pools:
            steps[pool.lane] = lambda chance, pool=pool: pool.add_and_check(self.table, chance)
        end = time.monotonic() + seconds
        with ThreadPoolExecutor(len(steps)) as threads:
            try:
                loops = [threads.submit(self.repeat, *step) for step in steps.items()]
                while self.goes_on(time.monotonic() - end) and not self.stop.wait(0.2):
                    pass
            finally:
                self.stop.set()
        for loop in loops:
            loop.result()

    def faults(self) -> dict[str, int]:
        """None of these may happen. Ends the C workers."""
        mappings = Path(f"/proc/{self.survivor.process.pid}/maps").read_text().count(self.name)
        self.mortal.finish()
        self.survivor.finish()
        return {
            "false negatives": self.total("absent"),
            "unknown answers": self.total("unknown"),
            "replies lost to no kill": sum(max(p.lost_replies - p.kills, 0) for p in self.pools),
            "leaked mappings": max(mappings - MOST_MAPPINGS, 0),
            "leaked segment bytes": self.rebuilder.leaked_bytes(),
        }


def judge(soak: Soak, minutes: float) -> list[str]:
    """Print the counts, and return what is wrong with them."""
    work, filters = soak.work(), soak.rebuilder.filters_strangers()
    faults = soak.faults()
    for label, count in {**work, "peak segment bytes": soak.rebuilder.peak_bytes, **faults}.items():
        print(f"{label:<28}{count:>16,}")
    wrong = [f"{count:,} {label}" for label, count in faults.items() if count]
    if wrong:
        return wrong  # a fault may have cut the run short
    wrong += [f"no {label.strip()}" for label, count in work.items() if not count]
    if minutes >= FULL_MINUTES:
        wrong += [f"under {n:,} {label}" for label, n in FULL_TARGETS.items() if work[label] < n]
    return wrong + ([] if filters else ["the filter passes keys that were never added"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev soak", description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=FULL_MINUTES)
    parser.add_argument("--seed", type=int, default=random.getrandbits(32))
    arguments = parser.parse_args()
    if not 0 < arguments.minutes < float("inf") or not 0 <= arguments.seed < 2**64:
        parser.error("give a positive number of minutes, and a seed that fits in 64 bits")
    build_dir = Path(os.environ.get("SHMBLOOM_BUILD_DIR", HERE.parents[1] / "build")).resolve()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit("The soak was interrupted."))

    print(f"Soaking for {arguments.minutes:g} minutes, with --seed {arguments.seed}", flush=True)
    with ExitStack() as stack:
        soak, wrong = Soak(stack, build_dir, arguments.seed), []
        try:
            soak.run(arguments.minutes * 60)
        except Failure as failure:
            wrong.append(str(failure))
        wrong += judge(soak, arguments.minutes)
    if wrong:
        sys.exit("The soak FAILED: " + "; ".join(wrong))
    print("The soak passed.")


if __name__ == "__main__":
    main()
