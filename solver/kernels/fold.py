"""Putting the passes under the fifty-move rule together. See `solver/fold.py`."""

from typing import Annotated

import numpy as np

from hyperboard.game.changes import CELL_SHIFT, CLOCK_SHIFT
from hyperboard.game.values import DRAW
from hyperboard.runtime.arrays import Codes, Ints, Numbers
from hyperboard.runtime.kernels import inline_helper, kernel
from hyperboard.runtime.vectors import ONE, ZERO, array_at, lowest_bit

# The columns of `lists`. A row begins as for `values.fill`. Then come the clock at which its mate
# is too late, and whether that follows from the mate's plies, so that it is no change by itself.
_ADDRESSES, _BITS, _SIZE, _MATE, _CLOCK, _IS_PLAIN = range(6)


@inline_helper
def _cell(first: np.uint64, bits: np.uint64, stride: np.uint64, codes: Codes) -> np.uint64:
    """Stay inside the arrays, even if a bit has flipped."""
    return min(first + lowest_bit(bits) * stride, np.uint64(len(codes) - 1))


@kernel
def fold(
    lists: Annotated[Ints, 2], start: int, firsts: Ints, stride: int, codes: Codes, ends: Numbers
) -> Ints:
    """Put one slice's quickest mates into `codes`, and return its changes.

    `lists` has the slowest mates first, and is moved past the slice. `start` is the slice's
    address, `firsts` has each word's first cell, and `stride` is the distance of its cells.
    """
    words, step = np.uint64(len(firsts)), np.uint64(stride)
    ends[:] = 0
    for one in range(len(lists)):
        addresses = array_at(lists[one, _ADDRESSES], lists[one, _SIZE], np.int64)
        sets = array_at(lists[one, _BITS], lists[one, _SIZE], np.uint64)
        entry, end, is_plain = ZERO, np.uint64(len(sets)), lists[one, _IS_PLAIN] != 0
        while entry < end and np.uint64(addresses[entry] - start) < words:
            first, bits = np.uint64(firsts[np.uint64(addresses[entry] - start)]), sets[entry]
            while bits:
                cell = _cell(first, bits, step, codes)
                ends[cell] += np.uint32((ends[cell] != 0) | (not is_plain))
                bits &= bits - ONE
            entry += ONE
    total = np.uint32(0)
    for place in range(len(ends)):
        total += ends[place]
        ends[place] = total
    changes = np.empty(total + 1, np.int64)  # with a place for what a flipped bit may add
    for one in range(len(lists)):
        addresses = array_at(lists[one, _ADDRESSES], lists[one, _SIZE], np.int64)
        sets = array_at(lists[one, _BITS], lists[one, _SIZE], np.uint64)
        entry, end, is_plain = ZERO, np.uint64(len(sets)), lists[one, _IS_PLAIN] != 0
        mate, clock = np.uint16(lists[one, _MATE]), lists[one, _CLOCK] << CLOCK_SHIFT
        while entry < end and np.uint64(addresses[entry] - start) < words:
            first, bits = np.uint64(firsts[np.uint64(addresses[entry] - start)]), sets[entry]
            while bits:
                cell = _cell(first, bits, step, codes)
                slower, codes[cell] = max(codes[cell], np.uint16(DRAW)), mate
                if slower > DRAW or not is_plain:
                    ends[cell] -= np.uint32(1)
                    changes[min(ends[cell], total)] = np.int64(cell) << CELL_SHIFT | clock | slower
                bits &= bits - ONE
            entry += ONE
        used = np.int64(entry)
        lists[one, _ADDRESSES] += 8 * used
        lists[one, _BITS] += 8 * used
        lists[one, _SIZE] -= used
    return changes[:total]
