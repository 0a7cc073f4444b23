"""Servers that are stopped afterwards, and clients that reach every worker."""

import shutil
from collections import namedtuple
from contextlib import ExitStack

import pytest
from nginx_server import LUA_MODULE, WORKER_GROUP, Nginx

Reply = namedtuple("Reply", "status text headers")


def ask(connection, path, headers=None):
    connection.request("GET", path, headers=headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.read().decode(errors="replace"), response.headers)


class Site(Nginx):
    def get(self, path, headers=None):
        connection = self.connect()
        try:
            return ask(connection, path, headers)
        finally:
            connection.close()

    def pin(self):
        """For each worker's pid, a function that sends it a request. The site must serve /pid."""
        pinned = {}
        for _ in range(1000):
            connection = self.connect()
            pinned[int(ask(connection, "/pid").text)] = lambda path, to=connection: ask(to, path)
            if len(pinned) == self.worker_count:
                return pinned
        pytest.fail("some worker takes no connections")

    def texts(self, path):
        """What the workers reply, between them."""
        return {get(path).text for get in self.pin().values()}


@pytest.fixture
def configure(build_dir, need):
    """Make a site from the inside of its http block, without starting it."""

    def make(http, **options):
        if options.get("lua"):
            need(LUA_MODULE.exists(), "libnginx-mod-http-lua")
        sites.append(stack.enter_context(Site(build_dir, http, **options)))
        return sites[-1]

    sites = []
    with ExitStack() as stack:
        yield make
        for site in sites:
            assert not site.process or "exited on signal 11" not in site.log


@pytest.fixture
def serve(configure, name):
    """Start a site on which /answer?id=KEY tells the answer of this test's filter."""

    def start(http="", locations="", **options):
        return configure(
            f"""
            shmbloom $known {name} $arg_id;
            {http}
            server {{
                listen 80;
                location = /pid {{ return 200 $pid; }}
                location = /answer {{ return 200 $known; }}
                {locations}
            }}""",
            **options,
        ).start()

    return start


@pytest.fixture
def load(tool, name):
    """Rebuild this test's filter for the workers to read, with next to no false positives."""

    def rebuild(*keys, mode="0660"):
        tool(
            "rebuild", name, "-n", "10000", "-p", "1e-9", "--group", WORKER_GROUP, "--mode", mode,
            "--from", "-", input="\n".join(keys) + "\n",
        )

    return rebuild


@pytest.fixture
def program(need):
    """The path of a program that the test needs."""

    def find(command):
        need(shutil.which(command), command)
        return shutil.which(command)

    return find
