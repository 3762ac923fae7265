"""Symmetry reduction: one placement of the key men stands for all its reflections."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from hyperboard.layouts.arrays import Ints
from hyperboard.layouts.board import Board


@dataclass(frozen=True)
class Orbits:
    """The legal placements of the key men, up to symmetry.

    An orbit's representative is its lexicographically smallest placement.
    """

    placements: Ints  # [orbit, key man] -> square of the representative
    sizes: Ints  # [orbit] -> how many placements it stands for
    number: Ints  # [squares of the key men] -> orbit, or -1 for an illegal placement
    symmetry: Ints  # [squares of the key men] -> a symmetry that leads to the representative

    def __len__(self) -> int:
        return len(self.placements)

    def find(self, squares: Sequence[Ints]) -> tuple[Ints, Ints]:
        """Return the orbits and symmetries for positions, given an array for each man."""
        key = tuple(squares[: self.number.ndim])
        return self.number[key], self.symmetry[key]


@cache
def orbits_of(board: Board, key_men: str) -> Orbits:
    shape = (board.squares,) * len(key_men)
    squares = np.indices(shape).reshape(len(key_men), -1)
    images = np.array([np.ravel_multi_index(tuple(t[squares]), shape) for t in board.symmetries])
    legal = (np.diff(np.sort(squares, axis=0), axis=0) > 0).all(axis=0)
    if "K" in key_men and "k" in key_men:
        ranks, files = np.divmod(squares[[key_men.index("K"), key_men.index("k")]], board.files)
        legal &= np.maximum(np.ptp(ranks, axis=0), np.ptp(files, axis=0)) > 1
    smallest = images.min(axis=0)
    representatives, sizes = np.unique(smallest[legal], return_counts=True)
    number = np.where(legal, np.searchsorted(representatives, smallest), -1)
    return Orbits(
        squares[:, representatives].T,
        sizes,
        number.reshape(shape),
        images.argmin(axis=0).reshape(shape),
    )
