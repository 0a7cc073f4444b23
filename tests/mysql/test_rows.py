"""Rows are read from the binlog, with no new scan, whoever writes them and however."""

import uuid

import pytest

from servers.common import ABSENT

NEVER = -77

# Each with a value, which is long where the length's own size depends on that.
OTHER_TYPES = {
    "TINYINT": "1", "SMALLINT": "2", "MEDIUMINT": "3", "INT": "4", "BIGINT": "5",
    "FLOAT": "1.5", "DOUBLE": "2.5", "YEAR": "2020", "DATE": "'2020-01-02'",
    **{f"DECIMAL({digits + scale}, {scale})": "0" for digits in (0, 1, 2, 5, 9, 17, 35)
       for scale in (0, 1, 3, 4, 6, 7, 9, 30) if digits + scale},
    **{f"{name}({digits}) NULL": "'2020-01-02 03:04:05'" for name in ("DATETIME", "TIMESTAMP")
       for digits in range(7)},
    **{f"TIME({digits})": "'03:04:05'" for digits in range(7)},
    **{f"BIT({bits})": "1" for bits in (1, 7, 8, 9, 64)},
    **{f"{name}({length})": f"REPEAT('é', {length})" for name in ("CHAR", "VARCHAR")
       for length in (0, 1, 63, 64, 100, 255)},
    "BINARY(255)": "'b'", "VARBINARY(255)": "'b'", "VARBINARY(256)": "'b'",
    **{f"{size}{name}": "REPEAT('b', 200)" for size in ("TINY", "", "MEDIUM", "LONG")
       for name in ("BLOB", "TEXT")},
    **{f"ENUM({', '.join(repr(f'm{i}') for i in range(count))})": "'m1'" for count in (2, 300)},
    **{f"SET({', '.join(repr(f'm{i}') for i in range(count))})": "'m1'"
       for count in (2, 9, 17, 25, 33, 64)},
    "JSON": "'{\"a\": [1, 2]}'", "GEOMETRY": "POINT(1, 2)", "POINT": "POINT(1, 2)",
    "INT INVISIBLE": "6", "INT AS (id + 1) VIRTUAL": "DEFAULT", "INT AS (id + 2) STORED": "DEFAULT",
}
OWN_TYPES = {
    "mariadb": {
        "UUID": "UUID()", "INET4": "'1.2.3.0'", "INET6": "'1::'",
        **{f"{name} COMPRESSED": "REPEAT('z', 200)"
           for name in ("VARBINARY(254)", "VARBINARY(255)", "VARCHAR(300)", "TEXT", "TINYBLOB")},
    },
    "mysql": {},
}


def settle_without_scan(hosts, present, absent=(NEVER,)):
    hosts.settle(present, absent)
    assert hosts.scans() == [1] * len(hosts)


def test_a_commit_is_found_at_once_on_every_host(products, follow):
    hosts = follow(count=3)
    for key in range(10, 610):
        products.sql("INSERT INTO products (id, sku) VALUES (%s, %s)", (key, key))
        assert hosts[key % 3].check(key) != ABSENT
    settle_without_scan(hosts, range(10, 610))


@pytest.mark.parametrize("image", ["FULL", "MINIMAL", "NOBLOB"])
def test_every_way_to_write_a_row(products, follow, tmp_path, image):
    products.sql("""
        CREATE TABLE other.inbox (sku INT);
        CREATE TRIGGER other.copy AFTER INSERT ON other.inbox FOR EACH ROW
            INSERT INTO shop.products (id, sku) VALUES (NEW.sku, NEW.sku);
        CREATE TRIGGER fill BEFORE INSERT ON products FOR EACH ROW
            SET NEW.sku = IF(NEW.note = 'fill', 21, NEW.sku);
        CREATE TRIGGER alter_key BEFORE UPDATE ON products FOR EACH ROW
            SET NEW.sku = IF(NEW.note = 'alter', 22, NEW.sku);
        CREATE TABLE other.products LIKE products""")
    hosts = follow(count=3)
    (tmp_path / "rows").write_text("16\t16\n")
    products.sql(f"SET SESSION binlog_row_image = {image}")
    for key, script in {
        11: "INSERT INTO products (id, sku) VALUES (11, 11), (111, NULL)",
        12: "INSERT INTO products (id, sku) VALUES (11, 0) ON DUPLICATE KEY UPDATE sku = 12",
        13: "REPLACE INTO products (id, sku) VALUES (11, 13)",
        14: "UPDATE products SET note = 'n'; UPDATE products SET sku = 14 WHERE sku IS NULL",
        15: "INSERT INTO other.inbox VALUES (15)",
        16: f"LOAD DATA LOCAL INFILE '{tmp_path}/rows' INTO TABLE products (id, sku)",
        17: """BEGIN; SAVEPOINT a; INSERT INTO products (id, sku) VALUES (17, 0); ROLLBACK TO a;
               INSERT INTO products (id, sku) VALUES (17, 17); RELEASE SAVEPOINT a; COMMIT""",
        18: """XA START 'x'; INSERT INTO products (id, sku) VALUES (18, 18); XA END 'x';
               XA PREPARE 'x'; XA COMMIT 'x'""",
        19: f"""INSERT INTO other.products (id, sku) VALUES (1, {NEVER});
                UPDATE other.products o, products a, products b SET o.note = 'o', a.sku = 19
                WHERE a.id = 1 AND b.id = 2""",
        20: "DELETE FROM products WHERE id = 2; INSERT INTO products SELECT 20, NULL, 20",
        21: "INSERT INTO products (id, note) VALUES (21, 'fill'), (121, 'no key')",
        22: "UPDATE products SET note = 'alter' WHERE id = 21",
    }.items():
        products.sql(script)
        settle_without_scan(hosts, [key])


@pytest.mark.parametrize("image", ["FULL", "MINIMAL", "NOBLOB"])
def test_the_key_is_found_after_every_other_type(server, follow, image):
    types = {**OTHER_TYPES, **OWN_TYPES[server.name]}
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(types))
    server.sql(f"CREATE TABLE products (id INT PRIMARY KEY, {columns}, sku INT, last TEXT)")
    hosts = follow()
    server.sql(f"SET SESSION binlog_row_image = {image}")
    names = ", ".join(f"c{i}" for i in range(len(types)))
    values = {key: [value if i % key == 0 else "DEFAULT" for i, value in enumerate(types.values())]
              for key in (1, 2, 3)}
    rows = ", ".join(f"({key}, {', '.join(row)}, {key}, 'z')" for key, row in values.items())
    server.sql(f"INSERT INTO products (id, {names}, sku, last) VALUES {rows}")
    settle_without_scan(hosts, [1, 2, 3])
    server.sql("UPDATE products SET sku = sku + 10, c3 = 9; DELETE FROM products WHERE id = 1")
    settle_without_scan(hosts, [12, 13])


def test_hidden_columns_do_not_move_the_key(server, follow, set_global):
    if server.name == "mysql":
        set_global("show_gipk_in_create_table_and_information_schema", 0)
    server.sql({
        "mariadb": """
            CREATE TABLE products (doc TEXT, UNIQUE (doc)) WITH SYSTEM VERSIONING;
            SET system_versioning_alter_history = KEEP""",
        "mysql": """
            SET sql_generate_invisible_primary_key = ON;
            CREATE TABLE products (doc JSON, KEY ((CAST(doc AS UNSIGNED ARRAY))),
                                   KEY ((JSON_LENGTH(doc))))""",
    }[server.name])
    server.sql("""
        ALTER TABLE products ADD gone BIGINT, ADD sku BIGINT;
        ALTER TABLE products DROP gone; ALTER TABLE products ADD last BIGINT""")
    hosts = follow()
    server.sql(f"INSERT INTO products (doc, sku, last) VALUES ('[1]', 5, {NEVER})")
    settle_without_scan(hosts, [5])
    server.sql("UPDATE products SET sku = 6")
    settle_without_scan(hosts, [6])


def test_integers_of_every_size_and_sign(server, follow):
    values = {}
    for name, bits in dict(TINYINT=8, SMALLINT=16, MEDIUMINT=24, INT=32, BIGINT=64).items():
        values[name] = [-2 ** (bits - 1), -1, 2 ** (bits - 1) - 1]
        values[f"{name} UNSIGNED"] = [0, 2 ** (bits - 1), 2 ** bits - 1]
    values["INT(8) ZEROFILL"] = [0, 7, 2 ** 32 - 1]
    server.sql(f"CREATE TABLE t ({', '.join(f'`{name}` {name}' for name in values)})")
    followers = {name: follow("t", name) for name in values}
    for row in zip(*values.values()):
        server.sql("INSERT INTO t VALUES %s", (row,))
    for name, keys in values.items():
        settle_without_scan(followers[name], keys)
        follow("t", name).settle(keys, [NEVER])


@pytest.mark.parametrize("type, keys", [
    ("BINARY(4)", [b"\0\0\0\0", b"a\0\0\0", b"a   ", b"\xff\0\xfe\1"]),
    ("VARBINARY(300)", [b"", b"a\0", b"a ", b"\xff" * 300]),
    ("MEDIUMBLOB", [b"", b"\0", b"b" * 100_000]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_binary_keys(server, follow, type, keys):
    server.sql(f"CREATE TABLE products (sku {type})")
    hosts = follow()
    for key in keys:
        server.sql(f"INSERT INTO products VALUES (x'{key.hex()}')")
    settle_without_scan(hosts, keys, [b"none"])
    follow().settle(keys, [b"none"])


@pytest.mark.parametrize("type, keys", [
    ("CHAR(100) CHARSET utf8mb4 COLLATE utf8mb4_general_ci", ["", "Größe", "茶" * 100, "pad  "]),
    ("VARCHAR(20) CHARSET latin1", ["plain", "café €", "\x81\x9d"]),
    ("TEXT CHARSET sjis", ["plain", "a\\b~", "表ソ"]),
    ("CHAR(9) CHARSET utf16", ["plain", "Łza-🍕", "†"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_text_keys(server, follow, type, keys):
    server.sql(f"CREATE TABLE products (sku {type}); INSERT INTO products VALUES ('scanned')")
    hosts = follow()
    for key in keys:
        server.sql("INSERT INTO products VALUES (%s)", (key,))
    settle_without_scan(hosts, [*keys, "SCANNED "], ["none"])


def test_uuid_keys(server, follow):
    """MariaDB stores some versions with their parts reordered. MySQL has no such type."""
    is_native = server.name == "mariadb"
    keys = [uuid.UUID(int=0)] + [
        uuid.UUID(f"01234567-89ab-{version}def-{variant}123-456789ab0000")
        for version in "1467" for variant in "8c"]
    server.sql(f"CREATE TABLE products (sku {'UUID' if is_native else 'BINARY(16)'})")
    hosts = follow()
    for key in keys:
        server.sql(f"INSERT INTO products VALUES (x'{key.hex}')")
    spelled = [str(key).upper() if is_native else key.bytes for key in [*keys, uuid.UUID(int=1)]]
    settle_without_scan(hosts, spelled[:-1], spelled[-1:])
    follow().settle(spelled[:-1], spelled[-1:])


def test_a_stored_generated_key(server, follow):
    server.sql("CREATE TABLE products (id INT PRIMARY KEY, n INT, sku INT AS (n + 100) STORED)")
    hosts = follow()
    server.sql("INSERT INTO products (id, n) VALUES (1, 1), (2, 2)")
    server.sql("UPDATE products SET n = 3 WHERE id = 1")
    settle_without_scan(hosts, [102, 103])
    server.sql("SET SESSION binlog_row_image = MINIMAL; UPDATE products SET n = 4")
    hosts.settle([104], [NEVER])


def test_a_key_that_a_minimal_image_leaves_to_its_default(server, follow):
    server.sql("CREATE TABLE products (id INT PRIMARY KEY, sku INT DEFAULT 42)")
    hosts = follow()
    server.sql("SET SESSION binlog_row_image = MINIMAL; INSERT INTO products (id) VALUES (1)")
    hosts.settle([42], [NEVER])


def test_a_key_that_replace_sets_to_its_default(server, follow):
    """The binlog has it as an update, in which the statement gave the key no value."""
    server.sql("""CREATE TABLE products (id INT PRIMARY KEY, n INT, sku INT DEFAULT 42);
                  INSERT INTO products VALUES (1, 1, 1)""")
    hosts = follow()
    server.sql("SET SESSION binlog_row_image = MINIMAL; REPLACE products (id, n) VALUES (1, 2)")
    assert server.sql("SELECT sku FROM products") == [(42,)]
    hosts.settle([42], [NEVER])


@pytest.mark.parametrize("rows, compressed", [(1_000_000, False), (50_000, True)])
def test_a_large_transaction(server, follow, set_global, tmp_path, rows, compressed):
    server.sql("CREATE TABLE products (note VARCHAR(40), sku INT PRIMARY KEY)")
    hosts = follow(count=3, capacity=rows)
    server.sql("FLUSH BINARY LOGS")
    if compressed and server.name == "mariadb":
        set_global("log_bin_compress", 1)
        set_global("log_bin_compress_min_len", 10)
    elif compressed:
        server.sql("SET SESSION binlog_transaction_compression = ON")
    (tmp_path / "rows").write_text("".join(f"a note\t{key}\n" for key in range(rows)))
    server.sql(f"""
        CREATE TABLE unrelated (a_long_enough_name INT);
        BEGIN; LOAD DATA LOCAL INFILE '{tmp_path}/rows' INTO TABLE products;
        UPDATE products SET sku = -1 WHERE sku = 0; DELETE FROM products WHERE sku = 1; COMMIT""")
    hosts.settle([rows - 1, -1], [NEVER])
    for index, host in enumerate(hosts):
        assert ABSENT not in host.check_many(range(2 + index, rows, len(hosts)))
    assert not any("binlog" in host.follower.output() for host in hosts)
    events = server.sql(f"SHOW BINLOG EVENTS IN '{server.tip()[0]}' LIMIT 20")
    kinds = {event[2] for event in events}
    assert bool(kinds & {"Transaction_payload", "Write_rows_compressed_v1"}) == compressed


def test_a_row_that_is_longer_than_a_packet(server, follow):
    server.sql("CREATE TABLE products (picture LONGBLOB, sku INT)")
    hosts = follow()
    server.sql("INSERT INTO products VALUES (REPEAT('p', 17 << 20), 5)")
    settle_without_scan(hosts, [5])


def test_a_partitioned_table(server, follow):
    server.sql("CREATE TABLE products (id INT, sku INT) PARTITION BY HASH (id) PARTITIONS 3")
    hosts = follow()
    server.sql("INSERT INTO products VALUES (1, 1), (2, 2), (3, 3)")
    server.sql("UPDATE products SET id = id + 1, sku = sku + 10")
    settle_without_scan(hosts, [11, 12, 13])


def test_partial_updates_of_json(server, follow):
    server.sql("""
        CREATE TABLE products (id INT PRIMARY KEY, a JSON, b JSON, sku INT);
        INSERT INTO products SELECT 1, JSON_OBJECT('n', 1, 'pad', REPEAT('x', 99)), '[]', 1;
        INSERT INTO products SELECT 2, a, NULL, 2 FROM products""")
    hosts = follow()
    if server.name == "mysql":
        server.sql("SET SESSION binlog_row_value_options = PARTIAL_JSON")
    for step, image in enumerate(["FULL", "MINIMAL"], 1):
        server.sql(f"""SET SESSION binlog_row_image = {image};
                       UPDATE products SET a = JSON_SET(a, '$.n', sku + 1), sku = sku + 10""")
        settle_without_scan(hosts, [10 * step + 1, 10 * step + 2])


def test_rotation_and_a_change_of_checksums(products, follow, set_global):
    hosts = follow(count=3)
    for key, checksum in enumerate(["CRC32", "NONE", "NONE", "CRC32", "NONE"], 10):
        set_global("binlog_checksum", checksum)
        products.sql("FLUSH BINARY LOGS")
        settle_without_scan(hosts, [1])
        products.sql("INSERT INTO products (id, sku) VALUES (%s, %s)", (key, key))
        settle_without_scan(hosts, [key])
    late = follow()
    products.sql("INSERT INTO products (id, sku) VALUES (20, 20)")
    settle_without_scan(late, [20])


def test_a_scan_counts_each_row_once(products, follow):
    products.sql("INSERT INTO products (id, sku) VALUES " +
                 ", ".join(f"({key}, {key})" for key in range(3, 5001)))
    assert follow()[0].info()["last_rebuild"]["keys"] == 5000
