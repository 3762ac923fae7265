"""Symmetry reduction: one placement of the key men stands for all its reflections."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from hyperboard.game.board import Board
from hyperboard.game.men import FORWARD, PAWNS, side_of
from hyperboard.runtime.arrays import Flags, Ints, distinct

MOST_KEY_PLACEMENTS = 1 << 24  # four men on 8x8


@dataclass(frozen=True)
class Orbits:
    """The legal placements of the key men, up to symmetry and to exchanges of like men.

    An orbit's representative is its lexicographically smallest placement. Orbits come in the order
    of their pawns' advancement, and then of their representatives. After these *ordinary* orbits
    come the *passing* ones, which are ordinary ones with an en passant square.
    """

    placements: Ints  # [orbit, key man] -> square of the representative
    sizes: Ints  # [orbit] -> how many placements it stands for; 0 for a passing one
    is_symmetric: Flags  # [orbit] -> whether a reflection leaves the representative as it is
    advancement: Ints  # [orbit] -> how many ranks the pawns have advanced together
    homes: Ints  # [orbit] -> the ordinary orbit with the same placement
    passed: Ints  # [orbit] -> the square that a pawn has just passed over, or -1
    number: Ints  # [squares of the key men] -> ordinary orbit, or -1 for an illegal placement
    symmetry: Ints  # [squares of the key men] -> a symmetry that leads to the representative

    def __len__(self) -> int:
        return len(self.placements)

    @cached_property
    def ordinary(self) -> int:
        """How many orbits are ordinary."""
        return int(np.count_nonzero(self.passed < 0))

    def find(self, squares: Sequence[Ints]) -> tuple[Ints, Ints]:
        """Return the ordinary orbits and the symmetries, given an array for each man."""
        key = tuple(squares[: self.number.ndim])
        return self.number[key], self.symmetry[key]

    @cached_property
    def passing(self) -> Ints:
        """[ordinary orbit, en passant square] -> the passing orbit, or else the ordinary one."""
        table = np.repeat(np.arange(self.ordinary)[:, None], len(self.number), axis=1)
        extra = np.arange(self.ordinary, len(self))
        table[self.homes[extra], self.passed[extra]] = extra
        return table

    def with_passed(self, orbits: Ints, squares: Ints) -> Ints:
        """Return the orbits that have these en passant squares, where those matter. -1 is none."""
        if self.ordinary == len(self):
            return orbits
        size, extra = len(self.number), slice(self.ordinary, None)
        keys, wanted = self.homes[extra] * size + self.passed[extra], orbits * size + squares
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where((keys[found] == wanted) & (squares >= 0), self.ordinary + found, orbits)


def symmetries_for(board: Board, men: str) -> Ints:
    """Return the rows of `board.symmetries` that these men's moves respect."""
    return board.symmetries if set(PAWNS).isdisjoint(men) else board.symmetries[:2]


def fewest_orbits(board: Board, key_men: str) -> int:
    """Return a close lower bound. It takes no time, where listing the orbits can take seconds."""
    if key_men[0] in PAWNS:
        placements = math.perm(board.squares - 2 * board.files, len(key_men))
    else:  # a king keeps the other from up to nine squares
        placements = board.squares * (board.squares - 9) ** (len(key_men) - 1)
    exchanges = math.prod(math.factorial(key_men.count(man)) for man in set(key_men))
    return int(placements // (exchanges * len(symmetries_for(board, key_men))))


def _legal_placements(board: Board, men: str) -> Ints:
    """Return them as [man, placement]."""
    every = np.arange(board.squares)
    choices = [every[board.files : -board.files] if man in PAWNS else every for man in men]
    squares = np.array(np.meshgrid(*choices, indexing="ij", copy=False)).reshape(len(men), -1)
    legal = (np.diff(np.sort(squares, axis=0), axis=0) > 0).all(axis=0)
    if "K" in men and "k" in men:
        ranks, files = np.divmod(squares[[men.index("K"), men.index("k")]], board.files)
        legal &= np.maximum(np.ptp(ranks, axis=0), np.ptp(files, axis=0)) > 1
    return squares[:, legal]


def with_like_men_sorted(men: str, squares: Ints) -> Ints:
    """Sort placements, given as [man, placement], within each group of like men."""
    groups = [[axis for axis, man in enumerate(men) if man == kind] for kind in dict.fromkeys(men)]
    return np.concatenate([np.sort(squares[group], axis=0) for group in groups])


def _passings(board: Board, men: str, placements: Ints) -> Ints:
    """Return orbit * squares + square for each double step that ends beside an enemy pawn."""
    found = [np.zeros(0, np.int64)]
    for pawn, square in zip(men, placements, strict=True):
        side = side_of(pawn)
        for enemy in placements[[man == pawn.swapcase() for man in men]]:
            beside = (abs(enemy - square) == 1) & (enemy // board.files == square // board.files)
            orbits = np.flatnonzero(beside & (board.advance(square, side) == 3))
            found.append(orbits * board.squares + square[orbits] - FORWARD[side] * board.files)
    return distinct(np.concatenate(found))


@lru_cache(64)
def orbits_of(board: Board, key_men: str, double_step: bool) -> Orbits:
    shape = (board.squares,) * len(key_men)
    squares = _legal_placements(board, key_men)
    images = np.array(
        [
            np.ravel_multi_index(tuple(with_like_men_sorted(key_men, image[squares])), shape)
            for image in symmetries_for(board, key_men)
        ]
    )
    advancement = np.zeros(squares.shape[1], np.int64)
    for man, square in zip(key_men, squares, strict=True):
        advancement += board.advance(square, side_of(man)) - 1 if man in PAWNS else 0
    smallest = images.min(axis=0)
    _, firsts, numbers, sizes = np.unique(advancement * np.prod(shape) + smallest, True, True, True)
    number, symmetry = np.full(shape, -1), np.zeros(shape, np.int64)
    number[tuple(squares)], symmetry[tuple(squares)] = numbers, images.argmin(axis=0)

    passings = np.zeros(0, np.int64)
    if double_step and set(key_men) == set(PAWNS):
        passings = _passings(board, key_men, squares[:, firsts])
    homes = np.concatenate([np.arange(len(firsts)), passings // board.squares])
    firsts = firsts[homes]  # the first placement of an orbit is its smallest
    return Orbits(
        np.ascontiguousarray(squares[:, firsts].T),
        np.append(sizes, np.zeros_like(passings)),
        (images[1:, firsts] == smallest[firsts]).any(axis=0),
        advancement[firsts],
        homes,
        np.append(np.full(len(sizes), -1), passings % board.squares),
        number,
        symmetry,
    )
