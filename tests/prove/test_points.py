"""Some operation is killed, and is stopped and resumed, at each fault point of the library.

The races and revive suites do both at every point in their tables, and fail if one is not reached.
"""

import re

from steps import ROOT


def points_in(file, table):
    text = (ROOT / "tests/library" / file).read_text()
    rows = re.search(rf"\b{table}\[\] = \{{(.*?)\}};", text, re.DOTALL)[1]
    return set(re.findall(r'"([^"]+)"', rows))


def test_every_fault_point_is_in_a_table():
    in_library = {
        point
        for file in (ROOT / "libshmbloom").rglob("*.[ch]")
        for point in re.findall(r'fault_point\(\s*"([^"]+)"', file.read_text())
    }
    in_tables = (points_in("races.c", "operations") | points_in("revive.c", "revive_points")
                 | points_in("rules.c", "change_points") | points_in("rules.c", "loading_points")
                 | points_in("following.c", "points") | points_in("imported.c", "import_points"))
    assert in_library == in_tables
