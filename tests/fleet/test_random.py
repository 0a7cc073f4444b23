"""Seeded runs of random faults, under a steady stream of adds. SHMBLOOM_SEEDS=N runs more.

No acknowledged key may be absent, and in the end every host must answer again, unaided. The promise
ends where Redis loses keys that no running host has, so Redis loses data only while some host is
well, and that host is left alone until the fleet has recovered.
"""

import os
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fleet_redis import until
from fleet_rig import NO_SOURCE

FAULTS_IN_A_RUN = 10


class Run:
    def __init__(self, fleet, seed):
        self.fleet, self.random = fleet, random.Random(seed)
        self.has_source = seed % 2
        self.section = fleet.source() + "rebuild-every = 5s" if self.has_source else NO_SOURCE
        self.hosts = fleet.boot(self.section, 4)
        self.ill = {}  # each with its cure
        self.is_over = threading.Event()

    def keep_adding(self, number):
        chance = random.Random(number)
        while not self.is_over.wait(0.05):
            self.hosts[number].try_to_add(self.fleet.new_keys(chance.choice([1, 1, 30])))

    def victim(self):
        if len(self.ill) >= 2:
            self.cure()
        return self.random.choice([host for host in self.hosts if host not in self.ill])

    def cure(self):
        if self.ill:
            self.ill.pop(next(iter(self.ill)))()

    def kill(self):
        host = self.victim()
        self.ill[host.stop()] = host.start

    def stall(self):
        host = self.victim()
        host.send(signal.SIGSTOP)
        self.ill[host] = lambda: host.send(signal.SIGCONT)

    def cut_off(self):
        host = self.victim()
        self.fleet.redis.cut_off(host)
        self.ill[host] = lambda: self.fleet.redis.let_in(host)

    def replace(self):
        host = self.victim().reboot()
        shutil.rmtree(host.state_dir, ignore_errors=True)
        self.ill[host] = host.start

    def clone(self):
        twin = self.victim().reboot()
        self.ill[twin] = twin.start
        original = self.victim()
        self.fleet.await_ready(original)
        self.fleet.clone(original, twin)

    def fill(self):
        self.fleet.redis("CONFIG", "SET", "maxmemory", 1)
        time.sleep(self.random.uniform(0, 1))
        self.fleet.redis("CONFIG", "SET", "maxmemory", 0)

    def lose(self, how):
        well = [host for host in self.hosts if host not in self.ill]
        self.fleet.await_ready(*well)
        how()
        for host in well:
            host.add()
        self.fleet.await_ready(*well)

    def flush(self):
        self.lose(lambda: self.fleet.redis("FLUSHALL"))

    def restart(self):
        """It goes back to its last save, as a failover to a replica that lags does."""
        self.lose(self.fleet.redis.restart)

    def save(self):
        self.fleet.redis("SAVE")

    def rebuild(self):
        if self.has_source:
            self.victim().run("rebuild", "--", "cat", self.fleet.database)


FAULTS = [Run.kill, Run.stall, Run.cut_off, Run.replace, Run.clone, Run.fill, Run.flush,
          Run.restart, Run.save, Run.rebuild, Run.cure]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHMBLOOM_SEEDS", 4))))
def test_faults_at_random_moments(fleet, seed):
    run = Run(fleet, seed)
    pool = ThreadPoolExecutor(4)
    writers = [pool.submit(run.keep_adding, number) for number in range(4)]
    try:
        for _ in range(FAULTS_IN_A_RUN):
            fault = run.random.choice(FAULTS)
            print(fault.__name__, sorted(host.name for host in run.ill))
            fault(run)
            time.sleep(run.random.choice([0, 0.1, 1]))
        while run.ill:
            run.cure()
    finally:
        run.is_over.set()
        pool.shutdown()
    for writer in writers:
        writer.result()
    for host in run.hosts:
        host.add()
    fleet.await_ready(*run.hosts, fleet.host(run.section).start())
    until(lambda: fleet.redis.leases() == 5)
