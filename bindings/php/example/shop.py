"""A shop with a followed table of SKUs behind product.php, and the load that is put on it."""

import json
import os
import subprocess
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from servers import ADMIN, WORKER_GROUP, Servers, program, run
from writers import bulk_load, insert, keep_writing

HERE = Path(__file__).resolve().parent
SKUS = 1_000_000
ERROR_RATE = 0.01

# The address of a SKU under each guard. With `?unguarded`, product.php does not ask the filter.
GUARDS = {
    "no guard": "/products/%s?unguarded",
    "PHP guard": "/products/%s",
    "nginx guard": "/guarded/%s?unguarded",
}

NGINX_GUARD = """
    location ~ ^/guarded/(?<sku>[^/]+)$ {{
        shmbloom_guard {filter} $sku;
        error_page 404 @missing;
        include php.conf;
    }}
    location @missing {{ return 404 '{{"missing":"$sku"}}'; }}
"""


@dataclass
class Outcome:
    seconds: float
    requests: int
    missing_requests: int
    queries: int  # the application's
    missing_queries: int  # those that MariaDB says found no row
    questions: int  # the follower's
    database_cpu_s: float
    inserted: int
    loaded: int
    fetched_at_once: int
    refused: int  # requests for a real SKU that got a 404, and new SKUs that are absent at the end
    failed: int


class Shop:
    def __init__(self, servers: Servers, build_dir: Path, confirm_timeout: str) -> None:
        self.servers = servers
        self.tool = build_dir / "tools" / "shmbloom"
        self.filter = f"demo-skus-{uuid.uuid4().hex[:8]}"
        servers.callback(
            lambda: subprocess.run([self.tool, "drop", self.filter], capture_output=True)
        )

        self.database = servers.start_mariadb(
            "--log-bin=binlog", "--binlog-format=ROW", "--log-slave-updates", "--server-id=1",
            "--userstat")
        servers.sql(f"""
            CREATE DATABASE shop; USE shop;
            CREATE TABLE skus (
                sku VARCHAR(32) COLLATE utf8mb4_general_ci PRIMARY KEY, cents INT NOT NULL);
            INSERT INTO skus
            SELECT CONCAT('SKU-', LPAD(2 * seq, 10, '0')), seq % 9900 FROM seq_0_to_{SKUS - 1};
            CREATE USER shop@localhost; GRANT SELECT ON skus TO shop@localhost
        """)
        self.follow(confirm_timeout)
        extension = build_dir / "bindings" / "php" / "shmbloom.so"
        servers.start_fpm(extension, self.filter, {"pm.max_children": 4})
        servers.start_nginx(
            {
                "SCRIPT_FILENAME": servers.publish(HERE / "product.php"),
                "DATABASE_SOCKET": servers.database_socket,
                "FILTER": self.filter,
            },
            module=build_dir / "bindings" / "nginx" / "ngx_http_shmbloom_module.so",
            locations=NGINX_GUARD.format(filter=self.filter),
        )

    def follow(self, confirm_timeout: str) -> None:
        url = f"mysql://{ADMIN}@localhost/shop?socket={self.servers.database_socket}"
        command = [
            str(self.tool), "follow", self.filter, "--database", url, "--table", "skus",
            "--column", "sku", "--error-rate", str(ERROR_RATE), "--group", WORKER_GROUP,
            "--mode", "0640", "--confirm-timeout", confirm_timeout,
        ]
        self.servers.start("follower", command, lambda: self.info().get("state") == "ready")

    def info(self) -> dict[str, Any]:
        """Empty while there is no filter."""
        result = subprocess.run([self.tool, "info", self.filter, "--json"], capture_output=True)
        return json.loads(result.stdout or "{}")

    def count_absent(self, skus: list[str]) -> int:
        command = [str(self.tool), "check", self.filter]
        result = subprocess.run(command, input="\n".join(skus), capture_output=True, text=True)
        answers = [line.split("\t")[0] for line in result.stdout.splitlines()]
        if len(answers) != len(skus):
            raise RuntimeError(f"shmbloom check failed:\n{result.stderr}")
        return answers.count("absent")

    def totals(self) -> Counter[str]:
        """What the application and the follower have cost the database so far."""
        row = self.servers.sql(
            "SELECT SUM(select_commands), SUM(empty_queries) "
            "FROM information_schema.user_statistics WHERE user = 'shop'")
        queries, empty = map(int, row.replace("NULL", "0").split())
        stat = Path(f"/proc/{self.database.pid}/stat").read_text()
        user_ticks, system_ticks = stat.split()[13:15]
        return Counter(
            queries=queries, empty=empty, ticks=int(user_ticks) + int(system_ticks),
            questions=self.info()["following"]["questions"],
        )

    def wrk(self, seconds: int, address: str) -> dict[str, Any]:
        output = run(
            program("wrk"), "-t1", "-c64", f"-d{seconds}s", "--timeout", "30s",
            "-s", HERE / "load.lua", f"http://127.0.0.1:{self.servers.port}",
            "--", str(SKUS), address,
        )
        return json.loads(output.splitlines()[-1])

    def load(self, seconds: int, address: str) -> Outcome:
        """Run wrk while rows are written and fetched. Then ask the filter for every new row."""

        def look_up(sku: str) -> int:
            return self.servers.request("GET", address % sku)[0]

        before = self.totals()
        stop = threading.Event()
        with ThreadPoolExecutor() as pool:
            inserting = pool.submit(keep_writing, self.servers, insert, 0.01, look_up, stop)
            loading = pool.submit(keep_writing, self.servers, bulk_load, 1, look_up, stop)
            try:
                counts = self.wrk(seconds, address)
            finally:
                stop.set()
        cost = self.totals() - before
        inserted, loaded = inserting.result(), loading.result()
        statuses = inserted.statuses + loaded.statuses
        absent = self.count_absent(inserted.skus + loaded.skus)
        return Outcome(
            seconds=counts["seconds"],
            requests=counts["found"] + counts["missing"] + counts["refused"] + len(statuses),
            missing_requests=counts["missing"],
            queries=cost["queries"],
            missing_queries=cost["empty"],
            questions=cost["questions"],
            database_cpu_s=cost["ticks"] / os.sysconf("SC_CLK_TCK"),
            inserted=len(inserted.skus),
            loaded=len(loaded.skus),
            fetched_at_once=statuses.count(200),
            refused=counts["refused"] + statuses.count(404) + absent,
            failed=counts["failed"] + sum(status not in (200, 404) for status in statuses),
        )
