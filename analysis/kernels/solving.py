"""The independent solver's loop: sweep over the undecided positions until nothing changes."""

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
from hyperboard.layouts.arrays import Codes, Ints, Numbers
from hyperboard.layouts.values import DRAW
from hyperboard.runtime.kernels import helper, kernel


@helper
def _unpack(number: int, strides: Ints, position: Ints) -> int:
    """Split a position's number into its men's squares, and return the side to move."""
    side, rest = number & 1, np.uint32(number)
    for man in range(len(position)):
        position[man] = rest // np.uint32(strides[man])
        rest = np.uint32(rest % np.uint32(strides[man]))
    return side


@kernel
def solve_positions(rules: Rules, strides: Ints, numbers: Numbers, values: Codes) -> None:
    """Solve all placements of some men, when those after any capture are solved.

    A position's number is its side to move plus each man's square times his stride. Undecided
    positions count as draws, so a sweep may find a value that is too deep to be final: in sweep n
    only values of n plies are kept.
    """
    position, occupant = np.empty(len(strides), np.int64), np.empty(rules.squares, np.int64)
    moves = np.empty((MOST_MOVES, 2), np.int64)
    undecided = 0
    for number in numbers:
        side = _unpack(number, strides, position)
        if seat(rules, position, occupant) and not in_check(rules, position, occupant, 1 - side):
            values[number], numbers[undecided] = DRAW, number
            undecided += 1

    plies, unsettled = 0, True
    while unsettled:
        kept, unsettled = 0, False
        for number in numbers[:undecided]:
            side = _unpack(number, strides, position)
            seat(rules, position, occupant)
            best = NO_MOVE
            for move in range(list_moves(rules, position, occupant, side, moves)):
                man, target = moves[move, 0], moves[move, 1]
                after, victim = (
                    (number ^ 1) + (target - position[man]) * strides[man],
                    occupant[target],
                )
                if victim != NOBODY:
                    after += (rules.squares - target) * strides[victim]
                best = max(best, verdict_on_move(rules, np.int64(values[after]), victim != NOBODY))
            code = code_of(rules, best, position, occupant, side)
            unsettled |= code != DRAW
            if code != DRAW and code // 2 - 1 == plies:
                values[number] = code
            else:
                numbers[kept] = number
                kept += 1
        plies, undecided = plies + 1, kept
