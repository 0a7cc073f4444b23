"""shmbloom collation writes the same file each time, or says why it writes none."""

import pytest


@pytest.mark.parametrize("server, type", [
    ("mysql", "varchar(9)"), ("postgres", "text COLLATE czech"),
])
def test_same_column_gives_the_same_file(tool, column_of, tmp_path, server, type):
    options, path = column_of(server, type).options(), tmp_path / "file"
    tool("collation", path, *options)
    first = path.read_bytes()
    assert tool("collation", path, *options, "--quiet").out == ""
    assert path.read_bytes() == first and path.stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("server, type, message", [
    ("mariadb", "bigint", "--key integer"),
    ("mariadb", "varbinary(9)", "--key bytes"),
    ("postgres", "uuid", "--key uuid"),
    ("postgres", 'text COLLATE "numeric"', "compares digits as numbers"),
    ("postgres", "text COLLATE normalising", "reorders combining marks"),
    ("postgres18", "text COLLATE tailored", "rules of its own"),
    ("postgres/latin", "citext", "encoding is not UTF8"),
    ("mysql", "varchar(9) COLLATE latin2_czech_cs", "no key rule can safely match"),
])
def test_refusal_gives_its_reason_and_keeps_the_old_file(
    tool, column_of, tmp_path, server, type, message
):
    path = tmp_path / "file"
    path.write_text("old")
    assert message in tool("collation", path, *column_of(server, type).options(), status=2).err
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_bad_arguments_are_named(tool, column_of, tmp_path):
    options = column_of("mariadb", "text").options()
    assert "give --database" in tool("collation", tmp_path / "file", status=2).err
    assert "not a regular file" in tool("collation", tmp_path, *options, status=2).err
    assert "cannot write" in tool("collation", tmp_path / "no/file", *options, status=2).err
    assert "lost" in tool("collation", tmp_path / "file", *options[:-1], "lost", status=2).err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("server, type", [
    ("mariadb", "varchar(9)"), ("mysql", "varchar(9) CHARACTER SET latin1"), ("postgres", "citext"),
])
def test_file_and_database_give_the_same_rule(tool, name, column_of, tmp_path, server, type):
    column, path = column_of(server, type), tmp_path / "file"
    column.fill([("Café", "")])
    tool("collation", path, *column.options())
    tool("rebuild", name, "-p", "1e-9", "--collation", path, "--from", "-", input="Café\n")
    path.unlink()
    assert tool.answers(name, "CAFÉ", "tea") == ["maybe", "absent"]
    assert "key rule is now" not in tool("rebuild", name, *column.options()).out
    assert tool.answers(name, "CAFÉ", "tea") == ["maybe", "absent"]
