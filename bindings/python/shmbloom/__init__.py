"""Bloom filters that all processes of a host share. "Absent" is never wrong."""

from ._core import VERSION, names
from ._errors import Error
from ._filter import Answer, Filter
from ._keys import Key

__all__ = ["Answer", "Error", "Filter", "Key", "names"]
__version__ = VERSION
