"""Applications on Debian's Laravel and Symfony, into which Composer has installed the package."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from servers.common import Hosts
from servers.mysql import MariaDB

HERE = Path(__file__).parent

# What each application takes from Debian. Composer installs a package that loads it.
FROM_DEBIAN = {
    "plain": [],
    "laravel": ["Illuminate"],
    "symfony": [
        "Symfony/Bundle/FrameworkBundle", "Symfony/Bridge/Doctrine", "Symfony/Component/Console",
        "Symfony/Component/Yaml", "Doctrine/ORM",
    ],
}


def install(kind, folder, package):
    project = folder / "project"
    shutil.copytree(HERE / kind, project)
    debian = folder / "debian"
    debian.mkdir()
    (debian / "load.php").write_text("<?php " + "".join(
        f"require_once '/usr/share/php/{part}/autoload.php';" for part in FROM_DEBIAN[kind]))
    (debian / "composer.json").write_text(json.dumps(
        {"name": "debian/framework", "autoload": {"files": ["load.php"]}}))
    (project / "composer.json").write_text(json.dumps({
        "repositories": [
            {"packagist.org": False},
            *({"type": "path", "url": str(path), "options": {"symlink": False}}
              for path in (package, debian)),
        ],
        "require": {"shmbloom/guard": "@dev", "debian/framework": "@dev"},
        "autoload": {"psr-4": {"App\\": "app/"}},
    }))
    result = subprocess.run(
        ["composer", "install", "--no-interaction"], cwd=project, capture_output=True, text=True,
        env={**os.environ, "COMPOSER_ALLOW_SUPERUSER": "1", "COMPOSER_DISABLE_NETWORK": "1",
             "COMPOSER_HOME": str(folder / "home")},
    )
    assert result.returncode == 0, result.stderr
    return project


class App:
    """One test's use of a project: its own database, log and prefix."""

    def __init__(self, project, extension, folder, prefix):
        self.project, self.extension, self.folder = project, extension, folder
        self.filter = f"{prefix}.skus"
        (folder / "shop.sqlite").touch()
        self.env = {"SHMBLOOM_PREFIX": f"{prefix}.", "SCRATCH": str(folder), "FOLLOWED": "0"}

    def php(self, *args, script="", extension=True, status=0, **env):
        env = {**os.environ, **self.env, **env}
        result = subprocess.run(
            ["php", *[f"-dextension={self.extension}"] * extension, "-ddisplay_errors=stdout",
             f"-derror_log={self.folder}/log", *args],
            input=script, cwd=self.project, capture_output=True, text=True, timeout=120,
            env={name: value for name, value in env.items() if value is not None},
        )
        assert result.returncode == status, result.stdout + result.stderr + self.log()
        return result.stdout + result.stderr

    def __call__(self, body, **options):
        """Run the body of a function in the application, and give what it returns."""
        output = self.php(**options, script=f"""<?php
            require 'bootstrap.php';
            function attempt($action) {{
                try {{ return $action(); }} catch (Exception $e) {{ return $e->getMessage(); }}
            }}
            echo "\\0", json_encode((function () {{ {body} }})());""")
        assert output.startswith("\0"), output
        return json.loads(output[1:])

    def console(self, *args, **options):
        return self.php("console.php", *args, **options)

    def log(self):
        path = self.folder / "log"
        return path.read_text() if path.exists() else ""


@pytest.fixture(scope="session")
def projects():
    return {}


@pytest.fixture
def new_app(projects, tmp_path_factory, tmp_path, source_dir, build_dir, name):
    def make(kind):
        if kind not in projects:
            folder = tmp_path_factory.mktemp(kind)
            projects[kind] = install(kind, folder, source_dir / "bindings/composer")
        return App(projects[kind], build_dir / "bindings/php/shmbloom.so", tmp_path, name)

    return make


@pytest.fixture(scope="session")
def mariadb(need):
    need(MariaDB.is_installed(), "MariaDB")
    with MariaDB() as server:
        yield server


@pytest.fixture
def follow(mariadb, name):
    """Moves an application to MariaDB, where a real follower reads its table."""

    def start(app):
        mariadb.sql("""DROP TABLE IF EXISTS products;
            CREATE TABLE products (id INT AUTO_INCREMENT PRIMARY KEY, name TEXT, deleted_at DATE,
                sku VARCHAR(40) COLLATE utf8mb4_general_ci UNIQUE)""")
        app.env |= {"MARIADB": str(mariadb.socket), "FOLLOWED": "1"}
        hosts = Hosts(f"{name}-host", mariadb.url(), "products", "sku", count=1)
        app.filter = hosts[0].name
        app.env |= {"SHMBLOOM_PREFIX": f"{name}-", "FILTER": "host-0"}
        return hosts

    return start
