"""What the binlog has only as a statement: it leads to a new scan, unless it is unrelated."""

import shutil

import pytest
from pymysql import OperationalError

from servers.common import UNKNOWN

NEVER = -77
STAGED = "CREATE TABLE staged LIKE products; INSERT INTO staged (id, sku) VALUES (50, 50)"
AS_TEXT = "SET SESSION binlog_format = STATEMENT; "
WRITER = """CREATE FUNCTION other.put() RETURNS INT
            BEGIN INSERT INTO shop.products (id, sku) VALUES (50, 50); RETURN 1; END"""
INSERT = "INSERT INTO products (id, sku) VALUES (50, 50)"
CREATED = """CREATE_TIME FROM information_schema.TABLES
             WHERE TABLE_SCHEMA = 'shop' AND TABLE_NAME = 'products'"""

# What is set up first, and what then brings the key 50.
CHANGES = {
    "column added": ("", f"ALTER TABLE products ADD first BIGINT DEFAULT 9 FIRST; {INSERT}"),
    "column dropped": ("", f"ALTER TABLE products DROP note; {INSERT}"),
    "column retyped": ("", f"ALTER TABLE products MODIFY sku VARBINARY(9); {INSERT}"),
    "columns swapped": (
        "INSERT INTO products (id, sku) VALUES (50, 3)",
        "USE other; ALTER TABLE shop.`products` CHANGE id sku INT, CHANGE sku id BIGINT"),
    "column retyped, with new values": (
        "ALTER TABLE products MODIFY sku VARBINARY(9); INSERT INTO products VALUES (3, '', '050')",
        "ALTER TABLE products MODIFY sku INT"),
    "renamed by a procedure": (
        f"{STAGED}; CREATE PROCEDURE swap() RENAME TABLE products TO old, staged TO products",
        "USE other; CALL shop.swap()"),
    "renamed by a prepared statement": (
        STAGED,
        "PREPARE s FROM 'RENAME TABLE products TO o, staged TO products'; USE other; EXECUTE s"),
    "renamed": (STAGED, "/* COMMIT */ RENAME TABLE products TO old, staged TO products"),
    "renamed in a comment": (
        STAGED, "/*!50000 RENAME TABLE*/ /*!50000products*/ TO old, staged TO/*!50000products*/"),
    "restored": (STAGED, f"""DROP TABLE products; CREATE TABLE products LIKE staged;
                             LOCK TABLES products WRITE; {INSERT}; UNLOCK TABLES"""),
    "created by a query": ("", "DROP TABLE products; CREATE TABLE products SELECT 50 AS sku"),
    "truncated": ("", f"TRUNCATE products; {INSERT}"),
    "partition exchanged": (
        f"""{STAGED}; ALTER TABLE products PARTITION BY RANGE (id)
            (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (99))""",
        "ALTER TABLE products EXCHANGE PARTITION high WITH TABLE staged"),
    "as text": ("", AS_TEXT + INSERT),
    "as text, by a trigger": (
        f"""CREATE TABLE other.t (n INT); CREATE TRIGGER other.copy AFTER INSERT ON other.t
            FOR EACH ROW {INSERT.replace('products', 'shop.products')}""",
        AS_TEXT + "USE other; INSERT INTO t VALUES (1)"),
    "as text, through a view": (
        "CREATE VIEW other.v AS SELECT id, sku FROM products",
        AS_TEXT + "USE other; INSERT INTO v VALUES (50, 50)"),
    "as text, by a function": (WRITER, AS_TEXT + "USE other; DO put()"),
    "as text, by a function in a write": (
        f"{WRITER}; CREATE TABLE other.t (n INT)", AS_TEXT + "USE other; INSERT t VALUES (put())"),
    "as text, after a comment that is not run": (
        "", AS_TEXT + f"/*!99999 COMMIT */ /*M!999999 COMMIT */ {INSERT}"),
}


def is_a_second_old(server):
    """A file's time comes from a coarser clock than NOW()."""
    return server.sql("SELECT NOW(3) - INTERVAL 1.1 SECOND > " + CREATED) == [(1,)]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_leads_to_a_new_scan(products, follow, change):
    before, script = CHANGES[change]
    products.sql(before or "DO 0")
    hosts = follow(count=3)
    hosts.settle([1], [50])
    products.sql(script)
    hosts.settle([50], [NEVER])
    assert min(hosts.scans()) > 1


def test_a_function_that_writes_while_another_table_is_created(products, follow):
    products.sql(WRITER)
    hosts = follow()
    script = AS_TEXT + "USE other; CREATE TEMPORARY TABLE t SELECT put()"
    if products.name == "mysql":
        with pytest.raises(OperationalError, match="while 't' is being created"):
            products.sql(script)
    else:
        products.sql(script)
        hosts.settle([50], [NEVER])


def test_a_file_that_is_loaded_as_a_statement(products, follow, tmp_path):
    hosts = follow()
    (tmp_path / "rows").write_text("50\t50\n")
    products.sql(f"{AS_TEXT} LOAD DATA LOCAL INFILE '{tmp_path}/rows' INTO TABLE products (id,sku)")
    hosts.settle([50], [NEVER])


def test_an_imported_tablespace(products, follow, tmp_path):
    folder = products.folder / "data" / "shop"
    products.sql(STAGED + "; FLUSH TABLES staged FOR EXPORT")
    for suffix in ("ibd", "cfg"):
        shutil.copy(folder / f"staged.{suffix}", tmp_path / f"products.{suffix}")
    products.sql("UNLOCK TABLES")
    hosts = follow()
    products.sql("ALTER TABLE products DISCARD TABLESPACE")
    for file in tmp_path.glob("products.*"):
        shutil.copy(file, folder)
    products.sql("ALTER TABLE products IMPORT TABLESPACE")
    hosts.settle([50], [NEVER])


def test_a_restore_that_bypasses_the_binlog_is_noticed(products, follow, eventually):
    """These are mysqldump's statements for a server with GTIDs."""
    hosts = follow()
    eventually(lambda: is_a_second_old(products))
    [(_, definition)] = products.sql("SHOW CREATE TABLE products")
    tip = products.tip()
    products.sql(f"""SET SESSION sql_log_bin = 0; DROP TABLE IF EXISTS products; {definition};
                     LOCK TABLES products WRITE; {INSERT}; UNLOCK TABLES""")
    assert products.tip() == tip
    eventually(lambda: hosts.scans() > [1])
    hosts.settle([50], [NEVER])


def test_the_manuals_steps_around_an_unlogged_write(products, follow, tool):
    [host] = hosts = follow()
    tool("disable", host.name)
    products.sql(f"SET SESSION sql_log_bin = 0; {INSERT}")
    assert host.check(50) == UNKNOWN
    tool("rebuild", host.name)
    tool("enable", host.name)
    hosts.settle([50], [NEVER])


def test_a_table_that_is_gone_for_a_while(products, follow):
    hosts = follow()
    products.sql("CREATE TABLE other.kept LIKE products; DROP DATABASE shop; CREATE DATABASE shop")
    hosts[0].follower.wait_for_output("doesn't exist")
    products.sql("""INSERT INTO other.kept (id, sku) VALUES (50, 50);
                    USE shop; RENAME TABLE other.kept TO products""")
    hosts.settle([50], [NEVER])


def test_a_cascade_that_is_added_later(products, follow):
    hosts = follow()
    products.sql("""
        CREATE TABLE parent (sku BIGINT PRIMARY KEY); INSERT INTO parent VALUES (1), (2);
        ALTER TABLE products ADD CONSTRAINT tie FOREIGN KEY (sku) REFERENCES parent (sku)
            ON UPDATE CASCADE;
        UPDATE parent SET sku = 50 WHERE sku = 1""")
    assert hosts[0].check(50) == UNKNOWN
    hosts[0].follower.wait_for_output("ON UPDATE CASCADE")
    products.sql("ALTER TABLE products DROP FOREIGN KEY tie")
    hosts.settle([50], [NEVER])


def test_unrelated_statements_cost_no_scan(products, follow, eventually):
    hosts = follow()
    eventually(lambda: is_a_second_old(products))
    created = products.sql("SELECT " + CREATED)
    products.sql("""
        CREATE TABLE orders (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES `products` (id));
        /* a migration */ ALTER TABLE orders ADD products_count INT;
        CREATE INDEX by_count ON orders (products_count);
        CREATE TABLE old_products (n INT) PARTITION BY RANGE (n) (PARTITION p VALUES LESS THAN (5));
        CREATE TABLE copied SELECT sku FROM products;
        /*!40000 ALTER TABLE copied DISABLE KEYS */;
        RENAME TABLE copied TO moved; TRUNCATE moved; DROP TABLE moved;
        CREATE VIEW listed AS SELECT sku FROM products;
        CREATE PROCEDURE clear() DELETE FROM products;
        CREATE TRIGGER checked BEFORE INSERT ON products FOR EACH ROW SET NEW.note = 'n';
        ANALYZE TABLE products; OPTIMIZE TABLE orders; FLUSH TABLES;
        CREATE USER passing; GRANT SELECT ON products TO passing; DROP USER passing;
        USE other; CREATE TABLE products (n INT); ALTER TABLE products ADD m INT""")
    if products.name == "mysql":
        products.sql(AS_TEXT + "INSERT INTO products VALUES (1, 2); SET binlog_format = ROW")
    products.sql("USE shop; " + INSERT)
    hosts.settle([1, 50], [NEVER])
    assert hosts.scans() == [1] and products.sql("SELECT " + CREATED) == created


@pytest.mark.parametrize("is_empty", [False, True], ids=["with rows", "empty"])
def test_a_transaction_that_was_prepared_before_the_start(products, follow, is_empty):
    """The binlog has its rows before the stream's start, and no snapshot has them yet."""
    if is_empty:
        products.sql("TRUNCATE products; SET unique_checks = 0, foreign_key_checks = 0")
    products.sql(f"XA START 'early'; {INSERT}; XA END 'early'; XA PREPARE 'early'")
    try:
        hosts = follow()
    finally:
        products.sql("XA COMMIT 'early'")
    hosts.settle([50], [NEVER])
    assert hosts.scans() == [1]


def test_a_deletion_that_is_open_during_the_scan_and_rolled_back(products, follow):
    products.sql("BEGIN; DELETE FROM products WHERE id = 1; UPDATE products SET sku = 9")
    hosts = follow()
    products.sql("ROLLBACK")
    hosts.settle([1, 2], [NEVER])


def test_a_transaction_that_was_open_before_the_start(products, follow):
    products.sql(f"BEGIN; {INSERT}")
    hosts = follow()
    products.sql("INSERT INTO products (id, sku) VALUES (51, 51); COMMIT")
    hosts.settle([50, 51], [NEVER])
