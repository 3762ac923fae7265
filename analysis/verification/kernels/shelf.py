"""Looking up, in the chunks at hand, the positions that moves lead to."""

from typing import Annotated, NamedTuple

import numpy as np

from hyperboard.analysis.verification.kernels.forward import (
    NO_MOVE,
    NOBODY,
    RuleArrays,
    ends_count,
    verdict_on_move,
)
from hyperboard.analysis.verification.kernels.inlining import inlined
from hyperboard.game.values import ILLEGAL, win_in
from hyperboard.runtime.arrays import Codes, Ints

MOST_TURNS = 8
NEVER_AMPLE = -NO_MOVE
_WON = win_in(0)


class Shelf(NamedTuple):
    """The chunks at hand. A view is a table with its axes tied to our men; view 0 is our own."""

    key_states: Annotated[Ints, 2]  # [our orbit, key man] -> state
    first_states: Ints  # [man who is no key man] -> his state on a1
    strides: Ints  # [man who is no key man]
    orbit_cells: int
    homes: Ints  # [our orbit] -> the same without en passant
    weights: Ints  # [state] -> what it adds to the number of the material
    views: Ints  # [number of the material] -> view, or -1 if a side has no men
    men: Annotated[Ints, 2]  # [view, axis] -> the man that it takes
    axis_counts: Ints  # [view]
    key_counts: Ints  # [view]
    images: Annotated[Ints, 3]  # [view, turn, our square] -> its square; turn 0 is for the key
    first_keys: Ints  # [view]
    keys: Ints  # [first key + the key men's squares as one number] -> orbit * MOST_TURNS + turn
    first_orbits: Ints  # [view]
    passing: Annotated[Ints, 2]  # [first orbit + orbit, square just passed] -> orbit
    chunk_cells: Ints  # [view]
    first_chunks: Annotated[Ints, 2]  # [view, side to move in our colours]
    starts: Ints  # [chunk] -> where it starts in `codes`, or -1
    codes: Codes


@inlined
def place(rules: RuleArrays, shelf: Shelf, cell: int, position: Ints) -> int:
    """Set up the position in a cell, and return the cell that has no en passant right."""
    rest = np.uint64(cell)
    for man in range(len(position) - 1, shelf.key_counts[0] - 1, -1):
        position[man] = shelf.first_states[man] + np.int64(rest % np.uint64(rules.squares))
        rest //= np.uint64(rules.squares)
    orbit = np.int64(rest)
    for man in range(shelf.key_counts[0]):
        position[man] = shelf.key_states[orbit, man]
    return int(cell + (shelf.homes[orbit] - orbit) * shelf.orbit_cells)


@inlined
def _cell_of(shelf: Shelf, view: int, squares: Ints, passed: int, size: int) -> int:
    key = 0
    for axis in range(shelf.key_counts[view]):
        key = key * size + shelf.images[view, 0, squares[shelf.men[view, axis]]]
    cell, turn = divmod(shelf.keys[shelf.first_keys[view] + key], MOST_TURNS)
    if cell < 0:
        return -1
    if passed >= 0:
        cell = shelf.passing[shelf.first_orbits[view] + cell, shelf.images[view, turn, passed]]
    for axis in range(shelf.key_counts[view], shelf.axis_counts[view]):
        cell = cell * size + shelf.images[view, turn, squares[shelf.men[view, axis]]]
    return int(cell)


@inlined
def judge_moves(
    rules: RuleArrays,
    shelf: Shelf,
    side: int,
    home: int,
    position: Ints,
    squares: Ints,
    moves: Ints,
    count: int,
    ample: int,
) -> int:
    """Write each move's verdict after it. Return a chunk that is needed first, or -1.

    `home` is what `place` returned, or -1 for a position that was reached by moves. A move is
    legal if the cell that it leads to is marked so; that mark is proved when its own cell is.
    After two verdicts of `ample` or better, the other moves are passed over as if illegal.
    """
    material = found = 0
    for man in range(len(position)):
        material += shelf.weights[position[man]]
        squares[man] = rules.square[position[man]]
    for move in range(count):
        if found == 2:
            moves[move, 3] = NO_MOVE
            continue
        man, state, victim = moves[move, 0], moves[move, 1], moves[move, 2]
        origin, target = squares[man], rules.square[state]
        if victim == NOBODY and man >= shelf.key_counts[0] and home >= 0:
            view, cell = 0, home + (target - origin) * shelf.strides[man]
        else:
            after = material + shelf.weights[state] - shelf.weights[position[man]]
            if victim != NOBODY:
                after += shelf.weights[rules.gone[victim]] - shelf.weights[position[victim]]
            view, squares[man] = shelf.views[after], target
            passed = rules.passed[state]
            cell = -1 if view < 0 else _cell_of(shelf, view, squares, passed, rules.squares)
            squares[man] = origin
        code = ILLEGAL if view >= 0 else _WON
        if cell >= 0:
            before = np.int64(np.uint64(cell) // np.uint64(shelf.chunk_cells[view]))
            chunk = shelf.first_chunks[view, 1 - side] + before
            if shelf.starts[chunk] < 0:
                return int(chunk)
            code = shelf.codes[shelf.starts[chunk] + cell - before * shelf.chunk_cells[view]]
        last = ends_count(rules, position[man], state, victim)
        moves[move, 3] = verdict_on_move(rules, int(code), last)
        found += moves[move, 3] >= ample
    return -1


@inlined
def best_verdict(moves: Ints, count: int) -> int:
    best = NO_MOVE
    for move in range(count):
        best = max(best, moves[move, 3])
    return best
