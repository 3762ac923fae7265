"""Counting a table's positions up to symmetry, by Burnside's lemma.

The number of classes is the mean, over all symmetries, of the number of positions that each leaves
unchanged. For `distinct` counts a symmetry may also exchange like men.
"""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from hyperboard.game.men import SIDE_NAMES, SIDES
from hyperboard.game.values import DRAW, plies_of, result_of
from hyperboard.layouts.ending import Ending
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


def _unchanged_by(ending: Ending, key_men: Ints, image: Ints, exchange: dict[int, int]) -> Ints:
    """Return an orbit's cells in which each man's image holds the man he is swapped for."""
    size, cells, unplaced = ending.board.squares, np.zeros(1, np.int64), set(exchange)
    while unplaced and len(cells):
        axis = min(unplaced)
        first = at = np.arange(size)
        offsets, fits = np.zeros_like(at), np.ones(size, bool)
        while axis in unplaced:  # one cycle of the permutation
            unplaced.remove(axis)
            if axis < len(key_men):
                fits &= at == key_men[axis]
            else:
                offsets += at * size ** (len(exchange) - 1 - axis)
            axis, at = exchange[axis], image[at]
        cells = np.add.outer(cells, offsets[fits & (at == first)]).ravel()
    return cells


def _symmetric_cells(ending: Ending, orbit: int) -> list[Ints]:
    """Return an orbit's cells in order, once for each reflection that leaves them unchanged.

    The first array is without exchanges of like men, and the second for all the others.
    """
    key_men, start = ending.index.squares(orbit, ending.key_count), orbit * ending.index.orbit_cells
    lone = key_men[[ending.men.count(man) == 1 for man in ending.men[: ending.key_count]]]
    images = [image for image in ending.symmetries[1:] if (image[lone] == lone).all()]
    found: list[list[Ints]] = [[np.zeros(0, np.int64)], [np.zeros(0, np.int64)]]
    for image, (n, exchange) in itertools.product(images, enumerate(_exchanges(ending.men))):
        found[n > 0].append(_unchanged_by(ending, key_men, image, exchange))
    return [start + np.sort(np.concatenate(parts)) for parts in found]


class Census:
    """Takes a table's values in any order and on any rank, as a `Digest` does."""

    def __init__(
        self,
        ending: Ending,
        decided: Mapping[tuple[int, int], int],
        legal: Sequence[int] | None = None,
    ) -> None:
        """`decided` counts the won and lost positions by side and value, and `legal` all by side.

        Both are of the whole table, and weight each cell by its orbit's size. If `legal` is not
        given, it is counted from the values.
        """
        self._ending, self._given_legal, self._legal = ending, legal, [0, 0]
        self._decided = {outcome: count for outcome, count in decided.items() if count}
        self._symmetric_cells = lru_cache(64)(partial(_symmetric_cells, ending))
        # By (whether men are exchanged, side, value): positions that a reflection leaves unchanged.
        self._unchanged: Counter[tuple[int, int, int]] = Counter()
        self._longest = [
            max((code for s, code in self._decided if s == side and code % 2), default=0)
            for side in SIDES
        ]
        self._first_longest: dict[int, int] = {}  # side -> cell

    def add(self, side: int, first_cell: int, values: Codes) -> None:
        """Count consecutive cells of the logical tensor. Those with en passant do not count."""
        index, size = self._ending.index, self._ending.index.orbit_cells
        values = values.reshape(-1)[: max(0, index.base_cells - first_cell)]
        if not len(values):
            return
        end = first_cell + len(values)
        orbits = np.arange(first_cell // size, -(-end // size))
        weights = index.orbits.sizes(orbits)
        usual = int(weights.max())  # only symmetric orbits are smaller
        if self._given_legal is None:
            self._legal[side] += usual * int(np.count_nonzero(values))
        special = index.orbits.is_symmetric(orbits) | index.splits_like_men
        for orbit, weight in zip(orbits[special].tolist(), weights[special].tolist(), strict=True):
            if self._given_legal is None and weight < usual:
                part = values[max(0, orbit * size - first_cell) : (orbit + 1) * size - first_cell]
                self._legal[side] -= (usual - weight) * int(np.count_nonzero(part))
            for exchanged, cells in enumerate(self._symmetric_cells(orbit)):
                here = cells[slice(*np.searchsorted(cells, [first_cell, end]))]
                counts = np.bincount(values[here - first_cell])
                for code in np.flatnonzero(counts).tolist():
                    self._unchanged[exchanged, side, code] += weight * counts.item(code)
        longest = self._longest[side]
        if first_cell < self._first_longest.get(side, end) and 0 < longest <= values.max():
            place = int((values == longest).argmax())
            if values[place] == longest:
                self._first_longest[side] = first_cell + place

    def finish(self, world: World) -> dict[str, Any]:
        """Return the table's statistics. Collective."""
        legal = world.sum(self._legal).tolist() if self._given_legal is None else self._given_legal
        unchanged = sum(world.allgather(self._unchanged), Counter[tuple[int, int, int]]())
        firsts = world.allgather(self._first_longest)
        statistics: dict[str, Any] = {"distinct": {}, "labelled": {}, "longest_win": {}}
        for side, name in zip(SIDES, SIDE_NAMES, strict=True):
            totals = {code: count for (s, code), count in self._decided.items() if s == side}
            totals[DRAW] = int(legal[side]) - sum(totals.values())
            order = len(self._ending.symmetries)
            for kind, exchanged in (("labelled", False), ("distinct", True)):
                totals = {code: n + unchanged[exchanged, side, code] for code, n in totals.items()}
                statistics[kind][name] = _report(
                    totals, order * (len(_exchanges(self._ending.men)) if exchanged else 1)
                )
            cells = [first[side] for first in firsts if side in first]
            statistics["longest_win"][name] = (
                self._ending.index.squares(min(cells)).tolist() if cells else None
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
