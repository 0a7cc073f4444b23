"""Saving and restoring with the tool, beside copying the snapshot and syncing the copy."""

import subprocess
from collections.abc import Iterator
from functools import partial

import driver
import turns
from model import Case, Context, milliseconds

COPY = "cp and sync"


def run(context: Context) -> Iterator[Case]:
    keys = context.keys(193_000_000, 10_000_000)  # 250 MB
    snapshot, copy = context.scratch / "snapshot", context.scratch / "copy"

    def synced_copy() -> None:
        subprocess.run(["cp", "--reflink=never", snapshot, copy], check=True)
        subprocess.run(["sync", copy], check=True)

    def copying() -> float:
        took = milliseconds(synced_copy)
        copy.unlink()
        return took

    def saving() -> float:
        """Neither pays for deleting the last round's file."""
        snapshot.unlink(missing_ok=True)
        return milliseconds(partial(context.run_tool, "save", name, snapshot))

    with driver.filled(context, keys, "snapshots") as (name, ours):
        restoring = partial(milliseconds, partial(context.run_tool, "restore", name, snapshot))
        *timed, copied = context.interleave(
            {"save": saving, "restore": restoring, COPY: copying}, rounds=3
        )
        turns.measure_errors(context, [ours], keys.count)
        workload = f"{keys}, {ours.size_bytes() / 1e6:.3g} MB"
    snapshot.unlink()
    for result in timed:
        results = [ours.result(result.samples), copied]
        yield Case(result.contender, workload, "ms", results, {COPY: 0.5})
