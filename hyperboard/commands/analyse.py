"""`hyperboard analyse`."""

import textwrap
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from dataclasses import asdict

from hyperboard.analysis.probing.bounds import Bounds
from hyperboard.analysis.probing.notation import paragraph, sans_of
from hyperboard.commands import options as shared
from hyperboard.commands import positions
from hyperboard.commands.output import columns, emit
from hyperboard.commands.writing import PROGRESS
from hyperboard.game.fen import Fen
from hyperboard.game.men import SIDE_NAMES
from hyperboard.jobs.proving.analysis import DEFAULT_SECONDS, Analysis, analyse
from hyperboard.jobs.proving.prover import memory_for
from hyperboard.jobs.proving.size import Size, size_of
from hyperboard.layouts.placements import refusal
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.units import counted, format_bytes
from hyperboard.runtime.world import agreed, current_world

_WIDTH = 80


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fen", nargs="+", metavar="FEN")
    add("--time", type=shared.duration, default=DEFAULT_SECONDS, help="such as 10m (default: 1m)")
    add("--memory", type=shared.size, metavar="SIZE", help="each rank's (default: ask the nodes)")
    add("--result-only", action="store_true", help="stop once the position itself is proved")
    add("--dry-run", action="store_true", help="give the size, and prove nothing")
    add("--progress", choices=PROGRESS, default="auto", help="none says nothing until the end")
    shared.add_table_options(parser)
    positions.add_syzygy(parser)


def _line(fen: Fen, found: Analysis) -> str:
    position, moves = fen.position, []
    for uci in found.line:
        moves.append(next(move for move in position.moves() if move.uci() == uci))
        position = moves[-1].after
    wins = "A line that wins" if position.outcome() else "The start of a line that wins"
    heading = wins if found.result in ("win", "loss") else "A line that holds"
    return f"{heading}:\n{paragraph(fen, sans_of(fen.position, moves), _WIDTH)}"


def _for_people(fen: Fen, found: Analysis) -> str:
    position, bounds = fen.position, Bounds(found.at_least, found.at_most)
    rows = [[f"  {one.san}", Bounds(one.at_least, one.at_most).in_words()] for one in found.moves]
    parts = (
        positions.heading(position),
        positions.diagram(position),
        f"{SIDE_NAMES[position.side].title()} to move: {bounds.in_words()}, "
        "without the fifty-move rule.",
        columns(rows, left=2),
        found.line and _line(fen, found),
        found.obstacle and textwrap.fill(f"Still open: {found.obstacle}.", _WIDTH),
    )
    return "\n".join(part for part in parts if isinstance(part, str) and part)


def _size_for_people(size: Size) -> str:
    rows = [
        ["before any promotion", counted(size.slices, "slice"), format_bytes(size.bytes)],
        [
            "with one new piece",
            counted(size.slices_with_promotion, "slice"),
            format_bytes(size.bytes_with_promotion),
        ],
        ["a rank's memory holds", counted(size.slices_that_fit, "slice"), ""],
    ]
    reach = f"On their own files, the pawns have {counted(size.pawn_placements, 'placement')}."
    return f"{reach}\n{columns(rows)}\nA proof mostly needs a small part of what it can reach."


def run(options: Namespace) -> int:
    world = current_world()
    if options.metric and options.metric.obeys_clock:
        raise agreed(InputError("analyse ignores the fifty-move rule: leave out --metric"))
    with ExitStack() as stack:
        oracle = world.on_all(lambda: stack.enter_context(positions.oracle_of(options)))
        read = positions.fen_reader(options, oracle.folder, any_men=True)
        fen = world.on_all(lambda: read(" ".join(options.fen)))
        shared.note_unused_pieces(options)
        if options.dry_run:
            if reason := refusal(fen.position):
                raise agreed(InputError(reason))
            size = size_of(fen.position, memory_for(world, options.memory))
            emit(options, {"fen": str(fen)} | asdict(size), _size_for_people(size))
            return 0
        progress = PROGRESS[options.progress]()
        limits = options.time, options.memory
        found = analyse(world, oracle, fen, *limits, progress, options.result_only)
    fields = asdict(found) | {"fen": " ".join(options.fen)} | positions.fairy_keys(fen.position)
    emit(options, fields, _for_people(fen, found))
    return 0
