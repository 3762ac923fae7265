"""`verify`: each of its checks passes a sound table, and fails one that was tampered with."""

import shutil
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import chess
import chess.gaviota
import chess.syzygy
import pytest

from hyperboard.analysis.verification import successors
from hyperboard.analysis.verification.foreign import ReferenceValue, syzygy_value
from hyperboard.game.values import DRAW, ILLEGAL, loss_in, win_in
from hyperboard.layouts.ending import Ending
from tests.helpers.forging import forge
from tests.helpers.running import call, refused, run

GAVIOTA = Path("/usr/share/gaviotatb/gtb4")
SMALL = ("--board", "4x4", "--json")
MATE_IN_ONE = "k3/4/1K2/3R w"
needs_gaviota = pytest.mark.skipif(not GAVIOTA.is_dir(), reason="install Debian's gaviotatb")


@pytest.fixture
def sound(tables):
    return tables("KRvKP", "KRvKN", board="4x4")


@pytest.fixture
def copy(sound):
    return shutil.copytree(sound, Path("copy"))


def checks(outcome):
    (row,) = outcome.rows
    assert row["ok"] == (outcome.status == 0)
    return {check["check"]: check for check in row["checks"]}


def test_sound_tables_are_proved(sound):
    rows = call("verify", "--deep", "--dir", sound, *SMALL).rows
    assert {"KRvKP", "KRvKN", "KPvK", "KvK"} <= {row["material"] for row in rows}
    assert all(row["ok"] and row["checks"][-1]["check"] == "rules" for row in rows)


def test_the_proof_survives_a_full_chunk_pool(sound, monkeypatch):
    whole = checks(call("verify", "KRvKN", "--deep", "--dir", sound, *SMALL))["rules"]
    monkeypatch.setattr(successors, "POOL_CELLS", 16 * 16**2)
    assert checks(call("verify", "KRvKN", "--deep", "--dir", sound, *SMALL))["rules"] == whole


@pytest.mark.parametrize(
    ("material", "fen", "code"),
    [
        ("KRvK", MATE_IN_ONE, win_in(3)),  # too deep
        ("KRvK", MATE_IN_ONE, DRAW),
        ("KRvK", MATE_IN_ONE, ILLEGAL),
        ("KRvK", "k2R/4/1K2/4 b", DRAW),  # a mate
        ("KRvKP", "k3/3p/1K2/2R1 w", loss_in(2)),
    ],
)
def test_one_changed_value_fails_the_proof_which_names_it(copy, material, fen, code):
    named = forge(copy / f"{material}.4x4.dtc.h5", fen, code)
    found = checks(call("verify", material, "--deep", "--dir", copy, *SMALL, status=1))
    assert found["checksums"]["ok"]
    assert found["rules"]["differences"][0]["fen"] == named


def test_ranks_share_the_proof(copy):
    named = forge(copy / "KRvK.4x4.dtc.h5", MATE_IN_ONE, DRAW)
    words = ("verify", "KRvK", "--deep", "--dir", copy, "--board", "4x4")
    alone, together = call(*words, status=1), run(*words, ranks=3, status=1)
    assert together.out == alone.out
    assert f"{named}  has draw; expected win in 1 ply" in together.out


def test_a_sample_has_the_size_asked_for_and_can_be_repeated(sound):
    (row,) = call("verify", "KRvKP", "--sample", 500, "--seed", 7, "--dir", sound, *SMALL).rows
    assert (row["seed"], row["checks"][-1]["detail"]) == (7, "500 cells agree")


def test_against_another_run(copy):
    call("solve", "KRvK", "--dir", "other", *SMALL)
    words = ("verify", "KRvK", "--dir", copy, "--against", "other", *SMALL)
    assert checks(call(*words))["other run"]["ok"]
    named = forge(copy / "KRvK.4x4.dtc.h5", MATE_IN_ONE, win_in(3))
    found = checks(call(*words, status=1))["other run"]
    assert found["detail"].startswith("1 of ")
    assert found["differences"] == [
        {"fen": named, "found": "win in 3 plies", "expected": "win in 1 ply"}
    ]


def test_a_copy_or_an_empty_folder_is_no_other_run(sound, copy):
    words = ("verify", "KRvK", "--dir", sound, *SMALL, "--against")
    assert "a copy" in checks(call(*words, copy, status=1))["other run"]["detail"]
    assert "no table" in checks(call(*words, ".", status=1))["other run"]["detail"]


def test_against_a_manifest(copy):
    lines = call("manifest", "--dir", copy).out.splitlines()
    Path("mail.txt").write_text("".join(f"> {line}\r\n" for line in ["Our digests:", *lines]))
    words = ("verify", "--dir", copy, "--against", "mail.txt", *SMALL)
    assert len(call(*words).rows) == len(lines)
    forge(copy / "KRvKP.4x4.dtc.h5", "k3/3p/1K2/2R1 w", DRAW)
    assert not checks(call(*words, "KRvKP", status=1))["manifest"]["ok"]
    Path("mail.txt").write_text(lines[0])
    assert "does not list" in checks(call(*words, "KRvKN", status=1))["manifest"]["detail"]
    Path("mail.txt").write_text("See the attachment.")
    assert "not a manifest" in refused(*words)


def test_a_table_that_was_built_from_another_smaller_one_is_noticed(copy):
    words = ("verify", "KRvKN", "--dir", copy, *SMALL)
    assert checks(call(*words))["smaller tables"]["ok"]
    forge(copy / "KRvK.4x4.dtc.h5", MATE_IN_ONE, win_in(3))
    assert "KRvK.4x4.dtc that differs" in checks(call(*words, status=1))["smaller tables"]["detail"]


@needs_gaviota
@pytest.mark.parametrize(
    ("material", "metric"), [("KRvK", "dtm"), ("KPvK", "dtm"), ("KPvK", "dtc")]
)
def test_gaviota_agrees(tables, material, metric):
    folder = tables(material, metric=metric)
    words = ("verify", material, "--dir", folder, "--gaviota", GAVIOTA, "--json")
    found = checks(call(*words, "--sample", 2000, "--seed", 1))["gaviota"]
    assert int(found["detail"].split()[0].replace(",", "")) > 1000


@needs_gaviota
def test_gaviota_finds_a_wrong_depth(tables, monkeypatch):
    folder = shutil.copytree(tables("KRvK", metric="dtm"), Path("copy"))
    path, fen = folder / "KRvK.dtm.h5", "k7/8/1K6/8/8/8/8/7R w"
    named = forge(path, fen, win_in(3))
    found = checks(
        call("verify", "KRvK", "--dir", folder, "--gaviota", GAVIOTA, "--json", status=1)
    )
    assert found["gaviota"]["differences"] == [
        {"fen": named, "found": "win in 3 plies", "expected": "win in 1 plies"}
    ]


@needs_gaviota
@pytest.mark.parametrize(("error", "status"), [(0, 0), (-1, 0), (1, 1), (-2, 1)])
def test_syzygy_may_round_down_by_one_ply(tables, monkeypatch, error, status):
    """In KRvK, Gaviota's depths are those that Syzygy's files would have."""
    with chess.gaviota.open_tablebase(str(GAVIOTA)) as gaviota:

        def wdl(board):
            plies = -1 if board.is_checkmate() else gaviota.probe_dtm(board)
            return 2 * ((plies > 0) - (plies < 0))

        stand_in = SimpleNamespace(
            probe_wdl=wdl, probe_dtz=lambda board: abs(gaviota.probe_dtm(board)) + error
        )
        monkeypatch.setattr(chess.syzygy, "open_tablebase", lambda _: nullcontext(stand_in))
        words = ("verify", "KRvK", "--dir", tables("KRvK"), "--syzygy", ".", "--sample", 200)
        assert checks(call(*words, "--json", status=status))["syzygy"]["ok"] == (status == 0)


@pytest.mark.parametrize(
    ("name", "wdl", "reference"),
    [
        ("KPvK.dtz", 2, ReferenceValue("win", (9, 10))),
        ("KPvK.dtc", 2, ReferenceValue("win")),
        ("KRBvKR.dtc", -2, ReferenceValue("loss", (9, 10))),
        ("KRBvKR.dtm", 2, ReferenceValue("win")),
        ("KNNvKP.dtz", 2, ReferenceValue("win")),
        ("KNNvKP.dtz", -1, ReferenceValue("loss")),
        ("KNNvKP.dtz50", 2, ReferenceValue("win", (9, 10))),
        ("KNNvKP.dtz50", 1, ReferenceValue("draw")),
    ],
)
def test_syzygys_depths_count_only_where_they_mean_what_ours_do(name, wdl, reference):
    stand_in = SimpleNamespace(probe_wdl=lambda _: wdl, probe_dtz=lambda _: 9)
    assert syzygy_value(stand_in, chess.Board(), Ending.from_name(name)) == reference


@pytest.mark.parametrize("kind", ["--syzygy", "--gaviota"])
def test_foreign_tables_that_cannot_be_used(tables, sound, kind):
    words = ("verify", "KRvK", "--dir", tables("KRvK"), kind)
    assert "is not a folder" in refused(*words, "nowhere")
    assert "does not cover KRvK" in refused(*words, ".")
    assert "usual chess" in refused("verify", "KRvK", "--dir", sound, *SMALL, kind, ".")
