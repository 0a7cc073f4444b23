"""RedisBloom's filters, from RDB files and from replies to DUMP."""

import contextlib
import shutil
import subprocess

import pytest
from originals import MIXED, RECORDINGS, SCALED, assert_answers_as, known, refusal, with_checksum

FILTERS = ["nonscaling", "scaled3", "sparse"]
VALUE = (RECORDINGS / "redisbloom-scaled3.dump").read_bytes()[1:-10]


def entry(key=b"\x01f", value=VALUE):
    return b"\x07" + key + value


def rdb(*entries):
    return with_checksum(b"REDIS0014" + b"".join(entries) + b"\xff")


@pytest.mark.parametrize("file, key", [
    *((f"{key}.rdb", key) for key in FILTERS[:2]),
    *(("mixed.rdb", key) for key in FILTERS),
    *((f"{key}.dump", key) for key in FILTERS),
])
def test_a_recorded_filter_gives_exactly_its_false_positives(tool, name, file, key):
    done = tool("import", name, "--rdb", RECORDINGS / f"redisbloom-{file}", "--redis-key", key)
    assert_answers_as(tool, name, f"redisbloom-{key}")
    assert ("expires" in done.err) == ((file, key) == ("mixed.rdb", "scaled3"))
    info = tool.info(name)
    assert info["count"] == {"nonscaling": 1998, "scaled3": 1990, "sparse": 2000}[key]
    assert info["error_rate"] == 0.01 and not info["over_capacity"]


@pytest.mark.parametrize("key, cause", [
    ("missing", 'no key "missing"'), ("cuckoo", "another type"), ("stream", "another type")])
def test_only_a_bloom_filter_is_taken(tool, name, key, cause):
    assert cause in refusal(tool, name, "--rdb", MIXED, "--redis-key", key)


def test_known_keys_are_checked_too(tool, name):
    assert 'such as "other"' in refusal(tool, name, *SCALED, *known(["key-1", "other"]))


@pytest.mark.parametrize("file", ["mixed.rdb", "sparse.dump"])
def test_a_cut_or_damaged_file_changes_nothing(tool, name, file):
    data = (RECORDINGS / f"redisbloom-{file}").read_bytes()
    tool("rebuild", name, "--", "echo", "real")
    before = tool.info(name)["epoch"]
    for at in [*range(0, 160, 7), *range(160, len(data), 1999), *range(len(data) - 10, len(data))]:
        for bad in [data[:at], data[:at] + bytes([data[at] ^ 0x41]) + data[at + 1:]]:
            done = tool("import", name, "--rdb", "-", "--redis-key", "sparse", input=bad, status=2)
            assert done.err.startswith("shmbloom: standard input: ") and "unchanged" in done.err
    assert tool.info(name)["epoch"] == before


@pytest.mark.parametrize("data, cause", [
    (rdb(entry()) + b"*1\r\n", "more bytes follow"),
    (rdb(b"\x63\x01k", entry()), "type (99)"),
    (rdb(entry(value=VALUE.replace(b"\xf8\x04", b"\xf8\x05", 1))), "encoding 5"),
    (rdb(entry(value=VALUE.replace(b"\x02\x03\x02\x05", b"\x02\x03\x02\x01", 1))), "32-bit"),
    (rdb(entry(value=VALUE.replace(b"\x02\x03\x02\x05", b"\x02\x1e\x02\x05", 1))), "29 layers"),
    (rdb(entry(value=VALUE.replace(b"\x02\x51\x40", b"\x02\x52\x40", 1))), "do not agree"),
    (rdb(entry(), b"\xfe\x03", entry()), "--redis-db"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_cannot_be_read_for_certain_is_refused(tool, name, data, cause):
    assert cause in refusal(tool, name, "--rdb", "-", "--redis-key", "f", input=data)


@pytest.mark.parametrize("key, stored", [
    ("-300", b"\xc1\xd4\xfe"), ("a" * 30, b"\xc3\x05\x1e\x00a\xe0\x14\x00")])
def test_a_key_is_found_in_any_encoding_and_database(tool, name, key, stored):
    other = (RECORDINGS / "redisbloom-nonscaling.dump").read_bytes()[1:-10]
    tool("import", name, "--rdb", "-", f"--redis-key={key}", "--redis-db", 3,
         input=rdb(entry(stored, other), b"\xfe\x03", entry(stored)))
    assert_answers_as(tool, name)


def test_a_file_without_a_checksum_gets_a_warning(tool, name):
    data = rdb(entry())[:-8] + bytes(8)
    done = tool("import", name, "--rdb", "-", "--redis-key", "f", input=data)
    assert "without a checksum" in done.err


@contextlib.contextmanager
def running(program, folder, eventually):
    def call(*commands):
        return subprocess.run(["redis-cli", "-s", "socket"], cwd=folder, input="\n".join(commands),
                              capture_output=True, text=True).stdout

    with subprocess.Popen([program, "--port", "0", "--unixsocket", "socket", "--save", "",
                           "--maxmemory-policy", "allkeys-lfu"], cwd=folder) as server:
        try:
            eventually(lambda: "PONG" in call("PING"))
            yield call
        finally:
            server.terminate()


@pytest.mark.parametrize("release", ["debian", "newest"])
def test_the_other_keys_of_a_real_redis_are_passed_over(
    tool, name, tmp_path, need, eventually, build_dir, release
):
    program = shutil.which("redis-server", path=build_dir / "conda/redis-server/bin"
                           if release == "newest" else None)
    need(program, f"the {release} Redis")
    many = " ".join(f"{number} {'m' * 70}{number}" for number in range(200))
    commands = [
        f"SET text {'ab' * 9000} EX 9999", "SET number 70000", "SADD numbers 1 2", "SADD few a b",
        *(f"{verb} large-{verb} {many}" for verb in ["RPUSH", "SADD", "HSET", "ZADD"]),
        "HSET hash a 1", "ZADD zset 1 a", "XADD stream 1-1 a b", "XADD stream 2-1 a b",
        "XGROUP CREATE stream group 0", "XREADGROUP GROUP group reader STREAMS stream >",
        r'''FUNCTION LOAD "#!lua name=l\nredis.register_function('f', function() end)"''',
    ]
    if release == "newest":
        commands += ["HEXPIRE hash 9999 FIELDS 1 a", "HEXPIRE large-HSET 9999 FIELDS 1 7",
                     "XADD stream IDMP producer once * a b", "XNACK stream group FAIL IDS 1 1-1"]
    with running(program, tmp_path, eventually) as call:
        assert "ERR" not in call(*commands, "SELECT 2", "SET other key", "SAVE")
    saved = (tmp_path / "dump.rdb").read_bytes()
    assert "no key" in refusal(tool, name, "--rdb", "-", "--redis-key", "f", input=saved)
    tool("import", name, "--rdb", "-", "--redis-key", "f",
         input=with_checksum(saved[:-9] + entry() + b"\xff"))
    assert_answers_as(tool, name)
