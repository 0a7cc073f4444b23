"""What tools/dev installs. Stand-ins for the package managers write down what they are asked."""

import json
import re
import shutil
import subprocess

import pytest

ORDINARY_PROGRAMS = "bash basename cat dirname env grep mkdir readlink realpath sort".split()


@pytest.fixture
def machine(tmp_path):
    """A folder for PATH. Its Debian has gcc and no other package."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in ORDINARY_PROGRAMS:
        (folder / program).symlink_to(shutil.which(program))
    for program, script in {
        "dpkg-query": '[[ $4 == gcc ]] && echo installed',
        "sudo": '"$@"',
        "apt-get": 'echo "$@" >>"$0.log"',
        "micromamba": 'echo "$@" >>"$0.log"; mkdir -p "$4"',
    }.items():
        (folder / program).write_text(f"#!/bin/bash\n{script}\n")
        (folder / program).chmod(0o755)
    return folder


@pytest.fixture
def dev(source_dir, machine, tmp_path):
    def run(*args, status=0, **environment):
        environment.update(PATH=str(machine), SHMBLOOM_BUILD_DIR=str(tmp_path / "build"))
        result = subprocess.run(
            [source_dir / "tools/dev", *args], capture_output=True, text=True, env=environment
        )
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture
def needs(dev):
    return lambda *command: set(dev("needs", *command).stdout.split())


def test_every_suite_has_a_list_and_all_are_installed_when_none_is_named(needs, build_dir):
    tests = json.loads((build_dir / "meson-info/intro-tests.json").read_text())
    suites = {suite.partition(":")[2] for test in tests for suite in test["suite"]}
    assert {"library", "tool"} <= suites
    assert needs("test", *suites) <= needs("test")


@pytest.mark.parametrize("command", ["build", "test library tool", "lint", "package"])
def test_light_commands_install_no_server(needs, command):
    servers = ("mariadb-server", "postgresql", "redis-server", "php-fpm", "prometheus", "conda")
    packages = needs(*command.split())
    assert "meson" in packages and not [each for each in packages if each.startswith(servers)]


def test_every_list_is_used(needs, source_dir):
    commands = "test,bench,demo php,fuzz,prove,sanitize,cross,systems,lint".split(",")
    used = set().union(*(needs(*command.split()) for command in commands))
    for path in (source_dir / "tools/dev.d/packages").rglob("*.txt"):
        lines = path.read_text().splitlines()
        assert {line for line in lines if line[:1] not in ("", "#", "+")} <= used, path


def test_each_registry_is_asked_for_its_own_missing_packages(dev, needs, machine):
    dev("install", "test", "collation")
    programs = {each for each in needs("test", "collation") if "::" in each}
    asked = (machine / "apt-get.log").read_text().split("--no-install-recommends")[1].split()
    assert set(asked) == needs("test", "collation") - {"gcc", *programs}

    dev("install", "test", "collation")
    calls = (machine / "micromamba.log").read_text().splitlines()
    assert programs and sorted(call.split(" conda-forge ")[1] for call in calls) == sorted(programs)


@pytest.mark.parametrize("environment, status", [({}, 0), ({"CI": "true"}, 2)])
def test_a_missing_micromamba_is_explained_and_fails_ci(dev, machine, environment, status):
    (machine / "micromamba").unlink()
    result = dev("install", "test", "collation", status=status, **environment)
    assert "takes micromamba" in result.stderr


def test_an_unknown_suite_is_refused_before_anything_is_installed(dev, machine):
    assert 'no suite "tol"' in dev("test", "library", "tol", status=2).stderr
    assert not (machine / "apt-get.log").exists()


@pytest.mark.parametrize("tree", ["libshmbloom", "tools"])
def test_the_design_page_lists_the_layers_that_the_build_enforces(source_dir, tree):
    build = (source_dir / tree / "meson.build").read_text()
    enforced = re.findall(r"'(\w+)'", re.search(r"_layers = \[(.*?)\]", build, re.DOTALL)[1])
    table = (source_dir / "docs/design.md").read_text().split(f"| {tree}/ |")[1].split("\n\n")[0]
    assert re.findall(r"^\| `(\w+)/`", table, re.MULTILINE) == enforced
    folders = {path.name for path in (source_dir / tree).iterdir() if path.is_dir()}
    assert folders - {"include", "dev.d"} == set(enforced)
