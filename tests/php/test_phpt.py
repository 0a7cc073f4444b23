"""The .phpt tests, under PHP's own runner."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PHPT = Path(__file__).parent / "phpt"

# With tracked allocations PHP frees what a fatal error strands, and only then.
VALGRIND = {
    "VALGRIND_OPTS": "--leak-check=full --show-leak-kinds=definite,indirect,possible",
    "USE_TRACKED_ALLOC": "1",
}


def php_config(option, folder=""):
    return subprocess.check_output([Path(folder, "php-config"), option], text=True).strip()


def assert_all_pass(php, runner, extension, name, folder, valgrind=False):
    tests = shutil.copytree(PHPT, folder / "phpt")
    result = subprocess.run(
        [php, "-n", shutil.copy(runner, folder), "-n", "-P", "-q", "-j2", "--no-color",
         "--show-diff", "--show-mem", "-d", f"extension={extension}", *["-m"] * valgrind, tests],
        env={**os.environ, "SHMBLOOM_TEST_NAME": name, **(VALGRIND if valgrind else {})},
        capture_output=True, text=True,
    )
    passed = re.search(r"Tests passed *: *(\d+)", result.stdout)
    assert passed and int(passed[1]) == len(list(PHPT.glob("*.phpt"))), result.stdout
    assert result.returncode == 0, result.stdout


@pytest.fixture
def compile_extension(source_dir, build_dir, tmp_path):
    def build(includes, *options):
        library = build_dir / "libshmbloom"
        subprocess.run([
            "cc", "-shared", "-fPIC", "-Wall", "-Werror", "-D_GNU_SOURCE", '-DSHMBLOOM_VERSION="0"',
            "-DZEND_ENABLE_STATIC_TSRMLS_CACHE=1", f"-I{source_dir}/libshmbloom/include",
            *includes.replace("-I/", "-isystem/").split(), *options,
            *source_dir.glob("bindings/php/src/*.c"), "-o", tmp_path / "shmbloom.so",
            f"-L{library}", f"-Wl,-rpath,{library}", "-lshmbloom", "-lm",
        ], check=True)
        return tmp_path / "shmbloom.so"

    return build


@pytest.mark.parametrize("valgrind", [False, True], ids=["plain", "valgrind"])
def test_all_pass(extension, name, tmp_path, valgrind):
    runner = Path(php_config("--extension-dir")) / "build/run-tests.php"
    assert_all_pass("php", runner, extension, name, tmp_path, valgrind)


@pytest.mark.parametrize("version", ["8.1", "8.5"])
def test_all_pass_on_another_release(version, need, build_dir, compile_extension, name, tmp_path):
    prefix = build_dir / f"conda/php-{version}"
    need((prefix / "bin/php").exists(), f"PHP {version} from conda-forge")
    assert php_config("--version", prefix / "bin").startswith(version)
    extension = compile_extension(php_config("--includes", prefix / "bin"))
    runner = prefix / "lib/php/build/run-tests.php"
    assert_all_pass(prefix / "bin/php", runner, extension, name, tmp_path)


def test_it_compiles_for_a_thread_safe_php(compile_extension):
    """Neither Debian nor conda-forge has one to run it on."""
    extension = compile_extension(php_config("--includes"), "-DZTS=1")
    assert b"tsrm_get_ls_cache" in extension.read_bytes()
