"""The tuned back end. Importing it loads the kernels, and compiles them the first time."""

from typing import TYPE_CHECKING

import numpy as np

from hyperboard.game.men import ByColor, by_color
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.share import PACKED_CAPTURES, Share, batch_slices
from hyperboard.runtime.arrays import Words
from hyperboard.runtime.kernels import load
from hyperboard.solver.backends.dense import DenseBackend, DenseBitset, aligned_zeros
from hyperboard.solver.sparse import Runs, SparseBitset

if TYPE_CHECKING:
    from hyperboard.solver.backends import kernels
else:
    kernels = load("hyperboard.solver.backends.kernels")

_NO_BITSET = np.zeros((0, 0), np.uint64)


class NumbaBackend(DenseBackend):
    def __init__(self, shares: ByColor[Share]) -> None:
        super().__init__(shares)
        slice_words = shares.white.layout.slice_words
        self._geometries = by_color(lambda side: kernels.tables.geometry_of(shares[side]))
        self._moves = by_color(lambda side: kernels.tables.moves_of(shares[side]))
        # Room that the kernel works in, made once because fresh memory is slow to touch.
        self._room = aligned_zeros(kernels.tables.ROOM_SLICES, slice_words + 2 * WORD_BITS)
        entries = (2 * batch_slices(shares.white.partition) + 1) * slice_words + WORD_BITS
        self._words, self._bits = np.empty(entries, np.uint32), np.empty(entries, np.uint64)

    def placements(self, side: int, mover: int) -> DenseBitset:
        bitset = self.blank(side, mover)
        cells = bitset.words[: self._shares[mover].position_slots]
        kernels.sets.keep_free(self._geometries[mover], 0, _NO_BITSET, cells)
        return bitset

    def positions(self, bitset: DenseBitset, slots: slice) -> Words:
        cells = np.empty_like(bitset.words[slots])
        kernels.sets.keep_free(self._geometries.white, slots.start, bitset.words, cells)
        return cells

    def include(self, bitset: DenseBitset, cells: SparseBitset) -> None:
        self._change(bitset, cells, True)

    def exclude(self, bitset: DenseBitset, cells: SparseBitset) -> None:
        self._change(bitset, cells, False)

    def take(self, bitset: DenseBitset, cells: SparseBitset) -> SparseBitset:
        had = SparseBitset(cells.side, cells.mover)
        for runs in cells.blocks:
            runs.check(bitset.words.shape[1])
            slots, counts = self._shares[cells.mover].slots_of(runs.slices), runs.counts.copy()
            words, bits = np.empty_like(runs.words), np.empty_like(runs.bits)
            size = kernels.sets.take(bitset.words, slots, counts, *runs[2:], words, bits)
            if 2 * size < len(bits):  # let go of the room
                words, bits = words[:size].copy(), bits[:size].copy()
            if size:
                kept = counts > 0
                had.blocks.append(Runs(runs.slices[kept], counts[kept], words[:size], bits[:size]))
        return had

    def _change(self, bitset: DenseBitset, cells: SparseBitset, adds: bool) -> None:
        for runs in cells.blocks:
            runs.check(bitset.words.shape[1])
            slots = self._shares[cells.mover].slots_of(runs.slices)
            kernels.sets.change(bitset.words, slots, runs.counts, runs.words, runs.bits, adds)

    def predecessors(
        self, frontier: SparseBitset, within: DenseBitset, unless: DenseBitset | None = None
    ) -> SparseBitset:
        blocks = list(frontier.blocks)
        del frontier  # if the caller has let go of it too, it can be freed as it is used
        return self._find(kernels.predecessors.UNMOVED, blocks, within, unless)

    def without_moves(
        self, within: DenseBitset, legal: DenseBitset, in_check: bool | None = None
    ) -> SparseBitset:
        kinds = kernels.predecessors
        candidates = {None: kinds.ALL, True: kinds.IN_CHECK, False: kinds.NOT_IN_CHECK}[in_check]
        return self._find(candidates, [], within, legal)

    def _find(
        self, candidates: int, blocks: list[Runs], within: DenseBitset, unless: DenseBitset | None
    ) -> SparseBitset:
        side, share = within.side, self._shares[within.side]
        found = SparseBitset(side, side)
        if not blocks and candidates == kernels.predecessors.UNMOVED:
            return found
        frontier = kernels.tables.frontier_of(share, blocks)
        passing = _take_passing(share, blocks)
        counts, first = np.zeros_like(share.own), 0
        bitsets = within.words, unless.words if unless else _NO_BITSET
        while first < len(share.own):
            end, size = kernels.predecessors.find(
                self._geometries[side], self._moves[side], frontier, candidates, *bitsets,
                self._room, first, counts, self._words, self._bits,
            )  # fmt: skip
            if size:
                slots = first + counts[first:end].nonzero()[0]
                words, bits = self._words[:size].copy(), self._bits[:size].copy()
                found.blocks.append(Runs(share.own[slots], counts[slots], words, bits))
            first = end
            while passing and passing[-1][0] < first:
                passing.pop()
        return found


def _take_passing(share: Share, blocks: list[Runs]) -> list[tuple[int, Runs]]:
    """Take out the blocks that only their own slots need, each with its last, in falling order."""
    ending, least = share.layout.ending, PACKED_CAPTURES * share.layout.slices
    if ending.index.base_cells < ending.cells:  # the slices with an en passant square come last
        return []
    passing = [runs for runs in blocks if runs.slices[0] >= least]
    blocks[:] = [runs for runs in blocks if runs.slices[0] < least]
    lasts = (int(share.slots_of(runs.slices[-1:])[0]) for runs in passing)
    return sorted(zip(lasts, passing, strict=True), key=lambda pair: -pair[0])
