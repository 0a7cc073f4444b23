"""The library's errors as exceptions, in the library's words."""

import errno

from . import _core

SHOWN_KEY_BYTES = 64


class Error(Exception):
    """A call that could not be done. The message gives the cause and the remedy.

    `code` is the library's error without its sign. The constants name those that a program may
    want to handle.
    """

    __module__ = "shmbloom"

    MISSING = errno.ENOENT
    EXISTS = errno.EEXIST
    DENIED = errno.EACCES
    BUSY = errno.EBUSY
    NO_SPACE = errno.ENOSPC
    TIMED_OUT = errno.ETIMEDOUT
    CONFLICT = _core.CONFLICT
    OTHER_RULE = _core.OTHER_RULE
    EMPTY_SOURCE = _core.EMPTY_SOURCE
    SHORT_SOURCE = _core.SHORT_SOURCE
    OLD_SOURCE = _core.OLD_SOURCE
    BAD_KEY = _core.BAD_KEY

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


def error_for(name: str, code: int, key: bytes | None = None, figures: str = "") -> Error:
    """The C extension calls this too."""
    cause, remedy = _core.explain(code)
    if key is not None:
        cause += f" {key[:SHOWN_KEY_BYTES].decode(errors='replace')!r}"
        cause += "..." if len(key) > SHOWN_KEY_BYTES else ""
    if figures:
        cause += f" ({figures})"
    remedy = _core.respell(remedy).replace("{name}", name)
    return Error(f"{name}: {cause}. {remedy}".rstrip(), code)
