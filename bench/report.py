"""Turn a run's JSON into the tables of performance.md and the chart speed.svg."""

import importlib
import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import chart
from model import OURS, Case, Failure, Result, figure

BEGIN, END = "<!-- bench:begin -->", "<!-- bench:end -->"
LEGEND = """\
A figure is the median of rounds taken in turns, and ± is half their range. After a peer's figure
comes how many times as fast shmbloom is: below 1, the peer wins. A target is in brackets, and a
**bold** ratio misses it. A workload's own row has the measured error rate and bits per key."""


def load_case(fields: dict[str, Any]) -> Case:
    own = {name: value for name, value in fields.items() if name != "group"}
    own["results"] = [Result(**result) for result in fields["results"]]
    return Case(**own)


def by_column(case: Case) -> dict[str, Result]:
    ours, *others = case.results
    return {OURS: ours} | {other.contender: other for other in others if other.samples}


def row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def timing_cell(case: Case, column: str) -> str:
    if not (result := by_column(case).get(column)) or not result.samples:
        return ""
    text = f"{figure(result.median)} ±{result.spread:.0%}"
    if column == OURS:
        return text
    ratio, target = case.ratio(result), case.targets.get(column)
    times = f"{figure(ratio)}×"
    if target is None:
        return f"{text}: {times}"
    return f"{text}: {times if ratio >= target else f'**{times}**'} [{target:.3g}]"


def accuracy_cell(cases: list[Case], column: str) -> str:
    """The worst, where the workload's rows differ."""
    results = [result for case in cases if (result := by_column(case).get(column))]
    rates = [result.error_rate for result in results if result.error_rate is not None]
    bits = [result.bits_per_key for result in results if result.bits_per_key]
    parts = [f"{max(rates) * 100:.2g}%"] if rates else []
    parts += [f"{figure(max(bits))} bits"] if bits else []
    return f"*{', '.join(parts)}*" if parts else ""


def remarks(cases: list[Case]) -> Iterator[str]:
    for case in cases:
        for result in case.results:
            if result.skipped:
                yield f"- {result.contender} was skipped: {result.skipped}."
            elif result.note:
                yield f"- {result.contender}, {case.workload}: {result.note}."


def table(cases: list[Case]) -> Iterator[str]:
    """A column for each contender, and the cases under their workloads."""
    columns = list(dict.fromkeys(column for case in cases for column in by_column(case)))
    units = {case.unit for case in cases}
    yield row([cases[0].unit if len(units) == 1 else "", *columns])
    yield "|---|" + "--:|" * len(columns)
    for workload, run in groupby(cases, lambda case: case.workload):
        alike = list(run)
        yield row([f"*{workload}*", *(accuracy_cell(alike, column) for column in columns)])
        for case in alike:
            title = case.title if len(units) == 1 else f"{case.title} ({case.unit})"
            yield row([title, *(timing_cell(case, column) for column in columns)])
    if lines := list(dict.fromkeys(remarks(cases))):
        yield from ["", *lines]


def markdown(figures: dict[str, Any], groups: dict[str, list[Case]]) -> Iterator[str]:
    machine = figures["machine"]
    met = [
        case.ratio(result) >= case.targets[result.contender]
        for cases in groups.values() for case in cases for result in case.results
        if result.samples and result.contender in case.targets
    ]
    yield (f"Measured by `{figures['command']}` with {machine['version']}, on "
           f"{machine['processor']}, {machine['memory']}, Linux {machine['kernel']}.")
    yield f"It met {sum(met)} of {len(met)} targets."
    yield from ["", LEGEND]
    for group, cases in groups.items():
        about = str(importlib.import_module(f"groups.{group}").__doc__).split("\n\n")[0]
        yield from ["", f"### `{group}`", "", about, "", *table(cases)]


def write(json_path: Path, docs: Path) -> None:
    page = docs / "performance.md"
    try:
        figures, text = json.loads(json_path.read_text()), page.read_text()
    except (OSError, ValueError) as error:
        raise Failure(f"--report needs a run's figures and the page for them: {error}") from error
    between = re.search(f"{BEGIN}(.*){END}", text, re.DOTALL)
    if not between:
        raise Failure(f"{page} needs the lines {BEGIN} and {END}, between which the tables go")
    groups: dict[str, list[Case]] = {}
    for fields in figures["cases"]:
        groups.setdefault(fields["group"], []).append(load_case(fields))
    chart.draw(groups.get("c", []), figures["machine"]["processor"], docs / "speed.svg")
    tables = "\n".join(markdown(figures, groups))
    page.write_text(f"{text[:between.start(1)]}\n\n{tables}\n\n{text[between.end(1):]}")
    print(f"Wrote {page} and {docs / 'speed.svg'}")
