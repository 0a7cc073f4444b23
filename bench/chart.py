"""The README's chart: the time per key of each filter, at one workload of the group c."""

import subprocess
from pathlib import Path

from model import OURS, Case, Failure, Keys, figure
from peers import BOOST, GUAVA, LIBBLOOM

USUAL_WORKLOAD = str(Keys(10_000_000))
PANELS = ["batch check", "check", "rebuild", "add"]
CONTENDERS = [OURS, BOOST, LIBBLOOM, GUAVA]
OUR_COLOUR, PEER_COLOUR = 0x1F6FEB, 0xAEB6BF

PAGE = """
set encoding utf8
set terminal svg size 820,380 font 'sans-serif,14' noenhanced background '#ffffff'
unset key; unset xtics
set border 2 linecolor '#aeb6bf'
set ytics scale 0 nomirror textcolor '#1f2328'
set style fill solid noborder
set label 1 {footer} at screen 0.5, 0.04 center font ',11' textcolor '#57606a'
set multiplot layout 2,2 title {title} font ',15' margins 0.14,0.98,0.11,0.81 spacing 0.14,0.13
"""
PANEL = """
$bars << END
{bars}
END
set title {title} offset 0,-0.7
plot [0:{right}] [{bottom}:-0.6] \\
    $bars using ($2/2):0:($2/2):(0.35):3:ytic(1) with boxxyerror linecolor rgb variable, \\
    $bars using 2:0:(strcol(4)) with labels left offset 0.5,0
unset label 1
"""


def quoted(text: str) -> str:
    return "'" + " ".join(text.split()).replace("'", "''") + "'"


def panel(case: Case) -> str:
    shown = [r for name in CONTENDERS for r in case.results if r.contender == name and r.samples]
    bars = "\n".join(
        f'"{r.contender}" {r.median} {OUR_COLOUR if r.contender == OURS else PEER_COLOUR} '
        f'"{figure(r.median)}"'
        for r in shown
    )
    right = 1.2 * max(result.median for result in shown)
    return PANEL.format(bars=bars, title=quoted(case.title), right=right, bottom=len(shown) - 0.4)


def draw(cases: list[Case], processor: str, path: Path) -> None:
    cases = [case for case in cases if case.work in PANELS]
    if not cases:
        raise Failure("the chart needs a run that includes the group c")
    workloads = [case.workload for case in cases]
    workload = USUAL_WORKLOAD if USUAL_WORKLOAD in workloads else workloads[0]
    first = {case.work: case for case in reversed(cases) if case.workload == workload}
    chosen = [first[work] for work in PANELS if work in first]
    accuracy = "; ".join(
        f"{result.contender} {result.error_rate:.2%}, {result.bits_per_key:.1f}"
        for result in chosen[0].results if result.contender in CONTENDERS and result.samples
    )
    script = PAGE.format(
        title=quoted(f"Nanoseconds per key (shorter is faster): {workload}, {processor}"),
        footer=quoted(f"Error rate and bits per key: {accuracy}"),
    ) + "".join(map(panel, chosen)) + "unset multiplot\n"
    try:
        path.write_bytes(subprocess.check_output(["gnuplot"], input=script.encode()))
    except (OSError, subprocess.CalledProcessError) as error:
        raise Failure(f"gnuplot could not draw the chart: {error}") from error
