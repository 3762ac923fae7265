"""`hyperboard report`."""

import heapq
import os
from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path

from hyperboard.analysis.mining.listing import Entry
from hyperboard.analysis.mining.maximals import Maximal, maximals
from hyperboard.analysis.mining.zugzwangs import Zugzwang, zugzwangs
from hyperboard.analysis.probing.line import best_line
from hyperboard.analysis.probing.oracle import Oracle
from hyperboard.analysis.probing.tablebase import stats_of
from hyperboard.analysis.probing.wording import depth
from hyperboard.analysis.web.page import Contents, page
from hyperboard.commands import options as shared
from hyperboard.commands import selection
from hyperboard.commands.output import emit
from hyperboard.commands.whole_table import sweep_of
from hyperboard.game.fen import Fen
from hyperboard.game.men import SIDE_NAMES
from hyperboard.game.python_chess import python_chess
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.units import counted
from hyperboard.runtime.world import current_world
from hyperboard.storage.folder import Folder

MAXIMALS_SHOWN = 2  # for each winner and side to move
ZUGZWANGS_SHOWN = 12


def add_arguments(parser: ArgumentParser) -> None:
    selection.add_materials(parser, "such as KQvKR, or its GBR code")
    shared.add_table_options(parser)
    parser.add_argument("--output", metavar="FILE", help="default: such as KQvKR.dtc.html")


def _maximal_entry(maximal: Maximal) -> Entry:
    position, value, peers = maximal
    verb = "wins" if value.result == "win" else "loses"
    others = "The only such position" if peers == 1 else f"One of {peers:,}"
    text = f"{SIDE_NAMES[position.side].title()} to move {verb} in {depth(value)}. {others}."
    return Entry(position, {}, text)


def _zugzwang_entry(zugzwang: Zugzwang) -> Entry:
    lines = (
        f"{name.title()} to move "
        + ("draws." if value.moves is None else f"loses in {counted(value.moves, 'move')}.")
        for name, value in zip(SIDE_NAMES, zugzwang.values, strict=True)
    )
    return Entry(zugzwang.position, {}, "\n".join(lines))


def _check_output(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):  # so that a slip cannot overwrite a table
        raise InputError(f"--output must end in .html, and {path} does not")
    if path.is_dir() or not os.access(path.parent / ".", os.W_OK) or not path.parent.is_dir():
        raise InputError(f"cannot write {path}")


def run(options: Namespace) -> int:
    world = current_world()
    material = world.on_all(lambda: selection.one_material(options))
    world.on_all(lambda: python_chess("report", "svg"))
    with world.on_all(lambda: Folder(options.dir)) as folder:
        sweep = sweep_of(options, folder, material)
        name = f"{material}.{sweep.ending.name.partition('.')[2]}.html"
        path = Path(options.output or name).expanduser()
        world.on_root(lambda: _check_output(path))
        deepest = list(maximals(sweep, MAXIMALS_SHOWN))
        starts = heapq.nlargest(1, deepest, lambda m: (m.value.moves, m.value.result == "win"))
        oracle = Oracle(folder, sweep.ending.metric)
        line = world.on_root(
            lambda: [p for m in starts for p in best_line(oracle, Fen(m.position))]
        )
        numbers = count()
        found = (zugzwang for zugzwang, _ in zip(zugzwangs(sweep), numbers, strict=False))
        shown = heapq.nlargest(ZUGZWANGS_SHOWN, found, lambda zugzwang: zugzwang.plies)
        contents = Contents(
            stats_of(sweep.table, material),
            sweep.table.header.provenance,
            line,
            list(map(_maximal_entry, deepest)),
            list(map(_zugzwang_entry, shown)),
            next(numbers),
        )
        world.on_root(lambda: path.write_text(page(contents), "utf-8"))
    if world.rank == 0:
        emit(options, {"material": str(material), "path": path}, f"Wrote {path}")
    return 0
