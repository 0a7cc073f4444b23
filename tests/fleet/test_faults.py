"""No key is ever absent on any host after its wait, or later than the deadline after its add.

The `fleet` fixture judges that throughout. Each test shows that its fault took hold, and that the
hosts then answer again with every key.
"""

import signal

import pytest
from fleet_rig import LOW_RATE, NO_SOURCE, STEADY_SECONDS, until


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_serve_is_killed_or_stopped(fleet, number):
    fleet.deadline = STEADY_SECONDS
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
    fleet.deadline = STEADY_SECONDS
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
    until(lambda: "gap" in c.log.read_text())
    fleet.await_ready(a, b, c)


def test_failover_loses_entries_that_were_confirmed_and_others_that_were_not(fleet):
    a, b, c = fleet.boot(NO_SOURCE)
    fleet.redis.client.save()
    a.add(wait=True)
    c.send(signal.SIGSTOP)
    keys = a.add()
    until(lambda: b.answers(keys) != {"absent"})
    fleet.redis.restart()
    c.send(signal.SIGCONT)
    d = fleet.host(NO_SOURCE).start()
    fleet.await_ready(a, b, c, d)


def test_host_joins_during_a_rebuild(fleet):
    section = fleet.gated_source() + "rebuild-every = 3s\n"
    a, b = fleet.boot(section, 2)
    fleet.hold_a_scan()
    a.add(wait=True)
    c = fleet.host(section).start()
    fleet.await_ready(a, b, c)
    c.add(wait=True)
    with fleet.database.open("a") as database:
        database.write("imported\n")
    fleet.gate.unlink()
    until(lambda: all(host.answers(["imported"]) == {"maybe"} for host in (a, b, c)))
    fleet.await_ready(a, b, c)


def test_rebuilding_host_is_killed_and_evicted(fleet):
    hosts = fleet.boot(fleet.gated_source() + "rebuild-every = 3s\n")
    fleet.hold_a_scan()
    [victim] = [host for host in hosts if "a rebuild is running" in host.run("info").stdout]
    a, b = [host for host in hosts if host is not victim]
    victim.add(wait=True)
    assert "not silent" in a.run("evict", victim.name).stderr
    victim.stop()
    with fleet.database.open("a") as database:
        database.write("never sent\n")
    fleet.promise(["never sent"], fleet.deadline)
    fleet.gate.unlink()
    fleet.await_stale(a, b)
    a.evict(victim)
    fleet.await_ready(a, b)

    a.add(wait=True)
    victim.start()
    fleet.await_ready(*hosts)


@pytest.mark.parametrize("has_source", [True, False])
def test_rebooted_host_takes_the_place_of_its_former_self(fleet, has_source):
    fleet.deadline = STEADY_SECONDS
    a, b, c = fleet.boot(fleet.source() + LOW_RATE if has_source else NO_SOURCE)
    c.add(wait=True)
    c.reboot()
    a.add()
    c.start()
    fleet.await_ready(a, b, c)
    scanners = fleet.scanners()
    # If the eviction overtook its join, c has merged two snapshots, and folds them by a rebuild.
    assert len(scanners[:2]) == 2 * has_source and scanners[2:] in ([], ["c"])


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


def test_evicted_host_that_returned_is_waited_for_at_the_next_rebuild(fleet):
    section = fleet.source() + LOW_RATE
    [a] = fleet.boot(section, 1)
    b = fleet.host(section + "rebuild-every = 2s")
    fleet.await_ready(a, b.start())
    b.stop()
    a.evict(b)
    fleet.await_ready(a, b.start())
    a.arm("transfer.downloading")
    a.stopped_pid()
    b.stop()
    b.add()
    fleet.await_stale(a)
    restores = a.log.read_text().count("restored the fleet's")
    a.send(signal.SIGCONT)
    until(lambda: a.log.read_text().count("restored the fleet's") > restores)
    assert a.members() == ["a", "b"]
    fleet.await_ready(a, b.start())


def test_host_that_missed_an_eviction_does_not_wait_for_that_member(fleet):
    a, b, c, d = fleet.boot(NO_SOURCE, 4)
    for host in b, c, d:
        host.stop()
        a.evict(host)
    fleet.await_ready(a, b.start())


def test_host_that_missed_an_eviction_joins_after_a_gap(fleet):
    a, b, c = fleet.boot(NO_SOURCE)
    for host in b, c:
        host.stop()
        a.evict(host)
    a.add(wait=True)
    fleet.redis.client.xtrim(fleet.redis.key("stream"), 0, approximate=False)
    fleet.await_ready(a, b.start())


def halt_before_adopting_an_eviction(a, b, c):
    c.stop()
    until(lambda: "silent" in a.run("info").stdout)
    for host in a, b:
        host.arm("duties.adopting")
    until(lambda: a.run("evict", "c", "--timeout", "1s") and not any(
        (host.faults / "duties.adopting").exists() for host in (a, b)))
    a.stopped_pid(), b.stopped_pid()


def test_host_that_restarts_during_an_eviction_joins_again(fleet):
    """With no mark from before the snapshot, it cannot tell whether an earlier one evicted it."""
    a, b, c = fleet.boot(NO_SOURCE)
    halt_before_adopting_an_eviction(a, b, c)
    b.stop()
    b.add()
    a.send(signal.SIGCONT)
    fleet.await_ready(a, b.start())
    assert "joins again" in b.log.read_text()


def test_eviction_that_redis_lost_is_not_taken_for_the_next(fleet):
    a, b, c = fleet.boot(NO_SOURCE)
    halt_before_adopting_an_eviction(a, b, c)
    a.stop()
    b.send(signal.SIGCONT)
    until(lambda: b.members() == ["a", "b"])
    b.stop()
    fleet.redis.restart()
    a.start()
    # Redis has forgotten that c is to go, and neither can go while the other is awaited.
    until(lambda: all(a.run("evict", name, "--timeout", "1s") for name in "bc")
          and a.members() == ["a"])
    a.add(wait=True)
    fleet.redis.restart()
    fleet.await_ready(a, b.start())


def test_host_reboots_while_redis_forgets_its_former_self(fleet):
    fleet.deadline = STEADY_SECONDS
    a, b = fleet.boot(NO_SOURCE, 2)
    b.add(wait=True)
    b.reboot()
    fleet.redis.restart()
    fleet.await_ready(a, b.start())


def test_rollback_brings_back_the_entries_of_a_former_self(fleet):
    fleet.deadline = STEADY_SECONDS
    a, b = fleet.boot(NO_SOURCE, 2)
    for _ in range(100):
        b.add(1, wait=True)
    fleet.redis.client.save()
    saved = (fleet.folder / "dump.rdb").read_bytes()
    b.reboot()
    fleet.redis.client.flushall()
    fleet.await_ready(a, b.start())
    (fleet.folder / "dump.rdb").write_bytes(saved)
    fleet.redis.restart()
    fleet.await_stale(a, b)
    fleet.await_ready(a, b)


def test_seed_is_put_back(fleet):
    fleet.boot(NO_SOURCE + "seed = 7", 1)
    fleet.redis.client.delete(fleet.redis.key("seed"))
    assert until(lambda: fleet.redis.client.get(fleet.redis.key("seed"))) == b"7"


def test_host_can_join_while_the_source_keeps_failing(fleet):
    fleet.deadline = STEADY_SECONDS
    section = fleet.source() + "rebuild-every = 1s"
    [a] = fleet.boot(section, 1)
    fleet.database.unlink()
    until(lambda: "trying again" in a.log.read_text())
    fleet.redis.restart()
    fleet.await_ready(a, fleet.host(section).start())


@pytest.mark.parametrize("kind, most", [("", 1), ("window = 1h", 6)])
def test_layers_do_not_pile_up_as_hosts_come_and_go(fleet, kind, most):
    a, b = fleet.boot(f"capacity = 100k\njournal = 64\n{kind}", 2)
    for host in a, b, a, b:
        host.send(signal.SIGSTOP)  # so that every key goes in the patch
        host.add(1000)
        host.send(signal.SIGCONT)
        assert host.run("leave").returncode == 0
        host.stop()
        fleet.await_ready(*{a, b} - {host}, host.start())
    assert len(a.info()["layers"]) <= most and len(b.info()["layers"]) <= most, a.run("info").stdout


def test_stream_is_trimmed_while_a_member_is_silent(fleet):
    """The adds begin while a snapshot could still be published, though it would trim none."""
    a, b = fleet.boot("capacity = 100k", 2)
    b.stop()
    a.add()
    stream = fleet.redis.key("stream")
    first = fleet.redis.client.xrange(stream, count=1)
    until(lambda: a.run("add", keys=["again\n" * 300_000])
          and fleet.redis.client.xrange(stream, count=1) != first, limit=240)
    until(lambda: fleet.redis.client.memory_usage(stream, samples=0) < 1 << 20)
    fleet.await_ready(a, b.start())


@pytest.mark.parametrize("counts", [(20, 20), (30, 4)], ids=["both", "sender"])
def test_hosts_with_too_many_layers_to_merge_recover_after_the_carry(fleet, counts):
    hosts = fleet.boot(fleet.source() + LOW_RATE + "journal = 64\ncarry = 8s", 2)
    for host in hosts:
        host.stop()
    fleet.await_stale(*hosts)
    for step in range(max(counts)):
        for host, count in zip(hosts, counts):
            if step >= count:
                continue
            with fleet.database.open("a") as database:
                database.writelines(f"{key}\n" for key in host.add(100))
            if len(host.info()["layers"]) < count:
                # Only a rebuild that changes the rate piles up layers.
                rate = ["-p", f"{step + 2}e-8"]
                rebuilt = host.run("rebuild", *rate, "--carry", "1h", "--from", fleet.database)
                assert rebuilt.returncode == 0
    for host in hosts:
        host.start()
    until(lambda: "too many layers" in hosts[1].log.read_text())
    fleet.await_ready(*hosts)
