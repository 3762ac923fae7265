"""A bitset in main memory."""

from typing import NamedTuple

import numpy as np

from hyperboard.game.men import ByColor
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.share import Share
from hyperboard.runtime.arrays import Words
from hyperboard.solver.backends.interface import Backend
from hyperboard.solver.sparse import SparseBitset


class DenseBitset(NamedTuple):
    side: int
    words: Words  # [slot, word]


def aligned_zeros(slots: int, words: int) -> Words:
    """Start on a cache line, as a vector across two is slower. Leave room for one at the end."""
    room = np.zeros(slots * words + 2 * WORD_BITS, np.uint64)
    first = -room.ctypes.data % 64 // room.itemsize
    return room[first : first + slots * words].reshape(slots, words)


class DenseBackend(Backend[DenseBitset, SparseBitset]):
    """What back ends have in common whose bitsets lie in main memory."""

    def __init__(self, shares: ByColor[Share]) -> None:
        self._shares = shares

    def blank(self, side: int, mover: int) -> DenseBitset:
        share = self._shares[mover]
        slots = len(share.own if side == mover else share.slices)
        return DenseBitset(side, aligned_zeros(slots, share.layout.slice_words))

    def copy(self, bitset: DenseBitset, into: DenseBitset | None = None) -> DenseBitset:
        into = into or DenseBitset(bitset.side, aligned_zeros(*bitset.words.shape))
        into.words[:] = bitset.words
        return into
