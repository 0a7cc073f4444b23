"""Stand-ins for the replicator and the follower, so that a binding meets each state at will."""

import ctypes
import threading
import time

REPLICATED = 1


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

    def have_adds_wait(self, ms):
        self.call("set_patience", ctypes.c_int64(ms))

    def awaited(self):
        state = State()
        self.call("get", ctypes.byref(state))
        return state.awaited

    def confirm(self, position):
        self.call("confirm", ctypes.c_uint64(position))


class Question(ctypes.Structure):
    """struct shmbloom_question"""

    _fields_ = [
        (field, ctypes.c_uint64) for field in ("number", "doubts", "asked_ms", "asked_wall_ms")
    ]


class Follower:
    """Makes a filter followed, for the length of a `with`. It answers only when it is told to, so a
    row of `commit()` reaches the filter only by way of a confirmation."""

    def __init__(self, build_dir, name, timeout_ms=60000, staleness_ms=0):
        self.library = ctypes.CDLL(build_dir / "libshmbloom/libshmbloom.so")
        self.library.shmbloom_follower_ask.restype = Question
        self.filter, self.follower = ctypes.c_void_p(), ctypes.c_void_p()
        self.log, self.questions = [], 0
        self.thread, self.is_closing = None, False
        options = (ctypes.c_int64 * 6)(staleness_ms, timeout_ms)
        assert self.library.shmbloom_open(ctypes.byref(self.filter), name.encode(), 0) == 0
        opening = self.library.shmbloom_follower_open
        assert opening(ctypes.byref(self.follower), self.filter, options) == 0
        self.answer()
        self.questions = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.is_closing = True
        if self.thread:
            self.library.shmbloom_follower_interrupt(self.follower)
            self.thread.join()
        self.library.shmbloom_follower_close(self.follower)
        self.library.shmbloom_close(self.filter)

    def commit(self, *keys):
        self.log.extend(str(key).encode() for key in keys)

    def is_asked(self, within_ms=60000):
        return self.library.shmbloom_follower_await(self.follower, ctypes.c_int64(within_ms)) == 1

    def answer(self, meanwhile=lambda: None):
        question = self.library.shmbloom_follower_ask(self.follower)
        self.questions += 1
        meanwhile()
        while self.log:
            key = self.log.pop()
            assert self.library.shmbloom_add(self.filter, key, ctypes.c_size_t(len(key))) >= 0
        assert self.library.shmbloom_follower_answer(self.follower, question) == 0

    def doubt(self, reason):
        self.library.shmbloom_follower_doubt(self.follower, reason.encode())

    def keep_answering(self):
        """From now on, answer whenever a checker asks, and never unasked."""

        def run():
            while not self.is_closing:
                if self.is_asked() and not self.is_closing:
                    self.answer()

        self.thread = threading.Thread(target=run)
        self.thread.start()
        return self
