"""A Symfony application with Doctrine, through its HTTP kernel and its console."""

import re
import sqlite3
import textwrap
import uuid

import pytest
from stand_in import Follower

FOUND, REFUSED, NOT_FOUND = [200, 1], [404, 0], [404, 1]
SQL = "manager()->getConnection()->executeStatement"


@pytest.fixture
def bare(new_app):
    app = new_app("symfony")
    with sqlite3.connect(app.folder / "shop.sqlite") as database:
        database.executescript("""CREATE TABLE products (id INTEGER PRIMARY KEY, sku TEXT);
            INSERT INTO products (sku) VALUES ('old')""")
    return app


@pytest.fixture
def app(bare):
    assert bare.console("shmbloom:rebuild") == f"{bare.filter}: rebuilt from 1 keys\n"
    return bare


def test_a_lookup_skips_the_query_for_an_absent_key(app):
    assert app("return array_map('get', ['/sku/old', '/sku/none', '/id/1', '/id/2']);") == [
        FOUND, REFUSED, FOUND, NOT_FOUND]
    assert app("""return manager()->getRepository(App\\Product::class)
        ->findOneBy(['sku' => ['none', 'old']])->sku;""") == "old"


def test_the_keys_that_are_written_are_added_whatever_listeners_do(app):
    assert app("""
        save('new');
        save('first')->sku = 'updated';
        manager()->flush();
        manager()->persist($product = new Product('written'));
        $product->later = 'not written';
        manager()->flush();
        $paths = ['/sku/new', '/sku/updated', '/sku/written'];
        return array_map('get', $paths);""") == [FOUND] * 3


def test_an_id_that_the_database_makes_is_added_or_its_row_is_rolled_back(bare):
    bare.env["FIELD"] = "id"
    assert "no such filter" in bare("return attempt(fn () => save('lost'));")
    assert "from 1 keys" in bare.console("shmbloom:rebuild")
    assert bare("save('new'); return [get('/id/2'), get('/id/002'), get('/id/3')];") == [
        FOUND, FOUND, REFUSED]


def test_it_stands_aside_within_a_transaction(app):
    assert app(f"""manager()->beginTransaction();
        {SQL}("INSERT INTO products (sku) VALUES ('own')");
        return get('/sku/own');""") == FOUND


def test_false_positives_and_wrong_absents_are_reported(app):
    output = app.php(SHMBLOOM_SHADOW="1", script=f"""<?php require 'bootstrap.php';
        {SQL}("UPDATE products SET sku = 'raw'");
        echo json_encode([get('/sku/raw'), get('/sku/old')]);""")
    assert "[[200,1],[404,1]]" in output
    assert f'[error] shmbloom: {app.filter}: "raw" was called absent' in output + app.log()
    assert re.search(r"false positives +1\n +wrong absents +1\n", app.console("shmbloom:status"))


def test_without_the_extension_saves_and_lookups_work_and_a_fake_refuses(bare):
    assert bare("""
        save('new');
        $answers = [get('/sku/new'), get('/sku/none')];
        service(ShmBloom\\Guard\\Guards::class)->fake('skus');
        return [...$answers, get('/sku/none')];""", extension=False) == [FOUND, NOT_FOUND, REFUSED]
    assert "is required" in bare(
        "return attempt(fn () => save('x'));", extension=False, SHMBLOOM_REQUIRED="1")


def test_the_default_prefix_is_the_environment(bare):
    environment = f"e{uuid.uuid4().hex}"
    output = bare.console("shmbloom:status", SHMBLOOM_PREFIX=None, APP_ENV=environment, status=1)
    assert output.startswith(f"{environment}.skus: ")


def test_a_followed_table_needs_no_adds_and_no_filter(bare, follow):
    hosts = follow(bare)
    assert bare("save('early'); return get('/sku/early');") == FOUND
    with hosts:
        assert bare(f"""
            foreach (range(1, 50) as $i) {{
                {SQL}("INSERT INTO products (sku) VALUES ('raw$i')");
                $answers[] = get("/sku/RAW$i");
            }}
            return [...$answers, get('/sku/none')];""") == [FOUND] * 50 + [REFUSED]


def test_the_manuals_yaml_is_accepted(bare, source_dir):
    page = (source_dir / "docs/symfony.md").read_text()
    whole, entry = map(textwrap.dedent, re.findall(r"```yaml\n(.*?)```", page, re.DOTALL))
    text = re.sub(r"Entity.\w+", "Product", whole + textwrap.indent(entry, " " * 8))
    filters = bare("""
        $processor = new Symfony\\Component\\Config\\Definition\\Processor();
        return $processor->processConfiguration(new ShmBloom\\Guard\\Symfony\\ShmBloomExtension(),
            Symfony\\Component\\Yaml\\Yaml::parse(getenv('YAML')))['filters'];""", YAML=text)
    assert filters["skus"]["followed"] and filters["orders"]["options"]["mode"] == 0o660


def test_the_manuals_code_for_doctrine_alone_guards_a_repository(app, source_dir, build_dir):
    page = (source_dir / "docs/symfony.md").read_text()
    snippet = re.search(r"without Symfony\n\n```php\n(.*?)```", page, re.DOTALL)[1]
    with Follower(build_dir, app.filter) as follower:
        follower.keep_answering()
        output = app.php(script=f"""<?php require 'bootstrap.php';
            $manager = App\\Kernel::connect(new Doctrine\\Common\\EventManager());
            use App\\Product;
            {snippet}
            $manager->getConnection()->insert('products', ['sku' => 'unseen']);
            $find = $manager->getRepository(App\\Product::class)->findOneBySku(...);
            echo json_encode([$find('old')?->id, $find('unseen')?->id]);""")
    assert output == "[1,null]"
