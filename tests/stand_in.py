"""Plays the replicator's part through the library, so that a binding meets each state at will."""

import ctypes
import time

REPLICATED, LEFT = 1, 2


class State(ctypes.Structure):
    """struct shmbloom_replica_state"""

    _fields_ = [
        *[(field, ctypes.c_uint64) for field in (
            "mode", "seed", "fingerprint", "journal_slots", "head", "awaited", "confirmed",
        )],
        ("others", ctypes.c_uint64 * 4),
    ]


class Replicator:
    """Makes a filter replicated, and so stale, for the length of a `with`."""

    def __init__(self, build_dir, name):
        self.library = ctypes.CDLL(build_dir / "libshmbloom/libshmbloom.so")
        self.filter, self.replica = ctypes.c_void_p(), ctypes.c_void_p()
        assert self.library.shmbloom_open(ctypes.byref(self.filter), name.encode(), 0) == 0
        assert self.library.shmbloom_replica_open(ctypes.byref(self.replica), self.filter) == 0
        self.call("set_mode", REPLICATED)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.library.shmbloom_replica_close(self.replica)
        self.library.shmbloom_close(self.filter)

    def call(self, verb, argument):
        assert getattr(self.library, f"shmbloom_replica_{verb}")(self.replica, argument) == 0

    def be_fresh(self, fresh):
        self.call("renew", ctypes.c_int64(int(time.monotonic() + 3600) * 1000 if fresh else 0))

    def leave(self):
        self.call("set_mode", LEFT)

    def awaited(self):
        state = State()
        self.call("get", ctypes.byref(state))
        return state.awaited

    def confirm(self, position):
        self.call("confirm", ctypes.c_uint64(position))
