"""L: a side's moves as shifts, its captures as pairs of axes, and its pawns' conversions."""

import itertools
from typing import NamedTuple, TypeAlias

from hyperboard.game.men import FORWARD, PAWNS, Step, side_of
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.shifts import Shift


class Capture(NamedTuple):
    """The cells in which the mover stands on the victim's square, with the victim's side to move.

    Such a cell is no position of this ending. It stands for the position after the capture, so a
    capture is the same shift as any other move.
    """

    mover: int
    victim: int


class Conversion(NamedTuple):
    """A pawn's step to the next rank that captures, promotes, or does both."""

    mover: int
    victim: int | None
    east: int
    promotion: str = ""  # the new man, if the step ends on the last rank
    en_passant: bool = False


Exit: TypeAlias = Capture | Conversion  # a move that leaves the ending


def _axes(ending: Ending, side: int) -> list[int]:
    return [axis for axis, letter in enumerate(ending.men) if side_of(letter) == side]


def shifts_of(ending: Ending, side: int) -> list[Shift]:
    """Factor the moves of a side into shifts, all but its pawns' conversions."""
    distances = (1, 2) if ending.game.double_step else (1,)
    pushes = [Step(0, distance * FORWARD[side], False) for distance in distances]
    return [
        Shift(axis, step)
        for axis in _axes(ending, side)
        for step in (pushes if axis < ending.pawns else ending.game.steps(ending.men[axis]))
    ]


def _promotions(ending: Ending, side: int) -> str:
    promotions = ending.game.rules.promotions
    return promotions.lower() if side else promotions


def promotions_of(ending: Ending, side: int) -> list[Exit]:
    """Return a side's promotions that take nothing."""
    pawns = [axis for axis in _axes(ending, side) if axis < ending.pawns]
    return [Conversion(pawn, None, 0, new) for pawn in pawns for new in _promotions(ending, side)]


def captures_of(ending: Ending, side: int, *, royal: bool = False) -> list[Exit]:
    """Return a side's captures: either of the royal king, which define check, or all others."""
    men, royals = ending.men, ending.game.rules.royal
    victims = [axis for axis in _axes(ending, 1 - side) if (men[axis] in royals) == royal]
    promotions = _promotions(ending, side)[: 1 if royal else None]
    captures: list[Exit] = []
    for victim, mover in itertools.product(victims, _axes(ending, side)):
        if men[mover] not in PAWNS:
            captures.append(Capture(mover, victim))
            continue
        for east in (-1, 1):
            captures.append(Conversion(mover, victim, east))
            if men[victim] not in PAWNS:
                captures += [Conversion(mover, victim, east, new) for new in promotions]
            elif ending.game.double_step:
                captures.append(Conversion(mover, victim, east, en_passant=True))
    return captures
