"""Every segment is removed under running workers, as logind's RemoveIPC or a clean-up job does."""

import ctypes
import fcntl
import multiprocessing
import random
from pathlib import Path

import pytest

ABSENT, MAY_BE_MISSING = 0, 2
WORKERS = 3
FORK = multiprocessing.get_context("fork")


class Shop:
    """Workers that share handles opened before the fork, and a table for each filter."""

    def __init__(self, library_path, tables):
        self.library = ctypes.CDLL(library_path)
        self.tables = tables
        self.handles = {name: ctypes.c_void_p() for name in tables}
        for name, handle in self.handles.items():
            assert not self.library.shmbloom_open(
                ctypes.byref(handle), name.encode(), MAY_BE_MISSING
            )
        self.closing = FORK.Event()
        self.wrong = FORK.Array("q", WORKERS)
        self.refusals = FORK.Array("q", WORKERS)
        self.workers = [FORK.Process(target=self.work, args=[i]) for i in range(WORKERS)]

    def call(self, verb, name, key):
        function = getattr(self.library, f"shmbloom_{verb}")
        return function(self.handles[name], key, ctypes.c_size_t(len(key)))

    def work(self, number):
        chosen = random.Random(number)
        rows = {name: [b"real"] for name in self.tables}
        while not self.closing.wait(0.002):
            for name, table in self.tables.items():
                key = b"%d-%d" % (number, len(rows[name]))
                with open(table, "ab") as file:
                    fcntl.flock(file, fcntl.LOCK_SH)
                    if self.call("add", name, key) >= 0:
                        file.write(key + b"\n")
                        rows[name].append(key)
                for row in [rows[name][-1], *chosen.choices(rows[name], k=20)]:
                    self.wrong[number] += self.call("check", name, row) == ABSENT
            self.refusals[number] += all(self.call("check", name, b"no") == ABSENT for name in rows)


@pytest.fixture
def shop(build_dir, name, tmp_path):
    tables = {name + suffix: tmp_path / suffix for suffix in ["a", "b"]}
    for table in tables.values():
        table.write_text("real\n")
    running = Shop(build_dir / "libshmbloom/libshmbloom.so", tables)
    for worker in running.workers:
        worker.start()
    yield running
    running.closing.set()
    for worker in running.workers:
        worker.join()


@pytest.mark.parametrize("restart", [True, False])
def test_no_absent_is_wrong(serve, shop, tool, eventually, await_state, restart):
    def await_every_worker_guarding():
        for name in shop.tables:
            await_state(name)
        before = list(shop.refusals)
        eventually(lambda: all(now > then + 100 for now, then in zip(shop.refusals, before)))

    # A scan waits for open transactions, whose adds may have gone with a segment.
    serve.start("".join(
        f"[{name}]\nerror-rate = 1e-6\nsource = flock {table} cat {table}\n"
        for name, table in shop.tables.items()
    ))
    await_every_worker_guarding()
    for _ in range(2):
        if restart:
            serve.stop()
        for name in shop.tables:
            Path(f"/dev/shm/shmbloom.{name}").unlink()
        if restart:
            serve.start()
        await_every_worker_guarding()
    shop.closing.set()
    for worker in shop.workers:
        worker.join()
        assert worker.exitcode == 0
    assert not any(shop.wrong)
    for name, table in shop.tables.items():
        tool("verify", name, "--from", table)
