"""The tool on a file of keys, from start to exit, beside DCSO's `bloom`."""

import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import driver
import peers
from model import OURS, Case, Context, Result, milliseconds

DCSO = "DCSO bloom"


def run(context: Context) -> Iterator[Case]:
    keys = context.keys(10_000_000, 500_000)
    stored, absent, saved = (context.scratch / name for name in ("stored", "absent", "dcso"))
    with driver.start(context, keys) as process:
        rate = peers.matching_rate(process, keys)
        process("write", stored, 0, keys.count)
        process("draw", keys.count, 0, keys.count)
        process("write_drawn", absent, keys.count)
    positives: dict[str, int] = {}

    def bloom(source: Path, *arguments: object) -> bytes:
        with source.open() as lines:
            return subprocess.check_output(["bloom", *map(str, arguments), saved], stdin=lines)

    def our_rebuild() -> None:
        context.run_tool("rebuild", name, "-n", keys.count, "-p", keys.rate, "--from", stored)

    def our_check() -> None:
        positives[OURS] = int(context.run_tool("check", name, "--count", "--from", absent))

    def their_check() -> None:
        """It prints what it finds, so absent keys are its best case."""
        positives[DCSO] = bloom(absent, "check").count(b"\n")

    their_rebuild = partial(bloom, stored, "create", "-n", keys.count, "-p", rate)
    works = {"rebuild": (our_rebuild, their_rebuild), "check --count": (our_check, their_check)}
    labels = [OURS, DCSO] if shutil.which("bloom") else [OURS]
    with context.filter_name("tool") as name:
        our_rebuild()  # warms the page cache for both, which saves the peer's slow first round
        timed = {
            work: context.interleave(
                {label: partial(milliseconds, call) for label, call in zip(labels, calls)},
                rounds=3, warm_up=False,
            )
            for work, calls in works.items()
        }
        sizes = {OURS: context.info(name)["filter_bytes"]}
    if DCSO in labels:
        sizes[DCSO] = saved.stat().st_size
    for work, results in timed.items():
        for result in results:
            result.error_rate = positives[result.contender] / keys.count
            result.bits_per_key = sizes[result.contender] * 8 / keys.count
        if DCSO not in labels:
            results.append(Result(DCSO, skipped="needs golang-github-dcso-bloom-cli"))
        yield Case(work, f"a file of {keys}", "ms", results, {DCSO: 20})
    stored.unlink()
    absent.unlink()
