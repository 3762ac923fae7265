"""The plain back end: every move is a literal shift of a whole dense tensor."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from hyperboard.game.values import DRAW
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.shifts import Links, Shift
from hyperboard.runtime.arrays import Codes, Flags, Ints, Words
from hyperboard.runtime.world import World
from hyperboard.solver.host import Front, HostBackend, Plane
from hyperboard.solver.primitives import Grid, Runs


class NumpyBackend(HostBackend):
    def __init__(self, layout: Layout, world: World) -> None:
        super().__init__(layout, world)
        self._shifts: dict[int, list[Shift]] = {}  # along the axes inside a slice, by side
        # The cells in which no two men share a square. It is the mask for slides on every axis.
        taken = self._leading[:, None] | self._outer  # [slot, row, part]
        apart = np.bitwise_count(taken).sum(axis=2, keepdims=True) == self._unpacked
        self._free: Words = (apart * (~taken & layout.whole_row)).reshape(-1, layout.slice_words)

    def load(self, side: int, shifts: Sequence[Shift]) -> None:
        super().load(side, shifts)
        self._shifts[side] = [shift for shift in shifts if shift.axis in self.layout.inner]

    def predecessors(self, front: Front, within: Plane, unless: Plane | None = None) -> Front:
        if not len(front.data.slots):
            return self.front(within.side)
        return self._kept(self._moves_into(front.side, self._dense(front)), within, unless)

    def cornered(self, front: Front, within: Plane, unless: Plane) -> Front:
        return self._kept(self._dense(front)[: len(self._own)], within, unless)

    def exclude(self, plane: Plane, front: Front) -> None:
        plane.data &= ~self._dense(front)

    def _kept(self, cells: Words, within: Plane, unless: Plane | None) -> Front:
        cells &= self._free & within.data[: len(self._own)]
        cells[~self._in_focus] = 0
        if unless is not None:
            cells &= ~self._moves_into(unless.side, unless.data)
        return Front(within.side, self._sparse(range(len(cells)), cells))

    def _moves_into(self, side: int, target: Words) -> Words:
        """Return the cells from which the other side has a move into `target`."""
        found = self._follow(self._halos[side].links, target)
        for axis, (east, north, slides) in self._shifts[1 - side]:
            ray = target[self._homes]
            while (ray := self._shifted_back(ray, axis, east, north) & self._free).any():
                found |= ray
                if not slides:
                    break
        return found

    def _shifted_back(self, cells: Words, axis: int, east: int, north: int) -> Words:
        """Return the cells from which this one step of an inner axis's man leads into `cells`."""
        board = self.layout.ending.board
        targets = board.neighbours(east, north)
        if axis == self.layout.packed:
            return self._bits_from(targets, cells)
        origins = np.flatnonzero(targets >= 0)
        lines = cells.reshape(-1, board.squares, self.layout.stride_words(axis))
        shifted = np.zeros_like(lines)
        shifted[:, origins] = lines[:, targets[origins]]
        return shifted.reshape(cells.shape)

    def _follow(self, links: Links, target: Words) -> Words:
        """Return the cells from which a move along a leading axis leads into `target`."""
        found = np.zeros_like(self._free)
        for symmetry in np.unique(links.symmetry).tolist():
            seen = self._seen_through(symmetry, target)
            chosen = np.flatnonzero(links.symmetry == symmetry)
            for batch in np.array_split(chosen, len(chosen) // self._partition.batch_slices + 1):
                between = links.between[batch, None]
                clear = ~(self._outer & between).any(axis=2, keepdims=True)
                unblocked = (clear * ~between).reshape(-1, self.layout.slice_words)
                np.bitwise_or.at(found, links.row[batch], seen[links.target[batch]] & unblocked)
        return found

    def _seen_through(self, symmetry: int, cells: Words) -> Words:
        """Return the cells whose inner men the symmetry maps into `cells`."""
        layout, image = self.layout, self.layout.ending.board.symmetries[symmetry]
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
        rows: Words = cells.reshape(-1, self.layout.parts)
        moved = np.zeros_like(rows)
        for (part, to, distance), mask in masks.items():
            words = rows[:, part]
            moved[:, to] |= (words >> distance if distance > 0 else words << -distance) & mask
        return moved.reshape(cells.shape)

    def _dense(self, front: Front) -> Words:
        plane = np.zeros((self._halos[front.side].slots, self.layout.slice_words), np.uint64)
        slots, counts, words, bits = front.data
        np.bitwise_or.at(plane, (np.repeat(slots, counts), words), bits)
        return plane

    def _keep_free(self, batch: range, cells: Words) -> None:
        cells &= self._free[batch.start : batch.stop]

    def _marked(self, slices: int, cells: Ints) -> Words:
        flags = np.zeros((slices, self.layout.slice_words * WORD_BITS), bool)
        flags.ravel()[cells] = True
        return np.packbits(flags, axis=1, bitorder="little").view("<u8")

    def _pack(self, batch: range, grids: Sequence[Grid]) -> Runs:
        return self._sparse(batch, self._marked(len(batch), _listed(grids)))

    def _sift(
        self, plane: Words, parts: Sequence[tuple[Grid, Codes]]
    ) -> Iterator[tuple[int, Ints]]:
        cells = _listed([grid for grid, _ in parts])
        codes = np.concatenate([codes for _, codes in parts])
        plane |= self._marked(len(plane), cells[codes >= DRAW])
        for code in np.unique(codes[codes > DRAW]).tolist():
            yield code, cells[codes == code]

    def _sift_all(self, plane: Words, slots: range, codes: Codes) -> Iterator[tuple[int, Runs]]:
        def words_of(flags: Flags) -> Words:
            row, bit = np.nonzero(flags.reshape(-1, self.layout.row_cells))
            return self._marked(len(slots), row * self.layout.parts * WORD_BITS + bit)

        plane[:] = words_of(codes >= DRAW)
        for code in np.unique(codes[codes > DRAW]).tolist():
            yield code, self._sparse(slots, words_of(codes == code))

    def _better(self, ours: Codes, others: Codes) -> Codes:
        return np.where(_appeal(others) > _appeal(ours), others, ours)

    def _sparse(self, batch: range, cells: Words) -> Runs:
        rows, words = np.nonzero(cells)
        slots, counts = np.unique(rows, return_counts=True)
        return Runs(slots + batch.start, counts, words.astype(np.uint32), cells[rows, words])

    def _weigh(self, runs: Runs) -> int:
        return int(np.bitwise_count(runs.bits) @ np.repeat(self._weights[runs.slots], runs.counts))

    def _renumbered(self, runs: Runs, slots: Ints) -> Runs:
        kept = slots[runs.slots] >= 0
        entries = np.repeat(kept, runs.counts)
        return Runs(
            slots[runs.slots[kept]], runs.counts[kept], runs.words[entries], runs.bits[entries]
        )

    def _paint(self, drawn: Words, batch: range, runs: Runs, codes: Codes) -> Codes:
        def unpacked(words: Words) -> Codes:
            octets = words.astype("<u8").reshape(-1, 1).view(np.uint8)
            return np.unpackbits(octets, axis=1, bitorder="little").astype(np.uint16)

        values = unpacked(drawn)  # a draw is 1, and an illegal position 0
        words = np.repeat(runs.slots - batch.start, runs.counts) * drawn.shape[1] + runs.words
        entry_codes = np.repeat(codes, runs.counts)
        for start in range(0, len(words), len(values)):
            entries, bits = np.nonzero(unpacked(runs.bits[start : start + len(values)]))
            values[words[start + entries], bits] = entry_codes[start + entries]
        return values.reshape(-1, self.layout.parts * WORD_BITS)[:, : self.layout.row_cells]


def _appeal(codes: Codes) -> Ints:
    """Rank the values that moves lead to: illegal, then quick wins, draws, and quick losses."""
    wide = codes.astype(np.int64)
    return np.select([wide == 0, wide == DRAW, wide % 2 == 1], [0, 1 << 16, wide], (1 << 17) - wide)


def _listed(grids: Sequence[Grid]) -> Ints:
    cells = (np.add.outer(*grid).ravel() for grid in grids)
    return np.concatenate([np.zeros(0, np.int64), *cells])
