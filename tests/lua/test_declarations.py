"""The FFI declarations are those of the public headers. Nothing else would notice a difference."""

import re
import subprocess

import pytest
from stand_in import Follower
from tables.samples import COLLATION


def declarations(source):
    """The top-level declarations of some C, with macros expanded and spacing made uniform."""
    text = subprocess.run(
        ["cc", "-E", "-P", "-include", "stdbool.h", "-"],
        input=source, capture_output=True, text=True, check=True,
    ).stdout
    found, tokens = set(), []
    for token in re.findall(r"\w+|\S", re.sub(r"(?m)^#.*", "", text)):
        tokens.append(token)
        if token == ";" and tokens.count("{") == tokens.count("}"):
            found.add(re.sub(r"^enum shmbloom_answer (?=\w)", "unsigned ", " ".join(tokens)))
            tokens = []
    return found


@pytest.fixture
def header(source_dir):
    folder = source_dir / "libshmbloom/include"
    tables = (folder / "shmbloom_tables.h").read_text()
    return tables.replace('#include "shmbloom.h"', (folder / "shmbloom.h").read_text())


@pytest.fixture
def declared(source_dir):
    library = (source_dir / "bindings/lua/resty/shmbloom/library.lua").read_text()
    found = declarations(re.search(r"DECLARATIONS = \[\[(.*?)\]\]", library, re.DOTALL)[1])
    return {text for text in found if not re.fullmatch(r"struct \w+ ;", text)}  # not the opaque


def test_every_declaration_is_in_the_header(declared, header):
    assert declared - declarations(header) == set()


@pytest.mark.parametrize("old, new", [
    ("uint32_t parent;", "uint32_t parent, added;"),
    ("SHMBLOOM_INT_KEY_BYTES 24", "SHMBLOOM_INT_KEY_BYTES 32"),
    ("SHMBLOOM_READ_ONLY = 1", "SHMBLOOM_READ_ONLY = 4"),
    ("const char *name, unsigned flags", "const char *name, uint64_t flags"),
])
def test_a_change_to_the_header_would_be_noticed(declared, header, old, new):
    assert declared - declarations(header.replace(old, new))


def test_info_has_every_field_of_the_headers_structs(luajit, header, tool, name, build_dir):
    structs = [
        text for text in declarations(header) if re.match(r"struct shmbloom_(\w+_)?info \{", text)
    ]
    fields = set(re.findall(r"(\w+) (?:\[ \d+ \] )?;", " ".join(structs)))
    tool("rebuild", name, "--fixed", "-n", "1", "--collation", COLLATION, "--", "echo", "key")
    tool("add", name, *range(9000))  # so that it has an over_capacity_cause
    tool("rebuild", name, "--", "false", status=2)  # and a last_attempt_problem
    with Follower(build_dir, name):
        pass  # and follows a log, with a problem
    printed = luajit(f"""
        local function show(values)
            for field, value in pairs(values) do
                if type(field) == "string" then print(field) end
                if type(value) == "table" then show(value) end
            end
        end
        show(require("resty.shmbloom").open("{name}"):info())""")
    others = {"absent", "maybe", "unknown", "following"}
    assert {field for [field] in printed} == fields - {"reserved", "layer_count"} | others
