"""What the guard costs an nginx worker: in requests per second, and while it follows a rebuild."""

import ctypes
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from driver import read_line
from model import Case, Context, Result

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/nginx"))
from nginx_server import Nginx  # noqa: E402

SCRIPTS = Path(__file__).resolve().parents[1] / "lua"
SERVER_CPU, CLIENT_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
PR_SET_THP_DISABLE = 41
SITE = """
    shmbloom $known %s $arg_id;
    server {
        listen 80;
        location = /guard { if ($known = absent) { return 404; } return 204; }
        location = /plain { return 204; }
        location = /answer { return 200 $known; }
    }"""


@dataclass
class Filter:
    """Holds key-0000000000 and so on, at a 1% error rate."""

    context: Context
    name: str
    count: int

    def write_keys(self, prefix: str, count: int) -> Path:
        path = self.context.scratch / f"{prefix}-{count}.txt"
        if not path.exists():
            path.write_text("".join(f"{prefix}-{number:010}\n" for number in range(count)))
        return path

    def tool(self, command: str, *args: str | Path) -> str:
        """On the client's processor, so as not to take the worker's."""
        line = ["taskset", "-c", str(CLIENT_CPU), self.context.tool, command, self.name, *args]
        result = subprocess.run(line, capture_output=True, text=True)
        if result.returncode > 1:
            raise RuntimeError(result.stderr)
        return result.stdout

    def rebuild(self, capacity: int) -> None:
        keys = self.write_keys("key", self.count)
        self.tool("rebuild", "-n", str(capacity), "--carry", "0", "--from", keys)

    def size_bytes(self) -> int:
        return json.loads(self.tool("info", "--json"))["filter_bytes"]

    def error_rate(self) -> float:
        others = self.write_keys("not", self.count)
        return int(self.tool("check", "--count", "--from", others)) / self.count


@contextmanager
def guarded_site(keys: Filter) -> Iterator[Nginx]:
    with Nginx(keys.context.build_dir, SITE % keys.name, workers=1) as site:
        os.sched_setaffinity(site.start().workers().pop(), {SERVER_CPU})
        connection = site.connect()
        connection.request("GET", "/answer?id=key-0000000000")
        if connection.getresponse().read() != b"maybe":
            raise RuntimeError(f"nginx is not using the filter:\n{site.log}")
        yield site


@contextmanager
def no_huge_pages() -> Iterator[None]:
    """Filters built meanwhile get small pages, as they do before Linux 6.1."""
    prctl = ctypes.CDLL(None).prctl
    if prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0):
        raise RuntimeError("the kernel would not turn huge pages off")
    try:
        yield
    finally:
        prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0)


def start_wrk(cpu: int, script: str, *args: str | Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        ["taskset", "-c", str(cpu), "wrk", "-t1", "-s", SCRIPTS / script, *args],
        env={**os.environ, "LUA_PATH": f"{SCRIPTS}/?.lua;;"}, stdout=subprocess.PIPE, text=True,
    )


def figures_of(wrk: subprocess.Popen[str]) -> list[float]:
    failures, *figures = map(float, wrk.communicate()[0].splitlines()[-1].split())
    if failures:
        raise RuntimeError(f"{failures:.0f} requests failed")
    return figures


def throughput(keys: Filter, site: Nginx, depth: int) -> Case:
    context = keys.context
    asked = context.scratch / "asked.txt"
    sample = random.Random(1).sample(range(keys.count), keys.count // 10)
    asked.write_text("".join(f"key-{number:010}\n" for number in sample))
    results = [Result("guarded"), Result("unguarded")]
    for _ in range(context.rounds):
        wrk = start_wrk(
            CLIENT_CPU, "wrk_turns.lua", "-c32", "-d1" if context.quick else "-d3",
            f"http://127.0.0.1:{site.port}", "--", asked, str(depth),
        )
        for result, figure in zip(results, figures_of(wrk), strict=True):
            result.samples.append(figure)
    results[0].error_rate = keys.error_rate()
    results[0].bits_per_key = keys.size_bytes() * 8 / keys.count
    manner = "keep-alive" if depth == 1 else f"{depth} pipelined"
    workload = f"one worker, 32 connections, {manner}, stored keys of {keys.count:,}"
    return Case("return 204", workload, "requests/s", results, {"unguarded": 0.97})


def stall(keys: Filter, site: Nginx, capacity: int, pages: str) -> Case:
    """The slowest request is an upper bound of the stall; the unguarded one shows the noise."""

    def slowest_ms(path: str) -> float:
        url = f"http://127.0.0.1:{site.port}{path}"
        wrk = start_wrk(SERVER_CPU, "wrk_slowest.lua", "-c1", "-d1m", url, "--", str(keys.count))
        try:
            read_line(wrk)
            time.sleep(0.2)  # the worker touches the old layer, which it must then unmap
            keys.rebuild(capacity)
            time.sleep(0.2)  # and it faults the new one in
        finally:
            wrk.send_signal(signal.SIGINT)
        return figures_of(wrk)[0]

    keys.rebuild(capacity)
    results = keys.context.interleave({
        "guarded": lambda: slowest_ms("/guard"),
        "unguarded": lambda: slowest_ms("/plain"),
    })
    results[0].error_rate = keys.error_rate()
    workload = f"{keys.size_bytes() / 1e6:.0f} MB filter, {pages}; the aim is under 5"
    return Case("slowest request across a rebuild", workload, "ms", results)


def run(context: Context) -> Iterator[Case]:
    with context.filter_name("nginx") as name:
        keys = Filter(context, name, 100_000 if context.quick else 1_000_000)
        keys.rebuild(keys.count)
        with guarded_site(keys) as site:
            yield throughput(keys, site, depth=1)
            yield throughput(keys, site, depth=16)
            capacity = 16_000_000 if context.quick else 154_000_000
            yield stall(keys, site, capacity, "huge pages if the kernel gives them")
            with no_huge_pages():
                yield stall(keys, site, capacity, "no huge pages")
