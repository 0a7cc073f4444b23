"""A row that was committed before a check began is never "absent"."""

import contextlib
import os
import signal
import time

import pytest
from servers.common import ABSENT, MAYBE, UNKNOWN, Filter

ROUNDS = int(os.environ.get("SHMBLOOM_FOLLOW_ROUNDS", 2000))


def commit_and_check(table, filters, keys):
    """The answer to each key, straight after its commit, from the filters in turn."""
    for key in keys:
        table.insert([key])
        yield filters[key % len(filters)].check(key)


def test_a_row_is_found_the_moment_that_it_is_committed(name, any_table):
    with any_table.hosts(name) as hosts:
        answers = list(commit_and_check(any_table, hosts, range(10, 10 + ROUNDS)))
        assert answers.count(MAYBE) == ROUNDS
        hosts.settle(present=range(10, 10 + ROUNDS), absent=range(-1000, 0))


def test_without_confirmation_the_same_rounds_find_an_absent_row(name, any_table):
    with any_table.hosts(name, staleness="1h") as hosts:
        assert ABSENT in commit_and_check(any_table, hosts, range(10, 100_010))


def test_a_read_only_handle_confirms(name, table):
    with table.hosts(name, count=1) as hosts:
        with contextlib.closing(Filter(hosts[0].name, read_only=True)) as reader:
            assert ABSENT not in commit_and_check(table, [reader], range(10, 510))
            hosts[0].follower.wait_until(lambda: reader.check(-1) == ABSENT)


def test_a_miss_is_unknown_while_its_row_is_on_the_way(name, table):
    with table.hosts(name, count=1, faults=True, confirm_timeout="50ms") as hosts:
        [host] = hosts
        host.follower.arm("follow.adding")
        table.insert([10])
        pid = host.follower.wait_for_fault()
        assert host.check_many([1, 10, 11]) == [MAYBE, UNKNOWN, UNKNOWN]
        os.kill(pid, signal.SIGCONT)
        hosts.settle(present=[1, 10], absent=[11])
        assert host.scans() == 1


def test_with_staleness_absent_is_never_older_than_that(name, table):
    with table.hosts(name, count=1, faults=True, staleness="2s") as hosts:
        [host] = hosts
        host.follower.arm("follow.asked")
        pid = host.follower.wait_for_fault()
        table.insert([10])
        time.sleep(2)
        assert host.check(1) == MAYBE and host.check(10) != ABSENT and host.check(11) == UNKNOWN
        os.kill(pid, signal.SIGCONT)
        host.settle(present=[1, 10], absent=[11])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGCONT], ids=["killed", "stopped"])
@pytest.mark.parametrize("point", [
    "opened", "rule_changed", "scanning", "scanned", "swapped", "asked", "has_tip", "reached",
    "adding",
])
def test_a_follower_may_halt_anywhere(name, any_table, point, how):
    """The filter starts with another rule and other keys, and rows come while nothing runs."""
    with any_table.hosts(name, count=1, faults=True, confirm_timeout="1s") as hosts:
        [host] = hosts
        follower = host.follower
        follower.stop()
        retyped = "ALTER sku TYPE text" if any_table.is_postgres else "MODIFY sku varbinary(20)"
        any_table.sql(f"ALTER TABLE {any_table.name} {retyped}")
        any_table.insert(["a"])
        present = [1, 2, 3, "a"]
        follower.arm(f"follow.{point}")
        follower.start(faults=True)
        if point == "adding":
            host.settle(present)
            any_table.insert(["b"])
            present += ["b"]
        pid = follower.wait_for_fault()
        any_table.insert(["c"])
        present += ["c"]
        assert ABSENT not in host.check_many(present)
        if how == signal.SIGKILL:
            follower.stop(how)
            assert ABSENT not in host.check_many(present)
            follower.start()
        else:
            os.kill(pid, how)
        host.settle(present, absent=["d", "01"])


def test_one_hosts_trouble_is_no_others(name, any_table):
    with any_table.hosts(name) as hosts:
        hosts[0].follower.stop(signal.SIGKILL)
        hosts[1].follower.process.send_signal(signal.SIGSTOP)
        any_table.insert([10])
        hosts[2].settle(present=[10], absent=[11])
