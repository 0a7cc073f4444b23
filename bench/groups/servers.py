"""A miss from C, beside asking a server on this host: a filter in Redis, or the database itself."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import driver
import peers
import turns
from driver import Entrant
from groups.php import redis_server
from model import Case, Context, Result

sys.path.append(str(Path(__file__).resolve().parents[2] / "bindings/php/example"))
from servers import Servers  # noqa: E402

BITMAP, BF, MARIADB = "Redis bitmap", "BF.*", "MariaDB index"
MOST_KEYS = 1_000_000
TIMED = 2000


@contextmanager
def on_one_core() -> Iterator[None]:
    """That of redis_server(), for whatever starts meanwhile: round trips are then shortest."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def addresses(context: Context, stack: ExitStack) -> Iterator[tuple[str, str]]:
    """Start the servers that are installed, and give each one's label and name in the driver."""
    if shutil.which("redis-server"):
        yield BITMAP, f"bitmap:{stack.enter_context(redis_server(context, 0))}"
    if context.bf_server:
        yield BF, f"bf:{context.bf_server}"
    if shutil.which("mariadb-install-db"):
        servers = stack.enter_context(Servers())
        servers.start_mariadb()
        yield MARIADB, f"mariadb:{servers.database_socket}"


def run(context: Context) -> Iterator[Case]:
    keys = context.keys(MOST_KEYS, 100_000)
    keys = replace(keys, count=min(keys.count, MOST_KEYS))
    missing = {
        BITMAP: "needs redis-server",
        BF: "name a server that has it with --bf-server",
        MARIADB: "needs mariadb-server-core",
    }
    # The servers outlive the driver, which deletes its keys as it ends.
    with on_one_core(), ExitStack() as stack, driver.filled(context, keys, "servers") as (_, ours):
        rate = peers.matching_rate(ours.driver, keys)
        entrants = [ours]
        for label, name in addresses(context, stack):
            entrants.append(Entrant(label, ours.driver, name, rate, turns.scaled(context, TIMED)))
            entrants[-1].fill(keys.count, keys.count)
            del missing[label]
        skipped = [Result(label, skipped=reason) for label, reason in missing.items()]
        turns.measure_errors(context, entrants, keys.count)
        in_batches = [entrant for entrant in entrants if entrant.label != MARIADB]
        works = ("check", "check", entrants), ("batch check", "check_many", in_batches)
        for work, how, each in works:
            results = turns.time_checks(context, each, how, 0, keys.count)
            yield Case(work, str(keys), "ns/key", results + skipped, detail="misses")
