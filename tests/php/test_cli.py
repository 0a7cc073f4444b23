"""PHP scripts beside the tool, and beside each other."""

import json

import pytest


def test_php_and_the_tool_agree_on_keys(php, tool, name):
    tool("rebuild", name, "-p", "1e-9", "--from", "-", input="123\n-7\nkäse\n")
    script = """<?php
        $filter = ShmBloom\\Filter::open($argv[1]);
        echo json_encode($filter->mightContainMany([123, '123', -7, 'käse', '0123', 7]));
        $filter->add(456);
    """
    assert json.loads(php(script, name)) == [True, True, True, True, False, False]
    assert tool.answers(name, "456", "0456") == ["maybe", "absent"]


def test_info_is_the_tools(php, tool, name):
    def without_clocks(info):
        info["last_rebuild"]["age_seconds"] = info["layers"][0]["idle_seconds"] = None
        for part, field in [(info, "estimated_error_rate"), *[
            (info["layers"][0], field) for field in ("estimated_error_rate", "fill")
        ]]:
            part[field] = f"{part[field]:.4g}"
        return info

    tool("rebuild", name, "--", "seq", 5000)
    ours = php("<?php echo json_encode(ShmBloom\\Filter::open($argv[1])->info());", name)
    assert without_clocks(json.loads(ours)) == without_clocks(tool.info(name))


def test_of_forked_workers_adding_one_key_only_one_hears_new(php, name):
    script = """<?php
        $filter = ShmBloom\\Filter::create($argv[1], 20000, 1e-9);
        for ($worker = 0; $worker < 4; $worker++) {
            if (pcntl_fork() === 0) {
                exit(count(array_filter(range(1, 20000), $filter->add(...))) . "\\n");
            }
        }
        while (pcntl_wait($status) > 0);
    """
    counts = [int(count) for count in php(script, name).split()]
    assert (len(counts), sum(counts)) == (4, 20000)


@pytest.mark.parametrize("mode, complaint", [("SILENT", "SQLSTATE"), ("EXCEPTION", "overflow")])
def test_a_query_that_fails_halfway_is_no_source(php, tool, name, mode, complaint):
    tool("rebuild", name, "-p", "1e-9", "--", "echo", "old")
    script = f"""<?php
        $pdo = new PDO('sqlite::memory:', options: [PDO::ATTR_ERRMODE => PDO::ERRMODE_{mode}]);
        $sql = 'SELECT abs(column1) FROM (VALUES (1), (2), (-9223372036854775808), (4))';
        $rows = $pdo->query($sql, PDO::FETCH_COLUMN, 0);
        try {{
            ShmBloom\\Filter::open($argv[1])->rebuild($rows);
        }} catch (RuntimeException $error) {{
            echo $error->getMessage();
        }}
    """
    assert complaint in php(script, name)
    assert tool.answers(name, "old", "1") == ["maybe", "absent"]
