"""The soak's stand-in for a database: a file that says which keys the filter must hold.

Each lane has one writer at a time, which adds its next batch of rows and then commits them by
raising a count. Only a lane's latest LIVE_ROWS exist, so memory stays bounded. A rebuild reads the
table once it has begun, and takes the batch in flight too; every later row can survive the swap
only by being carried. worker.c has the same layout and rules.
"""

import ctypes
import mmap
import random
from dataclasses import dataclass
from pathlib import Path

LANES = ("C", "C, never killed", "PHP", "nginx")
LIVE_ROWS = 20_000
BATCH_ROWS = 16
RUN_ROWS = 256


class Lane(ctypes.Structure):
    _fields_ = [
        (field, ctypes.c_uint64) for field in ("committed", "checks", "absent", "unknown")
    ]


class Layout(ctypes.Structure):
    _fields_ = [
        *[(field, ctypes.c_uint64) for field in ("lane_count", "live_rows", "batch_rows")],
        ("lanes", Lane * len(LANES)),
    ]


@dataclass
class Run:
    """Consecutive rows of one lane."""

    lane: int
    first_row: int
    rows: int

    def __str__(self) -> str:
        """Its keys, as FIRST,LAST,STEP."""
        first = self.first_row * len(LANES) + self.lane
        return f"{first},{first + (self.rows - 1) * len(LANES)},{len(LANES)}"


class Table:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.write_bytes(Layout(len(LANES), LIVE_ROWS, BATCH_ROWS))
        with open(path, "r+b") as file:
            self.lanes = Layout.from_buffer(mmap.mmap(file.fileno(), 0)).lanes
        for lane in self.lanes:
            lane.committed = LIVE_ROWS

    def next_batch(self, lane: int) -> Run:
        return Run(lane, self.lanes[lane].committed, BATCH_ROWS)

    def pick_run(self, chance: random.Random) -> Run:
        """Half are a lane's newest rows, which a swap is likeliest to lose."""
        lane = chance.randrange(len(LANES))
        age = chance.choice([0, chance.randrange(LIVE_ROWS - RUN_ROWS)])
        return Run(lane, self.lanes[lane].committed - age - RUN_ROWS, RUN_ROWS)

    def still_holds(self, run: Run) -> bool:
        return run.first_row + LIVE_ROWS >= self.lanes[run.lane].committed
