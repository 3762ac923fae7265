"""The solver's lookups of whole sub-tensors, against those of probing."""

import numpy as np
import pytest

from hyperboard.storage.bulk import look_up
from hyperboard.storage.reader import Table
from tests.helpers.running import ROOT

FIXTURES = sorted((ROOT / "tests" / "fixtures" / "format-1").glob("*.h5"))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_it_agrees_with_the_table_and_reads_each_chunk_once(path):
    random, asked = np.random.default_rng(0), []
    with Table(path) as table:
        ending, size = table.ending, table.ending.board.squares

        def read(*place):
            asked.append(place)
            return table.chunk(*place)

        for trial in range(24):
            men = "".join(random.permutation(list(ending.men)))
            men, side = men.swapcase() if trial % 2 else men, trial // 2 % 2
            spanned = random.permutation(len(men))[: trial % 3].tolist()
            first, *others = np.ix_(np.arange(40), *[np.arange(size)] * len(spanned))
            squares = [
                others[spanned.index(axis)] if axis in spanned else random.choice(size, first.shape)
                for axis in range(len(men))
            ]
            asked.clear()
            found = look_up(ending.index, table.chunk_cells, read, men, side, squares, -1)
            assert np.array_equal(found, table.values(men, side, squares))
            assert len(set(asked)) == len(asked)
