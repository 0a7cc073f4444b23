"""The module's answers in `shmbloom metrics`."""

import re
from pathlib import Path

import pytest
from stand_in import Follower


@pytest.fixture
def counted(tool, name, eventually):
    """Wait for these counts. A request is counted just after its reply is sent."""

    def read():
        pattern = rf'^shmbloom_nginx_requests_total{{filter="{name}",answer="(\w+)"}} (\d+)$'
        found = re.findall(pattern, tool("metrics").out, re.MULTILINE)
        return {answer: int(count) for answer, count in found}

    return lambda **expected: eventually(lambda: read() == expected)


@pytest.fixture
def start(serve, load, name):
    load("old", mode="0640")
    guard = f"shmbloom_guard {name} $arg_id; add_header Known $known always; empty_gif;"
    return lambda: serve(locations=f"location = /g {{ {guard} }}")


@pytest.fixture
def counts_file(name):
    return Path(f"/dev/shm/shmbloom-nginx.{name}")


def test_each_request_counts_once_though_workers_cannot_write_the_filter(
    start, counted, tool, name
):
    site = start()
    for get in site.pin().values():
        for path in ("/g?id=old", "/g?id=a%20b+c", "/answer?id=new"):
            get(path)
    tool("disable", name)
    site.get("/g?id=new")
    counted(absent=6, maybe=3, unknown=1)
    for worker in site.workers():
        maps = Path(f"/proc/{worker}/maps").read_text().splitlines()
        assert {line.split()[1] for line in maps if f"/shmbloom.{name}" in line} == {"r--s"}


def test_a_confirmed_miss_counts_as_absent(start, counted, build_dir, name):
    with Follower(build_dir, name) as follower:
        follower.keep_answering()
        assert start().get("/g?id=new").status == 404
        counted(absent=1, maybe=0, unknown=0)


def test_counts_outlast_a_reload_and_go_with_the_last_nginx(start, counted, counts_file):
    first, second = start(), start()
    first.get("/g?id=old")
    first.reload()
    for site in (first, second):
        site.get("/g?id=old")
        assert site.test().returncode == 0
    for site in (first, second):
        counted(absent=0, maybe=3, unknown=0)
        site.process.terminate()
        site.process.wait()
    assert not counts_file.exists()


def test_a_link_in_place_of_the_counts_is_not_followed(start, counts_file, tmp_path):
    target = tmp_path / "other"
    target.write_text("text")
    counts_file.symlink_to(target)
    try:
        site = start()
        assert site.get("/g?id=new").status == 404 and "will not be counted" in site.log
        assert target.read_text() == "text"
    finally:
        counts_file.unlink()
