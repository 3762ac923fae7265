"""The part of Y that values a landing: each cell gets the best of its pawns' conversions."""

from collections.abc import Callable, Sequence

import numpy as np

from hyperboard.game.men import FORWARD, side_of
from hyperboard.layouts.layout import Layout
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.solver.moves import Conversion
from hyperboard.solver.primitives import Lookup


def _targets(layout: Layout, slices: Ints, conversion: Conversion) -> tuple[Ints, Ints]:
    """Return the indices of the slices whose leading men allow a conversion, and where it ends."""
    board, placements = layout.ending.board, layout.placements(slices)
    mover, victim, east, promotion, en_passant = conversion
    side = side_of(layout.ending.men[mover])
    target = prey = board.neighbours(east, FORWARD[side])[placements[mover]]
    ranks_left = board.advance(target, 1 - side)
    possible = (target >= 0) & ((ranks_left == 0) == bool(promotion))
    if en_passant:
        passed = layout.ending.index.orbits.en_passant(layout.orbits(slices))
        possible &= (target == passed) & (ranks_left == 2)
        prey = target - FORWARD[side] * board.files
    if victim is not None and victim < layout.leading:
        possible &= placements[victim] == prey
    return np.flatnonzero(possible), target[possible]


def landing_values(
    layout: Layout,
    slices: Ints,
    conversions: Sequence[Conversion],
    lookup: Lookup,
    better: Callable[[Codes, Codes], Codes],
) -> Codes:
    """Return the values of these slices' landings in memory order, 0 where no pawn can convert.

    `better` chooses between two moves by the values that they lead to. A move onto a square that
    is taken leads to an illegal position, and so is never chosen.
    """
    best = np.zeros((len(slices), *[layout.squares] * len(layout.inner)), np.uint16)
    for conversion in conversions:
        rows, target = _targets(layout, slices, conversion)
        if not len(rows):
            continue
        mover, victim = conversion.mover, conversion.victim
        men, squares = list(layout.ending.men), layout.coordinates(slices[rows])
        side = side_of(men[mover])
        men[mover] = conversion.promotion or men[mover]
        squares[mover] = target_square = target.reshape(squares[mover].shape)
        if victim is not None:
            del men[victim], squares[victim]
        codes = lookup("".join(men), 1 - side, squares)
        if conversion.en_passant:  # the only capture that another man can stand in the way of
            codes = codes * (sum(square == target_square for square in squares) == 1)
        if victim is None or victim < layout.leading:
            best[rows] = better(best[rows], codes)
        else:
            place = 1 + layout.inner.index(victim)
            by_victim = np.moveaxis(best, place, 1)
            by_victim[rows, target] = better(by_victim[rows, target], codes.squeeze(place))
    return best.reshape(-1)
