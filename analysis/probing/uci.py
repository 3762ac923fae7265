"""The Universal Chess Interface: what an engine answers to each command."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from hyperboard.analysis.probing.engine import playing_order
from hyperboard.analysis.probing.oracle import Choice, Oracle
from hyperboard.game.addresses import check_game
from hyperboard.game.fen import Fen, read_fen
from hyperboard.game.metrics import METRICS, Metric
from hyperboard.game.position import Position
from hyperboard.game.python_chess import python_chess
from hyperboard.game.rules import CHESS
from hyperboard.runtime.errors import HyperboardError, InputError, MissingTableError, quoted
from hyperboard.runtime.text import Line
from hyperboard.storage.folder import Folder
from hyperboard.version import VERSION

MOST_LINES = 256
MOST_COMMAND_CHARACTERS = 1_000_000
_SHOWN_PLIES = 12
_WON_CENTIPAWNS = 20_000  # less the plies, where the metric does not count to mate
_NO_MOVE = "0000"


def _score(choice: Choice) -> str:
    move, value = choice
    if value.plies is None:
        return "cp 0"
    if value.result == "win" and not any(move.after.moves()):
        return "mate 1"
    sign = 1 if value.result == "win" else -1
    if METRICS[value.metric].captures_reset:
        return f"cp {sign * (_WON_CENTIPAWNS - value.plies)}"
    return f"mate {sign * (value.moves or 0)}"


def _seen_twice(board: Any) -> list[Position]:
    """Return the positions of a game that would draw it if they came again."""
    earlier = board.copy(stack=board.halfmove_clock)
    seen = Counter([earlier.epd()])
    while earlier.move_stack:
        earlier.pop()
        # The position now is legal and has no castling rights, so no other kind can come again.
        seen[earlier.epd()] += not (earlier.clean_castling_rights() or earlier.was_into_check())
    return [read_fen(epd).position for epd, count in seen.items() if count > 1]


class Engine:
    """Each command that means something here is a method `on_<command>` with its answers."""

    def __init__(self, directory: str | None, metric: Metric | None) -> None:
        self._chess, self._metric = python_chess("uci"), metric
        self._oracle = Oracle(Folder(directory), metric)
        self._board: Any = self._chess.Board()
        self._complaint = ""  # why there is no board
        self._game = CHESS.name  # that the GUI plays
        self._lines = 1
        self._held: list[str] = []  # the best move, until a search without end is stopped

    def close(self) -> None:
        self._oracle.folder.close()

    def answers(self, lines: Iterable[Line]) -> Iterator[str]:
        for _, text, fault in lines:
            if fault:  # it may have set a position
                self._board, self._complaint = None, f"a command was not read: {fault}"
                yield f"info string {self._complaint}"
                continue
            # The protocol has an engine pass over words that it does not know.
            for word in re.finditer(r"\S+", text):
                if word[0] == "quit":
                    return
                if action := getattr(self, f"on_{word[0]}", None):
                    try:
                        yield from action(text[word.end() :].strip()) or ()
                    except HyperboardError as error:
                        yield f"info string {error}"
                    break

    def on_uci(self, _: str) -> list[str]:
        return [
            f"id name Hyperboard {VERSION}",
            "id author the Hyperboard project",
            f"option name TablePath type string default {self._oracle.folder.path.absolute()}",
            f"option name MultiPV type spin default 1 min 1 max {MOST_LINES}",
            "uciok",
        ]

    def on_isready(self, _: str) -> list[str]:
        return ["readyok"]

    def on_setoption(self, rest: str) -> None:
        setting = re.fullmatch(r"(?i)name\s+(\w+)\s+value\s+(.+)", rest)
        name, value = (setting[1].lower(), setting[2]) if setting else ("", "")
        if name == "tablepath":
            folder = Folder(value.strip('"'))
            self.close()
            self._oracle = Oracle(folder, self._metric)
        elif name == "multipv" and re.fullmatch("[0-9]{1,9}", value):
            self._lines = max(1, int(value))
        elif name == "uci_variant":
            self._game = value
        else:
            raise InputError(f"ignored: setoption {quoted(rest)}")

    def on_position(self, rest: str) -> None:
        start, _, moves = rest.partition("moves")
        try:
            fen = self._chess.STARTING_FEN if start.strip() == "startpos" else start
            self._board = self._chess.Board(fen.removeprefix("fen").strip())
            for move in moves.split():
                self._board.push_uci(move)
        except ValueError as error:
            self._board, self._complaint = None, str(error)

    def on_go(self, rest: str) -> Iterator[str]:
        words, best = rest.split(), _NO_MOVE
        allowed = re.findall(r"\b[a-h][1-8]\w*", rest.partition("searchmoves")[2])
        try:
            lines = list(self._best_lines(allowed))
            for number, (score, line) in enumerate(lines, 1):
                yield f"info depth {len(line)} multipv {number} score {score} pv {' '.join(line)}"
            if lines:
                best = lines[0][1][0]
            elif not any(self._board.legal_moves):
                yield f"info depth 0 score {'mate' if self._board.is_check() else 'cp'} 0"
        except (HyperboardError, OSError) as error:
            yield f"info string this position is not covered: {error}"
        self._held.append(f"bestmove {best}")
        if not {"infinite", "ponder"} & set(words):
            yield from self.on_stop("")

    def on_stop(self, _: str) -> list[str]:
        held, self._held = self._held, []
        return held

    on_ponderhit = on_stop

    def _best_lines(self, allowed: list[str]) -> Iterator[tuple[str, list[str]]]:
        if self._board is None:
            raise InputError(self._complaint)
        check_game(self._game, CHESS)
        fen, repeated = read_fen(self._board.fen()), _seen_twice(self._board)
        choices = playing_order(self._oracle, fen, repeated)
        wanted = (choice for choice in choices if not allowed or choice.move.uci() in allowed)
        for choice in islice(wanted, self._lines):
            # A further move would need a further search for repetitions.
            yield _score(choice), [choice.move.uci()] if repeated else self._continued(fen, choice)

    def _continued(self, fen: Fen, choice: Choice) -> list[str]:
        line, fen = [choice.move.uci()], fen.after(choice.move)
        with suppress(MissingTableError):
            while choice.value.plies and len(line) < _SHOWN_PLIES:
                if not (best := next(playing_order(self._oracle, fen), None)):
                    break
                line.append(best.move.uci())
                fen = fen.after(best.move)
        return line
