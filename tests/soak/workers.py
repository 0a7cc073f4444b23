"""The soak's three kinds of worker. Each kind stops with the ExitStack that it is given."""

import os
import random
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from table import LANES, Table

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent / "nginx"), str(HERE.parents[1] / "bindings/php/example")]
from nginx_server import Nginx  # noqa: E402
from servers import Servers  # noqa: E402

POOL_SIZE = 2
SITE = """
    shmbloom $known %(name)s $key;
    init_by_lua_block {
        package.loaded.soak = {
            filter = assert(require("resty.shmbloom").open("%(name)s")),
            serve = dofile("%(script)s"),
        }
    }
    server {
        listen 80;
        location / {
            set $key "";
            content_by_lua_block { local soak = require("soak") soak.serve(soak.filter) }
        }
    }"""


class Failure(Exception):
    """Something other than a planned kill went wrong."""


class CWorker:
    def __init__(self, stack: ExitStack, command: list[str | Path], lane: str, seed: int) -> None:
        self.command = [*command, str(LANES.index(lane))]
        self.chance = random.Random(f"{seed} {lane}")
        self.kills = 0
        self.start()
        stack.callback(self.stop)

    def start(self) -> None:
        self.process = subprocess.Popen([*self.command, str(self.chance.getrandbits(32))])

    def stop(self) -> int:
        self.process.kill()
        return self.process.wait()

    def finish(self) -> None:
        if (status := self.stop()) != -signal.SIGKILL:
            raise Failure(f"a C worker ended by itself, with status {status}")

    def kill_one(self, _: random.Random) -> None:
        self.finish()
        self.kills += 1
        self.start()


class Pool:
    """Workers that a master replaces, and the client that keeps them busy."""

    def __init__(
        self, stack: ExitStack, lane: str, master: int, port: int, log: Callable[[], str]
    ) -> None:
        self.lane, self.master, self.log = lane, master, log
        self.lost_replies = 0
        self.connection = stack.enter_context(closing(HTTPConnection("127.0.0.1", port, 60)))

    def get(self, target: str) -> str:
        """Empty if the worker died. That shows as a lost connection, as nginx's 502 or, if nginx
        had read PHP's headers by then, as a 200 with no body."""
        try:
            self.connection.request("GET", target)
            response = self.connection.getresponse()
            body = response.read().decode()
        except (ConnectionError, HTTPException):
            self.connection.close()
            return ""
        if response.status not in (200, 502):
            raise Failure(f"{self.lane} answered {response.status}:\n{self.log()[-2000:]}")
        return body if response.status == 200 else ""

    def add_and_check(self, table: Table, chance: random.Random) -> None:
        index = LANES.index(self.lane)
        own, batch, run = table.lanes[index], table.next_batch(index), table.pick_run(chance)
        letters = self.get(f"/?add={batch}&check={run}")
        if not letters:
            self.lost_replies += 1
            return
        if not re.fullmatch(f"[amu]{{{run.rows}}}", letters):
            raise Failure(f"{self.lane} answered {letters!r}")
        own.committed += batch.rows
        if table.still_holds(run):
            own.absent += letters.count("a")
            own.unknown += letters.count("u")
            own.checks += run.rows

    def kill_one(self, chance: random.Random) -> None:
        children = subprocess.run(["pgrep", "-P", str(self.master)], capture_output=True).stdout
        with suppress(IndexError, ProcessLookupError):  # the master is still replacing one
            os.kill(int(chance.choice(children.split())), signal.SIGKILL)

    @property
    def kills(self) -> int:
        """As the master saw them."""
        ends = re.findall(r"exited (on signal \d+|with code [1-9]\d*)", self.log())
        if others := set(ends) - {f"on signal {signal.SIGKILL:d}"}:
            raise Failure(f"a worker of {self.lane} exited {others.pop()}")
        return len(ends)


def start_php(stack: ExitStack, build_dir: Path, name: str) -> Pool:
    servers = stack.enter_context(Servers())
    extension = build_dir / "bindings/php/shmbloom.so"
    master = servers.start_fpm(extension, name, {"pm.max_children": POOL_SIZE})
    servers.start_nginx({"SCRIPT_FILENAME": servers.publish(HERE / "worker.php"), "FILTER": name})
    return Pool(stack, "PHP", master.pid, servers.port, lambda: servers.log("fpm"))


def start_nginx(stack: ExitStack, build_dir: Path, name: str) -> Pool:
    http = SITE % {"name": name, "script": HERE / "worker.lua"}
    site = stack.enter_context(Nginx(build_dir, http, workers=POOL_SIZE, lua=True)).start()
    return Pool(stack, "nginx", site.process.pid, site.port, lambda: site.log)
