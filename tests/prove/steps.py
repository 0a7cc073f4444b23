"""The contents of steps.toml, and where the source is."""

import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

_TABLE = tomllib.loads((HERE / "steps.toml").read_text())
SCENARIOS: dict[str, dict[str, int | str]] = _TABLE["scenarios"]
STEPS: dict[str, dict[str, Any]] = _TABLE["steps"]


def steps_with(field: str) -> list[str]:
    return [name for name, step in STEPS.items() if field in step]
