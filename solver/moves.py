"""L: a side's moves as shifts, and its captures as pairs of axes."""

from typing import NamedTuple

from hyperboard.layouts.ending import Ending
from hyperboard.layouts.men import MEN, side_of
from hyperboard.layouts.shifts import Shift


class Capture(NamedTuple):
    """The cells in which the mover stands on the victim's square, with the victim's side to move.

    Such a cell is no position of this ending. It stands for the position after the capture, so a
    capture is the same shift as any other move.
    """

    mover: int
    victim: int


def _axes(ending: Ending, side: int) -> list[int]:
    return [axis for axis, letter in enumerate(ending.men) if side_of(letter) == side]


def shifts_of(ending: Ending, side: int) -> list[Shift]:
    """Factor all moves of a side into shifts."""
    return [
        Shift(axis, step)
        for axis in _axes(ending, side)
        for step in MEN[ending.men[axis].upper()].steps
    ]


def captures_by(ending: Ending, side: int, *, of_king: bool) -> list[Capture]:
    """Return a side's captures: either those of the king, which define check, or all others."""
    return [
        Capture(mover, victim)
        for victim in _axes(ending, 1 - side)
        if (ending.men[victim] in "Kk") == of_king
        for mover in _axes(ending, side)
    ]
