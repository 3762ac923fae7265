"""A game: the board, the rules, and how the fairy men move."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from hyperboard.game.betza import Pieces, steps_of
from hyperboard.game.board import Board
from hyperboard.game.material import SEPARATOR, Material
from hyperboard.game.men import FAIRY_LETTERS, FORWARD, ORTHODOX, PAWNS, Step, side_of
from hyperboard.game.values import Result
from hyperboard.runtime.errors import InputError, quoted

DOUBLE_STEP_RANKS = 6  # from this height on, a board has the double step by default
LEAST_DOUBLE_STEP_RANKS = 5  # on a lower board it would end on the last rank or beyond


class Rules(NamedTuple):
    """All that the solver, probing and the readers know of the rules. A new game joins `RULES`."""

    name: str
    royal: str  # the men who may not be left where they can be taken
    must_capture: bool
    promotions: str
    # The result of a side that has no move and is not in check, with fewer, as many or more men.
    stalemate: tuple[Result, Result, Result]
    synonyms: tuple[str, ...] = ()

    @classmethod
    def parse(cls, name: str) -> "Rules":
        for rules in RULES.values():
            if rules.is_called(name):
                return rules
        raise InputError(f"unknown rules {quoted(name)}: choose from {', '.join(RULES)}")

    def is_called(self, name: str) -> bool:
        return name.lower() in (self.name, *self.synonyms)

    @property
    def without_men(self) -> Result:
        """The result of a side that has no men left: it has no move, and fewer men."""
        return self.stalemate[0]


RULES = {
    rules.name: rules
    for rules in (
        Rules("chess", "Kk", False, "QRBN", ("draw", "draw", "draw")),
        Rules("giveaway", "", True, "QRBNK", ("win", "win", "win"), ("antichess",)),
        Rules("suicide", "", True, "QRBNK", ("win", "draw", "loss")),
    )
}
CHESS = RULES["chess"]


@dataclass(frozen=True)
class Game:
    board: Board
    rules: Rules = CHESS
    double_step: bool | None = None  # None becomes the board's default
    pieces: Pieces = ()

    def __post_init__(self) -> None:
        if self.double_step not in (None, False, True):
            raise InputError(f"double_step is True, False or None, not {self.double_step!r}")
        step = self.usual_double_step if self.double_step is None else bool(self.double_step)
        object.__setattr__(self, "double_step", step)
        if self.double_step and self.board.ranks < LEAST_DOUBLE_STEP_RANKS:
            raise InputError(
                f"a double step needs {LEAST_DOUBLE_STEP_RANKS} ranks, "
                f"and the board {self.board} has {self.board.ranks}"
            )

    def __hash__(self) -> int:
        """Every probe needs it. It is of numbers alone, which hash alike on all ranks."""
        return self.board.files << 8 | self.board.ranks

    @property
    def usual_double_step(self) -> bool:
        return self.board.ranks >= DOUBLE_STEP_RANKS

    @property
    def has_usual_steps(self) -> bool:
        return self.double_step == self.usual_double_step

    def steps(self, letter: str) -> list[Step]:
        """Return how a man captures. All but a pawn also move so."""
        if letter in PAWNS:
            return [Step(east, FORWARD[side_of(letter)], False) for east in (-1, 1)]
        return steps_of((ORTHODOX | dict(self.pieces))[letter.upper()])

    def read_material(self, text: str) -> Material:
        """Like `Material.parse`, but refuse the spellings that this game makes ambiguous."""
        if not self.rules.royal and not re.search(SEPARATOR, text):
            raise InputError(f"material {quoted(text)}: write a v between the sides, as in NNvR")
        if "S" in dict(self.pieces) and re.search("(?:vs|V[Ss])[A-Za-z]", text):
            raise InputError(f"material {quoted(text)}: S is a man, so write v between capitals")
        return Material.parse(text)

    def undefined(self, material: Material) -> list[str]:
        """Return the fairy letters that this game gives no meaning."""
        return sorted(set(material.men.upper()) & set(FAIRY_LETTERS) - set(dict(self.pieces)))

    def for_material(self, material: Material) -> "Game":
        """Forget all that does not bear on some men, so that games can share their tables."""
        men = material.men.upper()
        pieces = tuple(piece for piece in self.pieces if piece[0] in men)
        step = self.double_step if "P" in men else self.usual_double_step
        return _shared_game(self.board, self.rules, step, pieces)

    def check(self, material: Material) -> None:
        """Refuse men who cannot stand on the board together in this game."""
        for letter in self.undefined(material):
            raise InputError(
                f"unknown man {quoted(letter)}: the men are K, Q, R, B, N, P, "
                f"and those that you define, as with --piece {letter}=1,3"
            )
        for king, colour in zip(self.rules.royal, ("White", "Black"), strict=False):
            if (count := material.men.count(king)) != 1:
                raise InputError(
                    f"{colour} must have one king, and has {count} (for losing chess, see --rules)"
                )


# Equal games are then mostly one object, which the caches of every probe compare fastest.
_shared_game = lru_cache(1024)(Game)
