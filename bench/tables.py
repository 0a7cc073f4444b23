"""PostgreSQL and MariaDB, each with what the group `follow` must say to it in its own way."""

import getpass
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from model import Failure

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/servers"))
from mysql import MariaDB  # noqa: E402
from postgres import Postgres  # noqa: E402


@dataclass
class Database:
    """Its tables have one column, `id`, which is the primary key and compares bytes."""

    label: str
    url: str
    folder: Path  # of its socket
    contender: str  # in the driver
    pdo: str  # PHP's name for it
    client: list[str]  # takes SQL as its last argument, and prints bare rows as they come
    creating: str
    loading: str  # from standard input
    listing: str

    def sql(self, statement: str, source: Path = Path("/dev/null")) -> None:
        with source.open() as lines:
            done = subprocess.run([*self.client, statement], stdin=lines, capture_output=True)
        if done.returncode:
            raise Failure(f"{self.label}: {done.stderr.decode().strip()}")

    def create(self, table: str) -> None:
        self.sql(self.creating.format(table))

    def load(self, table: str, keys: Path) -> None:
        self.sql(self.loading.format(table), keys)

    def count_by_client(self, table: str) -> int:
        command = [*self.client, self.listing.format(table)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
            return int(subprocess.check_output(["wc", "-l"], stdin=client.stdout))

    def options(self, table: str) -> list[str]:
        return ["--database", self.url, "--table", table, "--column", "id"]


@contextmanager
def postgres() -> Iterator[Database]:
    with Postgres(shared_buffers="512MB", max_wal_size="4GB") as server:
        server.sql("CREATE PUBLICATION shmbloom")
        yield Database(
            f"PostgreSQL {server.version}", server.url(), server.folder, f"postgres:{server.url()}",
            f"pgsql:host={server.folder};dbname=shop;user=admin",
            [str(server.programs / "psql"), "-X", server.url(), "-c"],
            "CREATE TABLE {0} (id text PRIMARY KEY); ALTER PUBLICATION shmbloom ADD TABLE {0}",
            "COPY {} FROM STDIN", "COPY {} TO STDOUT",
        )


@contextmanager
def mariadb() -> Iterator[Database]:
    with MariaDB("--innodb-buffer-pool-size=512M", "--innodb-log-file-size=512M") as server:
        # The driver logs in under the name of this user.
        server.sql("CREATE DATABASE bench; GRANT ALL ON *.* TO %s@localhost IDENTIFIED BY ''",
                   [getpass.getuser()])
        [(version,)] = server.sql("SELECT SUBSTRING_INDEX(VERSION(), '.', 2)")
        yield Database(
            f"MariaDB {version}", server.url(database="bench"), server.folder,
            f"mariadb:{server.socket}", f"mysql:unix_socket={server.socket};dbname=bench;user=root",
            ["mariadb", "--no-defaults", f"--socket={server.socket}", "--user=root", "--quick",
             "--batch", "--skip-column-names", "--local-infile", "bench", "-e"],
            "CREATE TABLE {} (id VARBINARY(255) PRIMARY KEY)",
            "LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE {}", "SELECT id FROM {}",
        )
