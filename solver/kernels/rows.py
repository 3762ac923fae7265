"""Which cells a word of a slice holds."""

import numpy as np

from hyperboard.runtime.arrays import Words
from hyperboard.runtime.kernels import helper
from hyperboard.solver.kernels.bits import ZERO, only_if, popcount


@helper
def free_cells(
    leading: Words, outer: Words, unpacked: np.uint64, word: np.uint64, part: np.uint64
) -> np.uint64:
    """Return those in which no two men share a square. The arguments are `Geometry`'s."""
    men = ZERO
    for other in range(np.uint64(len(leading))):
        men += popcount(leading[other] | outer[word - part + other])
    return only_if(men == unpacked, ~(leading[part] | outer[word]))


@helper
def first_cell(word: int | np.int64, parts: int, row_cells: int) -> int | np.int64:
    """Return the number of the first, where each row's cells follow the last row's."""
    if parts == 1:
        return word * row_cells
    return word // parts * row_cells + word % parts * 64
