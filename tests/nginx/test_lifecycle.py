"""Workers follow a filter that appears, goes or is replaced, and log each change once."""

import re
import time
from pathlib import Path

from nginx_server import WORKER_GROUP
from stand_in import Replicator


def mappings(pid, name):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [line for line in lines if f"/shmbloom.{name}" in line]


def logged_by(site, message):
    """The workers that logged the message, once for each time."""
    pids = map(int, re.findall(rf"\] (\d+)#\d+: shmbloom: \S+: {message}", site.log))
    return sorted(pid for pid in pids if pid != site.process.pid)


def test_nginx_tests_starts_and_reloads_without_the_filter(serve, load, eventually):
    site = serve()
    result = site.test()
    assert result.returncode == 0
    assert "there is no such filter" in result.stderr
    assert site.texts("/answer?id=old") == {"unknown"}
    site.reload()
    assert site.texts("/answer?id=old") == {"unknown"}

    load("old")
    eventually(lambda: site.texts("/answer?id=old") == {"maybe"})
    assert site.texts("/answer?id=new") == {"absent"}
    eventually(lambda: logged_by(site, "the filter is ready") == sorted(site.workers()))


def test_each_worker_logs_a_removal_once_and_lets_go(serve, load, name, eventually):
    load("old")
    site = serve(f"shmbloom $second {name} $uri;")
    workers = sorted(site.pin())
    assert mappings(site.process.pid, name)
    Path(f"/dev/shm/shmbloom.{name}").unlink()
    eventually(lambda: logged_by(site, "there is no such filter") == workers)
    assert site.texts("/answer?id=new") == {"unknown"}
    time.sleep(1.2)  # long enough for each to look twice more
    assert logged_by(site, "there is no such filter") == workers
    assert not any(mappings(pid, name) for pid in workers)


def test_workers_follow_a_replaced_filter(serve, load, tool, name, eventually):
    load("old")
    site = serve()
    tool("create", f"{name}-2", "-n", "100", "-p", "1e-9", "--group", WORKER_GROUP, "--mode", "640")
    tool("add", f"{name}-2", "new")
    Path(f"/dev/shm/shmbloom.{name}-2").rename(f"/dev/shm/shmbloom.{name}")
    eventually(lambda: logged_by(site, "the filter was replaced") == sorted(site.workers()))
    assert site.texts("/answer?id=new") == {"maybe"}
    assert site.texts("/answer?id=old") == {"absent"}


def test_a_disabled_or_dropped_filter_is_unknown_at_once(serve, load, tool, name):
    load("old")
    site = serve()
    for command, answer in ("disable", "unknown"), ("enable", "absent"), ("drop", "unknown"):
        tool(command, name)
        assert site.texts("/answer?id=new") == {answer}


def test_a_stale_replica_is_unknown_and_logged_as_stale(serve, load, name, build_dir, eventually):
    load("old")
    site = serve()
    with Replicator(build_dir, name) as replicator:
        assert site.texts("/answer?id=new") == {"unknown"}
        eventually(lambda: logged_by(site, "the filter is stale") == sorted(site.workers()))
        replicator.be_fresh(True)
        assert site.texts("/answer?id=new") == {"absent"}
        eventually(lambda: logged_by(site, "the filter is ready") == sorted(site.workers()))
    assert "no such filter" not in site.log


def test_a_file_that_is_no_filter_is_unknown(serve, name):
    Path(f"/dev/shm/shmbloom.{name}").write_bytes(bytes(1 << 16))
    site = serve()
    assert site.texts("/answer?id=new") == {"unknown"}
    assert "not a shmbloom filter" in site.log


def test_unprivileged_workers_inherit_the_masters_read_only_access(root, serve, load, name):
    load("old", mode="0600")
    site = serve()
    load("old", "new", mode="0600")
    assert site.texts("/answer?id=new") == {"maybe"}
    for pid in site.workers():
        assert re.search(r"^Uid:\s+[1-9]", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
        assert {line.split()[1] for line in mappings(pid, name)} == {"r--s"}


def test_a_new_filter_that_workers_may_not_read_needs_a_reload(root, serve, load, eventually):
    site = serve()
    load("old", mode="0600")
    eventually(lambda: logged_by(site, "this user lacks .* reload") == sorted(site.workers()))
    assert site.texts("/answer?id=new") == {"unknown"}
    site.reload()
    assert site.texts("/answer?id=new") == {"absent"}


def test_reloads_leave_no_old_filter_open_in_the_master(serve, load, tool, name):
    load("old")
    site = serve()
    for _ in range(3):
        tool("drop", name)
        load("old")
        site.reload()
    files = [str(fd.readlink()) for fd in Path(f"/proc/{site.process.pid}/fd").iterdir()]
    assert [file for file in files if name in file] == [f"/dev/shm/shmbloom.{name}"]
