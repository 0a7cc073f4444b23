"""The code in docs/php.md runs, on SQLite."""

import json
import re

from stand_in import Follower

DRIVER = """
    $pdo = new PDO('sqlite::memory:');
    $insert = fn ($sku) => insertProduct($pdo, $sku);
    $find = fn ($sku) => findProduct($pdo, $sku);
    $rebuild = fn () => rebuildSkus($pdo);
"""

# The trigger fails any insert of a SKU that the filter lacks, unless the commit is still to come.
SCENARIO = """
    $skus = Filter::create($argv[1], 100, 1e-9);
    $pdo->sqliteCreateFunction('too_late', fn ($sku) =>
        (int) !($pdo->inTransaction() || $skus->mightContain($sku)));
    $pdo->exec("
        CREATE TABLE products (id INTEGER PRIMARY KEY, sku TEXT);
        INSERT INTO products (sku) VALUES ('imported');
        CREATE TRIGGER guard BEFORE INSERT ON products WHEN too_late(NEW.sku)
        BEGIN SELECT raise(FAIL, 'committed before the add'); END
    ");
    $skus->add('known');
    array_map($insert, ['new', 'known']);
    $found = fn () => array_values(array_filter(['new', 'known', 'imported', 'none'], $find));
    $before = $found();
    $rebuild();
    echo json_encode([$before, $found()]);
"""


def snippet_under(heading, source_dir):
    manual = (source_dir / "docs/php.md").read_text()
    return re.search(rf"# {heading}\n.*?```php\n(.*?)```", manual, re.DOTALL)[1]


def test_the_snippet_makes_each_kind(php, tool, source_dir, name):
    php("<?php " + snippet_under("Kinds", source_dir).replace("create('", f"create('{name}"))
    kinds = [tool.info(name + each)["kind"] for each in ("emails", "coupons", "seen", "carts")]
    assert kinds == ["growing", "fixed", "window", "counting"]


def test_the_snippet_guards_adds_and_rebuilds(php, source_dir, name):
    snippet = snippet_under("Add from the application", source_dir)
    script = "<?php " + snippet.replace("'skus'", f"'{name}'") + DRIVER + SCENARIO
    assert json.loads(php(script, name)) == [["new", "known"], ["new", "known", "imported"]]


def test_the_snippet_for_a_followed_table_finds_every_row_and_adds_none(
    php, tool, source_dir, build_dir, name
):
    tool("create", name, "-n", "100", "-p", "1e-9")
    snippet = snippet_under("Guard a followed table", source_dir).replace("'skus'", f"'{name}'")
    with Follower(build_dir, name) as follower:
        follower.keep_answering().commit("imported")
        found = php("<?php " + snippet + """
            $pdo = new PDO('sqlite::memory:');
            $pdo->exec("CREATE TABLE products (sku); INSERT INTO products VALUES ('imported')");
            $found = [findProduct($pdo, 'imported'), findProduct($pdo, 'none')];
            $pdo->beginTransaction();
            $pdo->exec("INSERT INTO products VALUES ('own')");
            echo json_encode([...$found, findProduct($pdo, 'own')]);""")
    assert json.loads(found) == [{"sku": "imported"}, False, {"sku": "own"}]
    assert tool.info(name)["answers"] == {"absent": 1, "maybe": 1, "unknown": 0}
