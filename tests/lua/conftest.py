"""Runs Lua under luajit, with the binding from the source and the library from the build."""

import os
import shutil
import subprocess

import pytest


@pytest.fixture
def luajit(source_dir, build_dir, need):
    """Run a script, and return its output as a list of lines, each a list of what was printed."""
    need(shutil.which("luajit"), "luajit")

    def run(script, **environment):
        paths = {
            "LUA_PATH": f"{source_dir}/bindings/lua/?.lua",
            "LUA_CPATH": f"{build_dir}/libshmbloom/?.so",
        }
        result = subprocess.run(
            ["luajit", "-"], input=script, capture_output=True, text=True, timeout=120,
            env={**os.environ, **paths, **environment},
        )
        assert result.returncode == 0, result.stderr
        return [line.split("\t") for line in result.stdout.splitlines()]

    return run
