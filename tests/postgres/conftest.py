"""One server of each release for most tests, and followers of its table `products`."""

import contextlib

import pytest

from servers.common import Hosts
from servers.postgres import RELEASES, Postgres, programs

PRODUCTS = """
    CREATE TABLE products (id int PRIMARY KEY, note text, sku bigint);
    INSERT INTO products (id, sku) VALUES (1, 1), (2, 2);
    CREATE PUBLICATION shmbloom FOR TABLE products"""


@pytest.fixture(scope="session", params=RELEASES)
def release(request, need):
    need(programs(request.param), f"{request.param} PostgreSQL: tools/dev install test postgres")
    return request.param


@pytest.fixture(scope="session")
def shared_server(release):
    with Postgres(release) as server:
        server.sql("CREATE ROLE follower LOGIN REPLICATION")
        yield server


@pytest.fixture
def server(shared_server, eventually):
    """With an empty `shop`, whose future tables the role `follower` may read."""
    eventually(lambda: not shared_server.sql("SELECT 1 FROM pg_replication_slots"))
    shared_server.sql("DROP DATABASE shop WITH (FORCE)", database="postgres")
    shared_server.sql("CREATE DATABASE shop", database="postgres")
    shared_server.sql("""ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO follower;
                         ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO follower""")
    return shared_server


@pytest.fixture
def products(server):
    """The server, with a published table that has the keys 1 and 2."""
    server.sql(PRODUCTS)
    return server


@pytest.fixture
def own_server(release):
    """The same on a server that the test may harm."""
    with Postgres(release) as server:
        server.sql(PRODUCTS)
        yield server


@pytest.fixture
def follow(name):
    """Start hosts that follow a column, until the test ends."""
    with contextlib.ExitStack() as stack:
        def start(url, table="products", column="sku", count=1, wait=True, **options):
            hosts = Hosts(f"{name}-{len(started)}", url, table, column, count, **options)
            started.append(hosts)
            stack.push(hosts)
            for host in hosts:
                host.follower.start()
            if wait:
                hosts.settle()
            return hosts

        started = []
        yield start
