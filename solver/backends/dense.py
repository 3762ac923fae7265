"""A bitset in main memory."""

from typing import NamedTuple

import numpy as np

from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.share import Share
from hyperboard.runtime.arrays import Words


class DenseBitset(NamedTuple):
    side: int
    words: Words  # [slot, word]


def blank_bitset(side: int, share: Share) -> DenseBitset:
    slots = len(share.own if side == share.mover else share.slices)
    room = np.zeros(slots * share.layout.slice_words + WORD_BITS, np.uint64)  # for a last vector
    return DenseBitset(side, room[:-WORD_BITS].reshape(slots, share.layout.slice_words))
