"""Ten seconds of the soak."""

import os
import re
import subprocess
from pathlib import Path


def test_a_short_soak_loses_no_key_and_leaves_nothing(build_dir):
    soak = subprocess.Popen(
        [Path(__file__).parent / "run.sh", str(10 / 60), "--seed", "1"],
        env={**os.environ, "SHMBLOOM_BUILD_DIR": str(build_dir)},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    )
    output = soak.communicate()[0]
    assert soak.returncode == 0, output
    assert re.search(r"^false negatives +0$", output, re.MULTILINE)
    assert not list(Path("/dev/shm").glob(f"shmbloom.soak-{soak.pid}*"))
    assert subprocess.run(["pgrep", "-f", f"soak-{soak.pid}\\b"]).returncode == 1
