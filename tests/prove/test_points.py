"""Some operation is killed, and is stopped and resumed, at each fault point of the library.

The races suite does both at every point in its table, and fails if one is not reached."""

import re

from steps import ROOT


def test_every_fault_point_is_in_the_table_of_operations():
    in_library = {
        point
        for file in (ROOT / "libshmbloom").rglob("*.[ch]")
        for point in re.findall(r'fault_point\(\s*"([^"]+)"', file.read_text())
    }
    races = (ROOT / "tests/library/races.c").read_text()
    table = re.search(r"operations\[\] = \{(.*?)\n\};", races, re.DOTALL)[1]
    assert in_library == set(re.findall(r'"([^"]+)"', table))
