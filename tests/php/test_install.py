"""Both ways to build the extension give one that works outside the tree."""

import json
import os
import shutil

import pytest
from servers import run

SCRIPT = """<?php
    $filter = ShmBloom\\Filter::create($argv[1], 10, 1e-9);
    $filter->add('a');
    echo phpversion('shmbloom'), json_encode($filter->mightContainMany(['a', 'b']));
"""


@pytest.fixture(scope="module")
def staged(build_dir, tmp_path_factory):
    """The installed files by name."""
    stage = tmp_path_factory.mktemp("stage")
    run("meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", stage)
    return {path.name: path for path in stage.rglob("*")}


@pytest.fixture
def assert_works(php, staged, name, build_dir):
    def check(extension):
        environment = {**os.environ, "LD_LIBRARY_PATH": str(staged["libshmbloom.so"].parent)}
        project = json.loads(run("meson", "introspect", "--projectinfo", build_dir))
        output = php(SCRIPT, name, extension=extension, env=environment)
        assert output == project["version"] + "[true,false]"

    return check


def test_meson_installs_it(staged, assert_works):
    assert_works(staged["shmbloom.so"])


def test_phpize_builds_it_where_composer_json_says(staged, assert_works, source_dir, tmp_path):
    described = json.loads((source_dir / "composer.json").read_text())["php-ext"]
    folder = shutil.copytree(source_dir / described["build-path"], tmp_path / "extension")
    pc_file = staged["shmbloom.pc"].read_text().splitlines()
    prefix = staged["shmbloom.h"].parent.parent
    (tmp_path / "shmbloom.pc").write_text("\n".join([f"prefix={prefix}", *pc_file[1:], ""]))
    for command in [["phpize"], ["./configure"], ["make", "-j2"]]:
        run(*command, cwd=folder, env={**os.environ, "PKG_CONFIG_PATH": str(tmp_path)})
    assert_works(folder / "modules" / f"{described['extension-name']}.so")
