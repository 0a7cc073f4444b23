"""`doctor --database`, whose SQL must suffice and must not harm, and what `follow` refuses."""

import re

import pytest

from servers.postgres import Postgres

TABLE = ["--table", "products", "--column", "sku"]


def fixes(output):
    return re.findall(r"^    (\w.*;)$", output, re.MULTILINE)


def test_the_advice_suffices_for_a_new_server(release, tool, follow):
    with Postgres(release, wal_level="replica", max_replication_slots=0) as server:
        server.sql("""
            CREATE ROLE "Web" LOGIN; CREATE SCHEMA sales;
            CREATE TABLE sales.products (sku int, secret text);
            INSERT INTO sales.products VALUES (1);
            CREATE TABLE sales.heir (PRIMARY KEY (sku)) INHERITS (sales.products);
            ALTER TABLE sales.products ENABLE ROW LEVEL SECURITY""")
        doctor = ["doctor", "--database", server.url("Web"), "--table", "sales.products",
                  "--column", "sku"]
        for statement in fixes(tool(*doctor, status=1).out):
            server.sql(statement)
        del server.settings["wal_level"], server.settings["max_replication_slots"]
        server.restart()
        assert "ok" in tool(*doctor).out
        hosts = follow(server.url("Web"), "sales.products")
        server.sql("UPDATE sales.products SET sku = 2; INSERT INTO sales.heir VALUES (3)")
        hosts.settle([2, 3], [4])
        assert server.sql("SELECT has_column_privilege('Web', 'sales.products', 'secret', 'SELECT')"
                          ) == [(False,)]


@pytest.mark.parametrize("table", [
    "(sku int)",
    "(sku int PRIMARY KEY DEFERRABLE)",
    "(sku int PRIMARY KEY); ALTER TABLE products REPLICA IDENTITY NOTHING",
    "(sku int) PARTITION BY LIST (sku)",
    "(sku int PRIMARY KEY) PARTITION BY LIST (sku)",
])
def test_no_advice_breaks_updates(server, tool, table):
    server.sql(f"CREATE TABLE products {table}")
    for statement in fixes(tool("doctor", "--database", server.url(), *TABLE, status=1).out):
        server.sql(statement)
    if "PARTITION" in table:
        server.sql("CREATE TABLE later PARTITION OF products DEFAULT")
    server.sql("INSERT INTO products VALUES (1); UPDATE products SET sku = 2; DELETE FROM products")
    needs_a_key = table == "(sku int) PARTITION BY LIST (sku)"
    said = tool("doctor", "--database", server.url(), *TABLE, status=int(needs_a_key)).out
    assert ("primary key" in said) == needs_a_key


PLAIN = "CREATE TABLE products (id int PRIMARY KEY, sku int); CREATE PUBLICATION shmbloom "
ALL = "; CREATE PUBLICATION shmbloom FOR ALL TABLES"
REFUSED = {
    "no table products": "SELECT",
    "no column sku": "CREATE TABLE products (id int)",
    "double precision": "CREATE TABLE products (sku float8)" + ALL,
    "a view": "CREATE VIEW products AS SELECT 1 AS sku" + ALL,
    "is a view or": "CREATE MATERIALIZED VIEW products AS SELECT 1 AS sku" + ALL,
    "unlogged": "CREATE UNLOGGED TABLE products (sku int)" + ALL,
    "public.part is unlogged": """CREATE TABLE products (sku int) PARTITION BY LIST (sku);
        CREATE UNLOGGED TABLE part PARTITION OF products DEFAULT""" + ALL,
    "generated": "CREATE TABLE products (id int, sku int GENERATED ALWAYS AS (id) STORED)" + ALL,
    "not in the publication": PLAIN,
    "public.heir is not in": PLAIN + "FOR TABLE products; CREATE TABLE heir () INHERITS (products)",
    "the column or some rows": PLAIN + "FOR TABLE products (id)",
    "or some rows": PLAIN + "FOR TABLE products WHERE (id > 0)",
    "the updates": PLAIN + "FOR TABLE products WITH (publish = 'insert')",
    "row security": PLAIN + "FOR TABLE products; ALTER TABLE products ENABLE ROW LEVEL SECURITY",
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_cannot_be_followed_is_refused_with_the_reason(server, tool, name, reason):
    server.sql(REFUSED[reason])
    database = ["--database", server.url("follower"), *TABLE]
    assert reason in tool("follow", name, *database, status=2).err
    doctor = tool("doctor", *database, status=None)
    assert doctor.returncode and reason in doctor.out + doctor.err
    tool("info", name, status=2)
