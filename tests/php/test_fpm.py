"""The extension under real php-fpm with the stock php.ini, behind nginx."""

import itertools
import json
import os
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from servers import WORKER, WORKER_GROUP, Servers
from stand_in import Follower, Replicator

SHARED = ["--group", WORKER_GROUP, "--mode", "0660"]


def lines(keys):
    return "".join(f"{key}\n" for key in keys)


class Site:
    def __init__(self, servers, extension, name):
        self.servers, self.extension, self.name = servers, extension, name
        self.pids = set()

    def start(self, preload=True, workers=1, chroot=False, **pool):
        script = self.servers.publish(Path(__file__).parent / "worker.php")
        if chroot:
            pool["chroot"], script = script.parent, f"/{script.name}"
        pool = {key.replace("pm_", "pm."): value for key, value in pool.items()}
        self.master = self.servers.start_fpm(
            self.extension, self.name if preload else "", {"pm.max_children": workers, **pool}
        )
        self.servers.start_nginx({"SCRIPT_FILENAME": script, "FILTER": self.name})

    def get(self, target):
        status, body = self.servers.request("GET", target)
        assert status == 200, self.servers.log("nginx")
        reply = json.loads(body)
        self.pids.add(reply["pid"])
        return reply["result"]

    def check(self, *keys):
        return self.get("/check?keys=" + ",".join(keys))

    def add(self, *keys):
        return self.get("/add?keys=" + ",".join(keys))

    def logged(self, text):
        """The stock php.ini sends a worker's log to the web server."""
        return self.servers.log("nginx").count(text)

    def reload(self, eventually):
        starts = self.servers.log("fpm").count("ready to handle connections")
        self.master.send_signal(signal.SIGUSR2)
        eventually(lambda: self.servers.log("fpm").count("ready to handle connections") > starts)


@pytest.fixture
def site(extension, name):
    with Servers() as servers:
        yield Site(servers, extension, name)
        assert not re.search("SIGSEGV|SIGBUS|SIGABRT", servers.log("fpm"))


@pytest.fixture
def load(tool, name):
    def rebuild(*keys, options=SHARED):
        tool("rebuild", name, "-p", "1e-9", *options, "--from", "-", input=lines(keys))

    return rebuild


@pytest.mark.parametrize("chroot", [False, True])
def test_workers_use_roots_private_filter_through_the_master(root, site, load, tool, name, chroot):
    load("a", options=[])
    assert (tool.info(name)["uid"], tool.info(name)["mode"]) == (0, "0600")
    site.start(chroot=chroot)
    setup = site.get("/setup")
    assert re.fullmatch(r"/etc/php/[\d.]+/fpm/php.ini", setup["ini"])
    assert (setup["uid"], setup["sees_shm"]) == (WORKER.pw_uid, not chroot)
    assert site.check("a", "b") == ["maybe", "absent"]
    assert site.add("b") == [True]
    load("c", options=[])
    assert site.check("a", "b", "c") == ["absent", "maybe", "maybe"]
    assert site.get("/rebuild?keys=d")["keys"] == 1
    assert tool.answers(name, "b", "c", "d") == ["maybe", "absent", "maybe"]
    assert f"{name} preloaded; ready" in site.get("/phpinfo")


@pytest.mark.parametrize("mode, answer, stored, complaints", [
    ("0600", "unknown", False, 1), ("0640", "absent", False, 0), ("0660", "absent", True, 0),
])
def test_without_preloading_the_mode_decides(root, site, load, mode, answer, stored, complaints):
    load("a", options=["--group", WORKER_GROUP, "--mode", mode])
    site.start(preload=False)
    assert [site.check("b") for _ in range(3)] == [[answer]] * 3
    added = site.add("b")
    assert added == [True] if stored else "lacks permission" in added
    assert site.logged("lacks permission") == complaints


@pytest.mark.parametrize("preload", [True, False])
def test_a_worker_follows_a_filter_that_appears_goes_and_is_replaced(site, load, name, preload):
    def check_in_the_next_second(*keys):
        time.sleep(1.05 - time.time() % 1)
        return site.check(*keys)

    segment = Path(f"/dev/shm/shmbloom.{name}")
    site.start(preload)
    assert site.check("a") == ["unknown"]
    load("a")
    assert check_in_the_next_second("a", "b") == ["maybe", "absent"]
    segment.unlink()
    load("b")
    assert check_in_the_next_second("a", "b") == ["absent", "maybe"]
    segment.unlink()
    assert check_in_the_next_second("a") == ["unknown"]
    assert site.logged("there is no such filter") == 2
    assert len(site.pids) == 1


@pytest.mark.parametrize("preload", [True, False])
def test_a_missing_filter_is_logged_once_for_the_whole_pool(site, preload):
    site.start(preload, workers=2, pm_max_requests=2)
    assert [site.check("a") for _ in range(12)] == [["unknown"]] * 12
    assert len(site.pids) >= 6
    assert site.logged("there is no such filter") == 1


def test_each_spell_of_staleness_is_logged_once(site, load, name, build_dir):
    load("a")
    site.start()
    with Replicator(build_dir, name) as replicator:
        for fresh, answer in [(False, "unknown"), (True, "absent")] * 2:
            replicator.be_fresh(fresh)
            assert [site.check("b") for _ in range(3)] == [[answer]] * 3
    assert site.logged("shmbloom: ") == site.logged("the filter is stale") == 2


@pytest.mark.parametrize("mode", ["0640", "0660"])
def test_a_row_committed_before_a_check_is_never_absent(root, site, load, name, build_dir, mode):
    def visit(number):
        follower.commit(f"row-{number}")
        return tuple(site.check(f"row-{number}", f"no-{number}"))

    load("a", options=["-n", "1000", "--group", WORKER_GROUP, "--mode", mode])
    site.start(preload=False, workers=4)
    with Follower(build_dir, name) as follower, ThreadPoolExecutor(4) as pool:
        follower.keep_answering()
        assert set(pool.map(visit, range(200))) == {("maybe", "absent")}


def test_each_spell_behind_the_database_is_logged_once(site, load, name, build_dir):
    load("a")
    site.start()
    with Follower(build_dir, name) as follower:
        for _ in range(2):
            follower.doubt("a test")
            assert site.check("b", "a", "b", "a") == ["unknown", "maybe"] * 2
            follower.answer()
            assert site.check("a") == ["maybe"]
    assert site.logged("shmbloom: ") == site.logged('misses are "unknown". To see why') == 2


@pytest.mark.parametrize("preload", [True, False])
@pytest.mark.parametrize("ending", ["recycled", "retired"])
def test_a_worker_that_ends_reports_its_counts(site, load, tool, name, eventually, preload, ending):
    def counts():
        info = tool.info(name)
        return info["answers"], info["reported_false_positives"]

    load("a")
    site.start(preload, pm_max_requests=2 if ending == "recycled" else 0)
    site.check("a", "b", "c")
    site.get("/report")
    if ending == "retired":
        os.kill(site.pids.pop(), signal.SIGQUIT)  # as the master does to a spare worker
    eventually(lambda: counts() == ({"absent": 2, "maybe": 1, "unknown": 0}, 1))


def test_recycled_workers_see_every_add_and_rebuild(site, load):
    load("first")
    site.start(pm_max_requests=1)
    for turn in range(5):
        assert site.add(f"added-{turn}") == [True]
        load(f"loaded-{turn}")
        assert site.check("first", "added-0", f"added-{turn}", f"loaded-{turn}") == [
            "absent", "maybe", "maybe", "maybe",
        ]
    assert len(site.pids) == 10


def test_a_reload_keeps_the_keys_and_leaks_no_descriptor(site, load, name, eventually):
    load("a")
    site.start()
    for turn in range(3):
        assert site.add(f"added-{turn}") == [True]
        site.reload(eventually)
        assert site.check("a", f"added-{turn}", "b") == ["maybe", "maybe", "absent"]
    assert len(site.pids) == 4
    files = [os.readlink(fd) for fd in Path(f"/proc/{site.master.pid}/fd").iterdir()]
    assert files.count(f"/dev/shm/shmbloom.{name}") == 1


def test_a_reload_attaches_a_private_filter_made_since_the_start(root, site, load, eventually):
    site.start()
    load("a", options=[])
    assert site.check("b") == ["unknown"]
    site.reload(eventually)
    assert site.check("a", "b") == ["maybe", "absent"]


def test_a_worker_killed_by_request_terminate_timeout_leaves_no_lock(
    site, load, tool, name, eventually
):
    load("old")
    site.start(workers=2, request_terminate_timeout=5)
    with ThreadPoolExecutor() as pool:
        doomed = pool.submit(site.servers.request, "GET", "/rebuild?keys=new&failure=hang")
        eventually(lambda: tool.info(name)["rebuilding"])
        assert site.add("meanwhile") == [True]
        assert doomed.result()[0] == 502
    eventually(lambda: "execution timed out" in site.servers.log("fpm"))
    assert site.check("old", "meanwhile", "new") == ["maybe", "maybe", "absent"]
    assert site.get("/rebuild?keys=new")["keys"] == 1
    assert site.check("old", "meanwhile", "new") == ["absent", "maybe", "maybe"]


@pytest.mark.parametrize("failure", ["exception", "exit", "memory", "timeout", "fiber"])
def test_a_worker_that_survives_a_failed_rebuild_frees_the_lock(site, load, failure):
    load("old")
    site.start()
    assert site.check("old") == ["maybe"]
    action = "rebuild-in-fiber" if failure == "fiber" else "rebuild"
    site.servers.request("GET", f"/{action}?keys=new&failure={failure}")
    assert site.logged(f"failing with {failure}") == 1
    assert site.check("old", "new") == ["maybe", "absent"]
    load("newer")
    assert site.check("old", "newer") == ["absent", "maybe"]
    assert len(site.pids) == 1


def test_rebuilds_under_load_lose_no_key(site, load, tool, name, eventually):
    source = [f"row-{number}" for number in range(50_000)]
    load(*source)
    site.start(workers=4, pm_max_requests=50)
    added, stop = [], threading.Event()

    def client(label):
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            site.add(f"{label}-{number}")
            added.append(f"{label}-{number}")
            keys = [*added[-20:], *source[number % 2500::2500]]
            assert site.check(*keys, "never") == ["maybe"] * len(keys) + ["absent"]

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(client, label) for label in "abc"]
        try:
            for _ in range(30):
                before = len(added)
                load(*source)
                eventually(lambda: len(added) > before or any(each.done() for each in clients))
        finally:
            stop.set()
    for each in clients:
        each.result()
    assert tool.info(name)["rebuilds"] == 31
    tool("verify", name, "--from", "-", input=lines(source + added))
