"""Each wait is written once, as a generator that yields whenever it has to be tried again.

The sleeps between the tries are Python's own. So they release the GIL, raise KeyboardInterrupt,
can be cancelled under asyncio, and let other greenlets run where gevent has patched time.sleep.
"""

import time
from collections.abc import Iterator

SHORTEST_PAUSE = 20e-6
LONGEST_PAUSE = 5e-3


def _pauses(tries: Iterator[None]) -> Iterator[float]:
    """An eighth of the wait so far: a short wait ends promptly, and a long one costs little."""
    began = time.monotonic()
    for _ in tries:
        yield min(max((time.monotonic() - began) / 8, SHORTEST_PAUSE), LONGEST_PAUSE)


def block(tries: Iterator[None]) -> None:
    for pause in _pauses(tries):
        time.sleep(pause)


async def suspend(tries: Iterator[None]) -> None:
    for pause in _pauses(tries):
        import asyncio  # not at the top, where it would slow the start of every other program

        await asyncio.sleep(pause)
