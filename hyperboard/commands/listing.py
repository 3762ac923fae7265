"""Printing a list of positions as text, JSON, EPD or PGN."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hyperboard.analysis.probing.notation import in_turns, pgn_game, pgn_text, sans_of
from hyperboard.game.board import Board
from hyperboard.game.fen import Fen
from hyperboard.game.position import Move, Position
from hyperboard.game.python_chess import python_chess
from hyperboard.game.rules import Game
from hyperboard.game.values import Result
from hyperboard.runtime.errors import InputError

FORMATS = ("text", "json", "epd", "pgn")


class Entry(NamedTuple):
    position: Position
    fields: Mapping[str, Any]  # JSON keys beside `fen`
    text: str  # a few words for the other formats
    moves: Sequence[Move] = ()  # a line from the position
    result: Result | None = None  # for the side to move


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="default: text")


def add_discount(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ignore-time-losers",
        action="store_true",
        help="a winning move is no dual if the defender can force a return to the main line",
    )


def format_of(options: Namespace, game: Game) -> str:
    """Return the format asked for, having checked that it can be written."""
    if options.json and options.format not in (None, "json"):
        raise InputError(f"--json and --format {options.format} contradict each other")
    if options.format == "pgn":
        if game.board != Board():
            raise InputError(f"PGN is for the 8x8 board, not {game.board}: choose another --format")
        if game.pieces:
            raise InputError("PGN has no fairy men: choose another --format")
        python_chess("PGN", "pgn")
    return "json" if options.json else options.format or "text"


def _text(entry: Entry, _: str) -> str:
    line = in_turns(Fen(entry.position), sans_of(entry.position, entry.moves))
    return "  ".join(filter(None, (entry.position.fen(), entry.text, " ".join(line))))


def _json(entry: Entry, _: str) -> str:
    line = {"moves": sans_of(entry.position, entry.moves)} if entry.moves else {}
    return json.dumps({"fen": entry.position.fen(), **line, **entry.fields})


def _epd(entry: Entry, _: str) -> str:
    sans, parts = sans_of(entry.position, entry.moves), [entry.position.fen()]
    if sans:
        parts.append(f"sm {sans[0]};")
    if len(sans) > 1:
        parts.append(f"pv {' '.join(sans)};")
    if entry.text:
        remark = " ".join(entry.text.replace("\\", "/").replace('"', "'").split())
        parts.append(f'c0 "{remark}";')
    return " ".join(parts)


def _pgn(entry: Entry, title: str) -> str:
    return pgn_text(pgn_game(Fen(entry.position), entry.moves, entry.result, title, entry.text))


def print_list(options: Namespace, entries: Iterable[Entry], title: str) -> int:
    """Print entries as they come, and return how many there were. `title` is PGN's event."""
    writers, printed = {"text": _text, "json": _json, "epd": _epd, "pgn": _pgn}, 0
    write = None
    for entry in entries:
        write = write or writers[format_of(options, entry.position.game)]
        print(write(entry, title))
        printed += 1
    return printed
