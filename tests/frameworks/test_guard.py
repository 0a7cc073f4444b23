"""The package without a framework."""

import re

import pytest
from stand_in import Follower

FIND = """
    $guard = (new Guards())->get('skus', followed: (bool) getenv('FOLLOWED'));
    return array_map(fn ($key) => $guard->find($key, fn () => "row $key"), ['a', 'b']);
"""
ADD = "return attempt(fn () => (new Guards())->get('skus', followed: false)->add(['a']));"


@pytest.fixture
def app(new_app):
    return new_app("plain")


@pytest.fixture
def created(app, tool):
    tool("create", app.filter, "-n", 100, "-p", "1e-9")
    tool("add", app.filter, "a")


def test_only_absent_keys_skip_their_lookup(app, created):
    assert app(FIND) == ["row a", None]


def test_another_prefix_is_another_filter(app, created, name):
    assert app(FIND, SHMBLOOM_PREFIX=f"{name}-staging.") == ["row a", "row b"]


def test_without_the_extension_checks_pass_and_adds_do_nothing(app):
    assert app(FIND, extension=False) == ["row a", "row b"]
    assert app(ADD, extension=False) is None


def test_without_the_extension_an_add_fails_if_others_use_the_filter(app, created):
    assert "would refuse this row" in app(ADD, extension=False)


def test_the_environment_can_require_the_extension(app, created):
    assert "is required" in app(ADD, extension=False, SHMBLOOM_REQUIRED="true")
    assert app(ADD, SHMBLOOM_REQUIRED="true") is None
    assert 'SHMBLOOM_REQUIRED must be true or false, not "ture"' in app(
        ADD, SHMBLOOM_REQUIRED="ture")


def test_a_filter_is_not_believed_until_it_is_followed_as_configured(app, created, build_dir):
    assert app(FIND, FOLLOWED="1") == ["row a", "row b"]
    with Follower(build_dir, app.filter) as follower:
        follower.keep_answering()
        assert app(FIND, FOLLOWED="1") == ["row a", None]


def test_shadow_mode_logs_and_counts_each_wrong_absent(app, created, tool):
    assert app("""
        $guard = (new Guards())->get('skus', followed: false);
        $find = fn ($key, $row) => $guard->find($key, fn () => $row);
        return [$find('a', 1), $find("b\\n", 2), $find('c', null), $guard->mightContain('c')];
    """, SHMBLOOM_SHADOW="1") == [1, 2, None, True]
    assert re.findall(r"shmbloom: .*", app.log()) == [
        f'shmbloom: {app.filter}: "b\\n" was called absent, but the database has it.']
    assert f'shmbloom_wrong_absents_total{{filter="{app.filter}"}} 1\n' in tool("metrics").out


def test_shadow_mode_does_not_blame_a_row_that_came_during_the_lookup(app, created, tool):
    assert app("""
        $guard = (new Guards())->get('skus', followed: false);
        return $guard->find('new', fn () => $guard->add(['new']) ?? 'row');
    """, SHMBLOOM_SHADOW="1") == "row"
    assert (tool.info(app.filter)["reported_wrong_absents"], app.log()) == (0, "")


def test_a_worker_that_may_only_read_logs_that_it_cannot_count(app, created, root, build_dir):
    with Follower(build_dir, app.filter) as follower:
        follower.keep_answering()
        output = app.php(SHMBLOOM_SHADOW="1", script=f"""<?php
            require 'bootstrap.php';
            class_exists(ShmBloom\\Guard\\FilterGuard::class);
            chmod('/dev/shm/shmbloom.{app.filter}', 0644);
            ini_set('error_log', '');
            posix_seteuid(65534);
            (new Guards())->get('skus')->find('b', fn () => 'row');""")
    assert re.search('"b" was called absent.*The metrics do not count this', output)


def test_keys_that_end_in_a_newline_are_added(app, created, tool):
    assert app("""
        $guard = (new Guards())->get('skus', followed: false);
        $guard->add($keys = array_map(fn ($i) => "$i\\n", range(1, 20)));
        return count(array_filter($keys, $guard->mightContain(...)));""") == 20


def test_the_fake_is_exact_and_notes_what_it_is_told(app):
    assert app("""
        $guards = new Guards(required: true);
        $fake = $guards->fake('skus', ['a']);
        $guard = $guards->get('skus');
        $guard->add([7]);
        $found = array_map(fn ($key) => $guard->find($key, fn () => 'row'), ['a', '7', 'b']);
        return [$found, $fake->added, $fake->refused];
    """, extension=False) == [["row", "row", None], [7], ["b"]]
