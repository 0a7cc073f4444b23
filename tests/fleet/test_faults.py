"""No key is ever absent on any host after its wait, or later than the deadline after its add.

The `fleet` fixture judges that throughout. Each test shows that its fault took hold, and that the
hosts then answer again with every key.
"""

import os
import random
import signal
import time

import pytest
from fleet_rig import until

LOW_RATE = "error-rate = 1e-6\n"
NO_SOURCE = "capacity = 1000\n" + LOW_RATE


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_serve_is_killed_or_stopped(fleet, number):
    a, b, c = fleet.boot(fleet.source() + LOW_RATE)
    c.send(number) if number == signal.SIGSTOP else c.stop(number)
    a.add(), c.add()
    fleet.await_stale(a, b, c)
    assert "confirmed" in a.run("add", "--wait", "--timeout", "100ms", "key").stderr
    assert a.members() == ["a", "b", "c"] and "c is silent" in until(
        lambda: (out := a.run("doctor").stdout) and "silent" in out and out
    )
    c.send(signal.SIGCONT) if number == signal.SIGSTOP else c.start()
    fleet.await_ready(a, b, c)
    assert fleet.scan_count() == 1


@pytest.mark.parametrize("has_source", [True, False])
def test_redis_is_restarted_empty(fleet, has_source):
    section = fleet.source() + LOW_RATE if has_source else NO_SOURCE
    a, b, c = fleet.boot(section)
    a.add(wait=True)
    fleet.redis.stop()
    a.add(), b.add(300)
    fleet.await_stale(a, b, c)
    fleet.redis.start()
    d = fleet.host(section).start()
    fleet.await_ready(a, b, c, d)
    d.add(wait=True)
    assert fleet.scan_count() == has_source


@pytest.mark.parametrize("journal, count", [("1M", 10), (1024, 20000)], ids=["holds", "wraps"])
def test_one_host_is_cut_off(fleet, journal, count):
    a, b, c = fleet.boot(fleet.source() + LOW_RATE + f"journal = {journal}")
    fleet.redis.cut_off(c)
    a.add(), c.add(count)
    fleet.await_stale(a, b, c)
    fleet.redis.let_in(c)
    fleet.await_ready(a, b, c)
    c.add(wait=True)
    assert ("whole filter is being sent" in c.log.read_text()) == (count > 1024)


@pytest.mark.parametrize("command", ["XTRIM {} MAXLEN 0", "DEL {}", "FLUSHALL", "XADD {} 0-* x y"])
def test_stream_is_spoilt_while_a_host_is_behind(fleet, command):
    a, b, c = fleet.boot(NO_SOURCE)
    fleet.redis.cut_off(c)
    keys = a.add()
    until(lambda: b.answers(keys) != {"absent"})
    fleet.redis.client.execute_command(*command.format(fleet.redis.key("stream")).split())
    fleet.redis.let_in(c)
    fleet.await_ready(a, b, c)
    assert "gap" in c.log.read_text()


def test_failover_loses_entries_that_were_confirmed_and_others_that_were_not(fleet):
    a, b, c = fleet.boot(NO_SOURCE)
    fleet.redis.client.save()
    a.add(wait=True)
    c.send(signal.SIGSTOP)
    keys = a.add()
    until(lambda: b.answers(keys) != {"absent"})
    fleet.redis.stop()
    fleet.redis.start()
    c.send(signal.SIGCONT)
    d = fleet.host(NO_SOURCE).start()
    fleet.await_ready(a, b, c, d)


def test_host_joins_during_a_rebuild(fleet):
    gate = fleet.folder / "gate"
    section = fleet.source(f"while [ -e {gate} ]; do sleep 0.05; done") + "rebuild-every = 3s\n"
    a, b = fleet.boot(section, 2)
    gate.touch()
    scans = fleet.scan_count()
    until(lambda: fleet.scan_count() > scans)
    a.add(wait=True)
    c = fleet.host(section).start()
    fleet.await_ready(a, b, c)
    c.add(wait=True)
    with fleet.database.open("a") as database:
        database.write("imported\n")
    gate.unlink()
    until(lambda: all(host.answers(["imported"]) == {"maybe"} for host in (a, b, c)))
    fleet.await_ready(a, b, c)


def test_rebuilding_host_is_killed_and_evicted(fleet):
    gate = fleet.folder / "gate"
    hosts = fleet.boot(
        fleet.source(f"while [ -e {gate} ]; do sleep 0.05; done") + "rebuild-every = 3s\n"
    )
    gate.touch()
    scans = fleet.scan_count()
    until(lambda: fleet.scan_count() > scans)
    [victim] = [host for host in hosts if "a rebuild is running" in host.run("info").stdout]
    a, b = [host for host in hosts if host is not victim]
    victim.add(wait=True)
    assert "not silent" in a.run("evict", victim.name).stderr
    victim.stop()
    with fleet.database.open("a") as database:
        database.write("never sent\n")
    fleet.promise(["never sent"], fleet.deadline)
    gate.unlink()
    fleet.await_stale(a, b)
    until(lambda: "evicted" in a.run("evict", victim.name, "--timeout", 60).stdout)
    fleet.await_ready(a, b)

    a.add(wait=True)
    victim.start()
    fleet.await_ready(*hosts)


@pytest.mark.parametrize("has_source", [True, False])
def test_rebooted_host_takes_the_place_of_its_former_self(fleet, has_source):
    a, b, c = fleet.boot(fleet.source() + LOW_RATE if has_source else NO_SOURCE)
    c.add(wait=True)
    c.reboot()
    a.add()
    c.start()
    fleet.await_ready(a, b, c)
    assert fleet.scan_count() == 2 * has_source


def test_every_host_reboots(fleet):
    hosts = fleet.boot(NO_SOURCE)
    hosts[0].add(wait=True)
    for host in hosts:
        host.reboot()
    fleet.await_ready(*[host.start() for host in hosts])


def test_fleets_that_were_founded_apart_become_one(fleet):
    [a] = fleet.boot(NO_SOURCE + "seed = 7", 1)
    old_keys = fleet.new_keys(10)
    assert a.run("add", "--wait", *old_keys).returncode == 0
    fleet.redis.cut_off(a)
    fleet.await_stale(a)
    fleet.redis.client.flushall()
    [b] = fleet.boot(NO_SOURCE + "seed = 7", 1)
    b.add(wait=True)
    fleet.redis.let_in(a)
    until(lambda: "older fleet" in b.log.read_text())
    fleet.promise(old_keys, 0)
    fleet.await_ready(a, b)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHMBLOOM_FLEET_SEEDS", 2))))
def test_faults_at_random_moments(fleet, seed):
    """Faults follow one another too fast for repairs to end, so they land in every step of one."""
    rng = random.Random(seed)
    kind = fleet.source() + "rebuild-every = 2s\n" if seed % 2 else "capacity = 1000\n"
    hosts = fleet.boot(kind + LOW_RATE + "journal = 4096\ncarry = 1h")

    def restart_redis():
        fleet.redis.stop()
        fleet.redis.start()

    def pause(host):
        host.send(signal.SIGSTOP)
        time.sleep(rng.random())
        host.send(signal.SIGCONT)

    def cut(host):
        fleet.redis.cut_off(host)
        time.sleep(rng.random())
        fleet.redis.let_in(host)

    faults = [
        lambda host: (host.stop(), host.start()),
        lambda host: restart_redis(),
        lambda host: fleet.redis.client.save(),
        lambda host: fleet.redis.client.flushall(),
        lambda host: fleet.redis.client.xtrim(fleet.redis.key("stream"), 0, approximate=False),
        lambda host: host.add(rng.choice([100, 5000])),
        pause,
        cut,
    ]
    for step in range(30):
        if step == 10:
            hosts.append(fleet.host(kind + LOW_RATE + "journal = 4096\ncarry = 1h").start())
            until(lambda: all(len(host.members()) == 4 for host in hosts))
        host = rng.choice(hosts)
        keys = fleet.new_keys(3)
        waited = host.run("add", "--wait", "--timeout", "100ms", *keys)
        fleet.promise(keys, 0 if waited.returncode == 0 else fleet.deadline)
        fault, victim = rng.randrange(len(faults)), rng.choice(hosts)
        print(keys[0], "at", host.name, "waited:", not waited.returncode, fault, victim.name)
        faults[fault](victim)
        time.sleep(rng.random() / 3)
    fleet.await_ready(*hosts)
