"""A position's value as one 16-bit code, for the side to move.

0 is an illegal position, 1 a draw, 2 + 2n a loss in n plies and 3 + 2n a win in n plies.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Result: TypeAlias = Literal["win", "draw", "loss"]
RESULTS: tuple[Result, ...] = ("win", "draw", "loss")  # the best first

ILLEGAL = 0
DRAW = 1
MOST_PLIES = 32765


def loss_in(plies: int) -> int:
    return 2 + 2 * plies


def win_in(plies: int) -> int:
    return 3 + 2 * plies


def result_of(code: int) -> Result:
    if code == ILLEGAL:
        raise ValueError("an illegal position has no value")
    return "draw" if code == DRAW else "win" if code % 2 else "loss"


def plies_of(code: int) -> int | None:
    return code // 2 - 1 if code > DRAW else None


def describe(code: int) -> str:
    if code <= DRAW:
        return "draw" if code == DRAW else "illegal"
    return f"{result_of(code)} in {plies_of(code)} {'ply' if plies_of(code) == 1 else 'plies'}"


@dataclass(frozen=True)
class Value:
    """A result for the side to move. `plies` is exact in `metric`, and None in a draw."""

    result: Result
    plies: int | None
    metric: str

    @property
    def moves(self) -> int | None:
        """The depth in the winner's moves, which is how the literature counts."""
        return None if self.plies is None else (self.plies + (self.result == "win")) // 2


def decode(code: int, metric: str) -> Value:
    return Value(result_of(code), plies_of(code), metric)
