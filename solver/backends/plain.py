"""The plain back end: every move is a literal shift of a whole dense tensor."""

from collections import Counter

import numpy as np

from hyperboard.game.men import ByColor, by_color
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.share import Share, batch_slices
from hyperboard.runtime.arrays import Ints, Words
from hyperboard.solver.backends.dense import DenseBackend, DenseBitset
from hyperboard.solver.sparse import SparseBitset, runs_of_dense


class NumpyBackend(DenseBackend):
    def __init__(self, shares: ByColor[Share]) -> None:
        super().__init__(shares)
        self._movers = by_color(lambda side: _Mover(shares[side]))

    def placements(self, side: int, mover: int) -> DenseBitset:
        bitset, free = self.blank(side, mover), self._movers[mover].free
        bitset.words[: len(free)] = free[: len(bitset.words)]
        return bitset

    def include(self, bitset: DenseBitset, cells: SparseBitset) -> None:
        bitset.words[:] |= self._dense(cells, len(bitset.words))

    def exclude(self, bitset: DenseBitset, cells: SparseBitset) -> None:
        bitset.words[:] &= ~self._dense(cells, len(bitset.words))

    def take(self, bitset: DenseBitset, cells: SparseBitset) -> SparseBitset:
        if not cells.blocks:
            return cells
        had = self._kept(self._dense(cells, len(self._shares[cells.mover].own)), bitset, None)
        self.exclude(bitset, had)
        return had

    def predecessors(
        self, frontier: SparseBitset, within: DenseBitset, unless: DenseBitset | None = None
    ) -> SparseBitset:
        if not frontier.blocks:
            return SparseBitset(within.side, within.side)
        mover = self._movers[within.side]
        reaching = mover.moves_into(self._dense(frontier, len(mover.share.slices)))
        return self._kept(reaching, within, unless)

    def without_moves(
        self, within: DenseBitset, legal: DenseBitset, in_check: bool | None = None
    ) -> SparseBitset:
        own = len(self._movers[within.side].share.own)
        cells = within.words[:own]
        if in_check is not None:
            cells = cells & (~legal.words[:own] if in_check else legal.words[:own])
        return self._kept(cells, within, legal)

    def positions(self, bitset: DenseBitset, slots: slice) -> Words:
        return bitset.words[slots] & self._movers.white.free[slots]

    def _kept(self, cells: Words, within: DenseBitset, unless: DenseBitset | None) -> SparseBitset:
        mover = self._movers[within.side]
        cells = cells & mover.free[: len(cells)] & within.words[: len(cells)]
        if unless:
            cells &= ~mover.moves_into(unless.words)
        blocks = [runs_of_dense(mover.share.own, cells)] if cells.any() else []
        return SparseBitset(within.side, within.side, blocks)

    def _dense(self, sparse: SparseBitset, slots: int) -> Words:
        share = self._movers[sparse.mover].share
        cells = np.zeros((slots, share.layout.slice_words), np.uint64)
        for slices, counts, words, bits in sparse.blocks:
            np.bitwise_or.at(cells, (np.repeat(share.slots_of(slices), counts), words), bits)
        return cells


class _Mover:
    """One side's moves in its share. Cells are [slot, word]."""

    def __init__(self, share: Share) -> None:
        self.share, self._layout = share, (layout := share.layout)
        # The cells in which no two men share a square. It is the mask for slides on every axis.
        taken = layout.leading_men(share.slices[: share.position_slots])[:, None] | layout.outer_men
        men = np.bitwise_count(taken).sum(axis=2, keepdims=True)
        free = (men == len(layout.leading + layout.outer)) * (~taken & layout.whole_row)
        self.free: Words = free.reshape(-1, layout.slice_words)

    def moves_into(self, target: Words) -> Words:
        """Return the own cells from which a move leads into `target`."""
        found = self._follow_links(target)
        for axis, (east, north, slides) in self.share.shifts:
            ray, free = target[self.share.bases], self.free[: len(found)]
            while axis in self._layout.inner and ray.any():
                ray = self._shifted_back(ray, axis, east, north) & free
                found |= ray
                if not slides:
                    break
        return found

    def _shifted_back(self, cells: Words, axis: int, east: int, north: int) -> Words:
        """Return the cells from which this one step of an inner axis's man leads into `cells`."""
        board = self._layout.ending.board
        targets = board.neighbours(east, north)
        if axis == self._layout.packed:
            return self._bits_from(targets, cells)
        origins = np.flatnonzero(targets >= 0)
        lines = cells.reshape(-1, board.squares, self._layout.stride_words(axis))
        shifted = np.zeros_like(lines)
        shifted[:, origins] = lines[:, targets[origins]]
        return shifted.reshape(cells.shape)

    def _follow_links(self, target: Words) -> Words:
        links, size = self.share.links, batch_slices(self.share.partition)
        found = np.zeros_like(self.free[: len(self.share.own)])
        for symmetry in np.unique(links.symmetry).tolist():
            seen = self._seen_through(symmetry, target)
            chosen = np.flatnonzero(links.symmetry == symmetry)
            for batch in np.array_split(chosen, len(chosen) // size + 1):
                between = links.between[batch, None]
                clear = ~(self._layout.outer_men & between).any(axis=2, keepdims=True)
                unblocked = (clear * ~between).reshape(-1, self._layout.slice_words)
                np.bitwise_or.at(found, links.origin[batch], seen[links.target[batch]] & unblocked)
        return found

    def _seen_through(self, symmetry: int, cells: Words) -> Words:
        """Return the cells whose inner men the symmetry maps into `cells`."""
        layout, image = self._layout, self._layout.ending.board.symmetries[symmetry]
        tensor = cells.reshape(len(cells), *[len(image)] * len(layout.outer), layout.parts)
        for axis in range(1, tensor.ndim - 1):
            tensor = tensor.take(image, axis)
        return self._bits_from(layout.packed_images[symmetry], tensor.reshape(cells.shape))

    def _bits_from(self, sources: Ints, cells: Words) -> Words:
        """Give bit n of each row what bit `sources[n]` has, or nothing if that is -1."""
        masks: Counter[tuple[int, int, int]] = Counter()  # bits that move alike move together
        for target in np.flatnonzero(sources >= 0).tolist():
            to, bit = divmod(target, WORD_BITS)
            part, old_bit = divmod(int(sources[target]), WORD_BITS)
            masks[part, to, old_bit - bit] |= 1 << bit
        rows: Words = cells.reshape(-1, self._layout.parts)
        moved = np.zeros_like(rows)
        for (part, to, distance), mask in masks.items():
            words = rows[:, part]
            moved[:, to] |= (words >> distance if distance > 0 else words << -distance) & mask
        return moved.reshape(cells.shape)
