"""A bitset in main memory."""

from typing import NamedTuple

import numpy as np

from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.share import Share
from hyperboard.runtime.arrays import Words


class DenseBitset(NamedTuple):
    side: int
    words: Words  # [slot, word]


def aligned_zeros(slots: int, words: int) -> Words:
    """Start on a cache line, as a vector across two is slower. Leave room for one at the end."""
    room = np.zeros(slots * words + 2 * WORD_BITS, np.uint64)
    first = -room.ctypes.data % 64 // room.itemsize
    return room[first : first + slots * words].reshape(slots, words)


def blank_bitset(side: int, share: Share) -> DenseBitset:
    slots = len(share.own if side == share.mover else share.slices)
    return DenseBitset(side, aligned_zeros(slots, share.layout.slice_words))
