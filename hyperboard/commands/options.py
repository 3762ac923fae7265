"""The options that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TypeVar

from hyperboard.commands.output import warn
from hyperboard.game import castling
from hyperboard.game.betza import parse_pieces
from hyperboard.game.board import Board
from hyperboard.game.metrics import METRICS, Metric
from hyperboard.game.rules import CHESS, DOUBLE_STEP_RANKS, RULES, Game, Rules
from hyperboard.layouts.layout import DEFAULT_SCHEME, SCHEMES
from hyperboard.runtime.units import parse_bytes, parse_count, parse_seconds

T = TypeVar("T")


def with_message(parse: Callable[[str], T]) -> Callable[[str], T]:
    def parsed(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise ArgumentTypeError(str(error)) from None

    return parsed


def _rate(text: str) -> int:
    if re.search(r"(?i)bit|bps", text) or text.endswith("b/s"):
        raise ValueError(f"{text[:40]!r} seems to count bits: give bytes a second, such as 1GB")
    if not (bytes_per_second := parse_bytes(text.removesuffix("/s"))):
        raise ValueError("it must be above 0")
    return bytes_per_second


size, rate, positive = map(with_message, (parse_bytes, _rate, parse_count))
duration = with_message(parse_seconds)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def add_files(parser: ArgumentParser, content: str) -> None:
    described = f"{content}, or - for standard input; may be repeated"
    parser.add_argument("--file", action="append", default=[], help=described)


def add_table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--dir", help="folder of tables (default: $HYPERBOARD_DIR, else tables)")
    add(
        "--metric",
        type=with_message(Metric.parse),
        metavar="|".join(METRICS),
        help="default: dtc when solving; when reading, the first of these that the folder holds",
    )
    add("--board", type=with_message(Board.parse), metavar="FxR", help="default: the game's own")
    add(
        "--rules",
        type=with_message(Rules.read),
        metavar="|".join([*RULES, "FILE"]),
        help="a game, or a file that defines one (default: chess)",
    )
    add(
        "--piece",
        action="append",
        default=[],
        metavar="X=MOVES",
        help="a fairy man, such as X=1,3 or X=BN; may be repeated",
    )
    add(
        "--double-step",
        choices=("yes", "no"),
        help=f"whether pawns have it (default: by the game, or from {DOUBLE_STEP_RANKS} ranks on)",
    )
    add_json(parser)
    parser.set_defaults(castling=None)  # a FEN has its own rights
    parser.set_defaults(men_read=set())  # the letters of the men in the input so far


def add_layout(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--layout", choices=SCHEMES, default=DEFAULT_SCHEME, help="see hyperboard layouts"
    )


def add_solver(parser: ArgumentParser) -> None:
    from hyperboard.jobs.solving.settings import Settings
    from hyperboard.solver.backends import BACKENDS

    add_layout(parser)
    parser.add_argument(
        "--backend", choices=BACKENDS, default=Settings.backend, help="tuned or plain primitives"
    )


def double_step_of(options: Namespace) -> bool | None:
    return None if options.double_step is None else options.double_step == "yes"


def note_unused_pieces(options: Namespace) -> None:
    """Say once, when the input has been read, which definitions it did not need."""
    for letter, moves in parse_pieces(options.piece):
        if options.men_read and not {letter, letter.lower()} & options.men_read:
            warn(f"--piece {letter}={moves} is not used: no {letter} is among the men")
            options.men_read.add(letter)


def game_of(options: Namespace) -> Game:
    rules, pieces = options.rules or CHESS, parse_pieces(options.piece)
    board = options.board or rules.board
    rights = castling.parse(board, options.castling) if options.castling else ()
    return Game(board, rules, double_step_of(options), pieces, rights)
