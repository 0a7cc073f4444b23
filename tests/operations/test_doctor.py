"""Each finding of `shmbloom doctor`. Where the fix is a command, it is run, and must work."""

import re

import pytest

HEALTHY = "shmbloom rebuild skus -- seq 100"


def finding(host, complaint, arguments=""):
    """Returns the fix."""
    report = host(f"shmbloom doctor {arguments}", status=1)
    assert re.fullmatch(rf"skus: .*{complaint}.*\n  Fix: .+\n", report), report
    return report.split("Fix: ")[1]


def assert_cured(host, fix, arguments=""):
    host(fix)
    assert host(f"shmbloom doctor {arguments}") == "skus: ok\n"


def test_a_healthy_host_has_no_finding(host):
    assert "no filters" in host("shmbloom doctor")
    assert "no such filter" in host("shmbloom doctor skus", status=2)
    host(f"{HEALTHY}; shmbloom create seen -n 100 --window 1h")
    assert host("shmbloom doctor") == "seen: ok\nskus: ok\n"
    assert "no user" in host("shmbloom doctor --user no-such-user", status=2)


def test_a_user_who_cannot_open_it(host):
    host(HEALTHY)
    assert "lacks permission" in host("runuser -u www-data shmbloom doctor", status=1)
    fix = finding(host, "www-data cannot open it", "--user www-data")
    assert_cured(host, fix, "--user www-data")
    host("runuser -u www-data shmbloom add skus new")


def test_other_groups_and_read_only_access_count(host):
    host("shmbloom create skus -n 100 --group daemon --mode 0640; usermod -aG daemon www-data")
    assert "can check keys, but not add" in host("shmbloom doctor --user www-data")


def test_no_room_for_the_next_rebuild(host):
    rebuild = "shmbloom rebuild skus -n 20M -- seq 100"
    host(f"mount -o remount,size=48M /dev/shm; {rebuild}")
    assert "--shm-size" in finding(host, "no room for the next rebuild")
    host(rebuild, status=2)
    assert_cured(host, f"mount -o remount,size=96M /dev/shm; {rebuild}")


@pytest.mark.parametrize("owner, settings, removes", [
    (1234, {}, True),
    (33, {}, False),
    (1234, {"/etc/systemd/logind.conf": "no"}, False),
    (1234, {"/etc/systemd/logind.conf": "no", "/run/systemd/logind.conf.d/a.conf": "yes"}, True),
    (1234, {"/usr/lib/systemd/logind.conf": "no"}, False),
    (1234, {"/usr/local/lib/systemd/logind.conf.d/a.conf": "false"}, False),
    # Drop-ins apply in the order of their names, and /etc hides a namesake.
    (1234, {"/etc/systemd/logind.conf.d/10.conf": "no",
            "/usr/lib/systemd/logind.conf.d/20.conf": "yes"}, True),
    (1234, {"/etc/systemd/logind.conf.d/10.conf": None,
            "/usr/lib/systemd/logind.conf.d/10.conf": "no"}, True),
])
def test_an_owner_whom_logind_cleans_up_after(host, owner, settings, removes):
    host("rm -rf /{etc,usr/lib}/systemd/logind.conf{,.d}")
    for path, value in settings.items():
        host.write(path, f"[Login]\nIdleAction=ignore\n  RemoveIPC={value}\n" if value else "")
    host(f"shmbloom create skus -n 100 --owner {owner}")
    if removes:
        assert "RemoveIPC=no" in finding(host, "RemoveIPC deletes it")
    assert_cured(host, "chown root /dev/shm/shmbloom.skus" if removes else "")


def test_a_world_writable_segment(host):
    host("shmbloom create skus -n 100 --mode 0666")
    assert_cured(host, finding(host, "world-writable"))


def test_over_capacity(host):
    host("shmbloom create skus -n 1000 --fixed; seq 3000 | shmbloom add skus")
    assert "without -n" in finding(host, "over capacity")
    assert_cured(host, "shmbloom rebuild skus -- seq 3000")


def test_left_in_mid_rebuild(host):
    host(HEALTHY)
    assert "skus: ok" in host("shmbloom rebuild skus -- sh -c 'shmbloom doctor >&2; seq 100'")
    host("shmbloom rebuild skus -- sh -c 'kill -9 $PPID' || true")
    assert "again" in finding(host, "killed in mid-rebuild")
    assert_cured(host, HEALTHY)


def test_disabled(host):
    host(f"{HEALTHY}; shmbloom disable skus")
    assert_cured(host, finding(host, "disabled"))


def test_never_loaded(host):
    host("shmbloom rebuild skus -- sh -c 'shmbloom add skus a; false'", status=2)
    report = host("shmbloom doctor", status=1)
    assert "not loaded" in report and "its source failed" in report
    assert_cured(host, HEALTHY)


def test_a_file_that_is_no_filter(host):
    host.write("/dev/shm/shmbloom.skus", "junk")
    assert "remove /dev/shm/shmbloom.skus" in finding(host, "not a shmbloom filter")


def test_a_replica_that_has_no_serve(host, eventually):
    def await_report(text):
        eventually(lambda: text in host("shmbloom doctor", status=None))

    host.write("/srv/conf", "[skus]\ncapacity = 100\nredis = redis://127.0.0.1\ndeadline = 2s\n")
    start = "shmbloom serve /srv/conf &>/dev/null & echo $!"
    host("redis-server --bind 127.0.0.1 --daemonize yes")
    eventually(lambda: host("redis-cli ping", status=None) == "PONG\n")
    pid = host(start)
    await_report("skus: ok")
    host(f"kill {pid}")
    await_report("serve is not running")
    host(start)
    await_report("skus: ok")
