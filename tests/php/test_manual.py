"""The code in docs/php.md runs, with the real Eloquent and Doctrine, on SQLite."""

import json
import re

import pytest
from stand_in import Follower

# Each defines $insert, $find and $rebuild from the manual's code, and $pdo.
DRIVERS = {
    "Add from the application": """
        $pdo = new PDO('sqlite::memory:');
        $insert = fn ($sku) => insertProduct($pdo, $sku);
        $find = fn ($sku) => findProduct($pdo, $sku);
        $rebuild = fn () => rebuildSkus($pdo);
    """,
    "Laravel": """
        $database = new Illuminate\\Database\\Capsule\\Manager();
        $database->addConnection(['driver' => 'sqlite', 'database' => ':memory:']);
        $database->setEventDispatcher(new Illuminate\\Events\\Dispatcher());
        $database->bootEloquent();
        $pdo = $database->getConnection()->getPdo();
        $insert = fn ($sku) => Product::forceCreate(['sku' => $sku]);
        $find = fn ($sku) => (new Product())->resolveRouteBinding($sku, 'sku');
        $rebuild = Product::rebuildSkus(...);
    """,
    "Symfony": """
        $cache = new Symfony\\Component\\Cache\\Adapter\\ArrayAdapter();
        $setup = Doctrine\\ORM\\ORMSetup::createAttributeMetadataConfiguration([], cache: $cache);
        $manager = Doctrine\\ORM\\EntityManager::create(['url' => 'sqlite:///:memory:'], $setup);
        $pdo = $manager->getConnection()->getNativeConnection();
        $insert = function ($sku) use ($manager) {
            $product = new Product();
            $product->sku = $sku;
            $manager->persist($product);
            $manager->flush();
        };
        $find = $manager->getRepository(Product::class)->findSku(...);
        $rebuild = $manager->getRepository(Product::class)->rebuildSkus(...);
    """,
}

AUTOLOAD = """<?php
    require 'Illuminate/Database/autoload.php';
    require 'Illuminate/Events/autoload.php';
    require 'Doctrine/ORM/autoload.php';
    require 'Symfony/Component/Cache/autoload.php';
"""

# The trigger fails any insert of a SKU that the filter lacks, unless the commit is still to come.
SCENARIO = """
    $skus = Filter::create($argv[1], 100, 1e-9);
    $pdo->sqliteCreateFunction('too_late', fn ($sku) =>
        (int) !($pdo->inTransaction() || $skus->mightContain($sku)));
    $pdo->exec("
        CREATE TABLE products (id INTEGER PRIMARY KEY, sku TEXT, created_at, updated_at);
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


@pytest.mark.parametrize("heading", DRIVERS)
def test_the_snippet_guards_adds_and_rebuilds(php, source_dir, name, heading):
    snippet = snippet_under(heading, source_dir)
    script = AUTOLOAD + snippet.replace("'skus'", f"'{name}'") + DRIVERS[heading] + SCENARIO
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
