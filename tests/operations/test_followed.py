"""What info, the metrics and doctor say of a filter that follows a log."""

import re
import time

import pytest
from stand_in import Follower
from test_metrics import promtool, samples


@pytest.fixture(autouse=True)
def created(tool, name):
    tool("create", name, "-n", 100, "-p", "1e-9")


def test_a_filter_that_is_not_followed_has_none_of_it(tool, name):
    assert tool.info(name)["following"] is None
    assert not re.search("follow|confirm", str(samples(tool("metrics").out, name)))
    assert "follower" not in tool("info", name).out


def test_confirmations_and_their_time_are_shown(tool, name, build_dir):
    with Follower(build_dir, name) as follower:
        with tool.start("check", name, "a", "b") as check:
            assert follower.is_asked()
            follower.answer(meanwhile=lambda: time.sleep(0.1))
            assert check.communicate()[0] == b"absent\ta\nabsent\tb\n"
        following, text = tool.info(name)["following"], tool("metrics").out
        info, doctor = tool("info", name).out, tool("doctor", name).out

    assert following.items() >= {
        "has_follower": True, "is_current": True, "problem": None, "questions": 2,
        "confirmations": 1, "confirmation_timeouts": 0, "confirm_timeout_seconds": 60,
    }.items()
    for times in "lag_seconds", "question_seconds", "confirmation_seconds":
        assert 0.08 <= following[times] < 80
    promtool("check", "metrics", input=text)
    found = samples(text, name)
    assert found["follower_lag_seconds"] >= following["lag_seconds"]
    assert found.items() >= {
        "follower_up": 1, "follower_questions_total": 2, "confirmations_total": 1,
        "confirmation_timeouts_total": 0, "confirm_timeout_seconds": 60,
    }.items()
    for metric, member in ("follower_question", "question"), ("confirmation", "confirmation"):
        expected = pytest.approx(following[f"{member}_seconds"], rel=0.01)
        assert found[f"{metric}_seconds_total"] == expected
    for output in info, doctor:
        assert "it has every row that was committed" in output
        assert re.search(r"2 questions to the server, \d\d+ ms each", output)
        assert re.search(r'1 confirmation, \d\d+ ms each on average; 0 said "unknown"', output)


def test_a_confirmation_that_fails_is_counted_and_the_cause_shown(tool, name, build_dir):
    with Follower(build_dir, name) as follower:
        with tool.start("check", name, "a") as check:
            assert follower.is_asked()
            follower.doubt("the table \x1b[2J has gone\nMake it again.")
            assert check.communicate()[0] == b"unknown\ta\n"
        following, found = tool.info(name)["following"], samples(tool("metrics").out, name)
        info, doctor = tool("info", name).out, tool("doctor", name, status=1).out

    assert (following["is_current"], following["lag_seconds"]) == (False, None)
    assert found.items() >= {"state stale": 1, "confirmation_timeouts_total": 1}.items()
    assert "follower_lag_seconds" not in found
    assert info.startswith(f'{name}: stale, so its misses are "unknown"\n')
    for output in following["problem"], info, doctor:
        assert "has gone" in output and "\x1b" not in output
        assert ("Make it again." in output) == (output is doctor)

    assert samples(tool("metrics").out, name)["follower_up"] == 0
    assert "no follower is running" in tool("info", name).out


def test_a_staleness_is_shown_in_place_of_the_timeout(tool, name, build_dir):
    with Follower(build_dir, name, staleness_ms=3_600_000):
        assert tool.info(name)["following"]["staleness_seconds"] == 3600
        assert "confirm_timeout_seconds" not in samples(tool("metrics").out, name)
        assert '"absent" may be 1 h 0 min old' in tool("info", name).out
