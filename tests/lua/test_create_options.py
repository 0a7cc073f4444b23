"""create() takes the options of the library's table."""

import pytest
from tables.samples import SAMPLES, Table, literal


def create(luajit, name, option, value):
    """Returns the error, or "nil"."""
    given = {"capacity": 1000} | ({"window_ms": 60000} if SAMPLES[option].in_window else {})
    fields = ", ".join(f"{key} = {text}" for key, text in (given | {option: value}).items())
    [[error]] = luajit(f"""
        local _, err = require("resty.shmbloom").create("{name}", {{ {fields} }})
        print(err)""")
    return error


@pytest.mark.parametrize("option", SAMPLES)
def test_an_option_is_held_to_its_limits_and_reaches_the_filter(
    luajit, tool, build_dir, name, option
):
    sample = SAMPLES[option]
    if sample.bad is not None:
        assert Table(build_dir).limits(option) in create(luajit, name, option, literal(sample.bad))
    assert create(luajit, name, option, sample.lua or literal(sample.good)) == "nil"
    assert tool.info(name).items() >= sample.shown.items()
