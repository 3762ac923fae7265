"""Symmetry reduction and the division among ranks, against plain definitions."""

import itertools

import numpy as np
import pytest

from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import STYLES, Layout
from hyperboard.layouts.orbits import fewest_orbits
from hyperboard.layouts.partition import Partition
from hyperboard.solver.moves import shifts_of


def test_the_kings_have_the_462_placements_of_the_literature():
    orbits = Ending.from_name("KQvKR.dtc").orbits
    assert (len(orbits), orbits.sizes.sum()) == (462, 3612)


@pytest.mark.parametrize("name", ["KPPvK.5x4.dtc", "KPPvKP.3x6.dtc", "KPvKP.4x5.double.dtc"])
def test_each_placement_of_pawns_leads_to_its_representative(name):
    ending = Ending.from_name(name)
    orbits, board, pawns = ending.orbits, ending.board, ending.men[: ending.pawns]
    legal = 0
    for squares in itertools.product(range(board.squares), repeat=len(pawns)):
        orbit, image = orbits.number[squares], board.symmetries[orbits.symmetry[squares]]
        inside = all(0 < square // board.files < board.ranks - 1 for square in squares)
        assert (orbit >= 0) == (inside and len(set(squares)) == len(squares))
        if orbit >= 0:
            legal += 1
            stored = zip(pawns, orbits.placements[orbit], strict=True)
            assert set(zip(pawns, image[list(squares)], strict=True)) == set(stored)
    assert legal == orbits.sizes.sum()


def test_a_pawn_each_gives_fourteen_en_passant_placements_up_to_mirroring():
    orbits = Ending.from_name("KPvKP.dtc").orbits
    assert len(orbits) - orbits.ordinary == 14
    assert not np.any(Ending.from_name("KPvKP.single.dtc").orbits.passed >= 0)


@pytest.mark.parametrize("style", STYLES)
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
    layouts = [Layout.choose(Ending.from_name("KRBvKR.dtc"), style) for style in STYLES]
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


@pytest.mark.parametrize("name", ["KQvKR", "KRvK.3x3", "KPPvKP.4x6", "NNvR.5x4.suicide", "KvK"])
def test_the_quick_bound_on_orbits_is_one(name):
    ending = Ending.from_name(f"{name}.dtc")
    assert fewest_orbits(ending.board, ending.men[: ending.key_count]) <= len(ending.orbits)
