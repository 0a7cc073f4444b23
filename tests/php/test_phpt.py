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


def php_config(option):
    return subprocess.check_output(["php-config", option], text=True).strip()


@pytest.mark.parametrize("valgrind", [False, True], ids=["plain", "valgrind"])
def test_all_pass(extension, name, tmp_path, valgrind):
    tests = shutil.copytree(PHPT, tmp_path / "phpt")
    runner = shutil.copy(Path(php_config("--extension-dir")) / "build/run-tests.php", tmp_path)
    result = subprocess.run(
        ["php", "-n", runner, "-n", "-P", "-q", "-j2", "--no-color", "--show-diff", "--show-mem",
         "-d", f"extension={extension}", *["-m"] * valgrind, tests],
        env={**os.environ, "SHMBLOOM_TEST_NAME": name, **(VALGRIND if valgrind else {})},
        capture_output=True, text=True,
    )
    passed = re.search(r"Tests passed *: *(\d+)", result.stdout)
    assert passed and int(passed[1]) == len(list(PHPT.glob("*.phpt"))), result.stdout
    assert result.returncode == 0, result.stdout
