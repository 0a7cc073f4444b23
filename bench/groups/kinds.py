"""Each kind of filter, filled by adds, and its misses beside those of one layer as large."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import driver
import turns
from driver import Entrant
from model import Case, Context, Failure, Keys

ONE_LAYER = "one layer of the same bytes"
SLICES = 2  # a window's default
SAMPLES_PER_SLICE = 2
WINDOW_RETRIES = 4
MISSES = {"check": "check", "batch check": "check_many"}


class Overrun(Failure):
    """A window is timed against the clock, and a stall of the machine lets a slice expire."""


@dataclass
class Filling:
    """Samples of single and batch adds, taken while a filter fills."""

    entrant: Entrant
    single: list[float] = field(default_factory=list)
    batch: list[float] = field(default_factory=list)

    def add(self, first: int, count: int) -> None:
        singly = count // 20
        in_batches = count - singly
        self.batch.append(self.entrant.feed("add_many", first, in_batches) / in_batches)
        self.single.append(self.entrant.feed("add", first + in_batches, singly) / singly)


def slice_seconds(context: Context, keys: Keys) -> float:
    """Long enough to fill a slice, and to time the misses before the oldest expires."""
    return max(0.7 if context.quick else 2.5, keys.count / 4e6)


def fill_window(filling: Filling, keys: Keys, seconds: float) -> None:
    """Leave a window at its worst, with its slices full and a new one, for nearly one slice's
    time. A slice lives on from its last add, so each gets some just before its end."""
    began = time.monotonic()

    def add_one_at(slices: float, key: int) -> None:
        time.sleep(max(0, began + slices * seconds - time.monotonic()))
        filling.entrant.feed("add", key, 1)

    for number, (first, count) in enumerate(turns.slices(keys.count, SLICES)):
        for offset, part in turns.slices(count, SAMPLES_PER_SLICE):
            filling.add(first + offset, part)
        for share in 0.6, 0.85, 1:
            add_one_at(number + share, first)


def one_layer_like(ours: Entrant, keys: Keys, name: str, size: float) -> Entrant:
    plain = driver.ours(ours.driver, name, keys, ONE_LAYER)
    plain.fill(keys.count, 0)
    plain.fill(round(keys.count * size / plain.size_bytes()), keys.count)
    return plain


def live_layers(context: Context, name: str) -> int:
    return sum(not layer["expired"] for layer in context.info(name)["layers"])


def require_full_window(context: Context, name: str, kind: str) -> None:
    if kind != "window":
        return
    layers = context.info(name)["layers"]
    if [layer["expired"] for layer in layers] != [False] * (SLICES + 1):
        raise Overrun("the window's slices did not last while it was timed")


def time_kind(context: Context, keys: Keys, kind: str) -> Iterator[Case]:
    seconds = slice_seconds(context, keys)
    options = {
        "fixed": ["-n", keys.count, "--fixed"],
        "counting": ["-n", keys.count, "--counting"],
        "grown 10-fold": ["-n", keys.count // 10],
        "window": ["-n", keys.count, "--window", f"{round(seconds * SLICES * 1000)}ms"],
    }[kind]
    with (
        context.filter_name("kind") as name,
        context.filter_name("layer") as plain_name,
        driver.start(context, keys) as process,
    ):
        context.run_tool("create", name, "-p", keys.rate, *options)
        ours = driver.ours(process, name, keys)
        filling = Filling(ours)
        if kind == "window":
            # There is no time to make it later, and the slices will be of one size.
            plain = one_layer_like(ours, keys, plain_name, ours.size_bytes() * (SLICES + 1))
            fill_window(filling, keys, seconds)
        else:
            for first, count in turns.slices(keys.count, context.rounds):
                filling.add(first, count)
            plain = one_layer_like(ours, keys, plain_name, ours.size_bytes())
        try:
            turns.measure_errors(context, [ours, plain], keys.count)
        except Failure:
            require_full_window(context, name, kind)
            raise
        misses = {
            work: turns.time_checks(context, [ours, plain], how, 0, keys.count)
            for work, how in MISSES.items()
        }
        layers = live_layers(context, name)
        require_full_window(context, name, kind)
        workload = f"{kind}{f', {layers} layers' if layers > 1 else ''}: {keys}"
        targets = {} if kind in ("fixed", "counting") else {ONE_LAYER: 1 / 3}
        for work, results in misses.items():
            yield Case(work, workload, "ns/key", results, targets, "misses")
        yield Case("add", workload, "ns/key", [ours.result(filling.single)])
        yield Case("batch add", workload, "ns/key", [ours.result(filling.batch)])
        if kind == "counting":
            parts = turns.slices(keys.count // 20, context.rounds)
            removes = [ours.feed("remove", first, count) / count for first, count in parts]
            yield Case("remove", workload, "ns/key", [ours.result(removes)])


def time_window(context: Context, keys: Keys) -> list[Case]:
    for _ in range(WINDOW_RETRIES):
        with suppress(Overrun):
            return list(time_kind(context, keys, "window"))
    return list(time_kind(context, keys, "window"))


def run(context: Context) -> Iterator[Case]:
    keys = context.keys(10_000_000, 100_000)
    for kind in "fixed", "counting", "grown 10-fold":
        yield from time_kind(context, keys, kind)
    yield from time_window(context, keys)
