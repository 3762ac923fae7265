"""An ending's row as in Ken Thompson's tables: White's longest wins, and the zugzwangs he wins."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hyperboard.analysis.mining.sweep import Sweep
from hyperboard.analysis.mining.zugzwangs import zugzwangs_among
from hyperboard.game.men import BLACK, SIDES, WHITE
from hyperboard.game.position import Position
from hyperboard.game.values import DRAW
from hyperboard.runtime.arrays import Codes, Ints


@dataclass
class Deepest:
    """The deepest of some positions that all have one result."""

    code: int = DRAW  # as long as there are none
    count: int = 0  # of the deepest
    example: Position | None = None
    seen: int = 0

    def add(self, other: "Deepest") -> None:
        self.seen += other.seen
        if other.code > self.code:
            self.code, self.count, self.example = other.code, 0, other.example
        if other.code == self.code:
            self.count += other.count


class _BishopColours:
    """Sorts placements into the cases that no move of a bishop and no symmetry connects."""

    def __init__(self, sweep: Sweep, split: bool) -> None:
        self._is_light = sweep.ending.board.is_light
        self._bishops = [
            [man for man, letter in enumerate(sweep.men) if split and letter == bishop]
            for bishop in "Bb"
        ]
        totals = [len(bishops) for bishops in self._bishops]
        flips = self._is_light(sweep.ending.symmetries[:, 0]).any()  # a1 is dark
        self._cases = np.zeros(np.add(totals, 1), np.int64)  # [White's light ones, Black's]
        self.names: list[str] = []
        for lights in itertools.product(*(range(total, -1, -1) for total in totals)):
            darks = tuple(total - light for total, light in zip(totals, lights, strict=True))
            if flips and darks > lights:
                self._cases[lights] = self._cases[darks]
                continue
            self._cases[lights] = len(self.names)
            sides = (["light"] * n + ["dark"] * m for n, m in zip(lights, darks, strict=True))
            self.names.append(" v ".join("+".join(side) or "none" for side in sides) * any(totals))

    def cases(self, squares: Ints) -> Ints:
        lights = (self._is_light(squares[bishops]).sum(axis=0) for bishops in self._bishops)
        return np.asarray(self._cases[tuple(lights)])


def rows_of(sweep: Sweep, by_bishops: bool) -> dict[str, list[Deepest]]:
    """Return one row, or one named for each way to put the bishops on colours. Collective.

    A row has White's wins with White and with Black to move, and then the zugzwangs that he wins.
    """
    colours = _BishopColours(sweep, by_bishops)
    rows = [[Deepest(), Deepest(), Deepest()] for _ in colours.names]

    def by_case(side: int, squares: Ints, codes: Codes) -> Iterator[tuple[int, Deepest]]:
        cases = colours.cases(squares)
        for case in np.flatnonzero(np.bincount(cases)).tolist():
            own = np.where(cases == case, codes, 0)
            example, code = sweep.position(side, squares[:, own.argmax()].tolist()), int(own.max())
            yield case, Deepest(code, int(np.sum(own == code)), example, int(np.sum(own > 0)))

    def examine(cells: range) -> list[list[tuple[int, Deepest]]]:
        codes, columns = [sweep.codes(side, cells) for side in SIDES], []
        for side in SIDES:
            least = max(DRAW + 1, min(row[side].code for row in rows))
            found = np.flatnonzero((codes[side] >= least) & (codes[side] & 1 != side))
            kept, squares = sweep.classes(cells.start + found)
            columns.append(list(by_case(side, squares, codes[side][found[kept]])))
        squares, pairs = zugzwangs_among(sweep, cells, codes[WHITE], codes[BLACK], WHITE)
        return [*columns, list(by_case(BLACK, squares, pairs[BLACK]))]

    for columns in sweep.batches(examine):
        for column, parts in enumerate(columns):
            for case, part in parts:
                rows[case][column].add(part)
    return dict(zip(colours.names, rows, strict=True))
