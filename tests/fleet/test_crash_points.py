"""A process of host b is killed, or stopped past the deadline and resumed, at each fault point.

Host a goes on adding. The hosts then answer again with every key, and nothing is left behind.
"""

import os
import re
import signal

import pytest
from fleet_rig import LOW_RATE, NO_SOURCE, until


def adding(fleet, a, b):
    a.add(), b.add()
    b.run("add", "--wait", "--timeout", "1ms", "key")


def wrapping(fleet, a, b):
    fleet.redis.cut_off(a), fleet.redis.cut_off(b)
    a.add(3000), b.add(3000)
    fleet.redis.let_in(a), fleet.redis.let_in(b)


def flushing(fleet, a, b):
    fleet.redis.client.flushall()
    adding(fleet, a, b)


def restarting(fleet, a, b):
    b.stop()
    adding(fleet, a, b)
    b.start()


def returning(fleet, a, b):
    b.stop()
    a.evict(b)
    a.add(wait=True)
    b.start()


def leaving(fleet, a, b):
    b.add()
    b.run("leave", "--timeout", "1ms")


def rebuilding(fleet, a, b):
    """Only b's rebuilds are ever due."""
    adding(fleet, a, b)


POINTS = {
    "replicator.starting": restarting,
    "sender.read": adding,
    "sender.appended": adding,
    "sender.skipped": wrapping,
    "sender.leaving": leaving,
    "sender.left": leaving,
    "receiver.applied": adding,
    "receiver.gap": flushing,
    "marks.renewing": adding,
    "marks.confirming": adding,
    "transfer.uploading": rebuilding,
    "transfer.downloading": wrapping,
    "transfer.merging": wrapping,
    "duties.standing_down": returning,
    "duties.rebuilt": rebuilding,
    "duties.uploaded": rebuilding,
    "duties.published": rebuilding,
    "duties.adopting": rebuilding,
}


def test_every_point_is_listed(source_dir):
    code = "".join(path.read_text() for path in source_dir.glob("tools/fleet/*.c"))
    assert set(re.findall(r'fault_point\("(.*?)"\)', code)) == set(POINTS)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGCONT], ids=["killed", "resumed"])
@pytest.mark.parametrize("point", POINTS)
def test_crash_point(fleet, point, number):
    scene = POINTS[point]
    section = "journal = 1024\n" + (fleet.source() + LOW_RATE if scene is rebuilding else NO_SOURCE)
    a = fleet.host(section).start()
    b = fleet.host(section + "rebuild-every = 2s" * (scene is rebuilding)).start()
    fleet.await_ready(a, b)
    b.add(wait=True)
    b.arm(point)
    scene(fleet, a, b)
    pid = b.stopped_pid()
    a.add(wait=point == "sender.left")
    if point == "sender.left":  # so that nothing will send b that add again
        fleet.redis.client.xtrim(fleet.redis.key("stream"), 0, approximate=False)
    if number == signal.SIGCONT and point != "transfer.uploading":
        fleet.await_stale(b)
    os.kill(pid, number)
    if scene is leaving and number == signal.SIGCONT:
        assert b.run("leave").returncode == 0
        b.stop()
        b.start()
    until(lambda: b.run("add", "--wait", "--timeout", "1s", "key").returncode == 0)
    fleet.await_ready(a, b)

    until(lambda: b.segments() == ["shmbloom.skus"])
    assert all(fleet.redis.client.ttl(blob) != -1 for blob in fleet.redis.blobs())
