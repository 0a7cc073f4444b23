"""The C driver and the JVM, which do the timing, and the turns that contenders take in them."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from model import Context, Failure, Keys, Result


class Process:
    """Answers each command with a line of numbers; driver/main.c lists the commands."""

    def __init__(self, *command: str | Path) -> None:
        self.child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.communicate()

    def send(self, *words: object) -> None:
        print(*words, sep="\t", file=self.child.stdin, flush=True)

    def receive(self) -> list[float]:
        if not (line := self.child.stdout.readline()):
            raise Failure(f"{Path(self.child.args[0]).name} has stopped")
        return [float(word) for word in line.split()]

    def __call__(self, *words: object) -> list[float]:
        self.send(*words)
        return self.receive()


def program(build_dir: Path) -> Path:
    return build_dir / "bench" / "shmbloom-bench"


@contextmanager
def start(context: Context, keys: Keys) -> Iterator[Process]:
    with Process(program(context.build_dir)) as driver:
        if keys.file:
            driver("file", keys.file, keys.column, keys.count)
        else:
            driver("shape", keys.shape, keys.count)
        yield driver


@dataclass
class Entrant:
    """A contender in the driver. Of several with one label, the fastest is reported."""

    label: str
    driver: Process
    name: str
    sized_for: float  # an error rate
    error_rate: float | None = None
    bits_per_key: float | None = None

    def begin(self, capacity: int, stays_empty: bool = False) -> float:
        return self.driver("begin", self.name, capacity, self.sized_for, int(stays_empty))[0]

    def commit(self) -> float:
        return self.driver("commit", self.name)[0]

    def feed(self, how: str, first: int, count: int) -> float:
        return self.driver("feed", self.name, how, first, count)[0]

    def ask(self, how: str) -> list[float]:
        return self.driver("ask", self.name, how)

    def size_bytes(self) -> float:
        return self.driver("bytes", self.name)[0]

    def empty(self, capacity: int) -> None:
        self.begin(capacity, stays_empty=True)
        self.commit()

    def fill(self, capacity: int, count: int) -> float:
        return self.begin(capacity) + self.feed("load", 0, count) + self.commit()

    def result(self, samples: list[float]) -> Result:
        return Result(self.label, samples, self.error_rate, self.bits_per_key)


def measure_errors(entrants: list[Entrant], stored: int, lookups: int) -> None:
    """Note each error rate and size, and make sure that stored keys are found."""
    driver = entrants[0].driver
    driver("draw", lookups, 0)
    for entrant in entrants:
        entrant.error_rate = entrant.ask("check_many")[1] / lookups
        entrant.bits_per_key = entrant.size_bytes() * 8 / stored
    few = min(lookups, 10_000)
    driver("draw", few, 100)
    for entrant in entrants:
        if entrant.ask("check_many")[1] != few:
            raise Failure(f"{entrant.label} has lost keys")


def fastest(entrants: list[Entrant], samples: list[list[float]]) -> list[Result]:
    results = [entrant.result(each) for entrant, each in zip(entrants, samples, strict=True)]
    return [
        min((result for result in results if result.contender == label), key=lambda r: r.median)
        for label in dict.fromkeys(entrant.label for entrant in entrants)
    ]


def time_checks(
    entrants: list[Entrant], how: str, stored_percent: int, lookups: int, rounds: int
) -> list[Result]:
    """Each round has keys of its own, half to warm the caches and half to time, in ns per key."""
    samples: list[list[float]] = [[] for _ in entrants]
    for _ in range(rounds):
        entrants[0].driver("draw", lookups, stored_percent)
        for entrant, own in zip(entrants, samples):
            ns, found = entrant.ask(how)
            if stored_percent == 100 and found != lookups:
                raise Failure(f"{entrant.label} has lost keys")
            own.append(ns / (lookups // 2))
    return fastest(entrants, samples)


def time_feeding(
    entrants: list[Entrant], how: str, capacity: int, count: int, rounds: int, once: bool
) -> list[list[float]]:
    """Put keys into new filters, in ns per key. A load pays for making the filter as well.

    A round is a whole filling or, with `once`, one slice of the only filling."""
    fillings, slices = (1, rounds) if once else (rounds, 1)
    edges = [count * number // slices for number in range(slices + 1)]
    samples: list[list[float]] = [[] for _ in entrants]
    for _ in range(fillings):
        fixed = []
        for entrant in entrants:
            entrant.empty(capacity)  # memory that was never touched is slow, on a VM above all
            fixed.append(entrant.begin(capacity) if how == "load" else 0)
        timed = [
            [entrant.feed(how, first, end - first) / (end - first) for entrant in entrants]
            for first, end in zip(edges, edges[1:])
        ]
        for entrant, own, before, parts in zip(entrants, samples, fixed, zip(*timed)):
            after = entrant.commit() if how == "load" else 0
            own += [part + (before + after) / count for part in parts]
    return samples
