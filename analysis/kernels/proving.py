"""The loop that checks a table's cells against their successors."""

from typing import Annotated, NamedTuple

import numpy as np

from hyperboard.analysis.kernels.forward import (
    MOST_MOVES,
    NO_MOVE,
    NOBODY,
    Rules,
    code_of,
    in_check,
    list_moves,
    seat,
    verdict_on_move,
)
from hyperboard.layouts.arrays import Codes, Ints
from hyperboard.layouts.values import ILLEGAL
from hyperboard.runtime.kernels import helper, kernel


class Shelf(NamedTuple):
    """The chunks at hand. Table 0 is the one being proved, and table 1 + m has man m taken."""

    placements: Annotated[Ints, 2]  # of table 0
    symmetries: Annotated[Ints, 2]
    men: Annotated[Ints, 2]  # [table, axis] -> the man of table 0 that it takes
    key_counts: Ints  # [table]
    orbits: Annotated[Ints, 2]  # [table, the key men's squares as one number]
    turns: Annotated[Ints, 2]  # the same -> symmetry
    chunk_cells: Ints  # [table]
    first_chunks: Annotated[Ints, 2]  # [table, side to move in table 0's colours]
    starts: Ints  # [chunk] -> where it starts in `codes`, or -1
    codes: Codes


@helper
def _look_up(shelf: Shelf, table: int, position: Ints, side: int, squares: int) -> int:
    """Return a position's code, or -1 minus the number of a chunk that is not at hand."""
    key = 0
    for axis in range(shelf.key_counts[table]):
        key = key * squares + position[shelf.men[table, axis]]
    cell, turn = shelf.orbits[table, key], shelf.turns[table, key]
    if cell < 0:
        return ILLEGAL
    for axis in range(shelf.key_counts[table], len(position) - (table > 0)):
        cell = cell * squares + shelf.symmetries[turn, position[shelf.men[table, axis]]]
    chunk = np.int64(np.uint64(cell) // np.uint64(shelf.chunk_cells[table]))
    start = shelf.starts[shelf.first_chunks[table, side] + chunk]
    if start < 0:
        return int(-1 - shelf.first_chunks[table, side] - chunk)
    return int(np.int64(shelf.codes[start + cell - chunk * shelf.chunk_cells[table]]))


@kernel
def derive(rules: Rules, shelf: Shelf, side: int, cells: Ints, out: Codes) -> tuple[int, int]:
    """Work out the codes of cells from the rules and their successors.

    Returns how many are done, and a chunk that the next one needs. A move is legal if the cell that
    it leads to is marked so; that mark is proved when its own cell is.
    """
    position, occupant = np.empty(len(rules.sides), np.int64), np.empty(rules.squares, np.int64)
    moves = np.empty((MOST_MOVES, 2), np.int64)
    for done in range(len(cells)):
        rest = cells[done]
        for man in range(len(position) - 1, shelf.key_counts[0] - 1, -1):
            rest, position[man] = divmod(rest, rules.squares)
        for man in range(shelf.key_counts[0]):
            position[man] = shelf.placements[rest, man]
        if not seat(rules, position, occupant) or in_check(rules, position, occupant, 1 - side):
            out[done] = ILLEGAL
            continue
        best = NO_MOVE
        for move in range(list_moves(rules, position, occupant, side, moves)):
            man, target = moves[move, 0], moves[move, 1]
            origin, position[man] = position[man], target
            code = _look_up(shelf, 1 + occupant[target], position, 1 - side, rules.squares)
            position[man] = origin
            if code < 0:
                return done, -1 - code
            best = max(best, verdict_on_move(rules, code, occupant[target] != NOBODY))
        out[done] = code_of(rules, best, position, occupant, side)
    return len(cells), -1
