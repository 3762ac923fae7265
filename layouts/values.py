"""A position's value as one 16-bit code, for the side to move.

0 is an illegal position, 1 a draw, 2 + 2n a loss in n plies and 3 + 2n a win in n plies.
"""

from typing import Literal, NamedTuple

ILLEGAL = 0
DRAW = 1
MOST_PLIES = 32765


def loss_in(plies: int) -> int:
    return 2 + 2 * plies


def win_in(plies: int) -> int:
    return 3 + 2 * plies


class Value(NamedTuple):
    """A result for the side to move, and for a win or a loss the exact count of plies."""

    result: Literal["win", "draw", "loss"]
    plies: int | None

    @property
    def moves(self) -> int | None:
        """The winner's moves, which is how the literature counts."""
        return None if self.plies is None else (self.plies + (self.result == "win")) // 2

    def __str__(self) -> str:
        if self.plies is None:
            return self.result
        return f"{self.result} in {self.plies} {'ply' if self.plies == 1 else 'plies'}"


def decode(code: int) -> Value:
    """Return the value of a legal position."""
    if code == ILLEGAL:
        raise ValueError("an illegal position has no value")
    if code == DRAW:
        return Value("draw", None)
    return Value("win" if code % 2 else "loss", code // 2 - 1)
