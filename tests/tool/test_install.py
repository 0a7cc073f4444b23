"""What `meson install` leaves is enough for a program outside the tree."""

import os
import re
import subprocess

import pytest


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def installed(build_dir, tmp_path_factory):
    destination = tmp_path_factory.mktemp("install")
    run("meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", destination)
    return destination


def find(installed, name):
    [path] = [path for path in installed.rglob(name) if path.is_file()]
    return path


def test_libraries_export_exactly_the_headers(installed):
    text = "".join(path.read_text() for path in installed.rglob("*.h"))
    code = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    declared = set(re.findall(r"\b(shmbloom_\w+)\(", code))
    shared = run("nm", "-D", "--defined-only", find(installed, "libshmbloom.so"))
    static = run("nm", "-g", "--defined-only", find(installed, "libshmbloom.a"))
    assert set(re.findall(r" [A-Z] (\w+)@@SHMBLOOM_", shared)) - {"SHMBLOOM_0"} == declared
    assert set(re.findall(r" [A-Z] (\w+)", static)) == declared


@pytest.mark.parametrize("compiler, language", [("cc", "c"), ("c++", "c++")])
def test_each_header_compiles_alone(installed, compiler, language):
    folder = find(installed, "shmbloom.h").parent
    for header in folder.glob("*.h"):
        run(compiler, "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I", folder, "-x", language,
            "-", input=f"#include <{header.name}>")


@pytest.mark.parametrize("compiler, static", [("cc", False), ("cc", True), ("c++", False)])
def test_the_manuals_program_builds_and_runs(
    installed, source_dir, tool, name, tmp_path, compiler, static
):
    program = re.search(r"```c\n(.*?)```", (source_dir / "docs/c.md").read_text(), re.DOTALL)[1]
    (tmp_path / "guard.c").write_text(program.replace('"skus"', f'"{name}"'))
    libraries = find(installed, "libshmbloom.so").parent
    environment = {**os.environ, "PKG_CONFIG_PATH": str(find(installed, "shmbloom.pc").parent)}
    prefix = f"--define-variable=prefix={find(installed, 'shmbloom.h').parent.parent}"
    flags = run(
        "pkg-config", prefix, "--cflags", "--libs", *["--static"] * static, "shmbloom",
        env=environment,
    ).replace("-lshmbloom", "-l:libshmbloom.a" if static else "-lshmbloom")
    run(compiler, "-Wall", "-Wextra", "-Werror", "guard.c", *flags.split(), cwd=tmp_path)

    run(find(installed, "bin/shmbloom"), "rebuild", name, "--", "echo", "SKU-1")
    environment = {} if static else {"LD_LIBRARY_PATH": str(libraries)}
    assert run(tmp_path / "a.out", "SKU-1", "SKU-2", env=environment).splitlines() == [
        "SKU-1: ask the database",
        "SKU-2: 404",
    ]
