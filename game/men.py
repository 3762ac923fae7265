"""The kinds of men. A capital letter is a white man and a small one a black man, as in a FEN."""

import string
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

WHITE, BLACK = SIDES = (0, 1)
SIDE_NAMES = ("white", "black")

# How the pieces of chess move, in Betza's notation. A pawn's moves depend on his colour and rank.
ORTHODOX = {"K": "WF", "Q": "WWFF", "R": "WW", "B": "FF", "N": "N"}
PAWNS = "Pp"
FORWARD = (1, -1)  # [side] -> north
# V is no man's letter, because it stands between the sides.
FAIRY_LETTERS = "".join(letter for letter in string.ascii_uppercase if letter not in "KQRBNPV")
LETTERS = "".join(ORTHODOX) + FAIRY_LETTERS + "P"  # in the order in which material is written


class Step(NamedTuple):
    """One direction of movement. A sliding step repeats over empty squares."""

    east: int
    north: int
    slides: bool


def side_of(letter: str) -> int:
    return WHITE if letter.isupper() else BLACK


def has_both_sides(men: str) -> bool:
    """In losing chess, a capture can leave one side without men."""
    return men.upper() != men != men.lower()


class ByColor(NamedTuple, Generic[T]):
    """One thing for each side. `WHITE` and `BLACK` index it."""

    white: T
    black: T


def by_color(make: Callable[[int], T]) -> ByColor[T]:
    return ByColor(make(WHITE), make(BLACK))
