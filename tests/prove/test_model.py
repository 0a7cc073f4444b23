"""Spin finds no fault in the models, and finds one when any step is taken out."""

import re
import subprocess

import pytest
from steps import HERE, SCENARIOS, STEPS, steps_with


def search(folder, settings, optimisation):
    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    defines = [f"-D{name}={value}" for name, value in settings.items() if name != "model"]
    run("spin", *defines, "-a", HERE / settings.get("model", "protocol.pml"))
    run("cc", "-w", optimisation, "-DSAFETY", "-DNOFAIR", "-DMEMLIM=2000", "-o", "pan", "pan.c")
    # -E: a process may stop anywhere, so no end state is a fault.
    return run("./pan", "-E", "-n", "-w24")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_interleaving_keeps_the_promises(scenario, tmp_path):
    output = search(tmp_path, SCENARIOS[scenario], "-O1")
    assert "errors: 0\n" in output and "Full statespace search" in output, output
    assert not re.search("not completed|too small|MEMLIM|out of memory", output), output


@pytest.mark.parametrize("name", steps_with("scenario"))
def test_model_fails_without(name, tmp_path):
    step = STEPS[name]
    output = search(tmp_path, SCENARIOS[step["scenario"]] | {"REMOVED": name}, "-O0")
    assert re.search(rf"assertion violated .*\b{step['breaks']}\b", output), output


def test_every_switch_of_the_models_is_a_step():
    text = "".join(model.read_text() for model in HERE.glob("*.pml"))
    switches = set(re.findall(r"WITHOUT\((\w+)\)", text)) - {"step"}
    assert switches == set(steps_with("scenario"))
