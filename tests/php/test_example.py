"""`tools/dev demo php`, with a shorter load."""

import os
import re
import subprocess

from shop import ERROR_RATE, HERE


def test_the_guard_refuses_no_real_sku_and_spares_the_database(build_dir):
    result = subprocess.run(
        [HERE / "demo", "--seconds", "3", "--confirm-timeout", "30s"],
        capture_output=True, text=True, timeout=600,
        env={**os.environ, "SHMBLOOM_BUILD_DIR": str(build_dir)},
    )
    assert result.returncode == 0, result.stdout + result.stderr
    unguarded, *guarded = columns = [{}, {}, {}]
    for label, *counts in re.findall(r"(?m)^ *(\w.*?)" + r" +([\d,]+)" * 3 + "$", result.stdout):
        for column, count in zip(columns, counts):
            column[label] = int(count.replace(",", ""))

    assert unguarded["queries for missing SKUs"] >= unguarded["requests for missing SKUs"] > 0
    for run in guarded:
        assert run["real SKUs refused"] == run["failed requests"] == 0
        assert run["commits fetched at once"] > run["rows from INSERT"] > 0
        assert run["rows from LOAD DATA"] > 0 and run["requests for missing SKUs"] > 0
        expected = ERROR_RATE * run["requests for missing SKUs"]
        assert run["queries for missing SKUs"] <= expected + 5 * expected**0.5 + 5
