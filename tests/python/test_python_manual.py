"""The manual's examples, as they stand there: under doctest, gunicorn and Scrapy."""

import doctest
import http.client
import re
import socket
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import pytest
import shmbloom
from tables.samples import C, Table

WORKERS = 3

# The manual's application, which also tells who answered and how many queries that took.
WATCHED_SHOP = """
import os, flask, shop
app, query, importer = shop.app, shop.query, os.getpid()

def counted_query(*arguments):
    flask.g.queries = flask.g.get("queries", 0) + 1
    return query(*arguments)

shop.query = counted_query

@app.after_request
def tell(response):
    response.headers["Told"] = f"{os.getpid()} {importer} {flask.g.get('queries', 0)}"
    return response
"""

SPIDER = """
import scrapy

class Spider(scrapy.Spider):
    name = "links"
    custom_settings = {
        "DUPEFILTER_CLASS": "dupefilter.SharedDupeFilter", "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False, "COOKIES_ENABLED": False, "HTTPPROXY_ENABLED": False,
    }

    def start_requests(self):
        yield scrapy.Request(self.first)

    def parse(self, response):
        yield from response.follow_all(css="a")
"""


@pytest.fixture
def examples(manual, tmp_path):
    for code, file in re.findall(r"```python\n(# (\S+).*?)```", manual, re.DOTALL):
        (tmp_path / file).write_text(code)
    return tmp_path


@contextmanager
def running(*module, **options):
    with subprocess.Popen([sys.executable, "-m", *module], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_the_sessions(manual):
    sessions = "".join(re.findall(r"```pycon\n(.*?)```", manual, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(sessions, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > 5 and not failed


def test_every_option_method_and_code_is_on_the_page(manual, build_dir):
    options = [option.name(C) for option in Table(build_dir).options if option.name(C)]
    names = [*dir(shmbloom.Filter), *vars(shmbloom.Error), *options]
    public = [name.removesuffix("_ms") for name in names if name[0] != "_"]
    assert [name for name in public if not re.search(rf"[`.(]{name}\b", manual)] == []


def ask_every_worker(port, method, sku, eventually):
    """The status and the number of queries of each answer; and who had imported the application."""
    outcomes, workers, importers = set(), set(), set()

    def ask():
        with ExitStack() as stack:
            # A worker that has accepted one of these takes no other until it gets the request.
            connections = [
                stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port, 60)))
                for _ in range(WORKERS if method == "GET" else 1)
            ]
            for connection in connections:
                connection.connect()
            for connection in connections:
                connection.request(method, f"/products/{sku}")
            for connection in connections:
                response = connection.getresponse()
                response.read()
                worker, importer, queries = map(int, response.headers["Told"].split())
                outcomes.add((response.status, queries))
                workers.add(worker)
                importers.add(importer)
        return len(workers) >= len(connections)

    eventually(ask)
    return outcomes, importers


@pytest.mark.parametrize("preload", [[], ["--preload"]], ids=["each-imports", "preload"])
def test_flask_under_gunicorn(examples, name, tool, need, eventually, preload):
    need(find_spec("gunicorn") and find_spec("flask"), "gunicorn and Flask")
    (examples / "watched.py").write_text(WATCHED_SHOP)
    with closing(sqlite3.connect(examples / "shop.db")) as database:
        database.executescript("CREATE TABLE products (sku); INSERT INTO products VALUES ('old')")

    def outcomes(sku, method="GET"):
        return ask_every_worker(listener.getsockname()[1], method, sku, eventually)[0]

    def rebuild():
        command = [sys.executable, "-m", "flask", "--app", "shop", "rebuild"]
        subprocess.run(command, cwd=examples, check=True)

    with socket.create_server(("127.0.0.1", 0)) as listener, running(
        "gunicorn", f"--bind=fd://{listener.fileno()}", f"--workers={WORKERS}", "--timeout=120",
        *preload, "watched:app", cwd=examples, pass_fds=[listener.fileno()],
    ) as master:
        found, importers = ask_every_worker(listener.getsockname()[1], "GET", "old", eventually)
        assert (importers == {master.pid}) == bool(preload)
        assert found == {(200, 1)}
        assert outcomes("new") == {(404, 1)}

        rebuild()
        eventually(lambda: outcomes("new") == {(404, 0)})
        assert outcomes("new", "PUT") == outcomes("new") == outcomes("old") == {(200, 1)}

        rebuild()
        assert tool.info(name)["rebuilds"] == 2
        assert outcomes("new") == outcomes("old") == {(200, 1)}
        assert outcomes("other") == {(404, 0)}


def test_two_scrapy_crawlers_fetch_each_page_once(examples, need):
    need(find_spec("scrapy"), "Scrapy")
    (examples / "spider.py").write_text(SPIDER)
    pages, starts = [f"/{n}" for n in range(100)], ["/start-a", "/start-b"]
    fetched, both_run = [], threading.Barrier(2, timeout=120)

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            links = pages[::10]
            if self.path in starts:
                both_run.wait()
                links = [*pages, f"{self.path}/own"]
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write("".join(f'<a href="{link}">x</a>' for link in links).encode())

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Site) as server, ExitStack() as stack:
        threading.Thread(target=server.serve_forever).start()
        stack.callback(server.shutdown)
        crawlers = [
            stack.enter_context(running(
                "scrapy", "runspider", "spider.py",
                "-a", f"first=http://127.0.0.1:{server.server_port}{start}", cwd=examples,
            ))
            for start in starts
        ]
        assert [crawler.wait(300) for crawler in crawlers] == [0, 0]
    assert Counter(fetched) == Counter([*pages, *starts, *(f"{start}/own" for start in starts)])
