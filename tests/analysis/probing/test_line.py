"""`line`, and the engine that plays such lines."""

import io
import shutil

import chess
import chess.engine
import chess.pgn
import pytest

import hyperboard
from tests.helpers.running import ROOT, call, command, refused, run

PAWN = "8/8/8/8/8/1k6/6P1/3K4 w - - 0 1"


@pytest.mark.parametrize("metric", ["dtc", "dtm", "dtz50"])
def test_each_move_is_legal_best_and_rightly_marked(metric, tables):
    folder, board = tables("KPvK", metric=metric), chess.Board(PAWN)
    [answer] = call("line", PAWN, "--dir", folder, "--json").rows
    with hyperboard.open_tablebase(folder) as tablebase:
        for ply in answer["moves"]:
            value, values = tablebase.probe(board), {m.uci: m.value for m in tablebase.moves(board)}
            assert chess.Board(ply["fen"]) == board and ply["plies"] == value.plies
            assert values[ply["uci"]] == value
            assert ply["only_legal"] == (board.legal_moves.count() == 1)
            assert ply["only_winning"] == ([v.result for v in values.values()].count("win") == 1)
            assert ply["only_best"] == (list(values.values()).count(value) == 1)
            assert board.push_san(ply["san"]).uci() == ply["uci"]
    assert board.is_checkmate()
    for key in ("only_legal", "only_winning", "only_best", "converts"):
        assert any(ply[key] for ply in answer["moves"])
    assert (len(answer["moves"]) == answer["plies"]) == (metric == "dtm")


def test_the_formats_hold_the_same_line(tables):
    start = chess.Board(PAWN.replace("0 1", "3 40")).mirror()
    words = "line", start.fen(), "--dir", tables("KPvK")
    plies = call(*words, "--json").rows[0]["moves"]
    game = chess.pgn.read_game(io.StringIO(call(*words, "--format", "pgn").out))
    assert not game.errors and game.board() == start and game.headers["Result"] == "0-1"
    assert [node.san() for node in game.mainline()] == [ply["san"] for ply in plies]
    for node, ply in zip(game.mainline(), plies, strict=True):
        assert (chess.pgn.NAG_FORCED_MOVE in node.nags) == ply["only_legal"]
        assert (chess.pgn.NAG_GOOD_MOVE in node.nags) == ply["only_winning"]
    epds = call(*words, "--format", "epd").out.splitlines()
    assert [chess.Board.from_epd(epd)[1]["sm"].uci() for epd in epds] == [p["uci"] for p in plies]
    text = call(*words).out
    assert f"KvKP\n40... {plies[0]['san']}" in text and "\nKvKQ\n" in text


def test_draws_mates_and_other_boards(tables):
    for fen, words in (("7k/6Q1/8/8/8/8/8/K7 b", "a draw"), ("7k/6Q1/6K1/8/8/8/8/8 b", "mated")):
        assert words in call("line", fen, "--dir", tables("KQvK")).out
        assert call("line", fen, "--dir", tables("KQvK"), "--json").rows[0]["moves"] == []
    words = "line", "3k/4/RK2 b", "--dir", tables("KRvK", board="4x3")
    assert "#" in call(*words).out
    assert "PGN is for the 8x8 board" in refused(*words, "--format", "pgn")


@pytest.fixture
def engine(tables):
    line = command("uci", "--dir", tables("KPvK", metric="dtm"))
    with chess.engine.SimpleEngine.popen_uci(line, timeout=60, cwd=ROOT) as engine:
        yield engine


def played_out(engine, fen):
    board = chess.Board(fen)
    while not board.is_game_over() and board.halfmove_clock < 100:
        board.push(engine.play(board, chess.engine.Limit(depth=1)).move)
    return board


def test_the_engine_mates_as_it_announces(engine):
    info = engine.analyse(chess.Board(PAWN), chess.engine.Limit(depth=1))
    board = played_out(engine, PAWN)
    assert board.is_checkmate() and board.fullmove_number == info["score"].white().mate()
    assert board.move_stack[: len(info["pv"])] == info["pv"]
    assert engine.analyse(board, chess.engine.Limit(depth=1))["score"].relative.mate() == 0
    assert played_out(engine, "8/8/8/8/8/4k3/4P3/4K3 w - - 80 1").result() in ("1/2-1/2", "*")


def test_analysis_in_a_gui(engine):
    board, blunder = chess.Board("7k/8/6K1/8/8/8/8/1Q6 w"), chess.Move.from_uci("b1b3")
    with engine.analysis(board, multipv=2) as analysis:  # without end, until it is stopped
        assert [analysis.get()["score"].white().mate() for _ in range(2)] == [1, 2]
        analysis.stop()
        assert analysis.wait().move.uci() == "b1b8"
    info = engine.analyse(board, chess.engine.Limit(depth=1), root_moves=[blunder])
    assert info["pv"] == [blunder] and info["score"].white().score() == 0  # stalemate


def test_the_engine_says_what_is_not_covered(engine):
    for board, cause in (
        (chess.Board(), "32 men"),
        (chess.Board("7k/8/8/8/8/8/8/KNNN4 w"), "hyperboard solve KNNNvK"),
    ):
        played = engine.play(board, chess.engine.Limit(depth=1), info=chess.engine.INFO_ALL)
        assert not played.move and "not covered" in played.info["string"]
        assert cause in played.info["string"]


def test_the_engine_minds_the_clock(engine, tables, tmp_path):
    for metric in ("dtm", "dtz50"):
        shutil.copytree(tables("KPvK", metric=metric), tmp_path / "both", dirs_exist_ok=True)
    board, limit = chess.Board("8/P6k/8/8/6K1/8/8/8 w - - 99 80"), chess.engine.Limit(depth=1)
    assert not board.is_zeroing(engine.play(board, limit).move)
    engine.configure({"TablePath": str(tmp_path / "both")})
    assert board.is_zeroing(engine.play(board, limit).move)
    assert played_out(engine, board.fen()).is_checkmate()


def test_the_engine_survives_bad_commands(tables):
    script = (
        b"hello \xff\r\nposition fen junk\r\ngo\r\nposition startpos moves e2e5\ngo\n"
        b"setoption name Hash value 1\njoho isready\nposition fen 7k/8/6K1/8/8/8/8/1Q6 w\ngo\n"
    )
    lines = run("uci", "--dir", tables("KQvK"), stdin=script).out.splitlines()
    answers = [line for line in lines if not line.startswith("info")]
    assert answers == ["bestmove 0000", "bestmove 0000", "readyok", "bestmove b1b8"]
