"""Rebuilds, reloads and a killed worker under wrk's load cause no wrong 404."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

KEYS = [f"key-{number}" for number in range(5000)]
CONNECTIONS = 12
FOUND, REFUSED = "204", "410"


@pytest.fixture
def site(serve, load):
    load(*KEYS)
    return serve(
        "log_format tick .;",
        """location = /stored {
            access_log traffic.log tick;
            if ($known = absent) { return 404; }
            if ($known = unknown) { return 503; }
            return 204;
        }
        location = /other { if ($known = absent) { return 410; } return 500; }""",
    )


@pytest.fixture
def more_traffic(site, eventually):
    """Wait until wrk has made some hundreds of requests more."""

    def wait():
        log = site.folder / "traffic.log"
        size = log.stat().st_size
        eventually(lambda: log.stat().st_size > size + 1000)

    return wait


@pytest.fixture
def traffic(site, program, more_traffic):
    """Run wrk throughout a block. Its tally is filled in afterwards."""

    @contextmanager
    def run(*options):
        script = Path(__file__).with_name("wrk_tally.lua")
        command = [
            program("wrk"), "-t1", f"-c{CONNECTIONS}", "-d10m", "--timeout", "60s", "-s", script,
            *options, f"http://127.0.0.1:{site.port}", "--", str(len(KEYS)),
        ]
        tally = {}
        with subprocess.Popen(command, stdout=subprocess.PIPE) as wrk:
            try:
                more_traffic()
                yield tally
                more_traffic()
            finally:
                wrk.send_signal(signal.SIGINT)
            tally.update(json.loads(wrk.stdout.read().splitlines()[-1]))

    return run


def test_rebuilds_lose_no_key_and_fail_no_request(site, traffic, more_traffic, load, tool, name):
    with traffic() as tally:
        for number in range(20):
            tool("add", name, f"late-{number}")
            load(*KEYS, f"fed-{number}")
            assert site.texts(f"/answer?id=late-{number}") == {"maybe"}
            assert site.texts(f"/answer?id=fed-{number}") == {"maybe"}
            more_traffic()
    assert tally.pop("failed") == 0
    assert set(tally) == {FOUND, REFUSED}


def test_reloads_fail_no_request(site, traffic, load):
    # A reload closes idle keep-alive connections, which wrk would count as failures.
    with traffic("-H", "Connection: close") as tally:
        for _ in range(3):
            load(*KEYS)
            site.reload()
    assert tally.pop("failed") == 0
    assert set(tally) == {FOUND, REFUSED}


def test_a_killed_worker_fails_no_request_on_the_others(site, traffic, load):
    survivors = site.pin()
    victim, _ = survivors.popitem()
    with traffic() as tally:
        load(*KEYS, "before")
        os.kill(victim, signal.SIGKILL)
        for key in KEYS[:300]:
            assert {get(f"/stored?id={key}").status for get in survivors.values()} == {204}
        site.await_workers(gone={victim})
        assert site.texts("/answer?id=before") == {"maybe"}
        load(*KEYS, "after")
        assert site.texts("/answer?id=after") == {"maybe"}
    assert site.workers() > set(survivors)
    assert tally.pop("failed") <= CONNECTIONS  # each of the victim's connections breaks once
    assert set(tally) == {FOUND, REFUSED}
