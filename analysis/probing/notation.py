"""Writing down a line of play."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hyperboard.game.fen import Fen
from hyperboard.game.men import WHITE
from hyperboard.game.position import Move, Position
from hyperboard.game.values import Result


def numbered(move_number: int, side: int, san: str) -> str:
    """Such as `6. c8=R` or `6... Ra4`."""
    return f"{move_number}{'.' if side == WHITE else '...'} {san}"


def sans_of(position: Position, moves: Sequence[Move]) -> list[str]:
    before = [position, *(move.after for move in moves)]
    return [position.san(move) for position, move in zip(before, moves, strict=False)]


def in_turns(start: Fen, sans: Sequence[str]) -> list[str]:
    """Number a line's moves. Black's has a number only if it comes first."""
    return [
        san if ply % 2 and index else numbered(start.move_number + ply // 2, ply % 2, san)
        for index, san in enumerate(sans)
        for ply in [index + start.position.side]
    ]


def filled(words: Iterable[str], width: int, indent: str = "", hanging: str = "") -> list[str]:
    """Break lines only between the words, which may hold spaces."""
    text = " ".join(word.replace(" ", "\0") for word in words if word)
    wrapper = textwrap.TextWrapper(
        width, indent, indent + hanging, break_long_words=False, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in wrapper.wrap(text)]


def paragraph(start: Fen, sans: Sequence[str], width: int) -> str:
    """Number and wrap a line's moves. A number stays with its move."""
    return "\n".join(filled(in_turns(start, sans), width))


class Notation(NamedTuple):
    """Standard algebraic notation, or that of composers: `1.Sf3+ Kg2 2.e8S`."""

    is_composers: bool = False

    def san(self, position: Position, move: Move) -> str:
        san = position.san(move)
        if not self.is_composers:
            return san
        is_taken = "S" in position.game.definitions  # by a fairy man
        return (san if is_taken else san.replace("N", "S")).replace("=", "")

    def turn(self, before: Fen, move: Move, is_first: bool = True) -> str:
        """Write a move with its number. Black's has one only if it comes first."""
        san, side = self.san(before.position, move), before.position.side
        turn = numbered(before.move_number, side, san) if is_first or side == WHITE else san
        return turn.replace(" ", "") if self.is_composers else turn


def score(side: int, result: Result | None) -> str:
    """Write a side's result as PGN does."""
    if result in ("win", "loss"):
        return "1-0" if (result == "win") == (side == WHITE) else "0-1"
    return "1/2-1/2" if result else "*"
