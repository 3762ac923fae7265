"""The census, against the statistics that earlier releases stored."""

from collections import Counter

import numpy as np
import pytest

from hyperboard.runtime.world import World
from hyperboard.storage.reader import Table
from hyperboard.storage.statistics import Census
from tests.helpers.running import ROOT

FIXTURES = sorted((ROOT / "tests" / "fixtures" / "format-1").glob("*.h5"))


@pytest.mark.parametrize("knows_legal", [False, True])
@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_runs_of_blocks_may_come_in_any_order(path, knows_legal):
    with Table(path) as table:
        ending, index, random = table.ending, table.ending.index, np.random.default_rng(0)
        values = [table.span(side, range(ending.cells)) for side in (0, 1)]
    weights = index.orbits.sizes(np.arange(ending.cells) // index.orbit_cells)
    counts = [np.bincount(codes, weights).astype(int).tolist() for codes in values]
    decided = Counter({(s, c): n for s in (0, 1) for c, n in enumerate(counts[s]) if c > 1})
    census = Census(ending, decided, [sum(one[1:]) for one in counts] if knows_legal else None)
    cuts = random.integers(ending.cells // index.block_cells, size=40) * index.block_cells
    cuts = sorted({0, ending.cells, *cuts.tolist()})
    for number in random.permutation(2 * (len(cuts) - 1)).tolist():
        run, side = divmod(number, 2)
        census.add(side, cuts[run], values[side][cuts[run] : cuts[run + 1]])
    assert census.finish(World()) == table.header.statistics
