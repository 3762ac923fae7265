"""`hyperboard probe`."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from hyperboard.analysis.fen import fen_lines, parse_fen
from hyperboard.analysis.position import Position
from hyperboard.analysis.tablebase import Tablebase
from hyperboard.checksums.errors import MissingTableError
from hyperboard.commands import options as shared
from hyperboard.commands.output import columns, counted, depth, emit, note
from hyperboard.layouts.errors import HyperboardError, InputError, quoted
from hyperboard.layouts.men import SIDE_NAMES
from hyperboard.layouts.metrics import METRICS
from hyperboard.layouts.values import Value


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("fens", nargs="*", metavar="FEN")
    parser.add_argument("--file", help="one FEN a line, or - for standard input")
    shared.add_table_options(parser)


def _asked(options: Namespace) -> Iterator[tuple[str, str]]:
    """Yield each FEN, and where it came from."""
    fens: list[str] = []
    for word in options.fens:
        # Without quotes, the shell hands over a FEN's fields one by one.
        if fens and "/" in fens[-1] and " " not in word and re.fullmatch(r"[\w\u2013-]{1,4}", word):
            fens[-1] += " " + word
        else:
            fens.append(word)
    yield from ((fen, quoted(fen)) for fen in fens)
    if options.file is not None:
        yield from ((line, f"line {number}") for number, line in fen_lines(options.file, note))


def _for_people(tablebase: Tablebase, position: Position, value: Value) -> str:
    mover, other = (SIDE_NAMES[side].title() for side in (position.side, 1 - position.side))
    if not any(position.moves()):
        verdict = f"{mover} is {'stalemated: a draw' if value.plies is None else 'checkmated'}."
        return f"{position.fen()}\n{verdict}"
    verdict = f"{mover} to move: a draw ({value.metric})."
    if value.plies is not None:
        winner = mover if value.result == "win" else other
        goal = METRICS[value.metric].goal
        verdict = f"{mover} to move: {winner} wins, {depth(value)} to {goal} ({value.metric})."
    try:
        rows = [
            [
                f"  {move.san}",
                move.value.result,
                "" if move.value.plies is None else counted(move.value.plies, "ply", "plies"),
            ]
            for move in tablebase.moves(position)
        ]
    except MissingTableError as error:
        rows = [[f"  The moves are not listed: {error}"]]
    return f"{position.fen()}\n{verdict}\n{columns(rows, left=2)}"


def run(options: Namespace) -> int:
    if not options.fens and options.file is None:
        raise InputError("give a FEN, or --file")
    status = 0
    with Tablebase(options.dir, metric=options.metric and options.metric.name) as tablebase:
        for fen, origin in _asked(options):
            try:
                position = parse_fen(fen)
                if options.board not in (None, position.board):
                    raise InputError(f"the FEN's board is {position.board}, not {options.board}")
                value = tablebase.probe(position)
                answer = {"metric": value.metric, "result": value.result, "plies": value.plies}
                text = "" if options.json else _for_people(tablebase, position, value)
                emit(options, {"fen": fen} | answer, text)
            except HyperboardError as error:
                status = 2
                emit(options, {"fen": fen, "error": str(error)}, "")
                note(f"hyperboard: {origin}: {error}")
    return status
