"""Files as people save them give the keys of a clean file, or an error that names the cause."""

import csv
import io
import random
import unicodedata

import pytest

KEYS = ["AB-1001", "café", "two words", "00731", "盖眶", '5" nail', "a,b;c"]
WIDE = ["16-le", "16-be", "32-le", "32-be"]
LIST = "".join(f"{key}\n" for key in KEYS)


@pytest.fixture
def read(tool, name, tmp_path):
    """Rebuild from a file, and return the keys as the reader saw them."""

    def rebuild(data, *options, file="keys.txt", status=0):
        path = tmp_path / file
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        args = [name, "--from", path, *options]
        result = tool("rebuild", *args, "-p", "1e-9", "--max-shrink", 100, status=status)
        if status:
            return result.err
        return tool("check", *args, "--only", "maybe").out.split("\n")[:-1]

    return rebuild


def table(delimiter=",", end="\r\n", quoting=csv.QUOTE_MINIMAL, above=(), below=()):
    text = io.StringIO()
    rows = [[i, key, f"x, {i}\ny"] for i, key in enumerate(KEYS)]
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting)
    writer.writerows([*above, ["id", "sku", "note"], *rows, *below])
    return text.getvalue()


@pytest.mark.parametrize(
    "data, options",
    [
        (LIST, []),
        (LIST.replace("\n", "\r\n"), []),
        (LIST.replace("\n", "\r"), []),
        (LIST.replace("\n", "\r\n", 2).replace("\n", "\r\r\n", 1), []),
        (LIST.rstrip("\n"), []),
        ("\ufeff" + LIST, []),
        ("\n\n" + LIST.replace("\n", "\n\n") + "\n\n\x1a", []),
        (LIST.replace("\n", "\r\n").encode("utf-16"), ["--encoding", "UTF-16"]),
        (("\ufeff" + LIST).encode("utf-16-le"), ["--encoding", "UTF-16LE"]),
        *[(("\ufeff" + LIST).encode(f"utf-{bits}"), []) for bits in WIDE],
        (LIST.encode("utf-16"), ["--encoding", "windows-1252"]),
        (("\ufeff" + LIST).encode(), ["--encoding", "windows-1252"]),
        (LIST.encode("utf-16-be"), ["--encoding", "UTF-16BE"]),
        ("# Products\n#\n" + LIST + "(7 rows)\n", []),
        (LIST.encode("gb18030"), ["--encoding", "GB18030"]),
    ],
)
def test_list(read, data, options):
    assert read(data, *options) == KEYS


@pytest.mark.parametrize("padded", [" a", "a  ", "\ta\t", "a\u00a0", "\u3000a", "\ufeffa"])
def test_padded_line_stands_for_both_forms(tool, name, read, padded):
    assert read(f"first\n{padded}\n") == ["first", padded]
    assert tool.answers(name, "a", padded) == ["maybe", "maybe"]
    assert tool.info(name)["last_rebuild"]["keys"] == 2
    assert tool("check", name, input="  first \n").out == "maybe\t  first \n"


@pytest.mark.parametrize("key", ["Café mug", "が ぱ", "한글 키"])
@pytest.mark.parametrize("options", [[], ["--column", "name"]])
def test_split_accents_and_no_break_spaces_stand_for_the_plain_form_too(
    tool, name, read, key, options
):
    saved = unicodedata.normalize("NFD", key).replace(" ", "\u00a0")
    assert read(f"name\nx{saved}x\n", *options)[-1] == f"x{saved}x"
    assert tool.answers(name, f"x{key}x", f"x{saved}x") == ["maybe", "maybe"]
    tool("add", name, key)
    assert tool("check", name, input=f"{saved}\n").out == f"maybe\t{saved}\n"


def test_raw_bytes(tool, name, read):
    assert read(b" a\r\n\xff\0\n\n", "--exact") == [" a\r", "\udcff\0", ""]
    assert tool.answers(name, "a") == ["absent"]
    tool("add", name, "-0", input=b"x\ny\0z")
    assert tool.answers(name, "x\ny", "z", "x") == ["maybe", "maybe", "absent"]


@pytest.mark.parametrize(
    "data, options, cause",
    [
        ("a\r\nb\r\ncafé\r\n".encode("cp1252"), [], "line 3: this is not UTF-8"),
        (b"key\r\n" * 100000 + b"\xe9", [], "line 100001: this is not UTF-8"),
        (LIST.encode("utf-16")[:-1], [], "line 7: this is not text in the encoding that its"),
        ("ab\n".encode("utf-16-le"), [], "line 1: there is a NUL"),
        ("a\nb\n".encode("utf-16-le") + b"x", ["--encoding", "UTF-16LE"],
         "line 3: this is not text"),
        (b"a\n" + b"x" * (2**20 + 1) + b"\n", [], "line 2: the key is longer than 1 MiB"),
        (b"x" * 2**23, ["-0"], "line 1: the key is longer than 1 MiB"),
    ],
    ids=range(7),
)
def test_refused_list(read, data, options, cause):
    assert cause in read(data, *options, status=2)


def test_key_of_one_mebibyte(read):
    assert read("a\n" + "é" * 2**19 + "\nb\n") == ["a", "é" * 2**19, "b"]


def test_refused_file_adds_nothing(tool, name, tmp_path):
    tool("create", name, "-n", 1000)
    (tmp_path / "keys").write_bytes(b"key\n" * 100000 + b"\xff\n")
    tool("add", name, "--from", tmp_path / "keys", status=2)
    assert tool.info(name)["count"] == 0


@pytest.mark.parametrize("seed", range(4))
def test_random_lines_across_buffer_boundaries(read, seed):
    rng = random.Random(seed)
    alphabet = "ab" if seed % 2 else "ab é盖"
    lines = ["".join(rng.choices(alphabet, k=rng.choice([0, 1, 2, 9, 70]))) for _ in range(40000)]
    data = "".join(line + rng.choice(["\n", "\r\n", "\r"]) for line in lines)
    assert read(data) == [line for line in lines if line]


TITLES = [["Product export"], ["Sorted by", "sku"], []]


@pytest.mark.parametrize(
    "data",
    [
        table(),
        "\ufeff" + table(quoting=csv.QUOTE_ALL),
        table(";"),
        table("\t", "\n"),
        table().replace("\r\n", "\r"),
        table().rstrip(),
        "sep=;\r\n" + table(";"),
        table(above=TITLES),
        table(";", above=[["Product export", "", ""], ["", "", ""]], below=[["", "", ""]] * 3),
        table().replace("id,sku,note", "ID, SKU ,Note"),
        table().replace("\r\n", ",\r\n"),
        table(quoting=csv.QUOTE_ALL).replace('","', '", "'),
        table("\t").replace('"5"" nail"', '5" nail'),
    ],
    ids=range(13),
)
def test_table_by_name(read, data):
    assert read(data, "--column", "sku") == KEYS


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_table_by_number_takes_the_header_too(read, delimiter):
    assert read(table(delimiter, above=[["Export"]]), "--column", 2) == ["sku", *KEYS]


def test_excel_unicode_text(read):
    assert read(table("\t").encode("utf-16"), "--column", "sku") == KEYS


def test_csv_of_one_column_needs_no_column(read):
    assert read('sku\r\n"a,b"\r\n"c""\nd"\r\n', "--format", "csv") == ["sku", "a,b", 'c"\\x0ad']


def test_padded_cell_stands_for_both_forms(tool, name, read):
    read("id,sku,x\n1, a ,\"q, \"\"r\"\"\"\n", "--column", "sku")
    assert tool.answers(name, "a", " a ", "sku") == ["maybe", "maybe", "absent"]


def test_value_equal_to_the_columns_name_is_only_a_value(read):
    assert read("type,email\nemail,a\nphone,email\n", "--column", "email") == ["a", "email"]


def test_table_within_a_cell_is_not_taken_for_the_table(read):
    data = 'id,sku\n7,"a;sku\n0;1"\n8,"b;sku\n0;2"\n'
    assert "not clear what separates" in read(data, "--column", "sku", status=2)


def test_long_table(read):
    keys = [f"key-{i}" * 9 for i in range(50000)]
    assert read("n;k\n" + "".join(f"1,5;{key}\n" for key in keys), "--column", "k") == keys


@pytest.mark.parametrize(
    "data, options, cause",
    [
        (table(), [], 'several columns: 1 "id", 2 "sku", 3 "note"'),
        (table(";"), [], 'several columns: 1 "id", 2 "sku", 3 "note"'),
        ("a\n" * 1000 + "b,c\n", ["--format", "csv"], "line 1001: the row has more columns"),
        (table(), ["--column", "code"], 'no column is named "code"; the columns are 1 "id"'),
        (table(), ["--column", 4], "no column 4"),
        ("sku,sku\na,b\n", ["--column", "sku"], "more than one column"),
        ("Sorted by,sku\n\nsku,name\na,b\n", ["--column", "sku"], "more than one column"),
        ("1,5;a\n2,5;b\n", ["--column", 2], "--delimiter"),
        ("name,sku\nFork, big,a\n", ["--column", "sku"], "line 2: the row has more columns"),
        ("sku\na,b\nc,d\n", ["--column", "sku"], "line 2: the row has more columns"),
        ("id,sku\n1,a\n2\n", ["--column", "sku"], "line 3: the row ends before"),
        ('id,sku\n1,"a\n2,b\n', ["--column", "sku"], "line 2: a quote opens here"),
        ('id,sku\n1,"a\n2,"b"\n', ["--column", "sku"], "line 2: text follows"),
        ("id,sku\n1,4.00638E+12\n", ["--column", "sku"], "line 2: 4.00638E+12 looks like"),
        ("id,sku\n", ["--column", "sku"], "no keys"),
        ("", ["--column", "sku"], "no keys"),
    ],
    ids=range(16),
)
def test_refused_table(read, data, options, cause):
    assert cause in read(data, *options, file="keys.csv", status=2)


@pytest.mark.parametrize("shift", range(3))
def test_long_list_of_columns_is_cut_between_them(read, shift):
    message = read("x" * shift + ",".join(["盖眶" * 9] * 40) + "\n", file="keys.csv", status=2)
    assert '盖眶", ....\n' in message and message.encode()


def test_remedies_for_a_refused_table(read):
    assert read("1,5;a\n2,5;b\n", "--column", 2, "--delimiter", ";") == ["a", "b"]
    assert read("id,sku\n1,1E+12\n", "--column", "sku", "--exact") == ["1E+12"]
