"""The manual page and the completion hold all that --help says."""

import os
import re
import subprocess

import pytest

# What readline would set, and then the completion's own function.
COMPLETE = """
    source /usr/share/bash-completion/bash_completion
    source "$0"
    COMP_LINE=$1 COMP_POINT=${#1}
    read -ra COMP_WORDS <<<"${1//=/ = }"
    [[ $1 != *' ' ]] || COMP_WORDS+=('')
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _shmbloom shmbloom
    echo "${COMPREPLY[@]}"
"""


@pytest.fixture(scope="module")
def helps(tool):
    listing = tool("--help").out.split("\n\n")[2]
    commands = [line.split()[0] for line in listing.splitlines()]
    assert {"rebuild", "serve", "drop"} <= set(commands)
    return {command: tool(command, "--help").out for command in commands}


@pytest.fixture
def complete(tool, source_dir, tmp_path):
    def offers(line):
        result = subprocess.run(
            ["bash", "-c", COMPLETE, source_dir / "packaging/completion.sh", "shmbloom " + line],
            env={"PATH": f"{tool.path.parent}:{os.defpath}"}, cwd=tmp_path,
            capture_output=True, text=True, check=True,
        )
        return set(result.stdout.split())

    return offers


def test_the_manual_page_has_every_word_of_the_help(helps, build_dir):
    page = subprocess.run(
        ["man", "--warnings", "--local-file", build_dir / "packaging/shmbloom.1"],
        env={"PATH": os.defpath, "MANWIDTH": "200"}, capture_output=True, text=True, check=True,
    )
    assert page.stderr == ""
    for text in helps.values():
        text = re.sub(r"^Usage:|-h, --help +show this help|`", "", text)
        assert " ".join(text.split()) in " ".join(page.stdout.split())


def test_every_command_and_option_is_completed(helps, complete):
    assert complete("") == {*helps, "--help", "--version"}
    for command, text in helps.items():
        table = text.split("\n\n")[2]
        assert complete(f"{command} --") == set(re.findall(r"(?:  |, )(--[a-z-]+)[= ]", table))


def test_operands_and_values_are_completed(complete, tool, name, tmp_path):
    tool("create", name, "-n", 10)
    (tmp_path / "keys.txt").touch()
    for line in ["info", "doctor", "rebuild -p 1% --fixed", "merge a b", "create a --like"]:
        assert complete(f"{line} {name[:-1]}") == {name}
    for line in ["save a ", "restore a ", "serve ", "add a --from ", "add a --from=ke"]:
        assert complete(line) == {"keys.txt"}
    assert complete("check a --only ") == {"maybe", "absent"}
    assert complete("doctor --user www-d") == complete("create a --group=www-d") == {"www-data"}
    assert complete("check a ") == complete("create a -n ") == complete("nonsense ") == set()
