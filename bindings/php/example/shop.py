"""A shop with a table of SKUs behind product.php, and the load that the demo puts on it."""

import itertools
import json
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from servers import WORKER_GROUP, Servers, program, run

HERE = Path(__file__).resolve().parent
SKUS = 1_000_000
ERROR_RATE = 0.01


@dataclass
class Outcome:
    seconds: float
    requests: int
    missing_requests: int
    queries: int
    missing_queries: int  # those that MariaDB says found no row
    inserted: int
    rebuilds: int
    refused: int  # requests for a real SKU that got a 404
    failed: int


class Shop:
    def __init__(self, servers: Servers, build_dir: Path) -> None:
        self.servers = servers
        self.tool = build_dir / "tools" / "shmbloom"
        self.filter = f"demo-skus-{uuid.uuid4().hex[:8]}"
        self.new_skus = (f"NEW-{number}" for number in itertools.count())
        servers.callback(
            lambda: subprocess.run([self.tool, "drop", self.filter], capture_output=True)
        )

        servers.start_mariadb()
        servers.sql(f"""
            CREATE DATABASE shop; USE shop;
            CREATE TABLE skus (sku VARBINARY(32) PRIMARY KEY, cents INT NOT NULL);
            INSERT INTO skus
            SELECT CONCAT('SKU-', LPAD(2 * seq, 10, '0')), seq % 9900 FROM seq_0_to_{SKUS - 1}
        """)
        self.rebuild()
        extension = build_dir / "bindings" / "php" / "shmbloom.so"
        servers.start_fpm(extension, self.filter, {"pm.max_children": 4})
        servers.start_nginx({
            "SCRIPT_FILENAME": servers.publish(HERE / "product.php"),
            "DATABASE_SOCKET": servers.database_socket,
            "FILTER": self.filter,
        })

    def rebuild(self) -> None:
        run(
            self.tool, "rebuild", self.filter, "--error-rate", str(ERROR_RATE),
            "--group", WORKER_GROUP, "--mode", "0660",
            "--", *self.servers.sql_command("SELECT sku FROM shop.skus"),
        )

    def keep_rebuilding(self, stop: threading.Event) -> int:
        rebuilds = 0
        while not stop.wait(1):
            self.rebuild()
            rebuilds += 1
        return rebuilds

    def keep_inserting(self, stop: threading.Event, query: str) -> tuple[list[str], list[int]]:
        """The new SKUs, and the status of a request for each right after its insert."""
        skus, statuses = [], []
        while not stop.wait(0.01):
            skus.append(next(self.new_skus))
            status, body = self.servers.request("PUT", f"/products/{skus[-1]}")
            if status != 201:
                raise RuntimeError(f"an insert failed: {body}{self.servers.log('nginx')}")
            statuses.append(self.look_up(skus[-1], query))
        return skus, statuses

    def look_up(self, sku: str, query: str) -> int:
        return self.servers.request("GET", f"/products/{sku}{query}")[0]

    def counter(self, name: str) -> int:
        return int(self.servers.sql(f"SHOW GLOBAL STATUS LIKE '{name}'").split()[1])

    def wrk(self, seconds: int, query: str) -> dict[str, Any]:
        output = run(
            program("wrk"), "-t1", "-c16", f"-d{seconds}s", "--timeout", "30s",
            "-s", HERE / "load.lua", f"http://127.0.0.1:{self.servers.port}",
            "--", str(SKUS), query,
        )
        return json.loads(output.splitlines()[-1])

    def load(self, seconds: int, guarded: bool) -> Outcome:
        """Run wrk while SKUs are inserted and the filter is rebuilt. Then ask for the new SKUs."""
        query = "" if guarded else "?unguarded"
        selects, empty = self.counter("Com_select"), self.counter("Empty_queries")
        stop = threading.Event()
        with ThreadPoolExecutor() as pool:
            inserting = pool.submit(self.keep_inserting, stop, query)
            rebuilding = pool.submit(self.keep_rebuilding, stop)
            try:
                counts = self.wrk(seconds, query)
            finally:
                stop.set()
        skus, statuses = inserting.result()
        selects, empty = self.counter("Com_select") - selects, self.counter("Empty_queries") - empty
        statuses += [self.look_up(sku, query) for sku in skus]
        return Outcome(
            seconds=counts["seconds"],
            requests=counts["found"] + counts["missing"] + counts["refused"] + len(skus),
            missing_requests=counts["missing"],
            queries=selects,
            missing_queries=empty,
            inserted=len(skus),
            rebuilds=rebuilding.result(),
            refused=counts["refused"] + statuses.count(404),
            failed=counts["failed"] + sum(status not in (200, 404) for status in statuses),
        )
