"""Best play, to the end of the game."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from hyperboard.analysis.probing.oracle import Choice, Oracle, badness
from hyperboard.game.fen import Fen
from hyperboard.game.material import Material
from hyperboard.game.position import Move, Position
from hyperboard.game.values import Value
from hyperboard.runtime.errors import DamagedTableError

# Of these, a move gets the first that applies.
MARKS = {"only_legal": "[]", "only_winning": "!", "only_best": "'"}
LEGEND = "! the only winning move, ' the only best move, [] the only legal move"


class LineMove(NamedTuple):
    before: Fen
    value: Value  # of that position
    move: Move
    only_legal: bool
    only_winning: bool
    only_best: bool

    @property
    def san(self) -> str:
        return self.before.position.san(self.move)

    @property
    def mark(self) -> str:
        return next((mark for name, mark in MARKS.items() if getattr(self, name)), "")


def ranked(oracle: Oracle, position: Position) -> list[Choice]:
    """Return the moves, the best first.

    All moves that end a metric's count are equal in it, so the depth that follows decides.
    """
    oracle = oracle.in_metric(oracle.value(position).metric)

    def key(choice: Choice) -> tuple[tuple[int, float], float]:
        is_told = (choice.value.plies or 0) > 1  # by the move's own depth
        return badness(choice.value), 0 if is_told else -badness(oracle.value(choice.move.after))[1]

    return sorted(oracle.choices(position), key=key)


def best_line(oracle: Oracle, fen: Fen) -> Iterator[LineMove]:
    """Yield both sides' best moves to the end, all in one metric. A draw has none."""
    oracle = oracle.in_metric(oracle.value(fen.position).metric)
    while (value := oracle.value(fen.position)).plies:
        choices = ranked(oracle, fen.position)
        values = [choice.value for choice in choices]
        if values[:1] != [value]:
            raise DamagedTableError(
                f"the tables in {oracle.folder.path} contradict each other at "
                f"{fen.position.fen()}: run `hyperboard verify --deep`"
            )
        wins = sum(other.result == "win" for other in values)
        yield LineMove(
            fen, value, choices[0].move, len(values) == 1, wins == 1, values.count(value) == 1
        )
        fen = fen.after(choices[0].move)


def phases(line: Iterable[LineMove]) -> Iterator[tuple[Material, list[LineMove]]]:
    """Cut a line after each conversion."""
    for men, plies in groupby(line, lambda ply: ply.before.position.men):
        yield Material.of(men), list(plies)
