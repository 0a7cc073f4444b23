"""The configuration of `serve`, as people write it and get it wrong."""

import os

import pytest

MISTAKES = [
    ("capacity = 5\n", 1, "before any [NAME]"),
    ("# one\n\n[f]\ncapasity = 5\n", 4, '"capasity" is not a known key'),
    ("[f]\ncapacity = lots\n", 2, '"lots" is not a whole number'),
    ("[f]\ncapacity = 5\ncapacity = 6\n", 3, "twice"),
    ("[f]\ncapacity =\n", 2, "whole number"),
    ("[f]\ncapacity = 5\nfixed\n", 3, "KEY = VALUE"),
    ("[f]\ncapacity = 5\nfixed = maybe\n", 3, "yes or no"),
    ("[f]\nsource = mariadb \\\n  shop\n", 3, "a value is one line"),
    ("[f]\nsource = true\nrebuild-every = 24\n", 3, "with its unit"),
    ("[f]\nsource = true\nas-of = @5\n", 3, "not a known key"),
    ("[f]\nfrom = -\n", 2, "standard input"),
    ("[f]\ncapacity = 5\ngroup = no-such-group\n", 3, 'no group "no-such-group"'),
    ("[f]\ncapacity = 5\nowner = no-such-user\n", 3, 'no user "no-such-user"'),
    ('[f]\ncapacity = 5\nsnapshot = "a.snap\n', 3, "quote"),
    ('[f]\ncapacity = 5\nsnapshot = "a".snap\n', 3, "quote"),
    ("[f]\ncapacity = 5\nsnapshot = ~/a.snap\n", 3, "in full"),
    ("[f]\ncapacity = 5\n[f]\n", 3, "on line 1 already"),
    ("[f\n", 1, "[NAME]"),
    ("[a/b]\n", 1, "not a valid filter name"),
    ("\n[f]\n", 2, "cannot be sized"),
    ("[f]\nsource = true\nwindow = 1h\n", 1, "cannot be rebuilt"),
    ("[f]\nsource = true\nfrom = keys\n", 1, "both source and from"),
    ("[f]\ncapacity = 5\nrebuild-every = 1h\n", 1, "no source"),
    ("[f]\nsource = true\nsave-every = 1h\n", 1, "no snapshot"),
    ("[f]\ncapacity = 5\nsnapshot = none\n", 1, "state-dir = none"),
    ("[f]\nsource = true\nload = list.snap\n", 1, "does not go with"),
    ("[f]\ncapacity = 5\nfixed = yes\ncounting = yes\n", 4, "only one of"),
    ("[f]\ncapacity=5\nsnapshot=s\n[g]\ncapacity=5\nsnapshot=s\n", 4, "overwrite the snapshot"),
    ("[f]\nsource = " + "x" * 70000 + "\n", 2, "longer than 64 KiB"),
    ("[f]\ncapacity = 5\n".encode("utf-16"), 1, "UTF-8"),
    ("[f]\rcapacity = 5\r", 1, "line endings"),
]


@pytest.mark.parametrize("text, line, complaint", MISTAKES, ids=[each[2] for each in MISTAKES])
def test_a_mistake_is_reported_with_its_line(serve, tool, name, text, line, complaint):
    serve.write(text.replace("[f]", f"[{name}]") if isinstance(text, str) else text)
    error = tool("serve", "--check", serve.config, status=2).err
    assert error.startswith(f"shmbloom: {serve.config}:{line}: ") and complaint in error


@pytest.mark.parametrize("mistake", ["[g]", "[g]\ncapasity = 5", "[g]\nfixed", "[g\ncapacity = 5"])
def test_a_mistake_costs_only_its_own_section(serve, tool, name, mistake):
    sections = [f"[{name}-a]\ncapacity = 5", mistake.replace("[g", f"[{name}-g"), f"[{name}-b]"]
    serve.start("\n".join(sections) + "\ncapacity = 5\n")
    assert "are not served" in serve.log
    assert tool.answers(name + "-a", "k") == tool.answers(name + "-b", "k") == ["absent"]
    tool("info", name + "-g", status=2)


def test_serve_ends_if_it_can_serve_nothing(serve, tool, name):
    serve.write(f"[{name}]\ncapasity = 5\n")
    assert "capasity" in tool("serve", serve.config, status=2).err


def test_check_names_every_mistake_and_changes_nothing(serve, tool, name, state_dir):
    good = f"[{name}]\ncapacity = 5\n"
    serve.write(good)
    assert "is valid" in tool("serve", "--check", serve.config).out
    serve.write(good + "[a]\nfixed\n[b]\ncapacity = lots\n")
    error = tool("serve", "--check", serve.config, status=2).err
    assert "conf:4: " in error and "conf:6: " in error
    tool("info", name, status=2)
    assert not list(state_dir.iterdir())


SPELLINGS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last newline": str.rstrip,
    "indented": lambda text: "  " + text.replace("\n", "\n\t"),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "no-break spaces": lambda text: text.replace("\n", " # why\n ").replace(" ", "\xa0"),
    "tight": lambda text: text.replace(" = ", "="),
    "colons": lambda text: text.replace(" = ", ": "),
    "comment lines": lambda text: text.replace("\n", "\n\n# caf\xe9 = [1]\n  ; two\n"),
    "comments after": lambda text: text.replace("\n", "  # why\n"),
    "semicolons after": lambda text: text.replace("\n", "\t; why\n"),
    "quotes": lambda text: text.replace("= ", '= "').replace("\n", '"\n').replace(']"', "]"),
    "single quotes": lambda text: text.replace("a#1;.snap", "'a#1;.snap' # why"),
    "spaced heading": lambda text: text.replace("[", "[ ").replace("]", " ]"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_is_read_however_it_was_saved(serve, tool, name, tmp_path, spelling):
    text = f"[{name}]\ncapacity = 5k\nerror-rate = 0.1%\nfixed = yes\nsnapshot = a#1;.snap\n"
    serve.start(SPELLINGS[spelling](text))
    serve.stop()
    info = tool.info(name)
    assert (info["capacity"], info["error_rate"], info["kind"]) == (5000, 0.001, "fixed")
    assert (tmp_path / "a#1;.snap").exists()


def test_long_values_and_punctuation_are_kept_whole(serve, tool, name, tmp_path, await_state):
    keys = ["SELECT 1 ; SELECT 2", "a # b", "[c] = d: e", "voil\xe0\xa0!", "x" * 60000, "last;"]
    long_name = name.ljust(128, "n")
    (tmp_path / "export #1.csv").write_text("Item;Item #\nwrong;right\n")
    serve.start(f"""
        [{long_name}]
        source = "printf" '%s\\n' {" ".join(f'"{key}"' for key in keys)}
        [{name}]
        from = "export #1.csv"
        delimiter = ;
        column = Item #
    """)
    await_state(long_name)
    await_state(name)
    assert tool.answers(long_name, *keys) == ["maybe"] * len(keys)
    assert tool.answers(name, "right") == ["maybe"]


@pytest.mark.parametrize("mode", [0o620, 0o602])
def test_a_file_that_others_can_write_is_refused(serve, tool, mode):
    serve.write("")
    serve.config.chmod(mode)
    assert "chmod go-w" in tool("serve", serve.config, status=2).err


def test_another_users_file_is_refused(root, serve, tool):
    serve.write("")
    os.chown(serve.config, 1, 1)
    assert "writable by others" in tool("serve", serve.config, status=2).err


def test_a_path_that_is_no_file_is_named(tool, tmp_path):
    assert "No such file" in tool("serve", tmp_path / "none", status=2).err
    assert "not a regular file" in tool("serve", tmp_path, status=2).err
