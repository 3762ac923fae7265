"""Sorting the cells of a batch's exits into sparse bitsets, one for each value."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from hyperboard.game.values import DRAW, loss_in, win_in
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.layout import Layout
from hyperboard.runtime.arrays import Codes, Ints, Words
from hyperboard.solver.compiled import kernels
from hyperboard.solver.exits import Grid
from hyperboard.solver.sparse import Entries, Runs, runs_of_dense


class ExitValues(NamedTuple):
    grid: Grid
    codes: Codes  # of the positions that its cells lead to
    resets: bool  # whether only their results count


class Sorter:
    """Both methods yield values with their cells. Those given for a draw are all the legal ones."""

    def __init__(self, layout: Layout, most_slices: int) -> None:
        self._slice_words = layout.slice_words
        # Most of this room is never touched, and so takes no memory.
        cells = most_slices * layout.slice_words * WORD_BITS
        self._values, self._codes = np.zeros(cells, np.uint16), np.empty(cells, np.uint16)
        self._listed = Entries(np.empty(cells, np.int64), np.empty(cells, np.uint64))

    def by_result(self, slices: Ints, exits: Iterable[ExitValues]) -> Iterator[tuple[int, Runs]]:
        """It needs exits that have no legal cell in common."""
        results = np.zeros((win_in(0) + 1, len(slices) * self._slice_words), np.uint64)
        for grid, codes, _ in exits:
            kernels.values.mark_results(results, *grid, codes)
        results[DRAW] |= results[loss_in(0)] | results[win_in(0)]
        for code in range(DRAW, len(results)):
            yield from _unless_empty(code, slices, results[code])

    def by_value(
        self, slices: Ints, exits: Iterable[ExitValues]
    ) -> Iterator[tuple[int, Runs | Entries]]:
        """A cell gets the value that the mover prefers."""
        for grid, codes, resets in exits:
            kernels.values.keep_best(self._values, *grid, codes, resets)
        legal, starts = (
            np.empty((len(slices), self._slice_words), np.uint64),
            slices * self._slice_words,
        )
        size = kernels.values.classify(self._values, starts, legal, *self._listed, self._codes)
        yield from _unless_empty(DRAW, slices, legal)
        if size:
            listed = self._listed.addresses[:size], self._listed.bits[:size], self._codes[:size]
            ends, addresses, bits = kernels.values.sort_by_code(*listed)
            for code in np.flatnonzero(np.diff(ends, prepend=0)).tolist():
                span = slice(ends[code - 1], ends[code])
                yield code, Entries(addresses[span], bits[span].copy())


def _unless_empty(code: int, slices: Ints, cells: Words) -> Iterator[tuple[int, Runs]]:
    if len((runs := runs_of_dense(slices, cells.reshape(len(slices), -1))).slices):
        yield code, runs
