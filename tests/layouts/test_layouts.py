"""Symmetry reduction and the division among ranks, against plain definitions."""

import itertools

import numpy as np
import pytest

from hyperboard.game.men import SIDES
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import SCHEMES, Layout
from hyperboard.layouts.links import links_from
from hyperboard.layouts.partition import Division
from hyperboard.solver.moves import shares_of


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
def test_every_slice_has_one_owner_and_every_move_stays_in_a_share(name, ranks, style):
    ending = Ending.from_name(name)
    layout = Layout.choose(ending, style, ranks)
    stage = max(ending.stages, key=lambda stage: len(layout.stage_slices(stage)))
    division = Division(layout, stage, ranks)
    for side in SIDES:
        for partition in (division.partitions[side], division.reading(side)):
            owned = [partition.owned(rank) for rank in range(ranks)]
            assert np.array_equal(np.sort(np.concatenate(owned)), layout.stage_slices(stage))
            assert all((partition.owner(own) == rank).all() for rank, own in enumerate(owned))
    for rank in {0, ranks // 2, ranks - 1}:
        for share in shares_of(division, rank):
            reached = links_from(share.layout, share.shifts, share.own).target
            assert set(share.ghosts) == {*reached, *share.layout.bases(share.own)} - set(share.own)


@pytest.mark.parametrize(
    ("name", "ranks"), [("KRBvKN.dtc", 10), ("KQRBvKQN.4x4.dtc", 16), ("KRPvKP.4x6.dtz", 12)]
)
def test_whole_pencils_have_no_ghosts(name, ranks, monkeypatch):
    monkeypatch.setattr("hyperboard.layouts.partition.MOST_RANKS_WITHOUT_TRANSPOSING", 0)
    monkeypatch.setattr("hyperboard.layouts.partition.CUT_SLACK", np.inf)  # none is ever cut
    ending = Ending.from_name(name)
    layout = Layout.led_by_first(ending, "standard", len(ending.men) - 2)
    division, owners = Division(layout, ending.stages[0], ranks), 0
    for rank in range(ranks):
        for share in shares_of(division, rank):
            assert not len(share.ghosts)
            owners += bool(len(share.own))
    assert owners > ranks // 2


def test_the_layouts_differ_in_every_respect():
    layouts = [Layout.choose(Ending.from_name("KRBvKR.dtc"), style) for style in SCHEMES]
    for trait in (
        lambda layout: layout.packed,
        lambda layout: tuple(layout.outer),
        lambda layout: tuple(Division(layout, 0, 2).partitions.white.owned(0)),
    ):
        assert len(set(map(trait, layouts))) == len(layouts) >= 3


def test_ranks_share_each_stage_evenly_and_need_no_ghosts_with_a_pawn():
    ending = Ending.from_name("KRPvKR.dtz50")
    layout = Layout.choose(ending, ranks=2)
    for stage, rank in itertools.product(ending.stages, range(2)):
        for share in shares_of(Division(layout, stage, 2), rank):
            assert len(share.own) == 2 * layout.slices_per_orbit and not len(share.ghosts)
