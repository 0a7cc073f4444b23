"""A host's replicator, or its job, is killed or stalled at each of its fault points."""

import os
import re
import signal

import pytest
from fleet_redis import until


def add_here(fleet, host, other):
    host.try_to_add(fleet.new_keys(10))


def add_there(fleet, host, other):
    other.try_to_add(fleet.new_keys(10))


def rebuild_here(fleet, host, other):
    host.run("rebuild", "--", "cat", fleet.database)


def rebuild_there(fleet, host, other):
    other.run("rebuild", "--", "cat", fleet.database)


def restart(fleet, host, other):
    host.stop().start()


def stop(fleet, host, other):
    host.serve.send_signal(signal.SIGTERM)


# What brings the host to each point.
POINTS = {
    "lease.noted": add_there, "lease.appended": add_here, "lease.applied": add_there,
    "lease.renewing": add_there, "lease.confirming": add_here, "lease.leaving": stop,
    "transfer.uploading": rebuild_here, "transfer.downloading": rebuild_there,
    "duty.done": rebuild_there, "replicator.starting": restart,
}


def test_every_point_is_listed(source_dir):
    source = "".join(file.read_text() for file in (source_dir / "tools/fleet").glob("*.c"))
    assert set(re.findall(r'fault_point\("(.*?)"', source)) == set(POINTS)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGCONT], ids=["killed", "stalled"])
@pytest.mark.parametrize("point", POINTS)
def test_crash_point(fleet, point, number):
    host, other = fleet.boot(fleet.source(), 2)
    host.add()
    host.arm(point)
    with fleet.meanwhile(POINTS[point], fleet, host, other):
        pid = host.stopped_pid()
        other.add()
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            assert point == "lease.leaving", "only serve's stop ends a stalled process"
    if point == "lease.leaving":
        until(lambda: host.serve.poll() is not None)
        host.start()
    host.add()
    fleet.await_ready(host, other, fleet.host(host.section).start())
