"""Forecasting packed sizes by a pilot: the same endings, solved and packed on a smaller board.

Packing leaves little but the long wins, and the men alone do not tell whether there are any.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from hyperboard.game.board import Board
from hyperboard.jobs.planning.forecast import FILE_BYTES, forecast
from hyperboard.jobs.planning.order import with_smaller
from hyperboard.jobs.planning.speeds import Speeds
from hyperboard.jobs.solving.campaign import solve_all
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

USUAL_SECONDS = 45
LEAST_SIDE = 5  # a smaller board tells less than the men do
BYTES_BY_SQUARES = -0.5  # the power by which the bytes of a cell go


class Pilot(NamedTuple):
    board: Board
    packed_bytes: int  # on the ending's own board


def _boards(board: Board) -> Iterator[Board]:
    """Yield this one, and then ever smaller ones of about its shape."""
    sides = board.files, board.ranks
    for less in range(max(0, max(sides) - LEAST_SIDE) + 1):
        yield Board(*(max(side - less, min(side, LEAST_SIDE)) for side in sides))


def _moved(ending: Ending, board: Board) -> Ending:
    game = ending.game
    step = None if game.has_usual_steps else game.double_step
    return replace(ending, game=replace(game, board=board, double_step=step))


def _seconds(endings: Sequence[Ending], most: float) -> float:
    """Forecast at speeds of 1, so that any machine chooses the same pilot."""
    packed = sum(forecast(one, 1, Speeds(), Settings(pack=True)).seconds for one in endings)
    others = set(with_smaller(endings)) - set(endings) if packed <= most else ()
    return packed + sum(forecast(one, 1, Speeds(), Settings()).seconds for one in others)


def _packed_bytes(endings: Sequence[Ending]) -> list[int]:
    keep_freed_memory()
    with scratch_folder(world := World()) as scratch:
        for ending in with_smaller(endings):
            settings = Settings(pack=ending in endings)
            list(solve_all(world, [ending], scratch, settings, StopCondition(), Progress()))
        with Folder(scratch) as folder:
            return [folder.table(ending).size_bytes for ending in endings]


def pilots_for(
    endings: Sequence[Ending], most_seconds: float, note: Callable[[str], None]
) -> dict[Ending, Pilot]:
    """Use the largest board that the time allows, if any. The endings must have one board."""
    for board in _boards(endings[0].board) if endings and most_seconds else ():
        small = []
        with suppress(InputError):  # the men or their castling rights do not fit on it
            small = [_moved(ending, board) for ending in endings]
        if small and (seconds := _seconds(small, most_seconds)) <= most_seconds:
            note(f"solving a pilot on {board}, for about {format_seconds(seconds)}")
            try:
                sizes = zip(endings, small, _packed_bytes(small), strict=True)
                return {one[0]: Pilot(board, _scaled(*one)) for one in sizes}
            except (InputError, StorageError) as error:  # this machine lacks the memory or the disk
                note(f"the pilot failed: {error}")
    return {}


def _scaled(ending: Ending, small: Ending, size_bytes: int) -> int:
    density: float = (ending.board.squares / small.board.squares) ** BYTES_BY_SQUARES
    return FILE_BYTES + round((size_bytes - FILE_BYTES) * density * ending.cells / small.cells)
