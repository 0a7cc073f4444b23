"""A filter that follows a table, beside asking that table. The server is on this host, behind a
unix socket, and shares the processors."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import driver
import tables
import turns
from driver import Entrant, Process, read_line
from groups.nginx import CLIENT_CPU, figures_of, start_wrk
from model import OURS, Case, Context, Failure, Keys, Result, milliseconds
from tables import Database

sys.path.append(str(Path(__file__).resolve().parents[2] / "bindings/php/example"))
sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/nginx"))
from nginx_server import WORKER_GROUP, Nginx  # noqa: E402
from servers import WORKER, Servers  # noqa: E402

PLAIN, WITHOUT = "a plain filter", "the database alone"
MOST_KEYS = 2_000_000
WORKERS = 64
SITE = """
    upstream php { server unix:%(folder)s/fpm.sock; }
    server {
        listen 80;
        include /etc/nginx/fastcgi_params;
        fastcgi_param SCRIPT_FILENAME %(script)s;
        fastcgi_param DATABASE "%(pdo)s";
        location = /guard { shmbloom_guard %(name)s $arg_id; fastcgi_pass php; }
        location = /plain { fastcgi_pass php; }
    }"""


@dataclass
class Table:
    """`known`, which holds the keys."""

    context: Context
    database: Database
    keys: Keys
    driver: Process

    def case(self, work: str, unit: str, results: list[Result], target: float = 0,
             detail: str = "") -> Case:
        targets = {results[1].contender: target} if target else {}
        return Case(work, f"{self.database.label}, {self.keys}", unit, results, targets, detail)

    def entrant(self, label: str, name: str) -> Entrant:
        return Entrant(label, self.driver, name, self.keys.rate)

    def load(self, table: str, first: int, count: int) -> float:
        """The milliseconds that it took."""
        path = self.context.scratch / "rows"
        self.driver("write", path, first, count)
        return milliseconds(partial(self.database.load, table, path))

    def scan(self, name: str) -> None:
        options = self.database.options("known")
        self.context.run_tool("rebuild", name, "-p", self.keys.rate, *options)

    def questions(self, name: str) -> float:
        return self.driver("questions", name)[0]

    @contextmanager
    def followed(self, table: str, *options: str) -> Iterator[str]:
        """The name of a filter that answers. No miss times out, so each is timed to its end."""
        with self.context.filter_name("followed") as name, subprocess.Popen([
            self.context.tool, "follow", name, *self.database.options(table), *options,
            "-p", str(self.keys.rate), "--confirm-timeout", "1m", "--group", WORKER_GROUP,
            "--mode", "0640",
        ], stdout=subprocess.PIPE, text=True) as follower:
            try:
                if "scanned" not in read_line(follower):
                    raise Failure("the follower has stopped")
                self.await_confirmation(name)
                yield name
            finally:
                follower.terminate()

    def await_confirmation(self, name: str) -> None:
        """Until the follower has all that is committed. Some of these keys may be "maybe"."""
        others = [f"none-{number}" for number in range(32)]
        deadline = time.monotonic() + 300
        while "absent" not in self.context.run_tool("check", name, *others):
            if time.monotonic() > deadline:
                raise Failure("the follower confirms no miss")


def hit(table: Table, name: str) -> Iterator[Case]:
    with table.context.filter_name("plain") as plain:
        table.scan(plain)
        both = [table.entrant(OURS, f"shmbloom:{name}"), table.entrant(PLAIN, f"shmbloom:{plain}")]
        turns.measure_errors(table.context, both, table.keys.count)
        results = turns.time_checks(table.context, both, "check", 100, table.keys.count)
    yield table.case("hit", "ns/key", results, 0.95)


def lone_miss(table: Table, name: str) -> Iterator[Case]:
    misses = turns.scaled(table.context, 10_000)

    def microseconds(contender: str) -> float:
        table.driver("draw", misses, 0, table.keys.count)
        return table.driver("ask", contender, "check", 0, misses)[0] / misses / 1000

    results = table.context.interleave({
        OURS: partial(microseconds, f"confirming:{name}"),
        WITHOUT: partial(microseconds, table.database.contender),
    })
    yield table.case("lone miss", "µs", results, 1 / 2.5)


def many_misses(table: Table, name: str) -> Iterator[Case]:
    misses, warming = turns.scaled(table.context, 100_000), 10
    queries = Result(OURS)

    def per_second(contender: str) -> float:
        table.driver("draw", misses, 0, table.keys.count)
        return misses / table.driver("crowd", contender, "check", 0, WORKERS, 0, warming)[0] * 1e9

    def confirmed_per_second() -> float:
        before = table.questions(name)
        rate = per_second(f"confirming:{name}")
        share = (table.questions(name) - before) / (misses + WORKERS * warming)
        queries.samples.append(rate * share)
        return rate

    ours, theirs = table.context.interleave({
        OURS: confirmed_per_second, WITHOUT: partial(per_second, table.database.contender),
    })
    del queries.samples[0]  # of the round that warmed up
    yield table.case(f"{WORKERS} workers", "misses/s", [ours, theirs], 2)
    yield table.case(f"{WORKERS} workers", "queries a second", [queries, theirs], 10, "load")


@contextmanager
def php_site(table: Table, name: str) -> Iterator[Nginx]:
    build_dir, folder = table.context.build_dir, table.database.folder
    os.chown(folder, -1, WORKER.pw_gid)
    folder.chmod(0o710)
    with Servers() as servers:
        pool = {"pm.max_children": 8, "listen.mode": "0666"}
        servers.start_fpm(build_dir / "bindings/php/shmbloom.so", "", dict(pool))
        script = servers.publish(Path(__file__).resolve().parents[1] / "php/endpoint.php")
        values = dict(folder=servers.folder, script=script, pdo=table.database.pdo, name=name)
        with Nginx(build_dir, SITE % values, workers=1) as site:
            yield site.start()


def status_of(site: Nginx, target: str) -> int:
    connection = site.connect()
    connection.request("GET", target)
    return connection.getresponse().status


def guard(table: Table, name: str) -> Iterator[Case]:
    def per_second(site: Nginx, path: str) -> float:
        return figures_of(start_wrk(
            CLIENT_CPU, "wrk_misses.lua", f"-c{WORKERS}", "-d1" if table.context.quick else "-d2",
            f"http://127.0.0.1:{site.port}{path}",
        ))[0]

    first = table.context.scratch / "first"
    table.driver("write", first, 0, 1)
    with php_site(table, name) as site:
        if status_of(site, f"/guard?id={first.read_text().strip()}") != 204:
            raise Failure(f"the PHP endpoint does not find a row:\n{site.log}")
        results = table.context.interleave({
            OURS: partial(per_second, site, "/guard"), WITHOUT: partial(per_second, site, "/plain"),
        }, rounds=3)
        # wrk takes an error for a 404.
        if "[error]" in site.log:
            raise Failure(f"requests failed:\n{site.log[:2000]}")
    yield table.case("nginx", "misses/s", results, 5, "before a PHP endpoint")


def idle(table: Table, name: str) -> Iterator[Case]:
    def await_questions(count: int) -> None:
        wanted = table.questions(name) + count
        while table.questions(name) < wanted:
            time.sleep(0.001)

    count = 1 if table.context.quick else 4
    await_questions(1)
    samples = [1000 * count / milliseconds(partial(await_questions, count)) for _ in range(3)]
    yield table.case("idle", "queries a second", [Result(OURS, samples)], detail="the aim is 2")


def scan(table: Table) -> Case:
    def by_client() -> None:
        if table.database.count_by_client("known") != table.keys.count:
            raise Failure(f"the client of {table.database.label} has not listed every key")

    with table.context.filter_name("scanned") as name:
        results = table.context.interleave({
            OURS: partial(milliseconds, partial(table.scan, name)),
            WITHOUT: partial(milliseconds, by_client),
        })
    return table.case("scan", "ms", results, 1, "beside its client and wc")


def bulk_load(table: Table) -> Case:
    """A log gives a transaction's rows at its commit. So a follower keeps up if it has taken one
    load before the next can be committed."""
    rows, rounds = table.keys.count // 4, 3
    ours, theirs = Result(OURS), Result(WITHOUT)
    table.database.create("loaded")
    with table.followed("loaded", "--capacity", str(table.keys.count)) as name:
        for number in range(rounds):
            theirs.samples.append(table.load("loaded", number * rows, rows))
            ours.samples.append(milliseconds(partial(table.await_confirmation, name)))
            found = table.context.run_tool(
                "check", name, "--count", "--from", table.context.scratch / "rows")
            if int(found) != rows:
                raise Failure("the follower has lost keys")
    detail = f"catching up after {rows:,} rows, beside loading them"
    return table.case("bulk load", "ms", [ours, theirs], 1, detail)


WHILE_FOLLOWED = {
    "hit": hit, "lone miss": lone_miss, f"{WORKERS} workers": many_misses, "nginx": guard,
    "idle": idle,
}


def cases_of(table: Table) -> Iterator[Case]:
    table.database.create("known")
    table.load("known", 0, table.keys.count)
    with table.followed("known") as name:
        for work in filter(table.context.wants, WHILE_FOLLOWED):
            yield from WHILE_FOLLOWED[work](table, name)
    if table.context.wants("scan"):
        yield scan(table)
    if table.context.wants("bulk load"):
        yield bulk_load(table)


def run(context: Context) -> Iterator[Case]:
    keys = context.keys(MOST_KEYS, 200_000)
    # A user's file may repeat a key, or hold what a bulk load would read as an escape.
    keys = replace(keys, count=min(keys.count, MOST_KEYS), file=None)
    for start in tables.postgres, tables.mariadb:
        with start() as database, driver.start(context, keys) as process:
            yield from cases_of(Table(context, database, keys, process))
