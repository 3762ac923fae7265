"""A side's moves, factored: its pieces' shifts, and the exits, which leave the stage."""

import itertools
from typing import NamedTuple, TypeAlias

from hyperboard.game.men import PAWNS, ByColor, by_color, side_of
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.links import Shift
from hyperboard.layouts.partition import Division
from hyperboard.layouts.share import Share


class Capture(NamedTuple):
    """The cells in which the mover stands on the victim's square, with the victim's side to move.

    Such a cell is no position of this ending. It stands for the position after the capture, so a
    capture is the same shift as any other move.
    """

    mover: int
    victim: int


class PawnMove(NamedTuple):
    mover: int
    victim: int | None
    east: int
    promotion: str = ""  # the new man, if the step ends on the last rank
    en_passant: bool = False
    ranks: int = 1  # how far he advances


Exit: TypeAlias = Capture | PawnMove


def _axes(ending: Ending, side: int) -> list[int]:
    return [axis for axis, letter in enumerate(ending.men) if side_of(letter) == side]


def shifts_of(ending: Ending, side: int) -> list[Shift]:
    pieces = [axis for axis in _axes(ending, side) if axis >= ending.pawns]
    return [Shift(axis, step) for axis in pieces for step in ending.game.steps(ending.men[axis])]


def shares_of(division: Division, rank: int) -> ByColor[Share]:
    ending, partitions = division.layout.ending, division.partitions
    return by_color(lambda side: Share(partitions[side], rank, side, shifts_of(ending, side)))


def _promotions(ending: Ending, side: int) -> str:
    promotions = ending.game.rules.promotions
    return promotions.lower() if side else promotions


def pushes_of(ending: Ending, side: int) -> list[Exit]:
    """Return the moves of a side's pawns that take nothing."""
    pushes: list[Exit] = []
    for pawn in (axis for axis in _axes(ending, side) if axis < ending.pawns):
        pushes += [PawnMove(pawn, None, 0, new) for new in ("", *_promotions(ending, side))]
        pushes += [PawnMove(pawn, None, 0, ranks=2)] * bool(ending.game.double_step)
    return pushes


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
        for east, *_ in ending.game.steps(men[mover]):
            captures.append(PawnMove(mover, victim, east))
            if men[victim] not in PAWNS:
                captures += [PawnMove(mover, victim, east, new) for new in promotions]
            elif ending.game.double_step:
                captures.append(PawnMove(mover, victim, east, en_passant=True))
    return captures
