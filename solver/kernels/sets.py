"""Kernels that turn one form of a set into another."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from hyperboard.layouts.arrays import Codes, Ints, Words
from hyperboard.layouts.values import DRAW
from hyperboard.runtime.kernels import kernel
from hyperboard.solver.kernels.bits import ONE, blend
from hyperboard.solver.primitives import Runs


@kernel
def include(plane: Annotated[Words, 2], runs: Runs) -> None:
    start = 0
    for run in range(len(runs.slots)):
        stop = start + runs.counts[run]
        cells, words, bits = plane[runs.slots[run]], runs.words[start:stop], runs.bits[start:stop]
        for entry in range(len(words)):
            cells[words[entry]] |= bits[entry]
        start = stop


@kernel
def exclude(plane: Annotated[Words, 2], runs: Runs) -> None:
    start = 0
    for run in range(len(runs.slots)):
        stop = start + runs.counts[run]
        cells, words, bits = plane[runs.slots[run]], runs.words[start:stop], runs.bits[start:stop]
        for entry in range(len(words)):
            cells[words[entry]] &= ~bits[entry]
        start = stop


@kernel
def pack(
    cells: Ints, zeros: Annotated[Words, 2], counts: Ints, words: NDArray[np.uint32], bits: Words
) -> int:
    """Turn bit numbers into entries, count those of each slice, and return the total."""
    flat = zeros.reshape(-1)
    for cell in cells:
        flat[np.uint64(cell >> 6)] |= ONE << np.uint64(cell & 63)
    size = np.uint64(0)
    for row in range(len(zeros)):
        first, marked = size, zeros[row]
        for word in range(len(marked)):
            words[size], bits[size] = word, marked[word]
            size += np.uint64(marked[word] != 0)
            marked[word] = 0
        counts[row] = size - first
    return int(size)


@kernel
def paint(
    drawn: Annotated[Words, 2], first_slot: int, runs: Runs, codes: Codes, squares: int, out: Codes
) -> None:
    """Write the values of a batch of slices into `out`, which has 64 cells to spare."""
    slice_words = drawn.shape[1]
    starts = np.cumsum(runs.counts) - runs.counts
    order = np.argsort(runs.slots)  # one slice at a time stays in cache
    done = 0
    for row in range(len(drawn)):
        cells = out[row * slice_words * squares :]
        cells[: slice_words * squares] = 0
        for word in range(slice_words):
            blend(cells, word * squares, drawn[row, word], np.uint16(DRAW))
        while done < len(order) and runs.slots[order[done]] == first_slot + row:
            run = order[done]
            for entry in range(starts[run], starts[run] + runs.counts[run]):
                blend(cells, runs.words[entry] * squares, runs.bits[entry], codes[run])
            done += 1
