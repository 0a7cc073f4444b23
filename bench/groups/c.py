"""Rebuilds, checks and adds through shmbloom.h, beside other filters and the memory's limit."""

from collections.abc import Iterator
from contextlib import ExitStack

import driver
import peers
from driver import Entrant
from model import OURS, Case, Context, Keys, Result
from peers import BOOST, GUAVA, LIBBLOOM, LIMIT

LARGE = 10_000_000
MIXES = {"misses": 0, "hits": 100, "half hits": 50}
CHECKS = {"batch check": "check_many", "check": "check", "waiting check": "check_waiting"}
ADDS = {"add": ("add", 2), "batch add": ("add_many", 8)}


def matrix(context: Context) -> list[tuple[Keys, list[str], bool]]:
    """The keys, the mixes to look up, and whether Guava and the adds are timed."""
    if context.own_keys:
        return [(context.keys(LARGE), list(MIXES), True)]
    if context.quick:
        return [(Keys(100_000), ["misses"], True), (Keys(LARGE), ["half hits"], False)]
    return [
        (Keys(100_000), ["misses", "hits"], True),
        (Keys(LARGE), list(MIXES), True),
        (Keys(200_000_000), ["misses"], True),
        (Keys(LARGE, "id"), ["misses"], False),
        (Keys(LARGE, "uuid", 1e-4), ["half hits"], False),
        (Keys(LARGE, "url"), ["hits"], False),
    ]


def check_targets(work: str, count: int) -> dict[str, float]:
    if work == "batch check":
        return {BOOST: 2 if count >= LARGE else 1.2}
    textbook = {LIBBLOOM: 2.5, GUAVA: 2.5} if work == "check" else {}
    return textbook | ({BOOST: 0.7 if work == "check" else 1} if count >= LARGE else {})


class Race:
    """One set of keys, and a filter of them for each contender."""

    def __init__(self, context: Context, keys: Keys, stack: ExitStack, with_guava: bool) -> None:
        self.context, self.keys = context, keys
        name = stack.enter_context(context.filter_name("c"))
        self.driver = stack.enter_context(driver.start(context, keys))
        self.limit = Entrant(LIMIT, self.driver, "limit", keys.rate)
        self.skipped: list[Result] = []
        self.entrants = [Entrant(OURS, self.driver, f"shmbloom:{name}", keys.rate)]
        for peer in peers.filters(context, keys, self.driver, stack, with_guava):
            (self.entrants if isinstance(peer, Entrant) else self.skipped).append(peer)

    def case(self, work: str, mix: str, results: list[Result], targets: dict[str, float]) -> Case:
        results = results + self.skipped
        present = {result.contender for result in results}
        targets = {peer: target for peer, target in targets.items() if peer in present}
        return Case(work, f"{self.keys}{mix and ', '}{mix}", "ns/key", results, targets)

    def rebuild(self) -> Case:
        count, rounds = self.keys.count, self.context.rounds
        once = count > LARGE or not self.context.wants("rebuild")
        samples = driver.time_feeding(self.entrants, "load", count, count, rounds, once)
        driver.measure_errors(self.entrants, count, self.context.lookups)
        self.limit.begin(count)
        self.limit.bits_per_key = self.limit.size_bytes() * 8 / count
        results = driver.fastest(self.entrants, samples)
        return self.case("rebuild", "", results, {BOOST: 2} if count >= LARGE else {})

    def check(self, work: str, mix: str) -> Case:
        results = driver.time_checks(
            [*self.entrants, self.limit], CHECKS[work], MIXES[mix],
            self.context.lookups, self.context.rounds,
        )
        return self.case(work, mix, results, check_targets(work, self.keys.count))

    def add(self, work: str) -> Case:
        how, target = ADDS[work]
        count = min(self.keys.count, LARGE)
        samples = driver.time_feeding(
            self.entrants, how, self.keys.count, count, self.context.rounds, count > LARGE / 10
        )
        extent = "empty to full" if count == self.keys.count else "the first 10 M"
        results = driver.fastest(self.entrants, samples)
        return self.case(work, extent, results, {LIBBLOOM: target, GUAVA: target})


def run(context: Context) -> Iterator[Case]:
    for keys, mixes, in_full in matrix(context):
        checks = list(filter(context.wants, CHECKS))
        adds = list(filter(context.wants, ADDS)) if in_full else []
        if not (checks or adds or context.wants("rebuild")):
            continue
        with ExitStack() as stack:
            race = Race(context, keys, stack, in_full)
            yield race.rebuild()
            yield from (race.check(work, mix) for work in checks for mix in mixes)
            yield from map(race.add, adds)
