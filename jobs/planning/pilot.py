"""Forecasting by a pilot: the same endings, solved on a smaller board.

Packing leaves little but the long wins, and dtm50 adds much where a sacrifice keeps the win. The
men alone tell neither.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from hyperboard.game.board import Board
from hyperboard.jobs.packing.conversion import convert_all
from hyperboard.jobs.planning.forecast import FILE_BYTES, Tally, forecast
from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.planning.speeds import Speeds
from hyperboard.jobs.solving.campaign import solve_all
from hyperboard.jobs.solving.job import Job
from hyperboard.jobs.solving.progress import Progress
from hyperboard.jobs.solving.scratch import scratch_folder
from hyperboard.jobs.solving.settings import Settings
from hyperboard.jobs.solving.stop_condition import StopCondition
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import InputError, StorageError
from hyperboard.runtime.tuning import keep_freed_memory
from hyperboard.runtime.units import format_seconds
from hyperboard.runtime.world import World
from hyperboard.storage.folder import Folder

USUAL_SECONDS, CLOCK_AND_PAWNS_SECONDS = 45, 120  # for the latter, 5x5 is too small
LEAST_SIDE = 5  # a smaller board tells less than the men do
# Powers of the number of squares: for a cell's packed bytes, and for the fields of a `Tally`.
PACKED_BY_SQUARES, TABLE_BY_SQUARES, FALLS_BY_SQUARES, PLIES_BY_SQUARES = -0.5, 0.4, 0.8, 0.9


class Pilot(NamedTuple):
    """What a pilot tells of an ending on the ending's own board."""

    board: Board
    packed_bytes: int | None
    tally: Tally | None


class _Counting(Progress):
    def __init__(self) -> None:
        self.positions: Counter[Ending] = Counter()
        self.plies: Counter[Ending] = Counter()

    def ply(self, ending: Ending, number: int, positions: int) -> None:
        self.positions[ending] += positions
        self.plies[ending] += 1


def _boards(board: Board) -> Iterator[Board]:
    """Yield this one, and then ever smaller ones of about its shape."""
    sides = board.files, board.ranks
    for less in range(max(0, max(sides) - LEAST_SIDE) + 1):
        yield Board(*(max(side - less, min(side, LEAST_SIDE)) for side in sides))


def _moved(ending: Ending, board: Board) -> Ending:
    game = ending.game
    step = None if game.has_usual_steps else game.double_step
    return replace(ending, game=replace(game, board=board, double_step=step))


def _seconds(endings: Sequence[Ending], packs: bool, most: float) -> float:
    """Forecast at speeds of 1, so that any machine chooses the same pilot."""
    own = sum(forecast(one, 1, Speeds(), Settings(pack=packs)).seconds for one in endings)
    others = set(with_smaller(endings)) - set(endings) if own <= most else ()
    return own + sum(forecast(one, 1, Speeds(), Settings()).seconds for one in others)


def _solved(endings: Sequence[Ending], packs: bool) -> list[tuple[Tally, int | None]]:
    """Return each one's tally, and its packed size if that is wanted."""
    keep_freed_memory()
    counts, stop = _Counting(), StopCondition()
    with scratch_folder(world := World()) as scratch:
        list(solve_all(world, endings, scratch, Settings(), stop, counts))
        with Folder(scratch) as folder:
            plain = {one: folder.table(one).size_bytes for one in endings}
        packing = Job(world, scratch, Settings(pack=True), stop, Progress())
        converted = convert_all(packing, scratch, endings) if packs else ()
        packed = {one: table.bytes for one, table in converted}
    falls = {one: counts.positions[one] / len(one.symmetries) for one in endings}
    return [(Tally(plain[one], falls[one], counts.plies[one]), packed.get(one)) for one in endings]


def pilots_for(
    endings: Sequence[Ending], most_seconds: float | None, packs: bool, note: Callable[[str], None]
) -> dict[Ending, Pilot]:
    """Use the largest board that the time allows, if any. The endings must have one board.

    `packs` says whether the plan does. A time of None stands for the usual one.
    """
    if any(ending.metric.clock_plies for ending in endings):
        usual = CLOCK_AND_PAWNS_SECONDS if any(one.pawns for one in endings) else USUAL_SECONDS
    else:  # a pilot tells only the packed sizes
        usual, packs = USUAL_SECONDS * packs, True
    most_seconds = usual if most_seconds is None else most_seconds
    for board in _boards(endings[0].board) if endings and most_seconds else ():
        small = []
        with suppress(InputError):  # the men or their castling rights do not fit on it
            small = [_moved(ending, board) for ending in endings]
        if small and (seconds := _seconds(small, packs, most_seconds)) <= most_seconds:
            note(f"solving a pilot on {board}, for about {format_seconds(seconds)}")
            try:
                found = zip(endings, small, _solved(small, packs), strict=True)
                return {ending: _scaled(ending, one, *figures) for ending, one, figures in found}
            except (InputError, StorageError) as error:  # this machine lacks the memory or the disk
                note(f"the pilot failed: {error}")
    return {}


def _scaled(ending: Ending, small: Ending, tally: Tally, packed_bytes: int | None) -> Pilot:
    squares, cells = ending.board.squares / small.board.squares, ending.cells / small.cells

    def grown(size_bytes: int, power: float) -> int:
        return FILE_BYTES + round((size_bytes - FILE_BYTES) * cells * math.pow(squares, power))

    tally = Tally(
        grown(tally.table_bytes, TABLE_BY_SQUARES),
        tally.falls * cells * squares**FALLS_BY_SQUARES,
        tally.plies * squares**PLIES_BY_SQUARES,
    )
    packed_bytes = packed_bytes and grown(packed_bytes, PACKED_BY_SQUARES)
    return Pilot(small.board, packed_bytes, tally if ending.metric.clock_plies else None)
