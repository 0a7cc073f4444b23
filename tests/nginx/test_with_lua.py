"""The Lua binding inside nginx, beside the module."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from stand_in import Replicator


@pytest.fixture
def serve_lua(serve, name):
    def start(locations, http="", **options):
        opening = f'init_by_lua_block {{ filter = require("resty.shmbloom").open("{name}") }}'
        return serve(opening + http, locations, lua=True, **options)

    return start


ADD_AND_CHECK = """
    location = /add { content_by_lua_block { ngx.print(filter:add(ngx.var.arg_id)) } }
    location = /check { content_by_lua_block { ngx.print(filter:check(ngx.var.arg_id)) } }"""


def test_a_key_added_by_lua_is_seen_by_the_next_request(serve_lua, load, tool, name):
    load("old", mode="0600")
    site = serve_lua(ADD_AND_CHECK)
    for key in "before-reload", "after-reload":
        assert site.texts(f"/answer?id={key}") == site.texts(f"/check?id={key}") == {"absent"}
        assert [site.get(f"/add?id={key}").text for _ in range(2)] == ["true", "false"]
        assert site.texts(f"/answer?id={key}") == site.texts(f"/check?id={key}") == {"maybe"}
        assert tool.answers(name, key) == ["maybe"]
        site.reload()


def test_lua_attaches_when_the_filter_appears(serve_lua, load, eventually):
    site = serve_lua(ADD_AND_CHECK)
    assert site.texts("/check?id=old") == {"unknown"}
    assert "there is no such filter" in site.get("/add?id=new").text
    load("old")
    eventually(lambda: site.texts("/check?id=old") == {"maybe"})


@pytest.mark.parametrize("afterwards", [
    'ngx.exec("/answer", ngx.var.args)',
    'ngx.req.set_uri("/answer", true)',
    "ngx.sleep(0.002) ngx.print(ngx.var.known) ngx.exit(200)",
    "",
])
def test_a_key_added_earlier_in_the_request_is_not_absent(serve_lua, load, afterwards):
    load("old")
    site = serve_lua(f"""location = /create {{
        rewrite_by_lua_block {{
            assert(ngx.var.known == "absent" and filter:add(ngx.var.arg_id))
            {afterwards}
        }}
        content_by_lua_block {{ ngx.print(ngx.var.known) }}
    }}""")
    assert site.get("/create?id=new")[:2] == (200, "maybe")


def test_the_answer_holds_still_while_nginx_builds_a_string(serve_lua, load):
    """`set` reads the variable for its length and again for its bytes, so two reads in one handler
    must agree, even with an add between them."""
    load("old")
    site = serve_lua("""location = /twice {
        set $first $known;
        set_by_lua_block $added { return tostring(filter:add(ngx.var.arg_id)) }
        return 200 "$first $added $known";
    }""")
    assert site.get("/twice?id=new").text == "absent true absent"
    assert site.get("/answer?id=new").text == "maybe"


WAIT = """
    location = /wait { content_by_lua_block {
        filter:add(ngx.var.arg_id)
        local confirmed, err = filter:wait(tonumber(ngx.var.arg_ms))
        ngx.print(confirmed or err)
    } }
    location = /too-early {
        set_by_lua_block $result { return select(2, filter:wait()) }
        return 200 $result;
    }"""


def test_wait_lets_the_worker_serve_and_ignores_later_adds(
    serve_lua, load, name, build_dir, eventually
):
    load("old")
    site = serve_lua(ADD_AND_CHECK + WAIT, workers=1)
    with Replicator(build_dir, name) as replicator, ThreadPoolExecutor() as pool:
        waiting = pool.submit(site.get, "/wait?id=first&ms=30000")
        position = eventually(replicator.awaited)
        for number in range(200):
            assert site.get(f"/add?id={number}").text == "true"
        assert not waiting.done()
        replicator.confirm(position)
        assert waiting.result().text == "true"
        assert "not every host has confirmed" in site.get("/wait?id=second&ms=20").text
        assert "cannot wait here" in site.get("/too-early").text


def test_luas_answers_are_counted_and_the_modules_are_not(serve_lua, load, tool, name):
    load("old")
    site = serve_lua(ADD_AND_CHECK)
    assert site.get("/check?id=old").text == "maybe"
    assert site.get("/answer?id=new").text == "absent"
    site.reload()
    assert tool.info(name)["answers"] == {"absent": 0, "maybe": 1, "unknown": 0}
