"""Rows that the log gives, however they were written. None of these costs a second scan."""

import io
import uuid

import pytest

from servers.common import ABSENT

NEVER = -77
INSERT = "INSERT INTO products (id, sku) VALUES (50, 50)"
UNDONE = f"INSERT INTO products (id, sku) VALUES (7, {NEVER})"

# Each brings the key 50. A tuple's scripts are run one after another on one connection.
WRITES = {
    "insert": INSERT,
    "upsert": "INSERT INTO products VALUES (1) ON CONFLICT (id) DO UPDATE SET sku = 50",
    "merge": """MERGE INTO products p USING (SELECT 1 AS id) s ON p.id = s.id
                WHEN MATCHED THEN UPDATE SET sku = 50""",
    "key updated": "UPDATE products SET sku = 50 WHERE id = 1",
    "key and identity updated": "UPDATE products SET id = 9, sku = 50 WHERE id = 2",
    "savepoints": f"""BEGIN; SAVEPOINT a; {UNDONE}; ROLLBACK TO a;
                      SAVEPOINT b; {INSERT}; RELEASE b; COMMIT""",
    "prepared": (f"BEGIN; {INSERT}; PREPARE TRANSACTION 'p'", "COMMIT PREPARED 'p'"),
    "after a rollback": (f"BEGIN; {UNDONE}; ROLLBACK", INSERT),
    "by a trigger": f"""
        CREATE TABLE orders (n int);
        CREATE FUNCTION put() RETURNS trigger LANGUAGE plpgsql
          AS $$BEGIN {INSERT}; RETURN NEW; END$$;
        CREATE TRIGGER put AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION put();
        INSERT INTO orders VALUES (1)""",
    "as a subscriber does": ("SELECT pg_replication_origin_create('elsewhere')",
                             "SELECT pg_replication_origin_session_setup('elsewhere')", INSERT),
    "across files": f"BEGIN; SELECT pg_switch_wal(); {INSERT}; SELECT pg_switch_wal(); END",
    "after upkeep": ("VACUUM FREEZE ANALYZE products", "VACUUM FREEZE pg_class",
                     "CHECKPOINT", INSERT),
    "column dropped before the key": f"ALTER TABLE products DROP note; {INSERT}",
    "beside other tables": f"""
        CREATE TABLE lines (sku text); ALTER PUBLICATION shmbloom ADD TABLE lines;
        INSERT INTO lines VALUES ('{NEVER}'); TRUNCATE lines;
        CREATE SCHEMA other; CREATE TABLE other.products (n int); {INSERT}""",
}


def test_every_way_to_write(products, follow):
    hosts = follow(products.url("follower"), count=3)
    for key, (way, scripts) in enumerate(WRITES.items(), start=100):
        print(way)
        connection = products.connect()
        for script in scripts if isinstance(scripts, tuple) else [scripts]:
            connection.cursor().execute(script.replace("50", str(key)))
        hosts.settle([key], [NEVER])
        connection.close()
    assert hosts.scans() == [1, 1, 1]


def test_a_million_rows_in_one_copy(products, follow):
    hosts = follow(products.url("follower"), count=3)
    keys = range(10, 1_000_010)
    rows = io.StringIO("".join(f"{key}\t{key}\n" for key in keys))
    products.connect().cursor().copy_expert("COPY products (id, sku) FROM STDIN", rows)
    hosts.settle([keys[-1], *keys[::97]], [NEVER])
    hosts[0].settle(keys)


def test_asynchronous_commits_are_found_and_misses_are_still_answered(own_server, follow):
    """Only this session commits so. The server would take 10 seconds to flush each commit."""
    own_server.restart(wal_writer_delay="10s", wal_writer_flush_after="1GB")
    hosts = follow(own_server.url(), count=3)
    cursor = own_server.connect().cursor()
    cursor.execute("SET synchronous_commit = off")
    unflushed = 0
    for key in range(10, 310):
        cursor.execute("INSERT INTO products (id, sku) VALUES (%s, %s)", (key, key))
        cursor.execute("SELECT pg_current_wal_flush_lsn() < pg_current_wal_insert_lsn()")
        unflushed += cursor.fetchone()[0]
        assert hosts[key % 3].check(key) != ABSENT
        hosts[key % 3].settle([key], [NEVER])
    assert unflushed > 100


def test_an_open_transaction_does_not_hold_up_misses(products, follow):
    hosts = follow(products.url("follower"))
    long = products.connect().cursor()
    long.execute("BEGIN")
    for key in range(10, 30):
        products.sql(f"INSERT INTO products (id, sku) VALUES ({key}, {key})")
        long.execute(f"INSERT INTO products (id, sku) VALUES ({-key}, {-key})")
        hosts.settle([key], [-key])
    long.execute("COMMIT")
    hosts.settle(range(-29, -9), [NEVER])


def test_misses_flush_nothing_while_no_transaction_ends(products, follow):
    hosts = follow(products.url("follower"))
    long = products.connect().cursor()
    long.execute("BEGIN")
    unflushed = 0
    for key in range(10, 110):
        long.execute(f"INSERT INTO products (id, sku) VALUES ({key}, {key})")
        hosts.settle([1], [key])
        long.execute("SELECT pg_current_wal_flush_lsn() < pg_current_wal_insert_lsn()")
        unflushed += long.fetchone()[0]
    long.execute("ROLLBACK")
    assert unflushed > 50


OTHER_COLUMNS = {
    "text": "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 999) n)",
    "boolean": "true", "smallint": "1", "numeric": "1.5", "float8": "'NaN'", "money": "1",
    "char(9)": "'x'", "bytea": r"'\x00ff'", "date": "'infinity'", "timestamptz": "now()",
    "interval": "'1 day'", "uuid": "gen_random_uuid()", "jsonb": "'{}'", "json": "'[]'",
    "inet": "'::1'", "bit(3)": "'101'", "int[]": "'{1,NULL}'", "point": "'1,2'",
    "tsvector": "'a b'", "int4range": "'[1,2)'", "mood": "'ok'", "pair": "(1, 'é')",
    "positive": "3", "varchar": "NULL",
}


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_every_other_type_before_the_key(server, follow, identity):
    columns = "".join(f"c{i} {kind}, " for i, kind in enumerate(OTHER_COLUMNS))
    generated = "WITH (publish_generated_columns = stored)" if server.version >= 18 else ""
    server.sql(f"""
        CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (n int, t text);
        CREATE DOMAIN positive AS int CHECK (VALUE > 0);
        CREATE TABLE products (gone int, twice int GENERATED ALWAYS AS (2 * id) STORED,
                               id int PRIMARY KEY, {columns} sku text);
        ALTER TABLE products DROP gone, REPLICA IDENTITY {identity};
        CREATE PUBLICATION shmbloom FOR TABLE products {generated}""")
    hosts = follow(server.url("follower"))
    values = ", ".join(OTHER_COLUMNS.values())
    server.sql(f"INSERT INTO products VALUES (DEFAULT, 1, {values}, 'a')")
    server.sql("UPDATE products SET sku = 'b'; UPDATE products SET sku = NULL")
    server.sql("UPDATE products SET sku = c0; UPDATE products SET c1 = false")
    [(long,)] = server.sql("SELECT sku FROM products")
    hosts.settle(["a", "b", long], ["c", "", "x", "1"])
    assert hosts.scans() == [1]


ID = uuid.UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")

# A value that is scanned, one that is streamed, spellings that find them, and a key that is absent.
KEYS = {
    "smallint": ("-32768", "7", [-32768, "+7", " 007 "], 8),
    "bigint": (str(2**63 - 1), str(-2**63), [2**63 - 1, -2**63], 0),
    "numeric(18)": ("'NaN'), (5", "'NaN'), (-6", [5, -6, "5.0"], 6),
    "uuid": (f"'{uuid.UUID(int=1)}'", f"'{ID}'", ["0" * 31 + "1", f"{{{ID}}}".upper()], "0" * 32),
    "text": (r"E'a\nb'", r"E'😀\\\t'", ["a\nb", "😀\\\t"], "A\nb"),
    "varchar(9)": ("''", "'é '", ["", "é "], "é"),
    "char(5)": ("'a'", "'bé'", ["a", "a  ", "bé", "bé        "], "b"),
    "citext": ("'Ab'", "'ÉX'", ["aB", "éx"], "ey"),
    "bytea": (r"'\x00ff'", r"'\x5c0a00'", [b"\0\xff", b"\\\n\0"], b"\0"),
    "code": ("'a'", "'b'", ["a", "b"], "c"),
}


@pytest.mark.parametrize("kind", KEYS)
def test_keys_of_each_type_from_the_scan_and_from_the_log(server, follow, kind):
    scanned, streamed, found, other = KEYS[kind]
    server.sql(f"""
        CREATE EXTENSION citext; CREATE DOMAIN code AS varchar(3);
        ALTER DATABASE shop SET bytea_output = escape;
        CREATE TABLE products (sku {kind}); INSERT INTO products VALUES ({scanned}), (NULL);
        CREATE PUBLICATION shmbloom FOR TABLE products""")
    hosts = follow(server.url("follower"))
    server.sql(f"INSERT INTO products VALUES ({streamed}), (NULL)")
    hosts.settle(found, [other])
    assert hosts.scans() == [1]


def test_a_database_in_latin_1(shared_server, follow):
    shared_server.sql("CREATE DATABASE old ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    shared_server.sql("""CREATE TABLE products (sku text); INSERT INTO products VALUES ('é');
                         CREATE PUBLICATION shmbloom FOR ALL TABLES""", database="old")
    hosts = follow(shared_server.url(database="old"))
    shared_server.sql("INSERT INTO products VALUES ('ß')", database="old")
    hosts.settle(["é", "ß"], ["e"])


@pytest.mark.parametrize("by_root", [False, True])
def test_partitions_whose_columns_lie_in_another_order(server, follow, by_root):
    server.sql(f"""
        CREATE TABLE products (id int PRIMARY KEY, sku int) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF products FOR VALUES FROM (0) TO (10);
        CREATE TABLE high (sku int, id int NOT NULL) PARTITION BY HASH (id);
        CREATE TABLE highest PARTITION OF high FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        ALTER TABLE products ATTACH PARTITION high DEFAULT;
        INSERT INTO products VALUES (1, 101), (11, 111);
        CREATE PUBLICATION shmbloom FOR TABLE products
          WITH (publish_via_partition_root = {by_root})""")
    followers = [follow(server.url("follower"), table) for table in ("products", "high")]
    server.sql("""INSERT INTO products VALUES (12, 112); INSERT INTO highest VALUES (113, 13);
                  UPDATE products SET id = 14 WHERE id = 1""")
    for hosts in followers:
        hosts.settle([101, 111, 112, 113], [12, 13, 14])
        assert hosts.scans() == [1]


def test_names_are_never_sql(server, follow):
    schema, table, column, publication = "a'b%s{", 'T; --\\"x', "S'k%I", "p'\\\", q"
    in_sql = [f'''"{name.replace('"', '""')}"''' for name in (schema, table, column, publication)]
    server.sql("""CREATE SCHEMA {0}; CREATE TABLE {0}.{1} ({2} int); INSERT INTO {0}.{1} VALUES (1);
                  CREATE PUBLICATION {3} FOR TABLES IN SCHEMA {0}""".format(*in_sql))
    hosts = follow(server.url("follower"), f"{schema}.{table}", column, publication=publication)
    server.sql("INSERT INTO {0}.{1} VALUES (2)".format(*in_sql))
    hosts.settle([1, 2], [3])
