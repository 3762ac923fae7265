"""`line`."""

import io

import chess
import chess.engine
import chess.pgn
import pytest

import hyperboard
from tests.helpers.running import call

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
    assert '[FEN "3k/4/RK2 b - - 0 1"]' in call(*words, "--format", "pgn").out
