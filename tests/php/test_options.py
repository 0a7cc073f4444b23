"""create() and rebuild() take the options of the library's table."""

import json

import pytest
from tables.samples import PHP, SAMPLES, Table, literal


@pytest.fixture(scope="module")
def table(build_dir):
    return Table(build_dir)


def create(php, table, name, option, value):
    """Returns the message of a ValueError, if there is one."""
    given = {"capacity": 1000} | ({"windowSeconds": 60} if SAMPLES[option].in_window else {})
    given[table[option].name(PHP)] = value
    return php(f"""<?php try {{
        ShmBloom\\Filter::create('{name}', {", ".join(f"{k}: {v}" for k, v in given.items())});
    }} catch (ValueError $error) {{ echo $error->getMessage(); }}""")


@pytest.mark.parametrize("option", SAMPLES)
def test_an_option_is_held_to_its_limits_and_reaches_the_filter(php, tool, table, name, option):
    sample = SAMPLES[option]
    if sample.bad is not None:
        assert table.limits(option) in create(php, table, name, option, literal(sample.bad))
    assert create(php, table, name, option, sample.php or literal(sample.good)) == ""
    assert tool.info(name).items() >= sample.shown.items()


@pytest.mark.parametrize("method, groups", [("create", 1 | 2 | 4), ("rebuild", 1 | 4 | 8 | 16)])
def test_the_stub_lists_only_options_of_the_table(php, table, method, groups):
    _, *listed, rest = json.loads(php(f"""<?php
        $parameters = (new ReflectionMethod('ShmBloom\\Filter', '{method}'))->getParameters();
        echo json_encode(array_column($parameters, 'name'));"""))
    assert rest == "options"
    assert set(listed) <= {option.name(PHP) for option in table.options if option.groups & groups}
