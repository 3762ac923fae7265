"""How fast this machine's kernels are, measured on a small ending, and how fast the network is."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hyperboard.game.men import BLACK, WHITE
from hyperboard.jobs.solving.settings import Settings
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Division
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.runtime.world import World
from hyperboard.solver.exchange import Exchange
from hyperboard.solver.moves import captures_of, shares_of
from hyperboard.solver.seeds import Seeder
from hyperboard.solver.stubs.loads import load_of
from hyperboard.storage.compression import Compressor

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
    """Time the real solver's parts on four men, with full frontiers and noise for values."""
    ending, world = Ending.from_name("KQvKR.dtm"), World()
    division = Division(Layout.choose(ending), 0, 1)
    noise = np.random.default_rng(0).integers(1, 40, 1 << 16).astype(np.uint16)

    def lookup(_men: str, _side: int, squares: Sequence[Ints], _passed: Ints | int) -> Codes:
        return np.resize(noise, np.broadcast(*squares).shape)

    shares = shares_of(division, 0)
    backend, exchange = settings.load_backend()(shares), Exchange(world, shares)
    seeder, captures = Seeder(world, division, shares, exchange, lookup), captures_of(ending, WHITE)
    full = seeder.capture_cells(WHITE, captures_of(ending, WHITE, royal=True))
    white, empty = backend.placements(WHITE, BLACK), full.emptied()
    load = load_of(division.partitions.white, 0, WHITE, shares.white.shifts)
    stored = np.repeat(noise.astype(np.uint8), 2)[: len(noise)]
    compressor = Compressor(ending.board, len(stored), settings.compression)
    words = int(load.own[0])
    return Speeds(
        _CACHE_PENALTY
        * _best_seconds(lambda: backend.predecessors(full, white))
        / words
        / load.moves,
        _CACHE_PENALTY
        * _best_seconds(lambda: seeder.seeds(WHITE, captures))
        / words
        / len(captures),
        _CACHE_PENALTY * _best_seconds(lambda: compressor.deflate(stored)) / len(stored),
        10 * _best_seconds(lambda: exchange.count([empty])),
    )
