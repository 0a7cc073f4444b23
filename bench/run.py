"""Time shmbloom beside its peers. Each file in groups/ has `run(context)`, which yields cases."""

import argparse
import importlib
import json
import platform
import re
import subprocess
import tempfile
from dataclasses import asdict
from pathlib import Path

from model import Case, Context, Result

GROUPS = sorted(path.stem for path in (Path(__file__).parent / "groups").glob("*.py"))


def describe(case: Case, result: Result) -> str:
    if not result.samples:
        return f"skipped: {result.skipped}"
    text = f"{result.median:>12,.{2 if result.median < 100 else 0}f} ±{result.spread:<4.0%}"
    text += f" {result.error_rate:>8.3%}" if result.error_rate is not None else " " * 9
    text += f" {result.bits_per_key:>5.1f} bits" if result.bits_per_key else " " * 11
    if result is not case.results[0]:
        text += f"  we are {case.ratio(result):.2f}x"
    if target := case.targets.get(result.contender):
        text += f" (target {target:g}x: {'met' if case.ratio(result) >= target else 'MISSED'})"
    return text


def machine(context: Context) -> dict[str, str]:
    cpus = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    version = subprocess.run([context.tool, "--version"], capture_output=True, text=True).stdout
    return {
        "processor": f"{len(cpus)} x {cpus[0]}" if cpus else platform.machine(),
        "kernel": platform.release(),
        "version": version.strip(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--quick", action="store_true", help="smaller sizes and fewer rounds")
    parser.add_argument("--json", type=Path, help="where to write (default: BUILD/bench.json)")
    parser.add_argument("--build-dir", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no group is named {unknown.pop()}; there are {', '.join(GROUPS)}")

    cases = []
    with tempfile.TemporaryDirectory(prefix="shmbloom-bench-") as scratch:
        context = Context(arguments.build_dir.resolve(), Path(scratch), arguments.quick)
        for group in arguments.groups or GROUPS:
            for case in importlib.import_module(f"groups.{group}").run(context):
                print(f"{group}: {case.work}; {case.workload} ({case.unit})")
                for result in case.results:
                    print(f"  {result.contender:<30}{describe(case, result)}", flush=True)
                cases.append({"group": group, **asdict(case)})
        output = arguments.json or context.build_dir / "bench.json"
        output.write_text(json.dumps({"machine": machine(context), "cases": cases}, indent=1))
    print(f"Wrote {output}")


if __name__ == "__main__":
    main()
