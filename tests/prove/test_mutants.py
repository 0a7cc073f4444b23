"""The library's tests fail when any step is taken out of a scratch copy of the source."""

import os
import shutil
import subprocess

import pytest
from steps import ROOT, STEPS, steps_with

PROGRAM = "tests/library-tests"


def suite_of(step):
    return step["caught_by"].partition(":")[0]


class Scratch:
    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"CC": "ccache cc"}
        listed = subprocess.check_output(
            ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
        for file in map(os.fsdecode, listed.split(b"\0")):
            if (ROOT / file).is_file():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / file, folder / file)
        self.require("meson", "setup", "build", "-Dauto_features=disabled", "-Dtests=enabled",
                     "-Doptimization=1")

    def run(self, *command, **environment):
        return subprocess.run(command, cwd=self.folder, env=self.environment | environment,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def require(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done.stdout

    def build_and_test(self, suite):
        self.require("ninja", "-C", "build", PROGRAM)
        return self.run(f"build/{PROGRAM}", CK_RUN_SUITE=suite)


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    return Scratch(tmp_path_factory.mktemp("source"))


def mutated(step):
    text = (ROOT / "libshmbloom" / step["file"]).read_text()
    for old, new in step["edits"]:
        assert text.count(old) == 1, f"{step['file']} has {old!r} {text.count(old)} times, not once"
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize("suite", sorted({suite_of(STEPS[name]) for name in steps_with("edits")}))
def test_suite_passes_with_every_step(suite, scratch):
    done = scratch.build_and_test(suite)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", steps_with("edits"))
def test_suite_fails_without(name, scratch):
    step = STEPS[name]
    file = scratch.folder / "libshmbloom" / step["file"]
    original = file.read_text()
    file.write_text(mutated(step))
    try:
        done = scratch.build_and_test(suite_of(step))
    finally:
        file.write_text(original)
    assert done.returncode != 0 and f":{step['caught_by']}:" in done.stdout, done.stdout


@pytest.mark.parametrize("name", STEPS)
def test_step_is_shown_both_ways_or_says_why_not(name):
    step = STEPS[name]
    assert ("scenario" in step) != ("not_in_model" in step)
    assert ("edits" in step) != ("not_in_tests" in step)
    assert "scenario" in step or "edits" in step
