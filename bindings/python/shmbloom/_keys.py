"""Turning a caller's iterable into batches that the C extension reads."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, SupportsIndex, TypeAlias

Key: TypeAlias = str | bytes | SupportsIndex
Batch: TypeAlias = tuple[Key, ...] | memoryview
Source: TypeAlias = Iterable[Key] | Callable[[], Iterable[Key]]

NATIVE_INTEGERS = frozenset("bhilqnBHILQN")
SOURCE_BATCH_KEYS = 4096


def _integer_buffer(keys: Any) -> memoryview | None:
    """Refuses a single key too, which would pass for its characters or its bytes."""
    if isinstance(keys, (list, tuple)):
        return None
    if isinstance(keys, (str, bytes, bytearray)):
        raise TypeError(f"expected an iterable of keys, not one {type(keys).__name__}")
    try:
        view = memoryview(keys)
    except (TypeError, ValueError, BufferError):
        return None
    return view if view.ndim == 1 and view.format in NATIVE_INTEGERS else None


def gather(keys: Iterable[Key]) -> Batch:
    """Every key is in hand before the first is checked. The misses share one confirmation, which
    would not cover a row that a generator came upon later."""
    view = _integer_buffer(keys)
    return tuple(keys) if view is None else view


def _is_text(line: str | bytes) -> bool:
    """One binary key in 256 ends in a newline by chance. Hardly any is also printable UTF-8."""
    text = line if isinstance(line, str) else line.decode(errors="surrogateescape")
    text = text.rstrip("\r\n").replace("\t", " ")
    return bool(text) and text.isprintable()


def refuse_lines(batch: Batch, even_one: bool = False) -> Batch:
    """The lines of a file keep their endings. Stored so, none of them would match a lookup."""
    lines, others = [], 0
    for key in islice(batch, SOURCE_BATCH_KEYS):
        if isinstance(key, (str, bytes)) and key[-1:] == ("\n" if isinstance(key, str) else b"\n"):
            lines.append(key)
        elif (others := others + 1) > 1:  # the last line may have no ending
            return batch
    if len(lines) >= (1 if even_one else 2) and any(map(_is_text, lines)):
        raise ValueError(
            "the keys end in line endings, so lookups would not match: "
            'give (line.rstrip("\\r\\n") for line in file)'
        )
    return batch


def read_source(source: Source) -> Iterator[Batch]:
    """As a generator, this calls the source only once the rebuild asks for keys."""
    keys = source() if callable(source) else source
    if (view := _integer_buffer(keys)) is not None:
        yield view
        return
    iterator = iter(keys)
    batch = refuse_lines(tuple(islice(iterator, SOURCE_BATCH_KEYS)), even_one=True)
    while batch:
        yield batch
        batch = tuple(islice(iterator, SOURCE_BATCH_KEYS))
