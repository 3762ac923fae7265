"""How fast positions are looked up: singly, in a batch, and by one whole command."""

import statistics
import time
from collections.abc import Callable

import numpy as np

import hyperboard
from benchmarks.common import Runner, parser_for, print_table
from hyperboard.game.board import Board
from hyperboard.game.material import Material
from hyperboard.game.position import Position
from hyperboard.game.rules import Game
from hyperboard.runtime.arrays import Flags, Ints

SINGLES, CACHED, BATCH, REPEATS = 2000, 200, 4_000_000, 9
SMALL_CACHE_BYTES = 1 << 20
COLUMNS = ["FENs/s, cached", "FENs/s, 1 MiB cache", "batch/s, from cold", "one `probe`"]


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds_of(work: Callable[[], object]) -> float:
    return statistics.median(seconds_of(work) for _ in range(REPEATS))


def random_positions(material: str) -> tuple[list[str], Ints, Flags]:
    """Return legal FENs, and a batch's squares and sides, which include illegal positions."""
    men, rng = Material.parse(material).men, np.random.default_rng(0)
    squares, white = rng.integers(0, 64, (BATCH, len(men))), rng.random(BATCH) < 0.5
    sample = enumerate(squares[: 10 * SINGLES].tolist())
    positions = (Position(Game(Board()), men, tuple(row), index % 2) for index, row in sample)
    fens = [position.fen() for position in positions if position.is_legal()]
    return fens[:SINGLES], squares, white


def measure(runner: Runner, material: str) -> list[str]:
    men, (fens, squares, white) = Material.parse(material).men, random_positions(material)
    with hyperboard.open_tablebase(runner.directory, cache_bytes=SMALL_CACHE_BYTES) as tablebase:
        tablebase.probe(fens[0])
        uncached = len(fens) / seconds_of(lambda: list(map(tablebase.probe, fens)))
    with hyperboard.open_tablebase(runner.directory) as tablebase:
        batch = BATCH / seconds_of(lambda: tablebase.probe_many(men, squares, white))
        for fen in (repeated := fens[:CACHED] * 100)[:CACHED]:
            tablebase.probe(fen)
        cached = len(repeated) / median_seconds_of(lambda: list(map(tablebase.probe, repeated)))
    command = median_seconds_of(lambda: runner.run("probe", fens[0]))
    rates = (f"{rate:,.0f}" for rate in (cached, uncached, batch))
    return [material, *rates, f"{command:.2f} s"]


def main() -> None:
    options = parser_for(__doc__).parse_args()
    runner = Runner(options.dir, options.launcher)
    runner.run("solve", *options.endings, ranks=2)
    print_table(
        ["ending", *COLUMNS],
        [measure(runner, material) for material in options.endings],
    )


if __name__ == "__main__":
    main()
