"""The PHP extension writes, and nginx reads."""

import subprocess

import pytest


@pytest.fixture
def php(build_dir, need, program, name):
    """Run code in which $filter is this test's filter."""
    extension = build_dir / "bindings/php/shmbloom.so"
    need(extension.exists(), "the PHP extension")

    def run(code):
        script = f"$filter = ShmBloom\\Filter::open('{name}'); {code}"
        command = [program("php"), "-n", "-d", f"extension={extension}", "-r", script]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return run


@pytest.mark.parametrize("key", ["'new'", "9007199254740993", "'短链 a+b/%41'"])
def test_a_key_added_by_php_is_seen_by_the_next_request(serve, load, php, key):
    load("old")
    site = serve()
    path = "/answer?" + php(f"echo http_build_query(['id' => {key}]);")
    assert site.texts(path) == {"absent"}
    php(f"$filter->add({key});")
    assert site.texts(path) == {"maybe"}
