"""What the binlog has only as a statement: it leads to a new scan, unless it is unrelated."""

import shutil

import pytest

NEVER = -77
STAGED = "CREATE TABLE staged LIKE products; INSERT INTO staged (id, sku) VALUES (50, 50)"
AS_TEXT = "SET SESSION binlog_format = STATEMENT; "
WRITER = """CREATE FUNCTION other.put() RETURNS INT
            BEGIN INSERT INTO shop.products (id, sku) VALUES (50, 50); RETURN 1; END"""
INSERT = "INSERT INTO products (id, sku) VALUES (50, 50)"

# What is set up first, and what then brings the key 50.
CHANGES = {
    "column added": ("", f"ALTER TABLE products ADD first BIGINT DEFAULT 9 FIRST; {INSERT}"),
    "column dropped": ("", f"ALTER TABLE products DROP note; {INSERT}"),
    "column retyped": ("", f"ALTER TABLE products MODIFY sku VARBINARY(9); {INSERT}"),
    "columns swapped": (
        "INSERT INTO products (id, sku) VALUES (50, 3)",
        "USE other; ALTER TABLE shop.`products` CHANGE id sku INT, CHANGE sku id BIGINT"),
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
    "as text, by a function in CREATE": (
        WRITER, AS_TEXT + "USE other; CREATE TEMPORARY TABLE t SELECT put()"),
    "as text, after a comment that is not run": (
        "", AS_TEXT + f"/*!99999 COMMIT */ /*M!999999 COMMIT */ {INSERT}"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_leads_to_a_new_scan(products, follow, change):
    before, script = CHANGES[change]
    products.sql(before or "DO 0")
    hosts = follow(count=3)
    hosts.settle([1], [50])
    products.sql(script)
    hosts.settle([50], [NEVER])
    assert min(hosts.scans()) > 1


def test_a_file_that_is_loaded_as_a_statement(products, follow, tmp_path):
    hosts = follow()
    (tmp_path / "rows").write_text("50\t50\n")
    products.sql(AS_TEXT + f"LOAD DATA LOCAL INFILE '{tmp_path}/rows' INTO TABLE products (id, sku)")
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


def test_unrelated_statements_cost_no_scan(products, follow):
    hosts = follow()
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
        ANALYZE TABLE products; OPTIMIZE TABLE products; FLUSH TABLES;
        CREATE USER passing; GRANT SELECT ON products TO passing; DROP USER passing;
        USE other; CREATE TABLE products (n INT); ALTER TABLE products ADD m INT""")
    if products.name == "mysql":
        products.sql(AS_TEXT + "INSERT INTO products VALUES (1, 2); SET binlog_format = ROW")
    products.sql("USE shop; " + INSERT)
    hosts.settle([1, 50], [NEVER])
    assert hosts.scans() == [1]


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
