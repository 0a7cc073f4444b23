"""What a worker pays to open a filter, to follow a swap, and to check while rebuilds run."""

from collections.abc import Iterator

import driver
import turns
from driver import Entrant
from model import Case, Context, Keys, Result

BUSY = "beside a busy loop"
ELSEWHERE = "beside another filter's rebuilds"
PERCENTILES = ["p50", "p99", "p99.9"]


def opening(context: Context, keys: Keys, name: str, ours: Entrant) -> Case:
    def microseconds() -> float:
        with driver.start(context, Keys(keys.count)) as process:
            fresh = driver.ours(process, name, keys)
            return (fresh.call("open")[0] + fresh.feed("check", 0, 1)) / 1000

    samples = context.interleave({"open": microseconds})[0].samples
    return Case("open", str(keys), "µs", [ours.result(samples)], detail="and one check")


def following(context: Context, keys: Keys, name: str, ours: Entrant) -> Case:
    """The worker has touched the old layer, which it must unmap, and waits while another process
    rebuilds."""
    with driver.start(context, keys) as process:
        worker = driver.ours(process, name, keys)

        def microseconds() -> float:
            worker.feed("check_many", 0, 100_000)
            ours.fill(keys.count, keys.count)
            return worker.feed("check", 0, 1) / 1000

        samples = context.interleave({"follow": microseconds})[0].samples
    return Case("follow a swap", str(keys), "µs", [ours.result(samples)], detail="first check")


def latencies(context: Context, keys: Keys, ours: Entrant) -> Iterator[Case]:
    def percentiles(rebuilt: str) -> list[float]:
        return ours.call("latency", rebuilt, keys.count, keys.rate, turns.scaled(context, 200))

    ours.driver("draw", turns.scaled(context, 1_000_000), 50, keys.count)
    with context.filter_name("elsewhere") as other:
        loads = [ours.name, "", f"shmbloom:{other}"]
        rounds = [list(map(percentiles, loads)) for _ in range(context.rounds)]
    for index, percentile in enumerate(PERCENTILES):
        own, busy, elsewhere = ([times[index] for times in load] for load in zip(*rounds))
        results = [ours.result(own), Result(BUSY, busy), Result(ELSEWHERE, elsewhere)]
        targets = {BUSY: 0.5, ELSEWHERE: 0.5} if percentile == "p99" else {}
        yield Case("check during rebuilds", str(keys), "ns", results, targets, percentile)


def run(context: Context) -> Iterator[Case]:
    keys = context.keys(10_000_000, 1_000_000)
    with driver.filled(context, keys, "swap") as (name, ours):
        turns.measure_errors(context, [ours], keys.count)
        yield opening(context, keys, name, ours)
        yield following(context, keys, name, ours)
        yield from latencies(context, keys, ours)
