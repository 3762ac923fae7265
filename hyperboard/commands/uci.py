"""`hyperboard uci`: the Universal Chess Interface on standard input and output."""

import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from typing import Any

from hyperboard.analysis.probing.engine import playing_order
from hyperboard.analysis.probing.oracle import Choice, Oracle
from hyperboard.checksums.errors import MissingTableError
from hyperboard.commands import options as shared
from hyperboard.commands import positions
from hyperboard.game.fen import Fen, read_fen
from hyperboard.game.metrics import METRICS
from hyperboard.game.python_chess import python_chess
from hyperboard.game.values import Value
from hyperboard.runtime.errors import HyperboardError
from hyperboard.storage.folder import Folder
from hyperboard.version import VERSION

MOST_LINES = 256
_SHOWN_PLIES = 12
_WON_CENTIPAWNS = 20_000  # less the plies, where the metric does not count to mate
_NO_MOVE = "0000"


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_table_options(parser)


def _say(*lines: str) -> None:
    for line in lines:
        print(" ".join(line.splitlines()), flush=True)


def _score(value: Value) -> str:
    if value.plies is None:
        return "cp 0"
    sign = 1 if value.result == "win" else -1
    if METRICS[value.metric].captures_reset:
        return f"cp {sign * (_WON_CENTIPAWNS - value.plies)}"
    return f"mate {sign * (value.moves or 0)}"


class _Engine:
    """Each command that means something here is a method `on_<command>`."""

    def __init__(self, options: Namespace) -> None:
        self._chess, self._metric = python_chess("uci"), options.metric
        self._oracle = Oracle(Folder(options.dir), self._metric)
        self._board: Any = self._chess.Board()
        self._complaint = ""  # why there is no board
        self._lines = 1
        self._held: list[str] = []  # the best move, until a search without end is stopped

    def close(self) -> None:
        self._oracle.folder.close()

    def on_uci(self, _: str) -> None:
        _say(
            f"id name Hyperboard {VERSION}",
            "id author the Hyperboard project",
            f"option name TablePath type string default {self._oracle.folder.path.absolute()}",
            f"option name MultiPV type spin default 1 min 1 max {MOST_LINES}",
            "uciok",
        )

    def on_isready(self, _: str) -> None:
        _say("readyok")

    def on_setoption(self, rest: str) -> None:
        if setting := re.fullmatch(r"(?i)name\s+TablePath\s+value\s+(.+)", rest):
            folder = Folder(setting[1].strip('"'))
            self.close()
            self._oracle = Oracle(folder, self._metric)
        elif setting := re.fullmatch(r"(?i)name\s+MultiPV\s+value\s+([0-9]{1,9})", rest):
            self._lines = max(1, int(setting[1]))
        else:
            _say(f"info string ignored: setoption {rest}")

    def on_position(self, rest: str) -> None:
        start, _, moves = rest.partition("moves")
        try:
            fen = self._chess.STARTING_FEN if start.strip() == "startpos" else start
            self._board = self._chess.Board(fen.removeprefix("fen").strip())
            for move in moves.split():
                self._board.push_uci(move)
        except ValueError as error:
            self._board, self._complaint = None, str(error)

    def on_go(self, rest: str) -> None:
        words, best = rest.split(), _NO_MOVE
        allowed = words[words.index("searchmoves") :] if "searchmoves" in words else []
        try:
            best = self._analyse([word for word in allowed if re.match("[a-h][1-8]", word)])
        except HyperboardError as error:
            _say(f"info string this position is not covered: {error}")
        self._held.append(f"bestmove {best}")
        if not {"infinite", "ponder"} & set(words):
            self.on_stop("")

    def on_stop(self, _: str) -> None:
        _say(*self._held)
        self._held.clear()

    on_ponderhit = on_stop

    def _analyse(self, allowed: list[str]) -> str:
        if self._board is None:
            raise HyperboardError(self._complaint)
        fen = read_fen(self._board.fen())
        choices = playing_order(self._oracle, fen)
        if not choices:
            _say(f"info depth 0 score {'mate' if self._board.is_check() else 'cp'} 0")
        choices = [choice for choice in choices if not allowed or choice.move.uci() in allowed]
        for number, choice in enumerate(choices[: self._lines], 1):
            line = self._continued(fen, choice)
            score = "mate 1" if _mates(choice) else _score(choice.value)
            _say(f"info depth {len(line)} multipv {number} score {score} pv {' '.join(line)}")
        return choices[0].move.uci() if choices else _NO_MOVE

    def _continued(self, fen: Fen, choice: Choice) -> list[str]:
        line, fen = [choice.move.uci()], fen.after(choice.move)
        with suppress(MissingTableError):
            while choice.value.plies and len(line) < _SHOWN_PLIES:
                if not (choices := playing_order(self._oracle, fen)):
                    break
                line.append(choices[0].move.uci())
                fen = fen.after(choices[0].move)
        return line


def _mates(choice: Choice) -> bool:
    return choice.value.result == "win" and not any(choice.move.after.moves())


def run(options: Namespace) -> int:
    positions.require_standard_game(options, "uci")
    with closing(_Engine(options)) as engine:
        for line in sys.stdin.buffer:
            text = line.decode("utf-8-sig", "replace")
            # The protocol has an engine pass over words that it does not know.
            for word in re.finditer(r"\S+", text):
                if word[0] == "quit":
                    return 0
                if action := getattr(engine, f"on_{word[0]}", None):
                    try:
                        action(text[word.end() :].strip())
                    except HyperboardError as error:
                        _say(f"info string {error}")
                    break
    return 0
