"""Programs that write rows straight to the database, and know nothing of the filter."""

import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import pymysql  # type: ignore[import]
from servers import ADMIN, Servers

ROWS_PER_LOAD = 5_000
NEW_SKUS = (f"NEW-{number}" for number in itertools.count())
LOADED_SKUS = (f"LOAD-{number}" for number in itertools.count())


@dataclass
class Written:
    skus: list[str] = field(default_factory=list)
    statuses: list[int] = field(default_factory=list)  # of a request straight after each commit


def insert(_: Servers, connection: pymysql.Connection) -> list[str]:
    sku = next(NEW_SKUS)
    connection.cursor().execute("INSERT INTO skus VALUES (%s, 999)", [sku])
    return [sku]


def bulk_load(servers: Servers, connection: pymysql.Connection) -> list[str]:
    skus = list(itertools.islice(LOADED_SKUS, ROWS_PER_LOAD))
    path = servers.folder / "import.tsv"
    path.write_text("".join(f"{sku}\t999\n" for sku in skus))
    connection.cursor().execute("LOAD DATA LOCAL INFILE %s INTO TABLE skus", [str(path)])
    return skus


def keep_writing(
    servers: Servers, write: Callable[[Servers, pymysql.Connection], list[str]], pause_s: float,
    look_up: Callable[[str], int], stop: threading.Event,
) -> Written:
    """Fetch the last row of each commit at once: it is the last to reach the filter."""
    written = Written()
    with pymysql.connect(
        unix_socket=str(servers.database_socket), user=ADMIN, database="shop", autocommit=True,
        local_infile=True,
    ) as connection:
        while True:
            skus = write(servers, connection)
            written.statuses.append(look_up(skus[-1]))
            written.skus += skus
            if stop.wait(pause_s):
                return written
