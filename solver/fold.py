"""Turning what the passes decided into values at clock 0, and their changes with the clock.

While a position falls in step from pass to pass, it keeps its mate and needs ever less of the
clock. So only where such a fall ends is there something to store: a mate, and the plies it needs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hyperboard.game.values import plies_of
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.layout import Layout
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.runtime.errors import FaultError
from hyperboard.solver.compiled import kernels
from hyperboard.solver.head_starts import is_in_step, mate_of, sources_of
from hyperboard.solver.sparse import Entries, united, without

Recall = Callable[[int], Sequence[tuple[int, Entries]]]  # what a pass decided, by value


class Fold:
    def __init__(self, layout: Layout, recall: Recall, head_starts: range) -> None:
        self._layout, self._ending = layout, layout.ending
        self._ends = list(self._ends_of_falls(recall, head_starts))  # kept alive for the kernel
        self._lists = np.array([self._row(*one) for one in self._ends], np.int64).reshape(-1, 6)
        later = [sum(other > axis for other in layout.inner) for axis in layout.inner]
        strides = layout.squares ** np.array(later or [0])  # in logical order
        rows, self._stride = strides[:-1] @ layout.outer_squares(), int(strides[-1])
        parts = np.arange(layout.parts) * WORD_BITS * self._stride
        self._firsts = np.add.outer(rows, parts).ravel()  # [word] -> its first cell
        self._room = np.empty(layout.slice_cells, np.uint32)

    def _ends_of_falls(
        self, recall: Recall, head_starts: range
    ) -> Iterator[tuple[int, int, Entries]]:
        """Yield them with their head start and code, the last pass first."""
        rules, later = self._ending.game.rules, dict[int, Entries]()
        for head_start in reversed(head_starts):
            parts = defaultdict(list)
            for code, cells in recall(head_start):
                parts[code].append(cells)
            fallen = {code: united(some) for code, some in parts.items()}
            ends = dict(fallen)
            for code, cells in later.items():
                for source in sources_of(code, rules):
                    if source in ends and is_in_step(source, rules):
                        ends[source] = without(ends[source], cells)
            yield from (
                (head_start, code, cells) for code, cells in ends.items() if len(cells.bits)
            )
            later = fallen

    def _row(self, head_start: int, code: int, cells: Entries) -> tuple[int, ...]:
        mate = mate_of(code, head_start, self._ending.game.rules)
        clock = self._ending.metric.clock_plies + 1 - (plies_of(code) or 0)
        return *(one.ctypes.data for one in cells), len(cells.bits), mate, clock, mate == code

    def changes(self, number: int, codes: Codes) -> Ints:
        """Fill in a slice's wins and losses, and return its changes. Slices must come in order."""
        start = number * self._layout.slice_words
        return kernels.fold.fold(self._lists, start, self._firsts, self._stride, codes, self._room)

    def close(self) -> None:
        if self._lists[:, 2].any():
            raise FaultError("the journal has positions outside its slices")
