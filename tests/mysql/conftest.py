"""One server of each kind for most tests, and followers of its table `products`."""

import contextlib

import pytest

from servers.common import Hosts
from servers.mysql import MariaDB, MySQL


@pytest.fixture(scope="session", params=[MariaDB, MySQL], ids=lambda kind: kind.name)
def kind(request, need):
    need(request.param.is_installed(), f"{request.param.name}: tools/dev install test mysql")
    return request.param


@pytest.fixture(scope="session")
def shared_server(kind):
    with kind(tcp=True) as server:
        server.sql("""
            CREATE USER follower@'%';
            GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO follower@'%';
            GRANT SELECT ON shop.* TO follower@'%';
            SET GLOBAL log_bin_trust_function_creators = 1""")
        yield server


@pytest.fixture
def server(shared_server):
    """With an empty `shop`, an empty `other`, and a fresh connection."""
    shared_server.disconnect()
    shared_server.sql("""
        SET foreign_key_checks = 0; DROP DATABASE shop; DROP DATABASE IF EXISTS other;
        CREATE DATABASE shop CHARACTER SET utf8mb4; CREATE DATABASE other; USE shop;
        SET foreign_key_checks = 1""")
    return shared_server


@pytest.fixture
def products(server):
    """The server, with a table that has the keys 1 and 2."""
    server.sql("""
        CREATE TABLE products (id INT PRIMARY KEY, note VARCHAR(20), sku BIGINT, KEY (sku));
        INSERT INTO products (id, sku) VALUES (1, 1), (2, 2)""")
    return server


@pytest.fixture
def follow(shared_server, name):
    """Start hosts that follow a column with the least rights, until the test ends."""
    with contextlib.ExitStack() as stack:
        def start(table="products", column="sku", url=None, count=1, **options):
            url = url or shared_server.url("follower")
            label = f"{name}-{len(started)}"
            started.append(stack.enter_context(Hosts(label, url, table, column, count, **options)))
            return started[-1]

        started = []
        yield start


@pytest.fixture
def set_global(server):
    """Change a setting of the server until the test ends."""
    with contextlib.ExitStack() as stack:
        def change(setting, value):
            [(before,)] = server.sql(f"SELECT @@global.{setting}")
            stack.callback(server.sql, f"SET GLOBAL {setting} = %s", (before,))
            server.sql(f"SET GLOBAL {setting} = %s", (value,))

        yield change
