"""From a run's JSON to the manual's tables and the README's chart."""

import json
from xml.etree import ElementTree

import pytest

PAGE = "# Performance\n\n<!-- bench:begin -->\nstale\n<!-- bench:end -->\n\nAfter.\n"


def result(contender, samples, error_rate=None, bits_per_key=None, **more):
    return dict(contender=contender, samples=samples, error_rate=error_rate,
                bits_per_key=bits_per_key, **more)


FIGURES = {
    "command": "tools/dev bench --quick",
    "machine": dict(processor="2 x Joe's CPU", memory="8 GiB", kernel="6.1", version="shmbloom 1"),
    "cases": [
        dict(group="c", work="check", detail="misses", workload="10 M SKUs at 1%", unit="ns/key",
             targets={"Boost.Bloom": 0.7, "libbloom": 2.5, "Guava": 2.5}, results=[
                 result("shmbloom", [9, 10, 11], 0.0089, 10.4),
                 result("Boost.Bloom", [5, 5, 5], 0.0088, 10.8),
                 result("libbloom", [40, 40, 40], 0.01, 9.8, note="padded"),
                 result("Guava", [], skipped="needs a JDK"),
             ]),
        dict(group="workers", work="add", workload="1 M SKUs", unit="M keys/s", targets={},
             results=[result("shmbloom", [30, 30, 30]), result("linear", [40, 40, 40])]),
    ],
}


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "performance.md").write_text(PAGE)
    (tmp_path / "figures.json").write_text(json.dumps(FIGURES))
    return tmp_path


def chart_texts(docs):
    texts = ElementTree.parse(docs / "speed.svg").iterfind(".//{*}text")
    return ["".join(text.itertext()).strip() for text in texts]


def test_the_tables_give_ratios_targets_error_rates_and_the_machine(bench, docs):
    bench("--report", docs, figures=docs / "figures.json")
    page = (docs / "performance.md").read_text()
    assert page.startswith("# Performance\n\n<!-- bench:begin -->\n") and "stale" not in page
    assert page.endswith("<!-- bench:end -->\n\nAfter.\n")
    assert "`tools/dev bench --quick`" in page and "2 x Joe's CPU" in page
    assert {
        "It met 1 of 2 targets.",
        "| ns/key | shmbloom | Boost.Bloom | libbloom |",
        "| *10 M SKUs at 1%* | *0.89%, 10.4 bits* | *0.88%, 10.8 bits* | *1%, 9.80 bits* |",
        "| check, misses | 10.0 ±10% | 5.00 ±0%: **0.50×** [0.7] | 40.0 ±0%: 4.00× [2.5] |",
        "| add | 30.0 ±0% | 40.0 ±0%: 0.75× |",
        "- Guava was skipped: needs a JDK.",
        "- libbloom, 10 M SKUs at 1%: padded.",
    } <= set(page.splitlines())

    bench("--report", docs, figures=docs / "figures.json")
    assert (docs / "performance.md").read_text() == page


def test_the_chart_has_each_filter_that_ran(bench, docs):
    bench("--report", docs, figures=docs / "figures.json")
    texts = chart_texts(docs)
    assert {"check, misses", "shmbloom", "10.0", "Boost.Bloom", "5.00", "40.0"} <= set(texts)
    assert "Guava" not in texts
    assert any("Joe's CPU" in text for text in texts)
    assert any("shmbloom 0.89%, 10.4" in text for text in texts)


def test_a_real_run_is_reported_in_full(bench, tiny_run, docs):
    bench("--report", docs, figures=tiny_run.figures)
    lines = (docs / "performance.md").read_text().splitlines()
    assert sum("±" in line for line in lines if line.startswith("|")) == len(tiny_run.cases)
    assert {"rebuild", "add, empty to full", "Guava"} <= set(chart_texts(docs))


def test_a_page_without_the_markers_is_left_alone(bench, docs):
    (docs / "performance.md").write_text("Mine.\n")
    run = bench("--report", docs, figures=docs / "figures.json", status=1)
    assert "<!-- bench:begin -->" in run.err
    assert (docs / "performance.md").read_text() == "Mine.\n"
    assert not (docs / "speed.svg").exists()
