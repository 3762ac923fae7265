"""Names for the array types that cross module borders."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Words: TypeAlias = NDArray[np.uint64]
Numbers: TypeAlias = NDArray[np.uint32]  # of words within a slice
Codes: TypeAlias = NDArray[np.uint16]  # values of positions, see `values`
Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]


def starts_of(counts: Array) -> Ints:
    """Return where consecutive runs of these lengths start, and last where they end."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def members(starts: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """List the members of some groups, given where each group starts.

    Returns for each member its group's index in `groups`, and its own number.
    """
    counts = starts[groups + 1] - starts[groups]
    rows = np.repeat(np.arange(len(groups)), counts)
    return rows, np.arange(len(rows)) + (starts[groups] - np.cumsum(counts) + counts)[rows]


def distinct(numbers: Ints) -> Ints:
    """Return the different numbers in order. Sorting is many times faster than `np.unique`."""
    ordered = np.sort(numbers, axis=None)
    return ordered[np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))]
