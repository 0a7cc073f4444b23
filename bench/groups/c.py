"""Rebuilds, checks and adds through shmbloom.h, beside other filters and the memory's limit."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import driver
import peers
import turns
from driver import Entrant
from model import Case, Context, Keys, Result
from peers import BOOST, GUAVA, LIBBLOOM, LIMIT

LARGE = 10_000_000
MIXES = {"misses": 0, "hits": 100, "half hits": 50}
CHECKS = {"batch check": "check_many", "check": "check", "waiting check": "check_waiting"}
ADDS = {"add": ("add", 2), "batch add": ("add_many", 8)}
TEXTBOOK = [LIBBLOOM, GUAVA]

# A textbook filter takes minutes to fill at more than LARGE. It gets these keys, which are then
# the hits, and as many random bits as the rest would set.
UNPADDED_KEYS = 2_000_000
PADDED = "random bits stand for all but 2 M keys"


@dataclass
class Plan:
    keys: Keys
    mixes: list[str]  # a waiting check has only the first
    textbook: list[str]
    adds: bool = False


def matrix(context: Context) -> list[Plan]:
    if context.own_keys:
        return [Plan(context.keys(LARGE), list(MIXES), TEXTBOOK, adds=True)]
    small = Plan(Keys(100_000), ["misses", "hits"], TEXTBOOK, adds=True)
    if context.quick:
        return [small, Plan(Keys(LARGE), ["half hits"], [])]
    return [
        small,
        Plan(Keys(LARGE), ["misses", "hits"], TEXTBOOK, adds=True),
        Plan(Keys(200_000_000), ["misses"], TEXTBOOK),
        Plan(Keys(LARGE, "id"), ["half hits"], []),
        Plan(Keys(LARGE, "uuid", 1e-4), ["half hits"], []),
        Plan(Keys(LARGE, "url"), ["misses"], []),
    ]


def check_targets(work: str, count: int) -> dict[str, float]:
    if work == "batch check":
        return {BOOST: 2 if count >= LARGE else 1.2}
    textbook = dict.fromkeys(TEXTBOOK, 2.5) if work == "check" else {}
    return textbook | ({BOOST: 0.7 if work == "check" else 1} if count >= LARGE else {})


class Race:
    """One set of keys, and a filter of them for each contender."""

    def __init__(self, context: Context, plan: Plan, stack: ExitStack) -> None:
        self.context, self.keys = context, plan.keys
        name = stack.enter_context(context.filter_name("c"))
        process = stack.enter_context(driver.start(context, self.keys))
        self.limits = [Entrant(LIMIT, process, f"limit:L{n}", self.keys.rate) for n in (1, 2)]
        self.entrants = [driver.ours(process, name, self.keys)]
        self.skipped: list[Result] = []
        for peer in peers.filters(context, self.keys, process, stack, plan.textbook):
            if isinstance(peer, Entrant):
                self.entrants.append(peer)
            else:
                self.skipped.append(peer)
        self.padded = [e for e in self.entrants if e.label in TEXTBOOK and self.keys.count > LARGE]
        self.stored = UNPADDED_KEYS if self.padded else self.keys.count

    def case(self, work: str, results: list[Result], targets: dict[str, float], mix: str) -> Case:
        results = results + self.skipped
        present = {result.contender for result in results}
        targets = {peer: target for peer, target in targets.items() if peer in present}
        return Case(work, str(self.keys), "ns/key", results, targets, mix)

    def rebuild(self) -> Case:
        """Leaves every filter full, for the checks."""
        context, count = self.context, self.keys.count
        timed = [entrant for entrant in self.entrants if entrant not in self.padded]
        samples = turns.time_feeding(context, timed, "load", count, count)
        for entrant in self.padded:
            entrant.fill(count, self.stored)
            entrant.call("pad", count - self.stored)
            entrant.note = PADDED
        turns.measure_errors(context, self.entrants, count, self.stored)
        self.limits[0].begin(count)  # they share the array
        for limit in self.limits:
            limit.bits_per_key = limit.size_bytes() * 8 / count
        targets = {BOOST: 2.0} if count >= LARGE else {}
        return self.case("rebuild", turns.fastest(timed, samples), targets, "")

    def check(self, work: str, mix: str) -> Case:
        """Java has no way to wait for the last check."""
        entrants = [e for e in self.entrants if (e.label, work) != (GUAVA, "waiting check")]
        results = turns.time_checks(
            self.context, entrants + self.limits, CHECKS[work], MIXES[mix], self.stored
        )
        return self.case(work, results, check_targets(work, self.keys.count), mix)

    def add(self, work: str) -> Case:
        how, target = ADDS[work]
        count = min(self.keys.count, LARGE)
        samples = turns.time_feeding(self.context, self.entrants, how, self.keys.count, count)
        extent = "empty to full" if count == self.keys.count else "the first 10 M"
        results = turns.fastest(self.entrants, samples)
        return self.case(work, results, dict.fromkeys(TEXTBOOK, target), extent)


def run(context: Context) -> Iterator[Case]:
    for plan in matrix(context):
        checks = list(filter(context.wants, CHECKS))
        adds = list(filter(context.wants, ADDS)) if plan.adds else []
        if not (checks or adds or context.wants("rebuild")):
            continue
        with ExitStack() as stack:
            race = Race(context, plan, stack)
            yield race.rebuild()
            for work in checks:
                for mix in plan.mixes[:1] if work == "waiting check" else plan.mixes:
                    yield race.check(work, mix)
            yield from map(race.add, adds)
