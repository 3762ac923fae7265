"""Kernels that fill and change dense bitsets."""

from typing import Annotated

import numba
import numpy as np

from hyperboard.runtime.arrays import Ints, Numbers, Words
from hyperboard.runtime.kernels import helper, kernel
from hyperboard.runtime.vectors import ZERO, array_at, only_if, popcount
from hyperboard.solver.backends.kernels.tables import Frontier, Geometry


def _run_of(frontier: Frontier, run: int) -> tuple[Numbers, Words]:
    count = frontier.starts[run + 1] - frontier.starts[run]
    words = array_at(frontier.words[run], count, np.uint32)
    return words, array_at(frontier.bits[run], count, np.uint64)


run_of = numba.njit(inline="always")(_run_of)  # a helper cannot return arrays that it was not given


@helper
def free_cells(
    leading: Words, outer: Words, unpacked: np.uint64, word: np.uint64, part: np.uint64
) -> np.uint64:
    """Return a word's cells in which no two men share a square. The arguments are `Geometry`'s."""
    men = ZERO
    for other in range(np.uint64(len(leading))):
        men += popcount(leading[other] | outer[word - part + other])
    return only_if(men == unpacked, ~(leading[part] | outer[word]))


@helper
def fill_free(geometry: Geometry, slot: int, free: Words) -> None:
    """Write a whole slice of them."""
    outer, unpacked, leading = geometry.outer, geometry.unpacked, geometry.leading[slot]
    if len(leading) == 1:  # the same, in a form that the compiler turns into vectors
        led, row = leading[0], geometry.whole_row[0]
        for word in range(len(outer)):
            taken = led | outer[word]
            free[word] = row & ~taken if popcount(taken) == unpacked else ZERO
        return
    for word in range(len(outer)):
        part = np.uint64(geometry.parts[word])
        cells = free_cells(leading, outer, unpacked, np.uint64(word), part)
        free[word] = cells & geometry.whole_row[part]


@kernel
def keep_free(
    geometry: Geometry, first_slot: int, bitset: Annotated[Words, 2], out: Annotated[Words, 2]
) -> None:
    """Write the free cells of some slots: those in `bitset`, or all if that has no slots."""
    for index in range(len(out)):
        fill_free(geometry, first_slot + index, out[index])
        if len(bitset):
            free, cells = out[index], bitset[first_slot + index]
            for word in range(len(free)):
                free[word] &= cells[word]


@kernel
def change(
    bitset: Annotated[Words, 2], slots: Ints, counts: Ints, words: Numbers, bits: Words, adds: bool
) -> None:
    """Add runs to a bitset, or take them out."""
    start, added = ZERO, only_if(adds, ~ZERO)
    for run in range(len(slots)):
        cells, end = bitset[slots[run]], start + np.uint64(counts[run])
        for entry in range(start, end):
            cells[words[entry]] = cells[words[entry]] & ~bits[entry] | bits[entry] & added
        start = end


@kernel
def take(
    bitset: Annotated[Words, 2], slots: Ints, counts: Ints, words: Numbers, bits: Words,
    out_words: Numbers, out_bits: Words,
) -> int:  # fmt: skip
    """Take runs out of a bitset. Write the entries that it had, and count them into `counts`."""
    start = size = ZERO
    for run in range(len(slots)):
        cells, end, first = bitset[slots[run]], start + np.uint64(counts[run]), size
        for entry in range(start, end):
            word = words[entry]
            had = cells[word] & bits[entry]
            cells[word] ^= had
            out_words[size], out_bits[size] = word, had
            size += np.uint64(had != 0)
        start, counts[run] = end, size - first
    return int(np.int64(size))
