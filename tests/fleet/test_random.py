"""Faults follow one another too fast for repairs to end, so they land in every step of one.

SHMBLOOM_FLEET_SEEDS=30 runs more seeds.
"""

import os
import random
import signal
import time

import pytest
from fleet_rig import LOW_RATE, until


class Faults:
    def __init__(self, fleet, rng):
        self.fleet, self.redis, self.rng = fleet, fleet.redis, rng
        self.evicted = set()

    def is_waited_for(self, host):
        """One that was evicted is not, until it has joined again, which only its answers show."""
        if host in self.evicted and host.state() == "ready":
            self.evicted.remove(host)
        return host not in self.evicted and is_member(host)

    def kill(self, host):
        host.stop()
        host.start()

    def pause(self, host):
        host.send(signal.SIGSTOP)
        time.sleep(self.rng.random())
        host.send(signal.SIGCONT)

    def cut(self, host):
        self.redis.cut_off(host)
        time.sleep(self.rng.random())
        self.redis.let_in(host)

    def flood(self, host):
        count = self.rng.choice([100, 5000])
        if self.is_waited_for(host):
            host.add(count)

    def restart_redis(self, host):
        self.redis.restart()

    def save_redis(self, host):
        self.redis.client.save()

    def flush(self, host):
        self.redis.client.flushall()

    def trim(self, host):
        self.redis.client.xtrim(self.redis.key("stream"), 0, approximate=False)

    def other_member(self, host):
        """No protocol can keep keys whose every copy is destroyed."""
        return next((each for each in self.fleet.hosts if each != host and is_member(each)), None)

    def reboot(self, host):
        if self.other_member(host):
            self.fleet.excuse(host)
            host.reboot()
            host.start()

    def leave(self, host):
        if self.other_member(host):
            host.run("leave", "--timeout", "1s")
            self.kill(host)
            until(lambda: host.run("add", "anything").returncode == 0)

    def evict(self, host):
        if other := self.other_member(host):
            self.fleet.excuse(host)
            host.stop()
            time.sleep(self.fleet.deadline + 0.3)
            other.run("evict", host.name, "--timeout", "1s")
            host.start()
            self.evicted.add(host)

    ALL = [kill, pause, cut, flood, restart_redis, save_redis, flush, trim, reboot, leave, evict]


def is_member(host):
    return (host.info().get("fleet") or {}).get("role") == "member"


def is_crowded(hosts):
    """Whether two hosts have had more different layers than one filter can hold."""
    return any("too many layers" in host.log.read_text() for host in hosts)


def let_the_carry_pass(fleet, hosts):
    """Hosts with too many layers must recover once the source has every added key."""
    with fleet.database.open("a") as database:
        database.writelines(f"{key}\n" for key in fleet.due(float("inf")))
    for host in hosts:
        host.stop()
        host.config.write_text(host.config.read_text().replace("carry = 1h", "carry = 2s"))
        host.start()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHMBLOOM_FLEET_SEEDS", 3))))
def test_faults_at_random_moments(fleet, seed):
    rng = random.Random(seed)
    kind = seed % 3
    section = LOW_RATE + "journal = 4096\ncarry = 1h\nseed = 7\n" + (
        "capacity = 1000" if kind == 0
        else fleet.source() + "rebuild-every = 2s" if kind == 1
        else "capacity = 100k\nwindow = 1h"
    )
    hosts = fleet.boot(section)
    faults = Faults(fleet, rng)
    for step in range(24):
        if step == 8:
            hosts.append(fleet.host(section).start())
        host = rng.choice(hosts)
        keys = fleet.new_keys(3)
        is_waited_for = faults.is_waited_for(host)
        waited = host.run("add", "--wait", "--timeout", "100ms", *keys).returncode == 0
        if waited:
            fleet.promise(keys, 0)
        elif is_waited_for:
            fleet.promise(keys, fleet.deadline, host)
        fault, victim = rng.choice(Faults.ALL), rng.choice(hosts)
        print(keys[0], "at", host.name, "waited:", waited, fault.__name__, victim.name)
        fault(faults, victim)
        time.sleep(rng.random() / 2)
    until(lambda: all(host.state() == "ready" for host in hosts) or is_crowded(hosts))
    if kind == 1 and is_crowded(hosts):
        let_the_carry_pass(fleet, hosts)
    if kind == 2 and is_crowded(hosts):
        # Only the passing of the window frees layers. Until then a host may answer "unknown".
        keys = fleet.due(time.monotonic())
        for host in hosts:
            assert host.answers(keys) in ({"maybe"}, {"unknown"}, {"maybe", "unknown"})
    else:
        fleet.await_ready(*hosts)
        assert all(until(lambda: host.segments() == ["shmbloom.skus"]) for host in hosts)
