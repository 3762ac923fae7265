"""How fast this machine's kernels are, measured on a small ending, and how fast the network is."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hyperboard.game.board import Board
from hyperboard.game.material import Material
from hyperboard.game.men import BLACK, SIDES, WHITE
from hyperboard.game.metrics import METRICS
from hyperboard.game.rules import Game
from hyperboard.jobs.solving.settings import Settings
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Partition
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.runtime.world import World
from hyperboard.solver.moves import captures_of, shifts_of
from hyperboard.solver.stub_backend import StubBackend
from hyperboard.storage.format import Storage

# A real table is far larger than the sample, and misses the processor's caches more often.
_CACHE_PENALTY = 2


@dataclass(frozen=True)
class Network:
    """What each rank can count on."""

    bytes_per_second: float
    latency_seconds: float
    disk_bytes_per_second: float


class Speeds(NamedTuple):
    word_move_seconds: float
    set_up_cell_seconds: float
    written_cell_seconds: float
    call_seconds: float


def _best_seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def measure(settings: Settings) -> Speeds:
    """Time the real back end on full fronts of four men, and the stubs' count of the same calls."""
    ending = Ending(Game(Board()), Material.parse("KQvKR"), METRICS["dtm"])
    layout = Layout.choose(ending)
    random = np.random.default_rng(0)
    noise = random.integers(1, 40, 1 << 16).astype(np.uint16)

    def lookup(_men: str, _side: int, squares: Sequence[Ints]) -> Codes:
        return np.resize(noise, np.broadcast(*squares).shape)

    real, stubs = settings.load_backend()(layout, World()), StubBackend(Partition(layout, 1), 0)
    seconds = {}
    for y in (real, stubs):
        for side in SIDES:
            y.load(side, shifts_of(ending, side))
        white, black = y.placements(WHITE), y.placements(BLACK)
        full = y.spread(y.meetings(BLACK, captures_of(ending, WHITE, royal=True)))
        captures = captures_of(ending, WHITE)
        seconds[y] = (
            _best_seconds(lambda: y.predecessors(full, white)),  # noqa: B023
            _best_seconds(lambda: y.exits(black, captures, lookup)),  # noqa: B023
            _best_seconds(lambda: y.count([y.front(WHITE)])),  # noqa: B023
        )
    move_seconds, set_up_seconds, call_seconds = seconds[real]
    stored = np.repeat(noise.astype(np.uint8), 2)
    storage = Storage("0", len(stored), ())
    deflate_seconds = _best_seconds(lambda: storage.deflate(stored, settings.compression))
    return Speeds(
        _CACHE_PENALTY * move_seconds / (stubs.accounts.word_moves[0] / 3),
        _CACHE_PENALTY * set_up_seconds / (len(captures) * stubs.own_words[0]),
        _CACHE_PENALTY * deflate_seconds / len(stored),
        10 * call_seconds,
    )
