import re
import subprocess
from pathlib import Path


def test_demo_loses_no_key_and_cleans_up(tool, build_dir):
    demo = [build_dir / "tools/dev.d/demo/shmbloom-demo", tool.path]
    out = subprocess.run(demo, check=True, capture_output=True, text=True).stdout
    assert out.count("rebuilt in") == 6 and "Killing worker" in out
    assert re.search(r"false negatives +0 in [1-9]", out)
    assert 0 < float(re.search(r"false-positive rate +([\d.]+)%", out)[1]) <= 1
    assert not Path("/dev/shm/shmbloom." + re.search(r"demo-\d+", out)[0]).exists()
