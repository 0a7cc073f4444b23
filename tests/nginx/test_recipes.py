"""The manual's configurations, as written but for the port and the filter's name."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from stand_in import Follower


class Application(BaseHTTPRequestHandler):
    def do_GET(self):
        token = self.headers["Authorization"]
        self.server.seen.append((self.path, token))
        refused = self.path == "/is-allowed" and token == "Bearer revoked+1"
        self.send_response(403 if refused else 200)
        self.end_headers()

    do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def app():
    with ThreadingHTTPServer(("127.0.0.1", 0), Application) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def recipe(configure, source_dir, app, name):
    def start(page, heading, filter_word, **options):
        text = (source_dir / "docs" / page).read_text().split(heading + "\n")[1]
        block = re.search(r"```nginx\n(.*?)```", text, re.DOTALL)[1]
        assert filter_word in block
        block = block.replace(filter_word, re.sub(r"\w+", name, filter_word))
        upstream = f"upstream app {{ server 127.0.0.1:{app.server_port}; }}"
        return configure(upstream + block, **options).start()

    return start


def test_short_links(recipe, app, load, tool, name):
    keys = ["abc", "短", "a+b", "a b", "/a//b/../c", "50%41"]
    load(*keys)
    site = recipe("nginx.md", "## Recipe: unknown short links", " links ")

    refusal = site.get("/s/new?from=mail")
    assert (refusal.status, refusal.headers["Cache-Control"]) == (404, "no-store")
    assert site.get("/s/%E9%95%BF").status == 404
    assert app.seen == []

    tool("add", name, "new")
    paths = [f"/s/{quote(key, safe='+')}" for key in keys] + ["/s/new?from=mail"]
    paths += ["/s/abc/", "/s/abc/stats", "/%73/abc", "/s/"]
    for path in paths:
        reply = site.get(path)
        assert (reply.status, reply.headers["Cache-Control"]) == (200, None), path
    assert [path for path, _ in app.seen] == paths

    creation = site.connect()
    creation.request("PUT", "/s/never-added")
    assert creation.getresponse().status == 200

    tool("drop", name)
    assert site.get("/s/never-added").status == 200


def test_the_variable_refuses_no_row_of_a_followed_filter(recipe, load, build_dir, name):
    load("old")
    site = recipe("nginx.md", "## The variable", " links ")
    assert [site.get(f"/l?id={key}").status for key in ("old", "new")] == [200, 404]
    with Follower(build_dir, name) as follower:
        follower.commit("new")
        assert [site.get(f"/l?id={key}").status for key in ("old", "new")] == [200, 200]


def test_a_map_may_make_the_variables_key_and_read_its_answer(serve, load, name):
    load("短")
    site = serve(f"""
        shmbloom $link_known {name} $link_id;
        map $request_uri $link_answer {{
            volatile;
            "~^/s/(?<link_id>[^/?#]+)$"  $link_known;
            default                      unknown;
        }}""", "location /s/ { return 200 $link_answer; }")
    answers = [site.get(path).text for path in ("/s/%E7%9F%AD", "/s/new", "/s/new/stats")]
    assert answers == ["maybe", "absent", "unknown"]


def test_token_blocklist(recipe, app, load, tool, name):
    load("revoked+1", "false-positive")
    site = recipe("nginx.md", "## Recipe: a token blocklist", " revoked ")

    def visit(authorization):
        app.seen.clear()
        status = site.get("/api/me", {"Authorization": authorization}).status
        return status, [path for path, _ in app.seen]

    assert visit("bearer  good") == (200, ["/api/me"])
    assert app.seen == [("/api/me", "Bearer good")]
    assert visit("Bearer false-positive") == (200, ["/is-allowed", "/api/me"])
    assert visit("Bearer revoked+1") == visit("BEARER  revoked+1") == (403, ["/is-allowed"])
    assert visit("Bearer revoked%2B1") == visit("Bearer revoked+1 x") == visit("") == (401, [])

    tool("drop", name)
    assert visit("Bearer revoked+1") == (403, ["/is-allowed"])
    assert visit("Bearer good") == (200, ["/is-allowed", "/api/me"])


def test_lua_guard(recipe, load):
    load("短 1")
    site = recipe("lua.md", "# The Lua binding", '"links"', lua=True)
    queries = ["id=%E7%9F%AD+1", "id=new", "", "id=a&id=b"]
    assert [site.get(f"/l?{query}").status for query in queries] == [200, 404, 200, 200]
