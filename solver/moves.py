"""L: a side's moves as shifts, its captures as pairs of axes, and its pawns' conversions."""

from typing import NamedTuple, TypeAlias

from hyperboard.layouts.ending import Ending
from hyperboard.layouts.men import FORWARD, MEN, PAWNS, PROMOTIONS, Step, side_of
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
        for step in (pushes if axis < ending.pawns else MEN[ending.men[axis].upper()].steps)
    ]


def exits_of(ending: Ending, side: int, *, of_king: bool) -> list[Exit]:
    """Return either a side's captures of the king, which define check, or all its other exits."""
    men = ending.men
    victims = [axis for axis in _axes(ending, 1 - side) if (men[axis] in "Kk") == of_king]
    pawns = [axis for axis in _axes(ending, side) if men[axis] in PAWNS]
    pieces = [axis for axis in _axes(ending, side) if men[axis] not in PAWNS]
    promotions = (PROMOTIONS.lower() if side else PROMOTIONS)[: 1 if of_king else None]
    exits: list[Exit] = [Capture(piece, victim) for victim in victims for piece in pieces]
    for pawn in pawns:
        exits += [Conversion(pawn, None, 0, new) for new in promotions if not of_king]
        for victim in victims:
            for east in (-1, 1):
                exits.append(Conversion(pawn, victim, east))
                if men[victim] not in PAWNS:
                    exits += [Conversion(pawn, victim, east, new) for new in promotions]
                elif ending.game.double_step:
                    exits.append(Conversion(pawn, victim, east, en_passant=True))
    return exits
