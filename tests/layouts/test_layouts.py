"""Symmetry reduction and the division among ranks, against plain definitions."""

import itertools

import numpy as np
import pytest

from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import SCHEMES, Layout
from hyperboard.layouts.partition import Partition
from hyperboard.solver.moves import shifts_of


@pytest.mark.parametrize("style", SCHEMES)
@pytest.mark.parametrize("ranks", [1, 2, 7, 60])
@pytest.mark.parametrize(
    "name",
    [
        "KRBvKN.4x4.dtc",
        "KQNvKR.3x5.dtc",
        "KRPvKP.3x6.dtz",
        "KNPPvKP.5x5.double.dtz",
        "RRRvQB.4x3.giveaway.dtc",
        "PPvP.4x6.suicide.dtz",
        "KRvKX.9x8.X=NN.dtc",
    ],
)
def test_every_rank_gets_the_ghosts_that_it_expects(name, ranks, style):
    ending = Ending.from_name(name)
    partition = Partition(Layout.choose(ending, style, ranks), ranks)
    shares = [partition.owned(rank) for rank in range(ranks)]
    assert sorted(np.concatenate(shares)) == list(range(partition.layout.slices))
    for side in (0, 1):
        halos = [partition.halo(rank, shifts_of(ending, side)) for rank in range(ranks)]
        sent = {(r, peer): len(s) for r, halo in enumerate(halos) for peer, s in halo.sends.items()}
        assert sent == {
            (peer, r): len(s) for r, halo in enumerate(halos) for peer, s in halo.receives.items()
        }


def test_the_layouts_differ_in_every_respect():
    layouts = [Layout.choose(Ending.from_name("KRBvKR.dtc"), style) for style in SCHEMES]
    for trait in (
        lambda layout: layout.packed,
        lambda layout: tuple(layout.outer),
        lambda layout: tuple(Partition(layout, 2).owned(0)),
    ):
        assert len(set(map(trait, layouts))) == len(layouts) >= 3


def test_ranks_share_each_stage_evenly_and_pawn_moves_stay_at_home():
    ending = Ending.from_name("KRPvKR.dtz50")
    partition = Partition(Layout.choose(ending, ranks=2), 2)
    for stage, rank in itertools.product(ending.stages, range(2)):
        assert partition.layout.in_stage(partition.owned(rank), stage).sum() == 2
        assert not partition.halo(rank, shifts_of(ending, 0)).receives
