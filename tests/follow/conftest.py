"""Servers that the whole suite shares, and a new table for each test."""

import contextlib
import itertools
import signal

import pytest
from servers.common import STEADY_OPTIONS, Filter, Hosts, Process
from servers.mysql import MariaDB, MySQL
from servers.postgres import Postgres, programs

NUMBERS = itertools.count()
RELEASES = {"postgres": "debian", "postgres-newest": "newest"}


class Table:
    """Its keys are in the column `sku`."""

    def __init__(self, server, key_type="bigint", rows=()):
        self.server, self.url = server, server.url()
        self.is_postgres = isinstance(server, Postgres)
        self.name = f"products_{next(NUMBERS)}"
        self.options = ["--database", self.url, "--table", self.name, "--column", "sku"]
        self.connection = server.connect()
        self.create(key_type)
        self.insert(rows)

    def create(self, key_type="bigint"):
        self.sql(f"CREATE TABLE {self.name} (sku {key_type} PRIMARY KEY)")
        if self.is_postgres:
            self.sql(f"ALTER PUBLICATION shmbloom ADD TABLE {self.name}")

    def sql(self, statement, values=None):
        with self.connection.cursor() as cursor:
            cursor.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

    def insert(self, keys):
        if keys := list(keys):
            self.sql(f"INSERT INTO {self.name} VALUES {', '.join(['(%s)'] * len(keys))}", keys)

    def hosts(self, name, **options):
        return Hosts(name, self.url, self.name, "sku", **options)

    def section(self, name, **keys):
        keys = {"database": self.url, "table": self.name, "column": "sku", **STEADY_OPTIONS, **keys}
        return f"[{name}]\n" + "".join(
            f"{key.replace('_', '-')} = {value}\n" for key, value in keys.items() if value)


@pytest.fixture(scope="session")
def start_server(need):
    running = {}

    def start(kind):
        if kind in RELEASES and kind not in running:
            need(programs(RELEASES[kind]), kind)
            running[kind] = stack.enter_context(Postgres(RELEASES[kind]))
            running[kind].sql("CREATE PUBLICATION shmbloom")
        elif kind not in running:
            server = {"mariadb": MariaDB, "mysql": MySQL}[kind]
            need(server.is_installed(), kind)
            running[kind] = stack.enter_context(server())
        return running[kind]

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def new_table(start_server):
    """On MariaDB, unless another server is named."""
    tables = []

    def make(kind="mariadb", **options):
        tables.append(Table(start_server(kind), **options))
        return tables[-1]

    yield make
    for table in tables:
        table.connection.close()


@pytest.fixture(params=[*RELEASES, "mariadb", "mysql"])
def kind(request):
    return request.param


@pytest.fixture
def table(new_table):
    """For what does not depend on the database."""
    return new_table(rows=[1, 2, 3])


@pytest.fixture
def any_table(new_table, kind):
    return new_table(kind, rows=[1, 2, 3])


class Serve(Process):
    def __init__(self, path):
        super().__init__("serve", path)
        self.path = path
        self.filters = []

    def write(self, *sections):
        self.path.write_text("".join(sections))
        self.path.chmod(0o600)
        return self

    def reload(self, *sections):
        before = self.output().count("Reloaded")
        self.write(*sections).process.send_signal(signal.SIGHUP)
        self.wait_until(lambda: self.output().count("Reloaded") > before)

    def ready(self, name):
        """A handle of the filter, once it answers."""
        self.filters.append(Filter(name))
        self.wait_until(self.filters[-1].is_ready)
        return self.filters[-1]


@pytest.fixture
def serve(tmp_path, name):
    process = Serve(tmp_path / "shmbloom.conf")
    yield process
    process.close()
    for handle in process.filters:
        handle.close()
