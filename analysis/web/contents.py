"""What an ending's report shows."""

import heapq
from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

from hyperboard.analysis.mining.maximals import Maximal, maximals
from hyperboard.analysis.mining.sweep import Sweep
from hyperboard.analysis.mining.zugzwangs import Zugzwang, zugzwangs
from hyperboard.analysis.probing.line import LineMove, best_line
from hyperboard.analysis.probing.tablebase import stats_of
from hyperboard.game.fen import Fen
from hyperboard.storage.format import Header

MAXIMALS_SHOWN = 2  # for each winner and side to move
ZUGZWANGS_SHOWN = 12


class Contents(NamedTuple):
    header: Header
    stats: Mapping[str, Any]  # as `Tablebase.stats` gives them
    line: list[LineMove]  # of the longest win
    maximals: list[Maximal]
    zugzwangs: list[Zugzwang]  # the deepest
    zugzwang_count: int


def contents_of(sweep: Sweep) -> Contents:
    """Collective."""
    deepest = list(maximals(sweep, MAXIMALS_SHOWN))
    longest = heapq.nlargest(1, deepest, lambda m: (m.value.moves, m.value.result == "win"))
    line = sweep.world.on_root(
        lambda: [move for start in longest for move in best_line(sweep.oracle, Fen(start.position))]
    )
    numbers = count()
    found = (zugzwang for zugzwang, _ in zip(zugzwangs(sweep), numbers, strict=False))
    shown = heapq.nlargest(ZUGZWANGS_SHOWN, found, lambda zugzwang: zugzwang.plies)
    stats = stats_of(sweep.table, sweep.material)
    return Contents(sweep.table.header, stats, line, deepest, shown, next(numbers))
