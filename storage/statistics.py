"""Counting a table's positions up to symmetry, by Burnside's lemma.

The number of classes is the mean, over all symmetries, of the number of positions that each leaves
unchanged. For `distinct` counts a symmetry may also exchange like men.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hyperboard.game.men import SIDE_NAMES, SIDES
from hyperboard.game.values import DRAW, plies_of, result_of
from hyperboard.layouts.layout import Layout
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.runtime.errors import FaultError
from hyperboard.runtime.world import World

COUNTS = ("distinct", "labelled")


def _exchanges(men: str) -> list[dict[int, int]]:
    """Return the permutations of axes that exchange like men, the identity first."""
    groups = [[axis for axis, man in enumerate(men) if man == kind] for kind in dict.fromkeys(men)]
    return [
        dict(zip(itertools.chain(*groups), itertools.chain(*images), strict=True))
        for images in itertools.product(*map(itertools.permutations, groups))
    ]


class Census:
    def __init__(self, layout: Layout, decided: Mapping[tuple[int, int], int]) -> None:
        """`decided` counts the won and lost positions by side and value, with all reflections."""
        decided = {outcome: count for outcome, count in decided.items() if count}
        self._layout, self._decided = layout, decided
        self._exchanges = _exchanges(layout.ending.men)
        self._legal = [0, 0]
        # By (whether men are exchanged, side, value): positions that a reflection leaves unchanged.
        self._unchanged: Counter[tuple[bool, int, int]] = Counter()
        self._longest = [
            max((code for s, code in decided if s == side and code % 2), default=0)
            for side in SIDES
        ]
        self._first_longest: dict[int, int] = {}  # side -> logical cell

    def add(self, side: int, slices: Ints, values: Codes) -> None:
        """Count slices, which come in ascending order with their cells in logical order."""
        layout = self._layout
        weights = layout.ending.index.orbits.sizes(layout.orbits(slices))
        ordinary = np.count_nonzero(weights)  # those with an en passant square come last
        if not ordinary:
            return
        slices, values, weights = slices[:ordinary], values[:ordinary], weights[:ordinary]
        self._legal[side] += int(np.array([np.count_nonzero(row) for row in values]) @ weights)
        for exchanged, row, cells in self._symmetric_cells(slices):
            codes, counts = np.unique(values[row, cells], return_counts=True)
            for code, count in zip(codes.tolist(), (counts * weights[row]).tolist(), strict=True):
                self._unchanged[exchanged, side, code] += count
        if self._longest[side] and side not in self._first_longest:
            row, cell = divmod(int((values == self._longest[side]).argmax()), layout.slice_cells)
            if values[row, cell] == self._longest[side]:
                self._first_longest[side] = int(slices[row]) * layout.slice_cells + cell

    def _symmetric_cells(self, slices: Ints) -> Iterator[tuple[bool, int, Ints]]:
        """For each reflection and exchange, yield a slice's row and its cells that stay put."""
        ending, men = self._layout.ending, self._layout.ending.men
        symmetric = (
            ending.index.orbits.is_symmetric(self._layout.orbits(slices))
            | ending.index.splits_like_men
        )
        leading = np.array(self._layout.placements(slices))
        lone = leading[[men.count(man) == 1 for man in men[: len(leading)]]]
        for image in ending.symmetries[1:]:
            for row in np.flatnonzero(symmetric & (image[lone] == lone).all(axis=0)).tolist():
                for index, exchange in enumerate(self._exchanges):
                    yield index > 0, row, self._solutions(leading[:, row], image, exchange)

    def _solutions(self, leading: Ints, image: Ints, exchange: dict[int, int]) -> Ints:
        """Return the cells of a slice in which each man's image holds the man he is swapped for."""
        layout = self._layout
        cells = np.zeros(1, np.int64)
        unplaced = set(exchange)
        while unplaced:
            axis = min(unplaced)
            first = at = np.arange(layout.squares)
            offsets, fits = np.zeros_like(at), np.ones(len(at), bool)
            while axis in unplaced:  # one cycle of the permutation
                unplaced.remove(axis)
                if axis < layout.leading:
                    fits &= at == leading[axis]
                else:
                    offsets += at * layout.squares ** (len(exchange) - 1 - axis)
                axis, at = exchange[axis], image[at]
            cells = np.add.outer(cells, offsets[fits & (at == first)]).ravel()
        return cells

    def finish(self, world: World) -> dict[str, Any]:
        """Return the table's statistics. Collective."""
        legal = world.sum(self._legal).tolist()
        unchanged = sum(world.allgather(self._unchanged), Counter[tuple[bool, int, int]]())
        firsts = world.allgather(self._first_longest)
        statistics: dict[str, Any] = {"distinct": {}, "labelled": {}, "longest_win": {}}
        for side, name in zip(SIDES, SIDE_NAMES, strict=True):
            totals = {code: count for (s, code), count in self._decided.items() if s == side}
            totals[DRAW] = legal[side] - sum(totals.values())
            order = len(self._layout.ending.symmetries)
            for kind, exchanged in (("labelled", False), ("distinct", True)):
                totals = {code: n + unchanged[exchanged, side, code] for code, n in totals.items()}
                statistics[kind][name] = _report(
                    totals, order * (len(self._exchanges) if exchanged else 1)
                )
            cells = [first[side] for first in firsts if side in first]
            statistics["longest_win"][name] = (
                self._layout.ending.index.squares(min(cells)).tolist() if cells else None
            )
        return statistics


def _report(totals: Mapping[int, int], order: int) -> dict[str, Any]:
    report: dict[str, Any] = {"win": 0, "draw": 0, "loss": 0, "win_plies": {}, "loss_plies": {}}
    for code, total in sorted(totals.items()):
        count, rest = divmod(total, order)
        if rest:
            raise FaultError("the solved table is not symmetric")
        result, plies = result_of(code), plies_of(code)
        report[result] += count
        if plies is not None:
            report[f"{result}_plies"][str(plies)] = count
    return report
