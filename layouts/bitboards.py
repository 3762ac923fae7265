"""Sets of squares as bits. A set takes one word for each 64 squares, along an array's last axis."""

from collections.abc import Sequence

import numpy as np

from hyperboard.game.board import Board
from hyperboard.runtime.arrays import Ints, Words

WORD_BITS = 64


def parts_of(board: Board) -> int:
    """Return how many words a set takes."""
    return -(-board.squares // WORD_BITS)


def bitboards(squares: Sequence[Ints] | Ints, count: int, board: Board) -> Words:
    """Return for each of `count` placements the set of squares that the given men stand on."""
    part, bit = np.divmod(np.arange(board.squares), WORD_BITS)
    singles = np.zeros((board.squares, parts_of(board)), np.uint64)
    singles[np.arange(board.squares), part] = np.uint64(1) << bit.astype(np.uint64)
    occupied = np.zeros((count, parts_of(board)), np.uint64)
    for square in squares:
        occupied |= singles.take(square, axis=0)
    return occupied


def square_set(squares: Ints, board: Board) -> Words:
    """Return one set of all these squares."""
    union: Words = np.bitwise_or.reduce(bitboards([squares], len(squares), board))
    return union
