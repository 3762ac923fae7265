"""Making, counting, selecting and merging the entries of sparse bitsets."""

from typing import Annotated

import numpy as np

from hyperboard.runtime.arrays import Flags, Ints, Numbers, Words
from hyperboard.runtime.kernels import kernel
from hyperboard.runtime.vectors import ONE, SIXTY_FOUR, ZERO, only_if, popcount


@kernel
def is_sound(counts: Ints, words: Numbers, slice_words: int) -> bool:
    """Say whether the runs add up, and their words lie inside a slice."""
    total, least, highest = 0, 0, np.uint32(0)
    for run in range(len(counts)):
        total, least = total + counts[run], min(least, counts[run])
    for entry in range(len(words)):
        highest = max(highest, words[entry])
    return total == len(words) and least == 0 and bool(highest < slice_words)


@kernel
def count(counts: Ints, bits: Words, weights: Ints) -> int:
    """Count the cells, each with its run's weight."""
    start = total = 0
    for run in range(len(counts)):
        sets, cells = bits[start : start + counts[run]], ZERO
        for entry in range(len(sets)):
            cells += popcount(sets[entry])
        start, total = start + counts[run], total + np.int64(cells) * weights[run]
    return total


@kernel
def copy_runs(
    counts: Ints, words: Numbers, bits: Words, kept: Flags, out_words: Numbers, out_bits: Words
) -> None:
    start = size = ZERO
    for run in range(len(counts)):
        for entry in range(np.uint64(counts[run] * kept[run])):
            out_words[size + entry], out_bits[size + entry] = (
                words[start + entry],
                bits[start + entry],
            )
        start, size = start + np.uint64(counts[run]), size + np.uint64(counts[run] * kept[run])


@kernel
def group(addresses: Ints, slice_words: int, words: Numbers) -> tuple[Ints, Ints]:
    """Write each entry's number in its slice, and return the slices and their counts."""
    slices, counts = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    runs = entry = 0
    while entry < len(words):
        slices[runs], first = addresses[entry] // slice_words, entry
        start = slices[runs] * slice_words
        words[entry], entry = addresses[entry] - start, entry + 1
        while entry < len(words) and 0 <= addresses[entry] - start < slice_words:
            words[entry], entry = addresses[entry] - start, entry + 1
        counts[runs], runs = entry - first, runs + 1
    return slices[:runs].copy(), counts[:runs].copy()


@kernel
def collect(cells: Annotated[Words, 2]) -> tuple[Ints, Numbers, Words]:
    """List the words of some slices that are not zero, and count them by slice."""
    counts = np.zeros(len(cells), np.int64)
    for index in range(len(cells)):
        dense, found = cells[index], 0
        for word in range(len(dense)):
            found += dense[word] != 0
        counts[index] = found
    words, bits = np.empty(counts.sum() + 1, np.uint32), np.empty(counts.sum() + 1, np.uint64)
    size = ZERO
    for index in range(len(cells)):
        dense = cells[index]
        for word in range(len(dense) if counts[index] else 0):
            words[size], bits[size] = word, dense[word]
            size += np.uint64(dense[word] != 0)
    return counts, words[:size], bits[:size]


@kernel
def unite(
    addresses: Ints, bits: Words, others: Ints, other_bits: Words, out: Ints, out_bits: Words
) -> int:
    """Merge two lists of entries that are in order, and return how many that makes."""
    size = at = ZERO
    end = np.uint64(len(others))
    for entry in range(len(addresses)):
        address, cells = addresses[entry], bits[entry]
        while at < end and others[at] < address:
            out[size], out_bits[size] = others[at], other_bits[at]
            size, at = size + ONE, at + ONE
        if at < end and others[at] == address:
            cells, at = cells | other_bits[at], at + ONE
        out[size], out_bits[size], size = address, cells, size + ONE
    for entry in range(at, end):
        out[size], out_bits[size], size = others[entry], other_bits[entry], size + ONE
    return int(np.int64(size))


@kernel
def subtract(
    addresses: Ints, bits: Words, others: Ints, other_bits: Words, out: Ints, out_bits: Words
) -> int:
    """Likewise, write the cells that only the first list has. The second must have some."""
    size = at = ZERO
    last = np.uint64(len(others) - 1)
    for entry in range(len(addresses)):
        address = addresses[entry]
        while at + SIXTY_FOUR < last and others[at + SIXTY_FOUR] < address:
            at += SIXTY_FOUR
        while at < last and others[at] < address:
            at += ONE
        cells = bits[entry] & ~only_if(others[at] == address, other_bits[at])
        out[size], out_bits[size] = address, cells
        size += np.uint64(cells != 0)
    return int(np.int64(size))
