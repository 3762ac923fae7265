"""How a table is solved never changes its digest."""

from itertools import cycle

import numpy as np
import pytest

from hyperboard.checksums.manifest import known_digest
from hyperboard.game.men import SIDES
from hyperboard.game.values import loss_in, win_in
from hyperboard.jobs.solving.settings import BACKENDS
from hyperboard.jobs.solving.successors import SuccessorValues
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import SCHEMES, Layout
from hyperboard.storage.folder import Folder
from tests.helpers.endings import digest_of, header_of, litter, prepare, right_digest, solving
from tests.helpers.running import call, run, run_each

# Each is solved in every way. Between them they have like men, an oblong board, kings on a middle
# line, and on 3x3 fewer king pairs than ranks.
SMALL = ("KRBvKR.4x4.dtm", "KRvKN.5x4.dtc", "KNNvKB.3x3.dtc")


@pytest.mark.parametrize("metric", ["dtc", "dtm"])
def test_all_pawnless_endings_to_four_men_have_their_known_digests(metric):
    rows = run("solve", "--men", "4", "--pawnless", "--metric", metric, "--json", ranks=2).rows
    assert len(rows) == 25
    for row in rows:
        name = f"{row['material']}.{metric}"
        assert row["digest"] == known_digest(Ending.from_name(name)), name


@pytest.mark.parametrize("ranks", [1, 2, 3, 7])
def test_one_digest_for_every_rank_count_back_end_and_layout(ranks, tmp_path):
    ways = [(name, backend, layout) for name in SMALL for backend in BACKENDS for layout in SCHEMES]
    if ranks > 3:  # on few cores their messages are slow
        ways = ways[1::4]
    folders = [tmp_path / "-".join(way) for way in ways]
    commands = []
    for (name, backend, layout), folder in zip(ways, folders, strict=True):
        prepare(name, folder)
        commands.append(solving(name, folder, "--backend", backend, "--layout", layout))
    for way, folder, outcome in zip(ways, folders, run_each(commands, ranks), strict=True):
        name, *settings = way
        assert digest_of(outcome) == right_digest(name), way
        provenance = header_of(name, folder).provenance
        assert [provenance[key] for key in ("ranks", "backend", "layout")] == [ranks, *settings]
        assert not litter(folder)


def test_other_games_have_one_digest_on_any_ranks_and_back_end(tmp_path):
    names = ["KRvKX.3x10.X=NN.dtm", "KXvK.9x9.X=BN.dtm", "RRRvN.4x4.giveaway.dtm"]
    names += ["NPvP.3x5.suicide.double.dtz", "PPvP.3x5.suicide.double.dtz"]
    ways = [(name, "--layout", layout) for name, layout in zip(names, cycle(SCHEMES), strict=False)]
    ways += [(name, "--backend", "numpy") for name in names[1:]]
    commands = []
    for number, (name, *options) in enumerate(ways):
        prepare(name, tmp_path / str(number))
        commands.append(solving(name, tmp_path / str(number), *options))
    for way, outcome in zip(ways, run_each(commands, 3), strict=True):
        assert digest_of(outcome) == right_digest(way[0]), way


@pytest.mark.parametrize("board", ["3x3", "3x8", "8x3", "5x5", "6x4", "7x6"])
def test_the_back_ends_agree_on_tiny_and_oblong_boards(board, tmp_path):
    name = f"KQvKN.{board}.dtm"
    plain = call(*solving(name, tmp_path, "--backend", "numpy", "--layout", "reversed"))
    assert digest_of(plain) == right_digest(name)


@pytest.mark.parametrize("layout", SCHEMES)
def test_five_men_on_8x8_whose_lines_are_reflected_and_transposed(layout, tmp_path):
    name = "KRNvKQ.dtc"  # both sides win and lose, and each layout gives the queen another axis
    prepare(name, tmp_path)
    (row,) = (
        one for one in call(*solving(name, tmp_path, "--layout", layout)).rows if not one["reused"]
    )
    assert row["digest"] == known_digest(Ending.from_name(name))
    assert 0 < row["journal_bytes"] <= (tmp_path / f"{name}.h5").stat().st_size


def test_more_ranks_than_king_pairs_and_than_slices(tmp_path):
    wide, narrow = "KQRvKRB.3x3.dtm", "KQvKR.3x3.dtm"
    ranks = len(Ending.from_name(wide).index.orbits) + 1
    assert Layout.choose(Ending.from_name(narrow), ranks=ranks).slices < ranks
    cases = [(wide, layout) for layout in SCHEMES] + [(narrow, "standard"), (narrow, "rotated")]
    commands = []
    for name, layout in cases:
        prepare(name, tmp_path / name / layout)
        commands.append(solving(name, tmp_path / name / layout, "--layout", layout))
    commands[-1] += ["--shard-above", "1"]  # some ranks then have no shard to write
    for (name, layout), outcome in zip(cases, run_each(commands, ranks), strict=True):
        assert digest_of(outcome) == right_digest(name)
        call("verify", "--dir", tmp_path / name / layout)
    assert header_of(wide, tmp_path / wide / "standard").provenance["leading_axes"] == 3


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("name", "leading"), [("KQNvKRB.4x3.dtc", 4), ("QBBvRN.4x3.giveaway.dtm", 3)]
)
def test_a_slice_that_is_too_large_is_cut_along_further_axes(
    name, leading, backend, tmp_path, monkeypatch
):
    expected = right_digest(name)
    prepare(name, tmp_path)
    monkeypatch.setattr("hyperboard.layouts.layout.MOST_SLICE_WORDS", 12)
    assert digest_of(call(*solving(name, tmp_path, "--backend", backend))) == expected
    assert header_of(name, tmp_path).provenance["leading_axes"] == leading


def test_riders_lead_where_a_row_is_two_words(tmp_path):
    name = "QRvX.9x9.giveaway.X=NN.dtm"
    call("crosscheck", *solving(name, tmp_path)[1:])
    plain = call(*solving(name, tmp_path / "plain", "--backend", "numpy"))
    assert digest_of(plain) == header_of(name, tmp_path).digest


def test_shards_are_published_as_one_table(tmp_path):
    name = "KRBvKR.4x4.dtm"
    prepare(name, tmp_path / "here")
    words = solving(name, tmp_path / "here", "--shard-above", "10kB", "--layout", "rotated")
    assert digest_of(run(*words, ranks=3)) == right_digest(name)
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert len(header_of(name, moved).shards) == 3
    assert not litter(moved)
    call("verify", "--dir", moved)
    (shard,) = moved.glob(f"{name}.*.shards/1.h5")
    shard.unlink()
    assert "1.h5" in call("verify", "--dir", moved, status=1).out


def test_one_process_needs_no_mpi_library():
    nowhere = {"MPI4PY_LIBMPI": "/nonexistent/libmpi.so"}
    outcome = run(*solving("KQvK.dtc", "tables"), env=nowhere)
    assert digest_of(outcome) == known_digest(Ending.from_name("KQvK.dtc"))
    assert "MPI library: none" in outcome.err


@pytest.mark.parametrize("backend", BACKENDS)
def test_depths_above_255_plies_are_exact(backend, tmp_path, monkeypatch):
    """No small ending is that deep, so the smaller tables are made to report longer mates.

    Once they are longer than any mate without a capture, lengthening them further must lengthen
    just those wins and losses that need a capture, and by just as much.
    """
    name, lookup = "KRvKN.5x5.dtm", SuccessorValues.look_up
    per_ply = loss_in(1) - loss_in(0)

    def solved_with_extra(plies):
        def lengthened(*arguments, **keywords):
            codes = lookup(*arguments, **keywords)
            return np.where(codes >= min(win_in(0), loss_in(0)), codes + plies * per_ply, codes)

        prepare(name, tmp_path / str(plies))
        with monkeypatch.context() as patch:
            patch.setattr(SuccessorValues, "look_up", lengthened)
            call(*solving(name, tmp_path / str(plies), "--backend", backend))
        with Folder(tmp_path / str(plies)) as folder:
            table = folder.table(Ending.from_name(name))
            return np.array([table.span(side, range(table.ending.cells)) for side in SIDES])

    shallow, deep = solved_with_extra(100), solved_with_extra(400)
    captures = shallow >= min(win_in(100), loss_in(100))
    assert captures.any() and shallow.max() < win_in(255)
    assert np.array_equal(deep, shallow + captures * 300 * per_ply)
