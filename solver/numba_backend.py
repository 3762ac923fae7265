"""The tuned back end. Importing it loads the kernels, and compiles them the first time."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.shifts import Shift
from hyperboard.runtime.arrays import Codes, Ints, Words
from hyperboard.runtime.kernels import load
from hyperboard.runtime.world import World
from hyperboard.solver.host import Front, HostBackend, Plane
from hyperboard.solver.primitives import NO_RUNS, Grid, Runs

if TYPE_CHECKING:
    from hyperboard.solver import kernels
else:
    kernels = load("hyperboard.solver.kernels")

_NO_PLANE = np.zeros((0, 0), np.uint64)


def _padded_zeros(words: int) -> Words:
    return np.zeros(words + WORD_BITS, np.uint64)


def _by_code(items: Ints, codes: Codes) -> Iterator[tuple[int, Ints]]:
    ends, ordered = np.zeros(int(codes.max(initial=0)) + 1, np.int64), np.empty_like(items)
    kernels.sets.sort_by_code(items, codes, ends, ordered)
    for code in np.diff(ends, prepend=0).nonzero()[0].tolist():
        yield code, ordered[ends[code - 1] : ends[code]]


class NumbaBackend(HostBackend):
    def __init__(self, layout: Layout, world: World) -> None:
        super().__init__(layout, world)
        self._geometry = kernels.tables.geometry_of(layout, self._homes, self._leading, self._outer)
        self._moves: dict[int, kernels.tables.Moves] = {}
        batch = min(self._partition.batch_slices, len(self._own))
        # Room that kernels work in, made once because fresh memory is slow to touch.
        self._hit = _padded_zeros(layout.slice_words)
        self._marks = _padded_zeros(batch * layout.slice_words)
        self._words = np.empty(len(self._own) * layout.slice_words + WORD_BITS, np.uint32)
        self._bits = np.empty(len(self._words), np.uint64)
        self._painted = np.empty(batch * layout.slice_cells + WORD_BITS, np.uint16)

    def load(self, side: int, shifts: Sequence[Shift]) -> None:
        super().load(side, shifts)
        links = self._halos[1 - side].links
        self._moves[side] = kernels.tables.moves_of(self.layout, shifts, links, len(self._own))

    def predecessors(self, front: Front, within: Plane, unless: Plane | None = None) -> Front:
        return self._find(front, False, within, unless)

    def cornered(self, front: Front, within: Plane, unless: Plane) -> Front:
        return self._find(front, True, within, unless)

    def _find(self, front: Front, unmoved: bool, within: Plane, unless: Plane | None) -> Front:
        if not len(front.data.slots):
            return self.front(within.side)
        slots = self._in_focus.nonzero()[0]
        counts = np.empty(len(slots), np.int64)
        size = kernels.moving.find_predecessors(
            self._geometry,
            self._moves[within.side],
            front.data,
            self._halos[front.side].slots,
            unmoved,
            within.data,
            unless.data if unless else _NO_PLANE,
            self._hit,
            slots,
            counts,
            self._words,
            self._bits,
        )
        return Front(within.side, self._result(slots, counts, size))

    def _result(self, slots: Ints, counts: Ints, size: int) -> Runs:
        rows = counts.nonzero()[0]
        words, bits = self._words[:size].copy(), self._bits[:size].copy()
        return Runs(slots[rows], counts[rows], words, bits)

    def exclude(self, plane: Plane, front: Front) -> None:
        kernels.sets.exclude(plane.data, front.data)

    def _keep_free(self, batch: range, cells: Words) -> None:
        kernels.sets.keep_free(self._geometry, batch.start, cells)

    def _weigh(self, runs: Runs) -> int:
        return kernels.sets.weigh(runs, self._weights)

    def _renumbered(self, runs: Runs, slots: Ints) -> Runs:
        out = Runs._make(map(np.empty_like, runs))
        kept, size = kernels.sets.renumber(runs, slots, out)
        return Runs(out.slots[:kept], out.counts[:kept], out.words[:size], out.bits[:size])

    def _pack(self, batch: range, grids: Sequence[Grid]) -> Runs:
        for grid in grids:
            kernels.sets.mark(self._marks, grid)
        return self._marked(batch)

    def _sparse(self, batch: range, cells: Words) -> Runs:
        self._marks[: cells.size] = cells.ravel()
        return self._marked(batch)

    def _marked(self, batch: range) -> Runs:
        counts = np.empty(len(batch), np.int64)
        words = self.layout.slice_words
        size = kernels.sets.collect(self._marks, words, counts, self._words, self._bits)
        return self._result(np.arange(batch.start, batch.stop), counts, size) if size else NO_RUNS

    def _sift(
        self, plane: Words, parts: Sequence[tuple[Grid, Codes]]
    ) -> Iterator[tuple[int, Ints]]:
        room = sum(len(codes) for _, codes in parts) + 1
        cells, codes, size = np.empty(room, np.int64), np.empty(room, np.uint16), 0
        for part in parts:
            size += kernels.sets.sift(plane.reshape(-1), *part, cells[size:], codes[size:])
        yield from _by_code(cells[:size], codes[:size])

    def _sift_all(self, plane: Words, slots: range, codes: Codes) -> Iterator[tuple[int, Runs]]:
        row_cells, slice_words = self.layout.row_cells, self.layout.slice_words
        padded = (
            np.append(codes, np.zeros(WORD_BITS, np.uint16)) if row_cells % WORD_BITS else codes
        )
        words, bits, values = kernels.sets.split_words(self._geometry, padded, plane.reshape(-1))
        for code, entries in _by_code(np.arange(len(words)), values):
            rows, numbers = np.divmod(words[entries], slice_words)
            counts = np.bincount(rows)
            rows = counts.nonzero()[0]
            runs = Runs(slots.start + rows, counts[rows], numbers.astype(np.uint32), bits[entries])
            yield code, runs

    def _better(self, ours: Codes, others: Codes) -> Codes:
        best = np.ascontiguousarray(ours)
        kernels.sets.prefer(best.reshape(-1), others.ravel())
        return best

    def _paint(self, drawn: Words, batch: range, runs: Runs, codes: Codes) -> Codes:
        kernels.sets.paint(self._geometry, drawn, batch.start, runs, codes, self._painted)
        return self._painted[: len(batch) * self.layout.slice_cells]
