"""De-duplicating whole rows and JSON lines, and losing none when something fails."""

import os
import signal

import pytest

HEADER = b'\xef\xbb\xbfExport\r\n\r\nid,"day",note\r\n'
ROWS = [b'1,mo, a \r\n', b'2,mo,"b ""c""\r\nd"\r\n', b'"1",tu,e\n', b',mo,f\r\n', b'2,mo,g\r\n']
EVENTS = [b'{"u": {"id": 7}, "x": 1.50}\n', b' {"u":{"id":"7"}}\r\n', b'{"u":{"id":null}}\n']


@pytest.fixture(autouse=True)
def seen(tool, name):
    tool("create", name, "-n", 10**6, "-p", "1e-9")


def new(tool, name, data, *options, status=0):
    return tool("add", name, "--print-new", *options, input=data, status=status).stdout


def test_new_rows_are_printed_byte_for_byte(tool, name):
    data = HEADER + b"".join(ROWS)
    options = ["--records", "--column", "id"]
    assert new(tool, name, data, *options) == HEADER + ROWS[0] + ROWS[1] + ROWS[3]
    assert new(tool, name, data, *options) == HEADER + ROWS[3]


def test_rows_are_keyed_by_several_columns(tool, name):
    options = ["--records", "--column", "id", "--column", "day"]
    assert new(tool, name, HEADER + b"".join(ROWS), *options) == HEADER + b"".join(ROWS[:4])
    assert tool.answers(name, "1\ttu", "2\ttu") == ["maybe", "absent"]


def test_fields_that_join_to_the_same_text_are_not_duplicates(tool, name):
    data = b'a,b\n"x\ty",z\nx,"y\tz"\nxy,z\nx,yz\n'
    assert new(tool, name, data, "--records", "--column", "a", "--column", "b") == data
    assert tool.answers(name, "x\ty\tz") == ["maybe"]


def test_json_lines(tool, name):
    printed = new(tool, name, b"".join(EVENTS), "--records", "--column", "u.id")
    assert printed == EVENTS[0] + EVENTS[2]


def test_check_parts_the_rows(tool, name):
    tool("add", name, "1")
    for only, rows in ("absent", [1, 4]), ("maybe", [0, 2, 3]):
        options = ["--only", only, "--records", "--column", "id"]
        printed = tool("check", name, *options, input=HEADER + b"".join(ROWS)).stdout
        assert printed == HEADER + b"".join(ROWS[i] for i in rows)


def test_many_rows_keep_their_order(tool, name):
    keys = ["" if n % 3000 < 1500 else n % 20000 for n in range(60000)]
    rows = [f'{key},"{n}\n"\r\n' if n % 7 == 0 else f"{key},{n}\r\n" for n, key in enumerate(keys)]
    first = {key: n for n, key in reversed(list(enumerate(keys)))}
    wanted = [row for n, row in enumerate(rows) if keys[n] == "" or first[keys[n]] == n]
    printed = new(tool, name, "k,n\r\n" + "".join(rows), "--records", "--column", "k")
    assert printed.decode() == "k,n\r\n" + "".join(wanted)


def test_whole_lines_are_a_uniq_whatever_they_hold(tool, name):
    lines = b'<html>\n{"a":1}\n"a,b\n1,2\n1.0\n1\n"1"\n# c\n1.23457E+15\n(2 rows)\n'
    assert new(tool, name, lines * 2) == lines
    assert new(tool, name, b"a,b\r\nc,d\r\na,b\r\n", "--records") == b"a,b\r\nc,d\r\n"


@pytest.mark.parametrize("options, good, bad", [
    ([], b"a\n", b"caf\xe9\n"),
    ([], b"a\n", b"x" * (2**20 + 1) + b"\n"),
    (["--column", "k"], b"k,n\na,1\n", b"caf\xe9,2\n"),
    (["--column", "k"], b"k,n\na,1\n", b"b,2,3\n"),
    (["--column", "k"], b'{"k":"a"}\n', b'{"k":\n'),
    (["--encoding", "ASCII"], b"a\n", b"\xe9\n"),
], ids=range(6))
def test_lines_before_a_bad_one_are_taken_and_printed(tool, name, options, good, bad):
    later = good.splitlines(keepends=True)[-1].replace(b"a", b"z")
    assert new(tool, name, good + bad + later, "--records", *options, status=2) == good
    assert tool.answers(name, "a", "z") == ["maybe", "absent"]


KEYS = b"".join(b"key-%d\n" % n for n in range(100000))


def require_none_lost(tool, name, written, errors):
    """Each key is whole in the output, or is on standard error, or is still new."""
    listed = errors.split(b"They are:\n")[1]
    assert listed and written[:written.rfind(b"\n") + 1] + listed + new(tool, name, KEYS) == KEYS


def test_lines_that_a_full_disk_refuses_go_to_standard_error(tool, name):
    with open("/dev/full", "wb") as full, \
            tool.start("add", name, "--print-new", stdout=full) as add:
        errors = add.communicate(KEYS)[1]
    assert add.returncode == 2 and b"No space left" in errors
    require_none_lost(tool, name, b"", errors)


def test_a_signal_while_the_output_is_blocked_loses_no_line(tool, name, tmp_path, eventually):
    (tmp_path / "keys").write_bytes(KEYS)
    with tool.start("add", name, "--print-new", "--from", tmp_path / "keys") as add:
        eventually(lambda: "pipe_write" in open(f"/proc/{add.pid}/wchan").read())
        add.send_signal(signal.SIGTERM)
        errors = add.stderr.read()
        written = add.stdout.read()
    assert add.returncode == 2
    require_none_lost(tool, name, written, errors)


def test_nothing_is_taken_once_the_output_is_closed(tool, name):
    reading, writing = os.pipe()
    os.close(reading)
    with tool.start("add", name, "--print-new", stdout=writing) as add:
        errors = add.communicate(b"a\n")[1]
    os.close(writing)
    assert add.returncode == 2 and b"output was closed" in errors
    assert tool.answers(name, "a") == ["absent"]


@pytest.fixture
def numbers(tool, name):
    tool("create", name + "-n", "-n", 10000, "-p", "1e-9", "--key", "integer", "--counting")
    return name + "-n"


def test_a_key_that_the_rule_cannot_read_is_named_after_the_earlier_ones(tool, numbers):
    good = "".join(f"{n}\n" for n in range(2000))
    result = tool("add", numbers, "--print-new", input=good + "x\n2000\n", status=2)
    assert result.out == good and '"x", on line 2001 of standard input' in result.err
    assert tool.answers(numbers, 1999, "x", 2000) == ["maybe", "unknown", "absent"]
    assert tool("check", numbers, input="x\n").err == ""
    for command in (["remove"], ["verify", "--from", "-"], ["rebuild", "--from", "-"]):
        assert '"x", on line 3' in tool(*command, numbers, input="1999\n\nx\n", status=None).err
    assert 'cannot read "x".' in tool("add", numbers, 1, "x", status=2).err


@pytest.mark.parametrize("options, head, row", [
    ([], "# ids\n\n", "{}\n"), ([], "\n", "{}\r\n\r\n"), (["--exact"], "", "{}\n"),
    (["--column", "id"], "title\n\nid,b\n", "{},b\n"),
    (["--column", "id"], "id,b\n", '{},"b\nc"\n'),
    (["--column", "id"], '{"id":null}\n', '{{"id":"{}"}}\n'),
    (["--format", "hosts"], "# ids\n", "::1 5 {}\n"),
])
@pytest.mark.parametrize("count", [1, 1023, 1024, 3000])
def test_an_unreadable_key_is_named_with_its_line(tool, numbers, options, head, row, count):
    before = head + "".join(map(row.format, range(count)))
    text, line = before + row.format("x") + row.format(1), before.count("\n") + 1
    for command in (["add"], ["rebuild", "--from", "-"]):
        message = tool(*command, numbers, *options, input=text, status=2).err
        assert f'"x", on line {line} ' in message


@pytest.mark.parametrize("options", [[], ["--exact"]])
def test_check_answers_a_line_of_spaces_under_any_rule(tool, numbers, options):
    answers = tool("check", numbers, *options, input=" \n1\n \n").out
    assert answers == "unknown\t \nabsent\t1\nunknown\t \n"


def test_verify_goes_on_after_an_unreadable_key(tool, numbers):
    tool("add", numbers, 1)
    result = tool("verify", numbers, "--from", "-", input="1\nx\ny\n", status=2)
    assert '"x", on line 2' in result.err and "cannot read 2 of 3 keys" in result.err
    assert tool("verify", numbers, "--from", "-", input="1\nx\n2\n", status=1).out == "2\n"


def test_a_file_with_an_unreadable_key_adds_nothing(tool, numbers, tmp_path):
    (tmp_path / "ids").write_text("1\nx\n")
    tool("add", numbers, "--from", tmp_path / "ids", status=2)
    assert tool.answers(numbers, 1) == ["absent"]


@pytest.mark.parametrize("command", [["add"], ["rebuild", "--from", "-"]])
def test_a_rule_needs_to_read_only_the_plainest_form(tool, numbers, command):
    tool(*command, numbers, input='# ids\n"1"\n  \n="002"\n3.0\n(3 rows)\n')
    assert tool("check", numbers, input='1\n2\n3\n"4"\n').out == (
        'maybe\t1\nmaybe\t2\nmaybe\t3\nabsent\t"4"\n'
    )
