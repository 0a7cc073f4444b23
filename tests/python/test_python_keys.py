"""Keys are the same as in every other client, one at a time and in batches."""

import array
import enum
import sys
import tracemalloc
import uuid

import numpy
import pytest
from shmbloom import Answer, Error, Filter


class Colour(enum.IntEnum):
    RED = 77


class Text(str):
    def __str__(self):
        return "another"


SPELLINGS = [
    ("plain", b"plain"), ("naïve ☃ 😀", "naïve ☃ 😀".encode()), (b"\xfe\x01", b"\xfe\x01"),
    ("caf\udce9", b"caf\xe9"), ("\ud800", b"\xed\xa0\x80"), (Text("own"), b"own"),
    (Colour.RED, b"77"), (numpy.uint64(2**64 - 1), b"18446744073709551615"),
    *[(n, b"%d" % n) for n in (0, -1, 2**63 - 1, -2**63, 2**63, -2**63 - 1, 10**40)],
]


@pytest.mark.parametrize("in_batch", [False, True])
def test_a_key_is_the_one_that_the_tool_knows(empty, tool, in_batch):
    keys, spelt = zip(*SPELLINGS)
    arguments = [each.decode(errors="surrogateescape") for each in spelt]
    assert not any(key in empty for key in keys) and not any(empty.contains_many(keys))
    assert all(empty.add_many(keys) if in_batch else [empty.add(key) for key in keys])
    assert tool.answers(empty.name, *arguments) == ["maybe"] * len(keys)
    assert all(key in empty for key in keys + spelt) and all(empty.contains_many(keys + spelt))
    assert not any(empty.add_many(spelt))


def test_a_key_may_be_empty_or_hold_nul(empty):
    assert empty.add_many(["", "a\0b"]) == [True, True]
    assert empty.contains_many([b"", b"a\0b", "a"]) == [True, True, False]


@pytest.mark.parametrize("value", [1.0, None, True, (1,), uuid.UUID(int=1), numpy.float64(1)])
def test_nothing_is_coerced_and_a_batch_with_such_a_value_adds_nothing(empty, value):
    for call in empty.__contains__, empty.check, empty.add, empty.remove:
        with pytest.raises(TypeError, match=type(value).__name__):
            call(value)
    for call in empty.contains_many, empty.check_many, empty.add_many, empty.rebuild:
        with pytest.raises(TypeError, match=type(value).__name__):
            call([*range(1000), value])
    assert 0 not in empty


@pytest.mark.parametrize("one_key", ["abc", b"abc", bytearray(b"abc")])
def test_one_key_is_no_batch(empty, one_key):
    for call in empty.contains_many, empty.add_many, empty.rebuild:
        with pytest.raises(TypeError, match="iterable of keys"):
            call(one_key)


@pytest.mark.parametrize("shape", [list, tuple, iter, dict.fromkeys, numpy.array])
def test_a_batch_is_any_iterable(empty, shape):
    keys = [f"key-{n}" for n in range(1000)]
    assert empty.add_many(shape(keys[::3])) == [True] * 334
    assert empty.contains_many(shape(keys)) == [n % 3 == 0 for n in range(1000)]
    assert empty.check_many(shape(keys[:2])) == [Answer.MAYBE, Answer.ABSENT]
    assert empty.add_many(shape([])) == empty.contains_many(shape([])) == []


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4", ">u8"])
def test_an_integer_buffer_has_the_keys_of_its_integers(empty, dtype):
    limits = numpy.iinfo(dtype)
    numbers = [limits.min, 3, limits.min + 1, 4, limits.max]
    every_other = numpy.array(numbers, dtype)[::-2]
    assert empty.add_many(every_other) == [True] * 3
    assert empty.contains_many(map(str, numbers)) == [True, False, True, False, True]
    assert empty.contains_many(numpy.array(numbers, dtype)) == [True, False, True, False, True]


@pytest.mark.parametrize("keys", [numpy.ones(2), numpy.ones((2, 2), int), numpy.array(5)])
def test_other_buffers_are_refused(empty, keys):
    with pytest.raises(TypeError):
        empty.add_many(keys)


def test_an_integer_buffer_is_not_copied_and_is_let_go(empty):
    numbers = array.array("q", range(200_000))
    tracemalloc.start()
    report = empty.rebuild(numbers)
    rebuild_peak = tracemalloc.get_traced_memory()[1]
    found = empty.contains_many(numbers)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report["keys"] == sum(found) == len(numbers)
    assert rebuild_peak < len(numbers) and peak < sys.getsizeof(found) + 2 * len(numbers)
    numbers.append(0)


def test_a_key_that_the_rule_cannot_read_is_unknown_and_is_not_added(name):
    ids = Filter.create(name, 10_000, 1e-9, key_rule="integer")
    assert ids.add("007") and 7 in ids and ids.contains_many(numpy.array([7, 8])) == [True, False]
    assert ids.check("7\nx") is Answer.UNKNOWN and "7\nx" in ids
    batch = [*range(1000), "7\nx"]
    for call, keys in (ids.add, "7\nx"), (ids.add_many, batch), (ids.rebuild, batch):
        with pytest.raises(Error, match=r"cannot read the key '7\\nx'") as raised:
            call(keys)
        assert raised.value.code == Error.BAD_KEY
    assert 0 not in ids


@pytest.mark.parametrize("mode", ["r", "rb"])
@pytest.mark.parametrize("text", ["a\nb\n", "a\r\n\r\nb\r\nc"])
def test_lines_with_their_endings_are_refused(empty, tmp_path, mode, text):
    (tmp_path / "keys").write_text(text)
    for call in empty.add_many, empty.rebuild:
        with open(tmp_path / "keys", mode) as file, pytest.raises(ValueError, match="line endings"):
            call(file)
    assert empty.info()["count"] == 0


def test_binary_keys_may_end_in_a_newline(empty):
    assert empty.add_many([b"\xff\n", b"\x01\n"]) == [True, True]


def test_no_call_leaks(empty):
    keys = ["text", "caf\udce9", Text("own"), b"bytes", 10**40]

    def work():
        for key in keys:
            assert (empty.add(key), key in empty, empty.check(key))[1]
        empty.add_many(keys), empty.contains_many(keys), empty.info(), Filter(empty.name)
        Filter.create(empty.name, 10, exist_ok=True, kind="growing")
        for call, argument in (empty.add_many, [*keys, None]), (empty.remove, 10**40):
            try:
                call(argument)
            except (TypeError, Error):
                pass

    def blocks_after(rounds):
        for _ in range(rounds):
            work()
        sys._clear_type_cache()  # it keeps the names of methods that C has looked up
        return sys.getallocatedblocks(), [sys.getrefcount(key) for key in keys]

    before, after = blocks_after(200), blocks_after(1000)
    assert after[0] - before[0] < 500 and after[1] == before[1]
