"""The other filters: which can run here, and how to get those that cannot."""

import math
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from driver import Entrant, Process, program
from model import Context, Keys, Result

BOOST = "Boost.Bloom"
BOOST_HUGE = "Boost.Bloom, huge pages"
LIBBLOOM = "libbloom"
GUAVA = "Guava"
LIMIT = "random cache lines"
NO_BOOST = "needs g++ and the headers of Boost 1.90 or later; install those, or micromamba"


def fetch_boost(build_dir: Path) -> None:
    """Debian's Boost is too old, so take conda-forge's if micromamba is there, and build again."""
    with Process(program(build_dir)) as driver:
        if driver("has", "boost")[0] or not shutil.which("micromamba"):
            return
    print(f"Installing Boost's headers in {build_dir / 'boost'}", file=sys.stderr)
    for command in (
        ["micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", build_dir / "boost",
         "--override-channels", "--channel", "conda-forge", "libboost-headers>=1.90"],
        ["meson", "setup", "--reconfigure", build_dir, Path(__file__).resolve().parents[1]],
        ["meson", "compile", "-C", build_dir, "shmbloom-bench"],
    ):
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            print(f"Going on without Boost:\n{done.stdout}{done.stderr}", file=sys.stderr)
            return


def filters(
    context: Context, keys: Keys, driver: Process, stack: ExitStack, with_guava: bool
) -> Iterator[Entrant | Result]:
    """Each is sized for the error rate that ours delivers, which is a little under that asked."""
    rate = driver("rate", keys.count, keys.rate)[0]
    if context.wants_peer(BOOST):
        if driver("has", "boost")[0]:
            for label, pages in (BOOST, "small"), (BOOST_HUGE, "huge"):
                for hashing in "boost", "boost-xxh3":
                    yield Entrant(label, driver, f"{hashing}:{pages}", rate)
        else:
            yield Result(BOOST, skipped=NO_BOOST)
    if context.wants_peer(LIBBLOOM):
        if keys.count * -math.log(rate) / math.log(2) ** 2 < 2**31:
            yield Entrant(LIBBLOOM, driver, "libbloom", rate)
        else:
            yield Result(LIBBLOOM, skipped="it cannot hold 2^31 bits")
