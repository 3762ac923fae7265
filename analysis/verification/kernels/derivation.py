"""The loop that checks a table's cells against their successors."""

import numpy as np

from hyperboard.analysis.verification.kernels.chunk_pool import (
    NEVER_AMPLE,
    ChunkPool,
    best_verdict,
    judge_moves,
    place,
)
from hyperboard.analysis.verification.kernels.forward_moves import (
    RuleArrays,
    code_of,
    in_check,
    list_moves,
    seat,
)
from hyperboard.game.values import ILLEGAL
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.runtime.kernels import kernel


@kernel
def derive(
    rules: RuleArrays, pool: ChunkPool, side: int, cells: Ints, out: Codes
) -> tuple[int, int]:
    """Work out the codes of cells from the rules and their successors.

    Returns how many are done, and a chunk that the next one needs.
    """
    position, squares = np.empty((2, len(rules.sides)), np.int64)
    occupant, moves = np.empty(rules.squares, np.int64), np.empty((rules.most_moves, 4), np.int64)
    for done in range(len(cells)):
        base = place(rules, pool, cells[done], position)
        if not seat(rules, position, occupant) or in_check(rules, position, occupant, 1 - side):
            out[done] = ILLEGAL
            continue
        count = list_moves(rules, position, occupant, side, moves)
        needed = judge_moves(rules, pool, side, base, position, squares, moves, count, NEVER_AMPLE)
        if needed >= 0:
            return done, needed
        out[done] = code_of(rules, best_verdict(moves, count), position, occupant, side)
    return len(cells), -1
