"""A running fleet of 0.1.0, built from the repository's history, is upgraded."""

import signal

import pytest
from fleet_redis import key, until
from fleet_rig import NEVER, NO_SOURCE


def start_old(fleet, tool, section):
    host = fleet.host(section)
    host.config.write_text(f"[skus]\nredis = {fleet.redis.url}\nhost = {host.name}\n"
                           f"deadline = 2s\n{section}")
    return host.start(tool)


def add_old(fleet, host, tool, count, *options):
    keys = fleet.new_keys(count)
    host.must("add", *options, keys=keys, tool=tool)
    return keys


def upgrade(fleet, host):
    host.stop(signal.SIGTERM).configure(fleet.redis.url)
    return host.start()


@pytest.mark.parametrize("has_source", [False, True])
@pytest.mark.parametrize("where", ["in segments", "only in Redis"])
def test_no_key_is_lost(fleet, released_tool, where, has_source):
    section = fleet.source() if has_source else NO_SOURCE
    a, b = (start_old(fleet, released_tool, section) for _ in range(2))
    fleet.await_ready(a, b)
    keys = [key for host in (a, b) for key in add_old(fleet, host, released_tool, 3000, "--wait")]
    fleet.promise(keys)
    if where == "only in Redis":
        a.reboot(), b.reboot()
    else:
        b.stop(signal.SIGTERM)
        keys += add_old(fleet, b, released_tool, 10)  # which Redis never sees
    upgrade(fleet, b)
    if where == "in segments":
        until(lambda: b.said("once they have all stopped"))
        assert not b.try_to_add(["too soon"]) and b.answers([NEVER]) == {"unknown"}
    upgrade(fleet, a).add()
    fleet.await_ready(a, b, fleet.host(section).start(), having=keys)
    assert not fleet.redis("EXISTS", *map(key, ["state", "stream", "snapshot", "current"]))
