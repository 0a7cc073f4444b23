"""`tools/dev demo php`, with a shorter load."""

import os
import re
import subprocess

from shop import ERROR_RATE, HERE


def test_the_guard_refuses_no_real_sku_and_spares_the_database(build_dir):
    result = subprocess.run(
        [HERE / "demo", "--seconds", "3"], capture_output=True, text=True, timeout=600,
        env={**os.environ, "SHMBLOOM_BUILD_DIR": str(build_dir)},
    )
    assert result.returncode == 0, result.stdout + result.stderr
    unguarded, guarded = {}, {}
    for label, *counts in re.findall(r"^(\w.*?) +([\d,]+) +([\d,]+)$", result.stdout, re.MULTILINE):
        unguarded[label], guarded[label] = (int(count.replace(",", "")) for count in counts)

    assert guarded["real SKUs refused"] == guarded["failed requests"] == 0
    assert guarded["SKUs inserted meanwhile"] > 0 and guarded["rebuilds meanwhile"] > 0
    assert unguarded["queries for missing SKUs"] >= unguarded["requests for missing SKUs"] > 100
    expected = ERROR_RATE * guarded["requests for missing SKUs"]
    assert guarded["queries for missing SKUs"] <= expected + 5 * expected**0.5
