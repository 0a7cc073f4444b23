"""A fleet in which nothing goes wrong, and its configuration."""

import re
import signal
import subprocess

import pytest
from fleet_rig import NO_SOURCE, STEADY_SECONDS, free_port, until


@pytest.mark.parametrize("kind", ["", "fixed = yes\ncapacity = 50k", "window = 1h\ncapacity = 50k"])
def test_each_host_has_the_others_keys_after_their_wait(fleet, kind):
    hosts = fleet.boot(kind or NO_SOURCE)
    for host in hosts:
        keys = host.add(5000, wait=True)
        assert all(other.answers(keys) <= {"maybe", "unknown"} for other in hosts)
    fleet.await_ready(*hosts)
    until(lambda: all(host.answers(["never added"]) != {"unknown"} for host in hosts))
    assert all(host.info()["estimated_error_rate"] < 0.01 for host in hosts)

    stored = fleet.redis.client.keys()
    assert all(key.startswith(b"shmbloom:{skus}:") for key in stored)
    assert b"key-1-" not in repr(fleet.redis.client.xrange(fleet.redis.key("stream"))).encode()


def test_one_host_scans_and_the_others_restore_its_chunks(fleet):
    fleet.deadline = STEADY_SECONDS
    hosts = fleet.boot(fleet.source() + "capacity = 10M\nrebuild-every = 4s")
    assert until(lambda: fleet.redis.client.hlen(fleet.redis.key("current"))) >= 4
    hosts[0].add(wait=True)
    until(lambda: sum("restored the fleet's rebuild" in h.log.read_text() for h in hosts) >= 2)
    published = sum(host.log.read_text().count("rebuilt in") for host in hosts)
    assert fleet.scan_count() - published in (0, 1)
    assert all(host.info()["rebuilds"] >= published - 1 for host in hosts)
    assert fleet.redis.client.xrange(fleet.redis.key("stream"), count=1)[0][0] != b"0-1"
    fleet.await_ready(*hosts)


def test_host_that_leaves_sends_its_last_adds_and_is_not_waited_for(fleet):
    a, b, c = fleet.boot(NO_SOURCE)
    c.add(1000)
    assert "left the fleet" in c.run("leave").stdout
    assert "has left" in c.run("add", "late").stderr and c.answers(["x"]) == {"unknown"}
    c.stop(signal.SIGTERM)
    a.add(wait=True)
    fleet.await_ready(a, b)
    fleet.await_ready(a, b, c.start())


def test_evict_after(fleet):
    a, b, c = fleet.boot(NO_SOURCE + "evict-after = 3s")
    c.add(wait=True)
    c.stop()
    fleet.await_ready(a, b)
    a.add(wait=True)


def test_host_with_a_seed_takes_adds_while_redis_is_down(fleet):
    fleet.redis.stop()
    seeded, unseeded = fleet.host(NO_SOURCE + "seed = 7").start(), fleet.host(NO_SOURCE).start()
    until(lambda: seeded.state() == "stale")
    seeded.add()
    assert unseeded.run("add", "key").returncode == 2
    unseeded.stop()
    fleet.redis.start()
    fleet.await_ready(seeded)
    fleet.await_ready(seeded, unseeded.start())


def test_hosts_with_different_seeds_say_so_and_answer_unknown(fleet):
    [a] = fleet.boot(NO_SOURCE + "seed = 1", 1)
    b = fleet.host(NO_SOURCE + "seed = 2").start()
    until(lambda: "another seed" in a.log.read_text())
    a.add(), b.add()
    fleet.await_stale(a, b)


def test_info_and_metrics_show_the_fleet(fleet):
    a, b = fleet.boot(NO_SOURCE, 2)
    assert re.search(r"fleet +2 members; this host, a: member, at most", a.run("info").stdout)
    assert 0 <= a.info()["fleet"]["lag_seconds"]
    assert "replicated" in a.run("clear").stderr
    b.stop()
    until(lambda: 'shmbloom_fleet_silent_members{filter="skus"} 1' in metrics(fleet, a))
    until(lambda: 'shmbloom_state{filter="skus",state="stale"} 1' in metrics(fleet, a))


def metrics(fleet, host):
    return subprocess.run(host.inside(fleet.tool, "metrics"), capture_output=True, text=True).stdout


def test_filter_becomes_replicated_with_its_keys_and_local_again(fleet):
    a = fleet.host(NO_SOURCE)
    keys = fleet.new_keys(10)
    assert a.run("rebuild", "--from", "-", keys=keys).returncode == 0
    fleet.await_ready(a.start())
    fleet.promise(keys, 0)
    b = fleet.host(NO_SOURCE).start()
    fleet.await_ready(a, b)
    b.stop()
    fleet.await_stale(a)
    a.config.write_text("[skus]\n" + NO_SOURCE)
    a.serve.send_signal(signal.SIGHUP)
    until(lambda: a.answers(["never added"]) == {"absent"})


def test_tcp_with_a_password_and_a_database(fleet):
    port = free_port()
    fleet.redis.client.config_set("bind", "127.0.0.1")
    fleet.redis.client.config_set("port", port)
    a = fleet.host(NO_SOURCE)
    text = re.sub(r"unix:.*", f"redis://127.0.0.1:{port}/3", a.config.read_text())
    a.config.write_text(text)
    (fleet.folder / "a.password").write_text("wrong")
    a.start()
    until(lambda: "WRONGPASS" in a.log.read_text())
    (fleet.folder / "a.password").write_text("secret-a\r\n")
    fleet.await_ready(a)
    assert list(fleet.redis.client.info("keyspace")) == ["db3"]
    assert "secret" not in a.log.read_text()


@pytest.mark.parametrize(
    "lines, cause",
    [
        ("redis = unix:///none\ncounting = yes", "counting filter, which cannot be replicated"),
        ("redis = redis://user:hunter2@localhost", "redis-password-file"),
        ("redis = localhost:1", "redis is not redis://"),
        ("redis = unix:///none\ndeadline = 1s", "at least 2s"),
        ("evict-after = 1m", "no redis"),
    ],
)
def test_mistake_in_the_configuration(tool, name, tmp_path, lines, cause):
    config = tmp_path / "conf"
    config.write_text(f"[{name}]\ncapacity = 10\n{lines}\n")
    config.chmod(0o600)
    message = tool("serve", config, status=2).err
    assert cause in message and "hunter2" not in message


def test_wait_on_a_local_filter_returns_at_once(tool, name):
    tool("create", name, "-n", 10)
    tool("add", name, "--wait", "a")
    assert "not replicated" in tool("leave", name, status=2).err


@pytest.mark.parametrize("rule, key, alias", [
    ("key = integer", "7", "007"), ("collation = {}/tests/fixtures/ascii_ci.collation", "a", "A"),
], ids=["integer", "collation"])
def test_hosts_share_a_key_rule(fleet, source_dir, rule, key, alias):
    a, b = fleet.boot(NO_SOURCE + rule.format(source_dir), 2)
    assert a.run("add", "--wait", "--timeout", 60, key).returncode == 0
    until(lambda: b.answers([alias]) == {"maybe"})
    b.reboot()
    fleet.await_ready(a, b.start())
    until(lambda: b.answers([alias]) == {"maybe"} and b.answers(["8"]) == {"absent"})
