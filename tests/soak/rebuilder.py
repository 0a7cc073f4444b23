"""Rebuilds the soak's filter with the real tool, kills some of the rebuilds, and finds leaks."""

import json
import random
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from table import LANES, LIVE_ROWS
from workers import Failure

ROWS = LIVE_ROWS * len(LANES)
KILLED_SHARE = 0.3
# The journal is small, so that it reaches back to some rebuilds' cut-offs and not to others'.
SETTINGS = ["--error-rate", "1e-4", "--journal", "4096"]


class Rebuilder:
    def __init__(
        self, stack: ExitStack, tool: Path, name: str, source: list[str | Path], seed: int
    ) -> None:
        self.tool, self.name, self.source, self.seed = tool, name, source, seed
        self.twin = f"{name}-twin"
        self.kills = self.growths = self.peak_bytes = 0
        self.usual_seconds = 0.0
        for each in (name, self.twin):
            stack.callback(Path(f"/dev/shm/shmbloom.{each}").unlink, missing_ok=True)
        self.rebuild(name, ROWS)

    def info(self, name: str) -> dict:
        return json.loads(subprocess.check_output([self.tool, "info", name, "--json"]))

    def swaps(self) -> int:
        return self.info(self.name)["rebuilds"] - 1

    def rebuild(
        self, name: str, capacity: int, carry: str = "0", kill_after: float | None = None
    ) -> None:
        command = [
            self.tool, "rebuild", name, *SETTINGS, "--seed", str(self.seed),
            "--capacity", str(capacity), "--carry", carry, "--", *self.source,
        ]
        began = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            try:
                if kill_after is not None:
                    time.sleep(kill_after)
                    process.kill()
                output = process.communicate(timeout=60)[0].decode()
            finally:
                process.kill()
        if kill_after is not None and process.returncode == -signal.SIGKILL:
            self.kills += 1
        elif process.returncode:
            raise Failure(f"a rebuild ended with status {process.returncode}: {output}")
        elif kill_after is None:
            self.usual_seconds = time.monotonic() - began

    def take_turn(self, chance: random.Random) -> None:
        """Most capacities are tight, so that the rebuild or the workers must then add a layer."""
        self.rebuild(
            self.name, int(ROWS * chance.uniform(0.8, 1.2)), chance.choice(["0", "0", "20ms"]),
            chance.uniform(0, self.usual_seconds) if chance.random() < KILLED_SHARE else None,
        )
        before = self.info(self.name)
        time.sleep(chance.uniform(0, 0.03))
        after = self.info(self.name)
        self.growths += len(after["layers"]) > len(before["layers"])
        self.peak_bytes = max(self.peak_bytes, after["segment_bytes"])

    def leaked_bytes(self) -> int:
        """With no adds going on: what a rebuild leaves beyond a filter that has no past."""
        for name in (self.name, self.twin):
            self.rebuild(name, 2 * ROWS)
        return self.info(self.name)["segment_bytes"] - self.info(self.twin)["segment_bytes"]

    def filters_strangers(self) -> bool:
        """A filter that said "maybe" to everything would pass all the rest."""
        strangers = "".join(f"stranger-{number}\n" for number in range(1000)).encode()
        command = [self.tool, "check", self.name, "--count"]
        return int(subprocess.run(command, input=strangers, capture_output=True).stdout) < 100
