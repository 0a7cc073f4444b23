"""A live segment of each released format opens whole. Never regenerate these fixtures."""

import gzip
from pathlib import Path

import pytest


@pytest.mark.parametrize("fixture, keys", [("growing-1", 300), ("counting-1", 100)])
def test_segment_of_a_released_format(tool, name, source_dir, fixture, keys):
    stored = (source_dir / f"tests/fixtures/{fixture}.segment.gz").read_bytes()
    Path(f"/dev/shm/shmbloom.{name}").write_bytes(gzip.decompress(stored))
    info = tool.info(name)
    assert (info["kind"], info["count"], info["error_rate"]) == (fixture[:-2], keys, 1e-6)
    tool("verify", name, "--", "seq", keys)
    assert tool.answers(name, "0", str(keys + 1)) == ["absent", "absent"]

    # The first 80 came from its source, and the others are in its journal.
    assert f"{keys - 80} adds carried over" in tool(
        "rebuild", name, "--carry", "3000d", "--", "seq", 80
    ).out
    tool("verify", name, "--", "seq", keys)
