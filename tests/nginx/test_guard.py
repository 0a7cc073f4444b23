"""shmbloom_guard, and the variable, on a filter that follows a log."""

import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from stand_in import Follower

# `return` would come before the guard.
SERVED = "empty_gif;"


@pytest.fixture
def follow(load, build_dir, name):
    load("old")
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Follower(build_dir, name, **options))


@pytest.fixture
def guarded(serve, name):
    """Start one worker that guards /g?id=KEY. GUARD in `locations` stands for the same guard."""

    def start(locations="", http="", **options):
        locations = f"location = /g {{ GUARD; {SERVED} }} {locations}"
        locations = locations.replace("GUARD", f"shmbloom_guard {name} $arg_id")
        return serve(http, locations, workers=1, **options)

    return start


def park(site, follower, path):
    """Send a request, and return its connection once it is waiting for the follower."""
    connection = site.connect()
    connection.request("GET", path)
    for _ in range(2):  # so that the worker has finished the pass in which it read the request
        site.get("/pid")
    assert follower.is_asked()
    return connection


def test_a_filter_that_is_not_followed_refuses_at_once_and_a_missing_one_never(
    guarded, load, tool, name
):
    load("old")
    site = guarded(f"location = /gone {{ GUARD status=410; {SERVED} }}")
    replies = [site.get(path) for path in ("/g?id=old", "/g?id=new", "/gone?id=new", "/g")]
    assert [(reply.status, reply.headers["Cache-Control"]) for reply in replies] == [
        (200, None), (404, "no-store"), (410, "no-store"), (200, None)]
    tool("drop", name)
    assert site.get("/g?id=new").status == 200


def test_a_row_committed_before_the_request_is_never_refused(guarded, follow):
    follower = follow().keep_answering()
    site = guarded()

    def visit(number):
        follower.commit(f"row {number}")
        return site.get(f"/g?id=row+{number}").status, site.get(f"/g?id=no+{number}").status

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(visit, range(300))) == {(200, 404)}


def test_exact_asks_for_no_other_spelling(guarded, follow):
    follow().keep_answering().commit("短")
    site = guarded(f"location = /raw {{ GUARD exact status=403; {SERVED} }}")
    assert [site.get(f"{path}?id=%E7%9F%AD").status for path in ("/g", "/raw")] == [200, 403]


def test_the_worker_serves_while_requests_are_parked_and_one_question_frees_them(guarded, follow):
    follower = follow()
    site = guarded()
    connections = [park(site, follower, f"/g?id={number}") for number in range(40)]
    assert site.get("/g?id=old").status == 200
    follower.commit(*range(0, 40, 2))
    follower.answer()
    assert [connection.getresponse().status for connection in connections] == [200, 404] * 20


def test_a_question_from_before_the_request_does_not_confirm_it(guarded, follow):
    follower = follow()
    site = guarded()
    first = park(site, follower, "/g?id=none")
    follower.answer()
    follower.commit("late")
    second = park(site, follower, "/g?id=late")
    follower.answer()
    assert (first.getresponse().status, second.getresponse().status) == (404, 200)


def test_a_silent_follower_holds_up_no_other_filter(guarded, follow, tool, name, build_dir):
    tool("create", f"{name}-2", "-n", "100")
    silent = follow()
    with Follower(build_dir, f"{name}-2") as other:
        other.keep_answering()
        site = guarded(f"location = /other {{ shmbloom_guard {name}-2 $arg_id; {SERVED} }}")
        parked = park(site, silent, "/g?id=new")
        assert site.get("/other?id=new").status == 404
    silent.answer()
    assert parked.getresponse().status == 404


def test_a_miss_that_is_not_confirmed_in_time_goes_through(guarded, follow):
    site = guarded()
    follow(timeout_ms=20)
    assert site.get("/g?id=new").status == 200


@pytest.mark.parametrize("event", ["doubt", "disable", "drop"])
def test_a_parked_request_goes_through_when_the_filter_stops_answering(
    guarded, follow, tool, name, event
):
    follower = follow()
    site = guarded()
    connection = park(site, follower, "/g?id=new")
    follower.doubt("a test") if event == "doubt" else tool(event, name)
    assert connection.getresponse().status == 200


def test_a_client_may_leave_while_it_is_parked(guarded, follow, eventually):
    follower = follow()
    site = guarded(
        f"location = /x {{ GUARD; access_log statuses.log brief; {SERVED} }}",
        "log_format brief $status;")
    connections = [park(site, follower, f"/x?id={number}") for number in range(6)]
    for connection in connections[::2]:
        connection.close()
    eventually(lambda: (site.folder / "statuses.log").read_text() == "499\n" * 3)
    follower.answer()
    assert [connection.getresponse().status for connection in connections[1::2]] == [404] * 3


def test_an_old_worker_answers_its_parked_requests_before_it_exits(guarded, follow, eventually):
    follower = follow()
    site = guarded()
    [old] = site.workers()
    connection = park(site, follower, "/g?id=new")
    site.process.send_signal(signal.SIGHUP)
    eventually(lambda: site.get("/pid").text != str(old) and site.is_shutting_down(old))
    follower.answer()
    assert connection.getresponse().status == 404
    site.await_workers(gone={old})
    assert "[alert]" not in site.log


def test_pipelined_requests_and_their_bodies_survive_parking(guarded, follow):
    follow().keep_answering().commit("late")
    site = guarded()
    with socket.create_connection(("127.0.0.1", site.port), timeout=60) as client:
        client.sendall(
            b"POST /g?id=no HTTP/1.1\r\nHost: a\r\nContent-Length: 3\r\n\r\nabc"
            b"GET /g?id=late HTTP/1.1\r\nHost: a\r\n\r\n"
            b"GET /g?id=no HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n")
        replies = client.makefile("rb").read().split(b"HTTP/1.1 ")[1:]
    assert [reply[:3] for reply in replies] == [b"404", b"200", b"404"]


def test_http2_streams_are_parked_too(configure, follow, name, program):
    follow().keep_answering().commit("late")
    site = configure(f"""server {{
        listen unix:h2.sock http2;
        location / {{ shmbloom_guard {name} $arg_id; {SERVED} }}
    }}""", workers=1).start()
    command = [
        program("curl"), "-s", "--http2-prior-knowledge", "--unix-socket", site.folder / "h2.sock",
        "-o", "/dev/null", "-w", "%{http_version} %{http_code}",
    ]
    outputs = [subprocess.check_output([*command, f"http://a/?id={key}"]) for key in ("late", "no")]
    assert outputs == [b"2 200", b"2 404"]


@pytest.mark.parametrize("inside, for_a_row, for_none", [
    (f"GUARD; satisfy any; allow all; auth_request /pid; {SERVED}", 200, 404),
    (f"GUARD; deny all; {SERVED}", 403, 403),
    ("GUARD; return 204;", 204, 204),
    (f"GUARD; if ($arg_id) {{ set $seen 1; }} {SERVED}", 200, 404),
    ("GUARD; limit_except POST { allow all; } alias nginx.conf;", 200, 404),
    (f"GUARD; location = /x {{ {SERVED} }}", 200, 200),
    ("GUARD; rewrite ^ /pid last;", 200, 200),
    (f"GUARD; rewrite ^ /x?id=old? break; {SERVED}", 200, 200),
    ("rewrite ^ /g last;", 200, 404),
    ("GUARD; try_files /nothing /pid;", 200, 404),
    ("GUARD; root .; try_files /nginx.conf =500;", 200, 404),
    ("try_files /nothing /g?id=$arg_id;", 200, 404),
    (f"GUARD; error_page 404 = /pid; {SERVED}", 200, 200),
    ("error_page 418 = /g?id=$arg_id; return 418;", 200, 404),
    (f"auth_request /auth; {SERVED}", 200, 403),
])
def test_other_directives_bear_on_it_as_the_manual_says(
    guarded, follow, name, inside, for_a_row, for_none
):
    follow().keep_answering().commit("late")
    site = guarded(f"""
        location /x {{ set $id $arg_id; {inside} }}
        location = /auth {{ shmbloom_guard {name} $id status=403; {SERVED} }}""")
    assert [site.get(f"/x?id={key}").status for key in ("late", "no")] == [for_a_row, for_none]


def test_subrequests_are_parked_side_by_side(guarded, follow):
    follow().keep_answering().commit("late")
    keys = ["no", "late", "old", "none"]
    includes = " ".join(f'<!--# include virtual="/part?id={key}" -->' for key in keys)
    site = guarded(f"""
        location = /page {{ ssi on; ssi_types *; return 200 '{includes}'; }}
        location = /part {{ GUARD; error_page 404 = @refused; try_files /nothing @served; }}
        location @served {{ return 200 $arg_id; }}
        location @refused {{ return 200 -; }}""")
    assert site.get("/page").text == "- late old -"


def test_the_variable_neither_waits_nor_asks(guarded, follow):
    follower = follow()
    site = guarded()
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(follower.is_asked, 300)
        answers = {(site.get("/answer?id=old").text, site.get("/answer?id=new").text)}
        assert answers == {("maybe", "unknown")} and not asked.result()


def test_the_variable_is_absent_once_a_guard_has_refused(guarded, follow, eventually):
    follow().keep_answering().commit("late")
    site = guarded(
        f"""location = /x {{ GUARD; error_page 404 @sorry; access_log known.log brief; {SERVED} }}
            location @sorry {{ access_log known.log brief; return 200 $known; }}""",
        "log_format brief $known;")
    assert site.get("/x?id=late").status == 200
    refusal = site.get("/x?id=no")
    assert (*refusal[:2], refusal.headers["Cache-Control"]) == (404, "absent", "no-store")
    eventually(lambda: (site.folder / "known.log").read_text() == "maybe\nabsent\n")


def test_with_staleness_nothing_waits_and_the_variable_is_absent(guarded, follow):
    follow(staleness_ms=3_600_000)
    site = guarded()
    assert (site.get("/g?id=new").status, site.get("/answer?id=new").text) == (404, "absent")


def test_a_follower_in_doubt_is_logged_once_and_an_unreadable_key_never(
    guarded, tool, name, build_dir, eventually
):
    tool("create", name, "-n", "100", "--key", "integer")
    with Follower(build_dir, name) as follower:
        site = guarded()
        assert site.get("/g?id=7abc").status == 200
        assert "shmbloom" not in site.log
        follower.doubt("a test")
        eventually(lambda: "not up to date" in site.log)
        assert {site.get(f"/g?id={number}").status for number in range(20)} == {200}
        follower.answer()
        eventually(lambda: "the filter is ready" in site.log)
    assert site.log.split("is ready")[0].count("shmbloom: ") == 2 and "answering" not in site.log


@pytest.mark.parametrize("inside, message", [
    ("location / { GUARD status=200; }", "must be from 400 to 599"),
    ("location / { GUARD status=; }", "must be from 400 to 599"),
    ("location / { GUARD 410; }", 'only "exact" and "status=CODE" may follow'),
    ("location / { GUARD; GUARD; }", "is duplicate"),
    ("location / { if ($args) { GUARD; } }", "not allowed here"),
    ("GUARD;", "not allowed here"),
])
def test_a_bad_guard_is_refused_with_the_cause(configure, name, inside, message):
    inside = inside.replace("GUARD", f"shmbloom_guard {name} $arg_id")
    result = configure(f"server {{ listen 80; {inside} }}").test()
    assert result.returncode == 1
    assert message in result.stderr
