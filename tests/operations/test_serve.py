"""What `shmbloom serve` does for the filters of a host."""

import grp
import re
from pathlib import Path

import pytest
from sections import guard, seen


def test_filters_take_adds_from_ready_on(serve, tool, name, table, await_state):
    gated = "until test -e go; do sleep 0.01; done; cat table"
    serve.start(guard(name, source=gated) + seen(name + "-seen"))
    assert len(list(Path("/dev/shm").glob(f"shmbloom.{name}*"))) == 2
    tool("add", name, "early")
    assert tool.answers(name, "real", "early", "other") == ["unknown"] * 3
    assert tool.answers(name + "-seen", "other") == ["absent"]
    (table.parent / "go").touch()
    await_state(name)
    assert tool.answers(name, "real", "early", "other") == ["maybe", "maybe", "absent"]
    serve.stop()
    assert tool.answers(name, "real", "other") == ["maybe", "absent"]


@pytest.mark.parametrize("rows, scans", [(10, 1), (9000, 2)], ids=["fits", "grows"])
def test_a_row_whose_add_went_with_a_segment_is_found_after_the_carry(
    serve, tool, name, table, keys, eventually, rows, scans
):
    """The row is committed just after the first scan and, if the filter grows, the early one."""
    table.write_text(keys(0, rows))
    source = f"cat table; echo >>scans; test $(wc -l <scans) -lt {scans} || echo late >>table"
    serve.start(guard(name, "capacity = 1000", "carry = 8s", source=source))
    eventually(lambda: tool.info(name)["rebuilds"] == scans + 1)
    assert tool.answers(name, "late", "other") == ["maybe", "absent"]


def test_a_section_gives_kind_and_owner(root, serve, tool, name):
    serve.start(seen(name, "counting = yes", "owner = daemon", "group = www-data", "mode = 0660"))
    status = Path(f"/dev/shm/shmbloom.{name}").stat()
    assert (status.st_uid, status.st_gid) == (1, grp.getgrnam("www-data").gr_gid)
    assert status.st_mode & 0o777 == 0o660 and tool.info(name)["kind"] == "counting"


def test_a_filter_with_a_source_ignores_its_old_snapshot(serve, tool, name, table, eventually):
    snapshot = table.parent / "old.snap"
    tool("create", name, "-n", 100)
    tool("save", name, snapshot)
    tool("drop", name)
    old = snapshot.read_bytes()
    serve.start(guard(name, "snapshot = old.snap", source="false"))
    eventually(lambda: "trying again" in serve.log)
    assert tool.answers(name, "real") == ["unknown"]
    assert "not loaded" in tool("save", name, snapshot, status=2).err
    serve.stop()
    assert snapshot.read_bytes() == old


@pytest.mark.parametrize("kind", ["fixed = yes", "window = 24h", "counting = yes"])
def test_it_saves_at_shutdown_and_restores_before_ready(serve, tool, name, kind):
    serve.start(seen(name, kind, "snapshot = seen.snap", "save-every = 1h"))
    tool("add", name, "last")
    serve.stop()
    tool("drop", name)
    serve.start()
    assert tool.answers(name, "last", "other") == ["maybe", "absent"]


def test_it_saves_on_a_timer(serve, tool, name, tmp_path, eventually):
    def is_saved(key):
        tool("restore", name + "-copy", tmp_path / "seen.snap", status=None)
        return tool.answers(name + "-copy", key) == ["maybe"]

    serve.start(seen(name, "snapshot = seen.snap", "save-every = 100ms"))
    for key in ["first", "second"]:
        tool("add", name, key)
        eventually(lambda: is_saved(key))
    serve.kill()
    tool("drop", name)
    serve.start()
    assert tool.answers(name, "first", "second") == ["maybe", "maybe"]


def test_a_restart_does_not_go_back_to_the_snapshot(serve, tool, name):
    serve.start(seen(name, "snapshot = seen.snap"))
    serve.stop()
    tool("add", name, "meanwhile")
    serve.start()
    assert tool.answers(name, "meanwhile") == ["maybe"] and tool.info(name)["rebuilds"] == 0


def test_a_damaged_snapshot_is_kept_and_can_be_replaced(
    serve, tool, name, tmp_path, source_dir, await_state
):
    snapshot = tmp_path / "seen.snap"
    good = (source_dir / "tests/fixtures/growing.snap").read_bytes()
    snapshot.write_bytes(good[:-1])
    serve.start(seen(name, "snapshot = seen.snap", "save-every = 100ms"))
    assert "damaged" in serve.log and tool.answers(name, "key-1") == ["unknown"]
    tool("add", name, "meanwhile")
    serve.stop()
    assert snapshot.read_bytes() == good[:-1]
    serve.start()
    snapshot.write_bytes(good)
    await_state(name)
    assert tool.answers(name, "key-1", "meanwhile", "other") == ["maybe", "maybe", "absent"]


def test_a_damaged_snapshot_can_be_given_up(serve, tool, name, tmp_path, eventually):
    snapshot = tmp_path / "seen.snap"
    snapshot.write_text("junk")
    serve.start(seen(name, "snapshot = seen.snap", "save-every = 100ms"))
    snapshot.unlink()
    tool("clear", name)
    assert tool.answers(name, "other") == ["absent"]
    eventually(snapshot.exists)


def test_a_save_that_fails_is_reported_and_retried(serve, name, tmp_path, eventually):
    serve.start(seen(name, "snapshot = later/seen.snap", "save-every = 100ms"))
    eventually(lambda: "cannot save to later/seen.snap" in serve.log)
    serve.stop(status=2)
    serve.start()
    eventually(lambda: "trying again" in serve.log)
    (tmp_path / "later").mkdir()
    eventually((tmp_path / "later/seen.snap").exists)


def test_a_failed_rebuild_is_retried_with_back_off(serve, tool, name, table, await_state):
    third_time = "echo real; date +%s.%N >>tries; test $(wc -l <tries) -ge 3"
    serve.start(guard(name, source=third_time))
    await_state(name)
    assert re.findall(r"trying again in ([\d.]+) s", serve.log) in (["1", "2"], ["1.0", "2.0"])
    first, second, third = map(float, (table.parent / "tries").read_text().split())
    assert second - first > 0.9 and third - second > 1.9


def test_it_rebuilds_on_schedule_and_survives_a_failure(
    serve, tool, name, table, eventually, await_state
):
    serve.start(guard(name, "rebuild-every = 200ms"))
    await_state(name)
    table.unlink()
    eventually(lambda: "trying again" in serve.log)
    assert tool.answers(name, "real", "next") == ["maybe", "absent"]
    table.write_text("next\n")
    eventually(lambda: tool.answers(name, "real", "next") == ["absent", "maybe"])


def test_a_restart_keeps_the_schedule(serve, tool, name, table, eventually):
    tool("rebuild", name, "--from", table)
    serve.start(guard(name) + guard(name + "-clock", "rebuild-every = 100ms"))
    eventually(lambda: serve.log.count(f"{name}-clock: rebuilt") >= 3)
    assert tool.info(name)["rebuilds"] == 1


@pytest.mark.parametrize("setting", ["journal = 64k", "carry = 3s"])
def test_it_rebuilds_early_once_the_filter_has_grown(
    serve, tool, name, table, keys, eventually, await_state, setting
):
    """With the default journal, the first early rebuild has to keep the old layers."""
    serve.start(guard(name, "capacity = 1000", setting))
    await_state(name)
    eventually(lambda: not tool.info(name)["rebuilding"])
    table.write_text(keys(0, 9000))
    tool("add", name, "--from", table)
    eventually(lambda: (info := tool.info(name))["rebuilds"] >= 2 and len(info["layers"]) == 1)
    assert tool.info(name)["capacity"] >= 9000
    tool("verify", name, "--from", table)


def test_it_grows_ahead_of_need(serve, tool, name, keys, eventually):
    tool("create", name, "-n", "100k")
    tool("add", name, input=keys(0, 98_000))
    before = tool.info(name)
    assert len(before["layers"]) == 1 and before["spare_bytes"] == 0
    serve.start(f"[{name}]\ncapacity = 100k\n")
    eventually(lambda: tool.info(name)["spare_bytes"] > 0)


def test_it_rotates_a_window_that_nobody_adds_to(serve, tool, name, eventually):
    serve.start(seen(name, "window = 600ms"))
    epoch = tool.info(name)["epoch"]
    eventually(lambda: tool.info(name)["epoch"] > epoch + 3)


def test_sighup_adds_changes_and_lets_go(serve, tool, name, table, eventually, await_state):
    serve.start(guard(name) + seen(name + "-old", "snapshot = old.snap"))
    await_state(name)
    serve.reload(seen(name + "-new") + guard(name, "rebuild-every = 100ms", source="echo next"))
    assert tool.answers(name + "-new", "a") == tool.answers(name + "-old", "a") == ["absent"]
    assert (table.parent / "old.snap").exists()
    eventually(lambda: tool.answers(name, "next") == ["maybe"])


def test_a_changed_section_applies_at_the_next_rebuild(serve, tool, name, table, eventually):
    tool("rebuild", name, "--from", table)
    serve.start(guard(name, "capacity = 5000", "mode = 0640", "rebuild-every = 100ms"))
    eventually(lambda: tool.info(name)["rebuilds"] > 2)
    assert (tool.info(name)["capacity"], tool.info(name)["error_rate"]) == (5000, 1e-6)
    assert Path(f"/dev/shm/shmbloom.{name}").stat().st_mode & 0o777 == 0o640


def test_sighup_with_a_mistake_changes_nothing(serve, tool, name, await_state):
    serve.start(seen(name))
    serve.reload(seen(name + "-new") + "capasity = 5\n")
    assert "shmbloom.conf:4: " in serve.log and "reload failed" in serve.log
    tool("info", name + "-new", status=2)
    tool("drop", name)
    await_state(name)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_source_ends_with_serve(serve, name, tmp_path, eventually, ending):
    serve.start(guard(name, source="sleep 600 & echo $! >next; mv next pid; wait"))
    eventually((tmp_path / "pid").exists)
    command = Path(f"/proc/{int((tmp_path / 'pid').read_text())}/exe")
    assert command.exists()
    getattr(serve, ending)()
    eventually(lambda: not command.exists())


def test_it_outlives_the_reader_of_its_log(serve, tool, name, table, eventually):
    serve.write(guard(name, "rebuild-every = 100ms"))
    serve.process = tool.start("serve", serve.config, cwd=table.parent)
    assert any(line.startswith(b"Serving") for line in serve.process.stdout)
    serve.process.stdout.close()
    tool("drop", name)
    eventually(lambda: serve.process.poll() or tool.answers(name, "real") == ["maybe"])
    assert serve.process.poll() is None
