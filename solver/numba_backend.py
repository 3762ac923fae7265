"""The tuned back end. Importing it loads the kernels, and compiles them the first time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hyperboard.layouts.arrays import Codes, Ints, Words
from hyperboard.layouts.layout import WORD_BITS, Layout
from hyperboard.layouts.shifts import Shift
from hyperboard.runtime.kernels import load
from hyperboard.runtime.world import World
from hyperboard.solver.host import Front, HostBackend, Plane
from hyperboard.solver.primitives import Runs

if TYPE_CHECKING:
    from hyperboard.solver import kernels
else:
    kernels = load("hyperboard.solver.kernels")

_NO_PLANE = np.zeros((0, 0), np.uint64)


class NumbaBackend(HostBackend):
    def __init__(self, layout: Layout, world: World) -> None:
        super().__init__(layout, world)
        self._geometry = kernels.tables.geometry_of(layout, self._leading, self._outer)
        self._moves: dict[int, kernels.tables.Moves] = {}
        batch_slices = min(layout.batch_slices, len(self._own))
        # Room that kernels work in, made once because fresh memory is slow to touch.
        self._hit = np.zeros(-(-layout.slice_words // WORD_BITS) * WORD_BITS, np.uint64)
        self._zeros = np.zeros((batch_slices, layout.slice_words), np.uint64)
        self._words = np.empty(len(self._own) * layout.slice_words + 1, np.uint32)
        self._bits = np.empty(len(self._words), np.uint64)
        self._painted = np.empty(batch_slices * layout.slice_cells + WORD_BITS, np.uint16)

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
        counts = np.empty(len(self._own), np.int64)
        size = kernels.find_predecessors(
            self._geometry,
            self._moves[within.side],
            front.data,
            unmoved,
            within.data,
            unless.data if unless else _NO_PLANE,
            self._hit,
            counts,
            self._words,
            self._bits,
        )
        return Front(within.side, self._result(0, counts, size))

    def _result(self, first_slot: int, counts: Ints, size: int) -> Runs:
        rows = np.flatnonzero(counts)
        words, bits = self._words[:size].copy(), self._bits[:size].copy()
        return Runs(first_slot + rows, counts[rows], words, bits)

    def exclude(self, plane: Plane, front: Front) -> None:
        kernels.exclude(plane.data, front.data)

    def _include(self, plane: Words, runs: Runs) -> None:
        kernels.include(plane, runs)

    def _pack(self, batch: range, cells: Ints) -> Runs:
        counts = np.empty(len(batch), np.int64)
        size = kernels.pack(cells, self._zeros[: len(batch)], counts, self._words, self._bits)
        return self._result(batch.start, counts, size)

    def _paint(self, drawn: Words, batch: range, runs: Runs, codes: Codes) -> Codes:
        kernels.paint(drawn, batch.start, runs, codes, self.layout.squares, self._painted)
        return self._painted[: len(batch) * self.layout.slice_cells]
