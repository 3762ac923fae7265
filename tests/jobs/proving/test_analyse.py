"""`analyse` as users run it, and the work that it keeps."""

import shutil
import signal
import zipfile

import chess
import pytest

import hyperboard
from hyperboard.analysis.web import explorer
from hyperboard.analysis.web.desk import Desk, Offer, Query
from tests.helpers.running import ROOT, call, command, refused, run, started

FINE = "8/k7/3p4/p2P1p2/P2P1P2/8/8/K7 w"
AFTER_KB1 = "8/k7/3p4/p2P1p2/P2P1P2/8/8/1K6 b"
FINES_MOVES = {"a1b1": "win", "a1a2": "draw", "a1b2": "draw"}
RETI = "7K/8/k1P5/7p/8/8/8/8 w"
LOCKED = "k7/8/1p1p1p1p/pPpPpPpP/P1P1P1P1/8/8/K7 w"  # 18 men
HARD = "n7/8/3P3K/4pk2/6p1/p7/2P3N1/8 w"
SMALL = "1k2/4/4/1K2/1P2/4 w"
KEPT = ROOT / "tests" / "fixtures" / "proof-1"


def analysed(fen, folder, *options):
    (row,) = call("analyse", fen, "--dir", folder, "--json", "--time", "3m", *options).rows
    return row


def results(row):
    return {move["uci"]: move["result"] for move in row["moves"]}


def played(fen, line):
    board = chess.Board(fen + " - - 0 1")
    for uci in line:
        board.push_uci(uci)
    return board


@pytest.fixture(scope="module")
def fine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fine")
    return folder, analysed(FINE, folder)


def test_fine_70(fine):
    _, row = fine
    assert (row["fen"], row["result"], row["at_least"], row["at_most"]) == (FINE, *["win"] * 3)
    assert results(row) == FINES_MOVES and not row["obstacle"]
    assert played(FINE, row["line"]).outcome().winner == chess.WHITE


def test_a_later_run_needs_no_new_work(fine):
    folder, row = fine
    before = sorted(folder.rglob("*"))
    assert analysed(FINE, folder, "--time", "0")["moves"] == row["moves"]
    assert played(FINE, analysed(FINE, folder)["line"]).is_checkmate()
    later = analysed(AFTER_KB1, folder, "--time", "0")
    assert later["result"] == "loss" and set(results(later).values()) == {"loss"}
    assert sorted(folder.rglob("*")) == before


def test_kept_work_is_loaded_before_the_time_for_its_line_starts(fine):
    folder, _ = fine
    assert "loading the kept work" in call("analyse", FINE, "--dir", folder, "--time", "0").err


def test_a_line_that_is_cut_short_says_so(fine, monkeypatch):
    folder, _ = fine
    assert "A line that wins:" in call("analyse", FINE, "--dir", folder).out
    monkeypatch.setattr("hyperboard.jobs.proving.prover.MOST_LINE_PLIES", 1)
    assert "The start of a line that wins:\n1. Kb1\n" in call("analyse", FINE, "--dir", folder).out


def test_a_run_goes_on_from_the_last_and_leaves_one_file(tmp_path):
    first = hyperboard.analyse(FINE, tmp_path, memory_bytes=32_000_000)
    assert "memory is spent" in first.obstacle and first.at_most == "win"
    assert hyperboard.analyse(FINE, tmp_path, seconds=0).slices > 0
    last = hyperboard.analyse(FINE, tmp_path, seconds=200)
    assert {move.uci: move.result for move in last.moves} == FINES_MOVES
    assert len(list(tmp_path.glob("proofs/*"))) == 1


def test_probe_and_the_explorer_answer_from_the_work(fine):
    folder, _ = fine
    (row,) = call("probe", FINE, "--dir", folder, "--json", "--moves").rows
    assert (row["result"], row["plies"], row["source"]) == ("win", None, "proofs")
    assert results(row) == FINES_MOVES and "fifty_move_result" not in row
    assert "White wins (proved, without the fifty" in call("probe", FINE, "--dir", folder).out
    call("probe", FINE, "--dir", folder, "--metric", "dtz50", status=2)
    with Desk(Offer(folder)) as desk:
        answer = explorer.position(Query(desk, f"fen={FINE}", None, float("inf")))
    assert answer["winner"] == "white" and results(answer) == FINES_MOVES


def test_a_draw_has_a_line_that_holds(tmp_path):
    out = call("analyse", RETI, "--dir", tmp_path).out
    assert "White to move: a draw" in out and "A line that holds:\n1. Kg7 " in out
    assert out.count("a loss") == 3


def test_a_winning_line_keeps_to_the_slices_of_its_proof(tmp_path):
    board = chess.Board("8/8/2p4R/8/2R5/8/K2k4/8 b")  # the proof leaves a rook standing
    for move in analysed(board.fen(), tmp_path, "--result-only")["line"]:
        board.push_uci(move)
    assert board.is_checkmate() and board.turn == chess.BLACK


def test_any_number_of_pawns(tmp_path):
    assert hyperboard.analyse(chess.Board(LOCKED + " - - 0 1"), tmp_path).result == "draw"
    assert call("probe", LOCKED, "--dir", tmp_path, "--json").rows[0]["result"] == "draw"
    with Desk(Offer(tmp_path)) as desk:
        answer = explorer.position(Query(desk, f"fen={LOCKED} - - 0 1", None, float("inf")))
    assert "a draw" in answer["verdict"]


def test_ranks_share_the_work(tmp_path):
    (row,) = run("analyse", FINE, "--dir", tmp_path, "--json", "--time", "3m", ranks=2).rows
    assert results(row) == FINES_MOVES and played(FINE, row["line"]).is_checkmate()
    assert results(analysed(FINE, tmp_path, "--time", "0")) == FINES_MOVES


def test_spent_memory_leaves_bounds_and_the_cause(tmp_path):
    row = analysed(HARD, tmp_path, "--memory", "40MB")
    assert row["result"] is None and "turns on K" in row["obstacle"]
    assert row["obstacle"].endswith("the memory is spent")


def test_a_signal_ends_the_work_and_keeps_it(tmp_path):
    fen = "8/8/8/8/1p5R/k1r5/p7/K7 w"
    with started(command("analyse", fen, "--dir", tmp_path, "--time", "1h", "--json")) as job:
        job.wait_until(lambda: "at most a draw" in job.err)
        job.process.send_signal(signal.SIGTERM)
        (row,) = job.finish().rows
    assert row["slices"] and list(tmp_path.glob("proofs/*.proof"))


def test_syzygy_files_take_over(tables, tmp_path):
    call(
        "export",
        "KPvK",
        "--format",
        "syzygy",
        "--dir",
        tables("KPvK", metric="dtz50"),
        "--into",
        "syzygy",
    )
    fen = "8/8/8/4k3/8/4p3/4KP2/8 w"
    plain, helped = (
        analysed(fen, tmp_path / str(len(more)), *more) for more in ([], ["--syzygy", "syzygy"])
    )
    assert helped["moves"] == plain["moves"] and all(results(helped).values())
    inside = analysed("6k1/8/6K1/6P1/8/8/8/8 w", "empty", "--syzygy", "syzygy")
    assert inside["result"] == "win" and not inside["slices"]
    assert played("6k1/8/6K1/6P1/8/8/8/8 w", inside["line"]).is_checkmate()


def test_the_dry_run_counts_and_writes_nothing(tmp_path):
    row = analysed("7k/8/8/8/8/p7/P7/K5N1 w", tmp_path / "new", "--dry-run")
    assert row["pawn_placements"] == 1 + 6 + 2 + 1  # none, one of each colour, and both
    assert row["slices"] == 10 * 65 and not (tmp_path / "new").exists()


def test_the_first_format_is_read(tables, tmp_path):
    shutil.copytree(KEPT, tmp_path / "kept")
    (solved,) = call("probe", SMALL, "--dir", tables("KPvK", board="4x6"), "--json", "--moves").rows
    row = analysed(SMALL, tmp_path / "kept", "--time", "0")
    assert results(row) == results(solved) and row["result"] == "win" and row["line"]


def test_no_flipped_bit_changes_an_answer(tmp_path):
    shutil.copytree(KEPT, tmp_path / "kept")
    (path,) = tmp_path.glob("kept/proofs/*")
    sound, words = path.read_bytes(), ("probe", SMALL, "--dir", "kept", "--json", "--moves")
    right, faults = call(*words).rows, 0
    with zipfile.ZipFile(path) as archive:
        listing = archive.start_dir
    for at in [*range(0, listing, listing // 40), *range(listing, len(sound), 7)]:
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1 :])
        outcome = call(*words, status=None)
        faults += outcome.status != 0
        assert "is damaged" in outcome.err if outcome.status else outcome.rows == right
    assert faults > 30


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([chess.STARTING_FEN], "castling rights"),
        (["rnbqkbnr/8/8/8/8/8/8/4K3 w"], "up to 8 pieces"),
        (["k9/10/10/10/10/10/P9/K9 w"], "up to 8x8"),
        (["k7/p7/8/8/8/8/P7/K7 w", "--rules", "shatranj"], "end as chess does"),
        (["k7/p7/8/8/8/8/P7/K7 w", "--rules", "giveaway"], "end as chess does"),
        ([FINE, "--memory", "1MB"], "at least 32 MB"),
        ([FINE, "--time", "10"], "not a duration"),
        ([FINE, "--metric", "dtz50"], "fifty-move"),
        (["8/8/8/8/8/8/8/K7 w"], "king"),
    ],
)
def test_what_is_beyond_it_is_refused(words, cause, tmp_path):
    assert cause in refused("analyse", *words)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "wrong", [{"seconds": "1m"}, {"seconds": float("nan")}, {"memory_bytes": "1G"}, {"syzygy": 3}]
)
def test_wrong_arguments_are_named(wrong):
    with pytest.raises(hyperboard.InputError, match=next(iter(wrong))):
        hyperboard.analyse(FINE, **wrong)
