"""The values of positions and of their moves, from whichever table holds them."""

import math
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from hyperboard.game.material import Material
from hyperboard.game.men import has_both_sides
from hyperboard.game.metrics import METRICS, Metric
from hyperboard.game.position import Move, Position
from hyperboard.game.rules import Game
from hyperboard.game.values import ILLEGAL, RESULTS, Result, Value, decode
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import DamagedTableError, InputError, MissingTableError
from hyperboard.storage.folder import Folder
from hyperboard.storage.reader import Table
from hyperboard.storage.syzygy import Syzygy

FIFTY_MOVES = METRICS["dtz50"]
NO_DEPTH = "wdl"  # the metric of a value that is only a result
OPPOSITE = dict(zip(RESULTS, reversed(RESULTS), strict=True))
RANKING = {result: place for place, result in enumerate(RESULTS)}

# Looking a value up is several times as fast as making it.
_decode, _value = lru_cache(8192)(decode), lru_cache(8192)(Value)


class NotCoveredError(MissingTableError):
    """A missing table, and which one it is: None if it lies beyond what can be solved."""

    def __init__(self, message: str, ending: Ending | None = None) -> None:
        super().__init__(message)
        self.ending = ending


class Choice(NamedTuple):
    move: Move
    value: Value  # of the position for the mover, if he plays the move


def badness(value: Value) -> tuple[int, float]:
    """Order values from the quickest win to the quickest loss."""
    rank, plies = RANKING[value.result], math.inf if value.plies is None else value.plies
    return rank, 0 if value.result == "draw" else plies if value.result == "win" else -plies


def obeys_clock(value: Value) -> bool:
    """Say whether a value's metric may draw a win that takes too long, as Syzygy's results do."""
    return value.metric == NO_DEPTH or METRICS[value.metric].most_plies is not None


def resets(metric: Metric, move: Move) -> bool:
    """Say whether a move ends a metric's count."""
    return (move.converts and metric.captures_reset) or (move.zeroes and metric.pawns_reset)


class Oracle:
    """Without a metric, each ending is read in the best one that the folder holds."""

    def __init__(
        self, folder: Folder, metric: Metric | None = None, syzygy: Syzygy | None = None
    ) -> None:
        self.folder, self._metric, self._syzygy = folder, metric, syzygy
        self._tables: dict[tuple[Game, str], Table] = {}
        self._others: dict[str, Oracle] = {}

    def in_metric(self, name: str) -> "Oracle":
        """Return an oracle that keeps to one metric, so that its depths can be compared."""
        if name == NO_DEPTH or (self._metric and self._metric.name == name):
            return self
        if name not in self._others:
            self._others[name] = Oracle(self.folder, METRICS[name], self._syzygy)
        return self._others[name]

    def table(self, game: Game, men: str) -> Table:
        if (table := self._tables.get((game, men))) is None:
            try:
                ending = self.folder.choose(game, Material.of(men), self._metric)
            except InputError as error:
                raise NotCoveredError(str(error)) from None
            try:
                table = self._tables[game, men] = self.folder.table(ending)
            except MissingTableError as error:
                raise NotCoveredError(str(error), ending) from None
        return table

    def value(self, position: Position) -> Value:
        """Return a legal position's value for the side to move, with the clock at 0."""
        try:
            table = self.table(position.game, position.men)
        except NotCoveredError:
            if not has_both_sides(position.men):  # no table holds this
                result = position.game.rules.without_men
                metric = self._metric.name if self._metric else next(iter(METRICS))
                return Value(result, None if result == "draw" else 0, metric)
            if not self._syzygy or (wdl := self._syzygy.wdl(position)) is None:
                raise
            if wdl == 0 or (abs(wdl) == 1 and self._metric and self._metric.most_plies):
                return Value("draw", None, NO_DEPTH)
            return Value("win" if wdl > 0 else "loss", None, NO_DEPTH)
        code = table.value(position.men, position.side, position.squares, position.en_passant)
        if code == ILLEGAL:
            raise DamagedTableError(
                f"{table.path} has no value for the legal position {position.fen()}"
            )
        return _decode(code, table.ending.metric.name)

    def value_by_clock(self, position: Position, clock: int) -> Value:
        """Return the value under the fifty-move rule, given the half-move clock."""
        return _by_clock(self.in_metric(FIFTY_MOVES.name).value(position), clock)

    def result_by_clock(self, position: Position, clock: int) -> Result | None:
        """Return the result under the fifty-move rule, or None if no table tells it."""
        try:
            value = self.value_by_clock(position, clock)
        except NotCoveredError:
            return None
        return None if clock and value.plies is None and value.result != "draw" else value.result

    def result_without_clock(self, position: Position) -> Result | None:
        """Return the result with no fifty-move rule, or None if no table tells it."""
        for name, metric in METRICS.items():
            if metric.most_plies is None:
                with suppress(NotCoveredError):
                    return self.in_metric(name).value(position).result
        return None

    def choices(self, position: Position) -> list[Choice]:
        """Return the legal moves with their values, the best first."""
        metric = self.value(position).metric
        oracle = self.in_metric(metric)
        choices = [
            Choice(move, _before(oracle.value(move.after), move, metric))
            for move in position.moves()
        ]
        # Among equals the order depends on the position alone, not on how its men are listed.
        return sorted(choices, key=lambda c: (badness(c.value), c.move[1:3], c.move.promotion))

    def choices_by_clock(self, position: Position, clock: int) -> list[Choice]:
        """Like `choices`, under the fifty-move rule."""
        choices = self.in_metric(FIFTY_MOVES.name).choices(position)
        return [Choice(move, _by_clock(value, clock)) for move, value in choices]


def _before(value: Value, move: Move, metric_name: str) -> Value:
    """Turn the value after a move into the mover's."""
    result, metric = OPPOSITE[value.result], METRICS.get(metric_name)
    if result == "draw" or metric is None:
        return _value(result, None, metric_name)
    if resets(metric, move):
        return _value(result, 1, metric_name)
    if value.plies is None:
        return _value(result, None, NO_DEPTH)
    if metric.allows(value.plies + 1):
        return _value(result, value.plies + 1, metric_name)
    return _value("draw", None, metric_name)


def _by_clock(value: Value, clock: int) -> Value:
    """A mate stands whatever the clock says."""
    if value.plies and clock + value.plies > (FIFTY_MOVES.most_plies or 0):
        return Value("draw", None, value.metric)
    return value
