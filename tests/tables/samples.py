"""The library's table of options, and a sample of each, which the tool, PHP and Lua all try."""

import ctypes
import os
from pathlib import Path
from typing import NamedTuple

C, TOOL, PHP = range(3)
TAKEN_BY_CREATE = 1 | 2 | 4
COLLATION = Path(__file__).resolve().parents[1] / "fixtures/ascii_ci.collation"


class Sample(NamedTuple):
    """Values are as the tool writes them; `php` and `lua` give the good one, where that differs."""

    good: str
    bad: str | None
    shown: dict  # what `info --json` then has
    php: str | None = None
    lua: str | None = None
    in_window: bool = False


def window(**fields):
    return {"window": {"seconds": 60, "slices": 2, "refresh": True, **fields}}


# By the option's name in C. A flag is "true". Those of rebuild alone are tested by what they do.
SAMPLES = {
    "capacity": Sample("5000", "100000000001", {"capacity": 5000}),
    "error_rate": Sample("0.002", "0.6", {"error_rate": 0.002}),
    "kind": Sample("counting", "big", {"kind": "counting"}),
    "window_ms": Sample("90s", "0", window(seconds=90), php="90", lua="90000"),
    "slices": Sample("3", "13", window(slices=3), in_window=True),
    "no_refresh": Sample("true", None, window(refresh=False), in_window=True),
    "max_bytes": Sample("4000000", "0", {"max_bytes": 4000000}),
    "owner": Sample(str(os.geteuid()), "", {"uid": os.geteuid()}, lua=f"'{os.geteuid()}'"),
    "group": Sample(str(os.getegid()), "", {"gid": os.getegid()}, lua=f"'{os.getegid()}'"),
    "mode": Sample("0640", "0777", {"mode": "0640"}, lua="'0640'"),
    "fold_case": Sample("true", None, {"fold_case": True, "key_rule": "fold-case"}),
    "key_rule": Sample("uuid", "text", {"key_rule": "uuid"}),
    "collation": Sample(str(COLLATION), "", {"key_rule": "collation", "collation": "ascii_ci"}),
    "seed": Sample("7", None, {}),  # info keeps it secret
    "journal_slots": Sample("8192", "268435457", {"journal_slots": 8192}),
}


def literal(text):
    """A value of the tool's as PHP and Lua write it."""
    return text if text == "true" or text[:1].isdigit() else f"'{text}'"


class Option(ctypes.Structure):
    """The start of struct shmbloom_option."""

    _fields_ = [("names", ctypes.c_char_p * 3), ("type", ctypes.c_uint), ("groups", ctypes.c_uint)]

    def name(self, spelling):
        return self.names[spelling] and self.names[spelling].decode()


class Message(ctypes.Structure):
    _fields_ = [("text", ctypes.c_char * 512)]


class Table:
    def __init__(self, build_dir):
        self.library = ctypes.CDLL(str(Path(build_dir) / "libshmbloom/libshmbloom.so"))
        self.library.shmbloom_option_at.restype = ctypes.POINTER(Option)
        self.library.shmbloom_option_limits.restype = Message
        self.library.shmbloom_remedy.restype = Message
        self.library.shmbloom_strerror.restype = ctypes.c_char_p
        self.options = []
        while option := self.library.shmbloom_option_at(ctypes.c_size_t(len(self.options))):
            self.options.append(option.contents)

    def __getitem__(self, c_name):
        [option] = [option for option in self.options if option.name(C) == c_name]
        return option

    def limits(self, c_name):
        return self.library.shmbloom_option_limits(ctypes.byref(self[c_name])).text.decode()

    def strerror(self, error):
        return self.library.shmbloom_strerror(error).decode()

    def remedy(self, error, name, spelling):
        return self.library.shmbloom_remedy(error, name.encode(), spelling).text.decode()
