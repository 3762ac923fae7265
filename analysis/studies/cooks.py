"""Checking a study or a game against the tables."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from hyperboard.analysis.probing.notation import numbered
from hyperboard.analysis.probing.oracle import OPPOSITE, RANKING, NotCoveredError, Oracle
from hyperboard.analysis.studies.duals import Duals
from hyperboard.game.board import Board
from hyperboard.game.fen import Fen, read_fen
from hyperboard.game.men import BLACK, WHITE
from hyperboard.game.position import Position
from hyperboard.game.rules import Game
from hyperboard.game.values import Result
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import InputError

MOST_MEN = 7  # larger positions are neither looked up nor listed as missing
_CHESS = Game(Board())
_FULL_SET = 32
_MISTAKES = {2, 4}  # the NAGs ? and ??
_PLIES_BACK, _PLIES_AHEAD = 16, 4  # how far away a time loser may rejoin the solution
_SCORES: dict[str, tuple[int, Result]] = {
    "1-0": (WHITE, "win"),
    "0-1": (BLACK, "win"),
    "1/2-1/2": (WHITE, "draw"),
}


class Finding(NamedTuple):
    kind: str  # wrong_stipulation, throws_away or second_solution
    fen: Fen
    side: int  # whom the results are for
    result: Result  # the tables' verdict on the position
    other_result: Result | None = None  # the stipulated one, or the one after the move
    move: str | None = None  # with its number
    alternatives: tuple[str, ...] = ()  # other moves that keep `result`
    variation: str | None = None  # its first move; None in the main line


class _Place(NamedTuple):
    """A node of a game's tree, and what is known on arriving there."""

    node: Any
    fen: Fen | None  # None if no table can hold it
    variation: str | None = None
    is_threat: bool = False  # a null move lies before it
    earlier: tuple[Position, ...] = ()  # the run of won positions that leads here


def _stipulation(headers: Any) -> tuple[int, Result] | None:
    """Return who is to achieve what."""
    if stated := re.fullmatch(r"(?i)\s*(?:(\+|win)|=|draw)\s*", headers.get("Stipulation", "")):
        return WHITE, "win" if stated[1] else "draw"
    return _SCORES.get(headers.get("Result", "").replace(" ", ""))


def _fen_of(board: Any) -> Fen | None:
    if board.occupied.bit_count() > MOST_MEN or board.clean_castling_rights():
        return None
    placed = board.piece_map()
    men = "".join(piece.symbol() for piece in placed.values())
    position = Position(_CHESS, men, tuple(placed), int(not board.turn))
    if board.ep_square is not None:
        position = position.with_en_passant(board.ep_square)
    if men.count("K") != 1 or men.count("k") != 1 or not position.is_legal():
        return None  # a null move left a king in check
    return Fen(position, board.halfmove_clock, board.fullmove_number)


class Examiner:
    """What does not start with all the men is a study, with a stipulation and a solution."""

    def __init__(self, oracle: Oracle, discount: bool, main_line_only: bool = False) -> None:
        self._oracle, self._duals = oracle, Duals(oracle, discount)
        self._discount, self._main_line_only = discount, main_line_only
        self.missing: Counter[Ending] = Counter()  # -> how many games need it
        self.positions = 0  # found in the tables
        self._missed: set[Ending] = set()

    @contextmanager
    def _if_covered(self) -> Iterator[None]:
        try:
            yield
        except NotCoveredError as error:
            if error.ending:
                self._missed.add(error.ending)

    def _result(self, fen: Fen | None, side: int) -> Result | None:
        with self._if_covered():
            if fen:
                result = self._oracle.value(fen.position).result
                return result if fen.position.side == side else OPPOSITE[result]
        return None

    def findings(self, game: Any) -> list[Finding]:
        """Examine a `chess.pgn.Game`. Raises InputError if it is not legal chess."""
        try:
            board = game.board()
        except ValueError as error:
            raise InputError(str(error)) from None
        if board.uci_variant != "chess":
            raise InputError(f"cook is for chess, not for {board.uci_variant}")
        if board.occupied.bit_count() <= MOST_MEN and not board.clean_castling_rights():
            read_fen(board.fen())
        self._missed.clear()
        found = list(self._walk(game, board))
        self.missing.update(self._missed)
        return found

    def _walk(self, game: Any, board: Any) -> Iterator[Finding]:
        is_study = board.occupied.bit_count() < _FULL_SET
        hero, goal = (is_study and _stipulation(game.headers)) or (int(not board.turn), None)
        unchecked = is_study
        stack = [(_Place(game, _fen_of(board)), board)]
        while stack:
            place, board = stack.pop()
            result = self._result(place.fen, hero)
            children = place.node.variations[: 1 if self._main_line_only else None]
            won = (*place.earlier, place.fen.position) if place.fen and result == "win" else ()
            next_places = [self._next(place, board, child, won) for child in children]
            if place.fen and result:
                self.positions += 1
                if unchecked and not place.variation and not place.is_threat:
                    if goal not in (None, result):
                        yield Finding("wrong_stipulation", place.fen, hero, result, goal)
                    unchecked, goal = False, goal or result
                for after, _ in next_places:
                    yield from self._thrown_away(place.fen, board, after)
                if children and result == goal and place.fen.position.side == hero:
                    with self._if_covered():
                        yield from self._second_solution(place, place.fen, board, result)
            stack += reversed(next_places)

    def _next(
        self, place: _Place, board: Any, child: Any, won: tuple[Position, ...]
    ) -> tuple[_Place, Any]:
        variation, after = place.variation, board.copy(stack=False)
        if child is not place.node.variations[0]:
            variation = _written(board, child.move)
        after.push(child.move)
        is_threat = place.is_threat or not child.move
        return _Place(child, _fen_of(after), variation, is_threat, won[-_PLIES_BACK:]), after

    def _thrown_away(self, fen: Fen, board: Any, after: _Place) -> Iterator[Finding]:
        """A move that a variation marks as a mistake is meant to throw the result away."""
        move, side = after.node.move, fen.position.side
        if not move or (after.variation and _MISTAKES & after.node.nags):
            return
        result, left = self._result(fen, side), self._result(after.fen, side)
        if result and left and RANKING[left] > RANKING[result]:
            right: tuple[str, ...] = ()
            with self._if_covered():
                right = tuple(map(fen.position.san, self._duals.keeping(fen.position)))
            written = _written(board, move)
            yield Finding("throws_away", fen, side, result, left, written, right, after.variation)

    def _second_solution(
        self, place: _Place, fen: Fen, board: Any, result: Result
    ) -> Iterator[Finding]:
        played, position = place.node.variations[0].move, fen.position
        if result == "loss" or place.is_threat:
            return
        main = next((m for m in self._duals.keeping(position) if m.uci() == played.uci()), None)
        if main is None:
            return
        rivals = self._duals.rivals(position, main)
        if self._discount and result == "win":  # each takes a search, and one spoils the study
            line = [*place.earlier, *self._ahead(place.node, board, position.side)]
            rivals = islice(self._duals.rivals(position, main, line), 1)
        if named := tuple(map(position.san, rivals)):
            written, side = _written(board, played), position.side
            yield Finding(
                "second_solution", fen, side, result, None, written, named, place.variation
            )

    def _ahead(self, node: Any, board: Any, hero: int) -> Iterator[Position]:
        """Yield the next positions of a line, while they are won."""
        board = board.copy(stack=False)
        for move in islice(node.mainline_moves(), _PLIES_AHEAD):
            board.push(move)
            if not move or not (fen := _fen_of(board)) or self._result(fen, hero) != "win":
                return
            yield fen.position


def _written(board: Any, move: Any) -> str:
    return numbered(board.fullmove_number, int(not board.turn), board.san(move))
