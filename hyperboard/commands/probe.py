"""`hyperboard probe`."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hyperboard.analysis.probing.oracle import FIFTY_MOVES, NotCoveredError, Oracle, obeys_clock
from hyperboard.analysis.probing.wording import verdict
from hyperboard.commands import options as shared
from hyperboard.commands import positions
from hyperboard.commands.output import columns, emit, note
from hyperboard.game.fen import Fen, fen_lines
from hyperboard.game.position import Move
from hyperboard.game.values import Result, Value
from hyperboard.runtime.errors import HyperboardError, InputError, quoted
from hyperboard.runtime.units import counted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("fens", nargs="*", metavar="FEN")
    shared.add_files(parser, "one FEN a line")
    shared.add_table_options(parser)
    positions.add_syzygy(parser)


def _asked(options: Namespace) -> Iterator[tuple[str, str, str]]:
    """Yield each FEN, where it came from, and any fault of its line."""
    fens: list[str] = []
    for word in options.fens:
        # Without quotes, the shell hands over a FEN's fields one by one.
        if fens and "/" in fens[-1] and " " not in word and re.fullmatch(r"[\w\u2013-]{1,4}", word):
            fens[-1] += " " + word
        else:
            fens.append(word)
    yield from ((fen, quoted(fen), "") for fen in fens)
    for path in options.file:
        named = f"{path}, " * (len(options.file) > 1)
        for number, text, fault in fen_lines(path, note):
            yield text[:200] if fault else text, f"{named}line {number}", fault


def _fifty_move_keys(oracle: Oracle, fen: Fen, value: Value) -> dict[str, Any]:
    if (result := oracle.result_by_clock(fen.position, fen.clock)) is None:
        return {}
    free: Result | None = value.result
    if free == "draw" and obeys_clock(value):  # it may hide a win
        free = oracle.result_without_clock(fen.position)
    spoils = None if free is None else result != free
    return {"clock": fen.clock, "fifty_move_result": result, "fifty_move_spoils": spoils}


def _fifty_moves(oracle: Oracle, fen: Fen, value: Value) -> str:
    """Say what the fifty-move rule does to a win, if that is known."""
    spoils = _fifty_move_keys(oracle, fen, value).get("fifty_move_spoils")
    if not spoils:
        is_safe = spoils is not None and value.result != "draw" and value.plies != 0
        return "The fifty-move rule does not spoil the win." * is_safe
    needed, limit = oracle.value_by_clock(fen.position, 0).plies, FIFTY_MOVES.most_plies
    reason = f"it needs over {limit} plies without a capture or pawn move"
    if needed is not None:
        goal = FIFTY_MOVES.goal_in(fen.position.game.rules)
        reason = (
            f"the clock stands at {fen.clock} of {limit} plies, "
            f"and it takes {needed} more to reach {goal}"
        )
    return f"The fifty-move rule spoils the win, and makes it a draw: {reason}."


def _moves(oracle: Oracle, fen: Fen) -> str:
    try:
        choices = oracle.choices(fen.position)
    except NotCoveredError as error:
        return f"  The moves are not listed: {error}"
    timed: dict[Move, Value] = {}
    with suppress(NotCoveredError):
        timed = dict(oracle.choices_by_clock(fen.position, fen.clock))
    rows = [
        [
            f"  {fen.position.san(move)}",
            value.result,
            "" if value.plies is None else counted(value.plies, "ply", "plies"),
            "a draw by the fifty-move rule" * (timed.get(move, value).result != value.result),
        ]
        for move, value in choices
    ]
    return columns(rows, left=2)


def _for_people(oracle: Oracle, fen: Fen, value: Value) -> str:
    position = fen.position
    parts = (
        positions.heading(position),
        positions.diagram(position),
        verdict(position, value),
        _fifty_moves(oracle, fen, value),
        _moves(oracle, fen),
    )
    return "\n".join(filter(None, parts)) + "\n"


def run(options: Namespace) -> int:
    if not options.fens and not options.file:
        raise InputError("give a FEN, or --file")
    status = 0
    with positions.oracle_of(options) as oracle:
        read = positions.fen_reader(options, oracle.folder)
        for text, origin, fault in _asked(options):
            try:
                if fault:
                    raise InputError(fault)
                fen = read(text)
                value = oracle.value(fen.position)
                words = "" if options.json else _for_people(oracle, fen, value)
                answer = {"metric": value.metric, "result": value.result, "plies": value.plies}
                more = positions.fairy_keys(fen.position) | _fifty_move_keys(oracle, fen, value)
                emit(options, {"fen": text} | answer | more, words)
            except HyperboardError as error:
                status = 2
                emit(options, {"fen": text, "error": str(error)}, "")
                note(f"hyperboard: {origin}: {error}")
    shared.note_unused_pieces(options)
    return status
