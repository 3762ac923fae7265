"""Turning what the plies decided into each position's value."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.share import batches
from hyperboard.runtime.arrays import Codes, Flags, Ints, Words
from hyperboard.runtime.errors import FaultError
from hyperboard.solver.compiled import kernels
from hyperboard.solver.fold import Fold, Recall
from hyperboard.solver.sparse import Entries

_CELLS_IN_CACHE = 1 << 18


class Values(NamedTuple):
    slices: Ints
    codes: Codes  # [slice, cell in logical order]; the next batch may overwrite them
    legal: Ints  # [slice] -> how many are positions
    changes: Sequence[Ints] = ()  # [slice], if the metric follows the clock

    def only(self, kept: Flags) -> "Values":
        changes = list(itertools.compress(self.changes, kept))
        return Values(self.slices[kept], self.codes[kept], self.legal[kept], changes)


def values_of(
    layout: Layout,
    slices: Ints,
    unwon: Words,
    recall: Recall,
    head_starts: range,
) -> Iterator[Values]:
    """Yield these slices' values in batches, given what each pass decided and what is not won."""
    if not layout.ending.metric.clock_plies:
        yield from fill_values(layout, slices, unwon, recall(0))
        return
    fold = Fold(layout, recall, head_starts)
    for numbers, codes, *_ in fill_values(layout, slices, unwon, []):
        codes = np.ascontiguousarray(codes)
        changes = [fold.changes(*one) for one in zip(numbers.tolist(), codes, strict=True)]
        yield Values(numbers, codes, np.array([np.count_nonzero(one) for one in codes]), changes)
    fold.close()


def fill_values(
    layout: Layout, slices: Ints, unwon: Words, decided: Sequence[tuple[int, Entries]]
) -> Iterator[Values]:
    """Yield these slices' values in batches. What is `unwon` and was not decided is a draw."""
    lists = [(*(one.ctypes.data for one in some), len(some.bits), code) for code, some in decided]
    places = np.array(lists, np.int64).reshape(len(decided), 4)  # `decided` keeps them alive
    size = max(1, _CELLS_IN_CACHE // layout.slice_cells)
    room = np.empty(size * layout.slice_cells + WORD_BITS, np.uint16)
    for batch in batches(len(slices), size):
        addresses, legal = slices[batch] * layout.slice_words, np.empty_like(slices[batch])
        shape = unwon[batch], addresses, layout.parts, layout.row_cells
        kernels.values.fill(*shape, places, room, legal)
        tensor = room[: len(legal) * layout.slice_cells]
        tensor = tensor.reshape(len(legal), *[layout.squares] * len(layout.inner))
        logical = tensor.transpose(0, *(1 + np.argsort(layout.inner)))
        yield Values(slices[batch], logical.reshape(len(legal), -1), legal)
    if places[:, 2].any():
        raise FaultError("the journal has positions outside its slices")
