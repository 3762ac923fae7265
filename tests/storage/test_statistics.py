"""The census, against the statistics that earlier releases stored."""

import numpy as np
import pytest

from hyperboard.runtime.world import World
from hyperboard.storage.reader import Table
from hyperboard.storage.statistics import Census, longest_win
from tests.helpers.running import ROOT

FIXTURES = sorted((ROOT / "tests" / "fixtures" / "format-1").glob("*.h5"))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_runs_of_blocks_may_come_in_any_order_and_be_resumed(path):
    with Table(path) as table:
        ending, index, random = table.ending, table.ending.index, np.random.default_rng(0)
        values = [table.span(side, range(ending.cells)) for side in (0, 1)]
    weights = index.orbits.sizes(np.arange(ending.cells) // index.orbit_cells)
    counts = [np.bincount(codes, weights).astype(int).tolist() for codes in values]
    decided = [{code: n for code, n in enumerate(one) if code > 1} for one in counts]
    census, size = Census(ending), index.block_cells
    batches = np.array_split(random.permutation(ending.cells // size), 7)
    for blocks in map(np.sort, filter(len, batches)):
        for side in (0, 1):
            runs = values[side].reshape(-1, size)[blocks]
            legal = np.count_nonzero(runs, axis=1)
            census.add(side, blocks * size, runs, legal, longest_win(decided[side]))
        census = Census(ending, census.total(World()))
    assert census.finish(World(), decided) == table.header.statistics
