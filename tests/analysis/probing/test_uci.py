"""The engine, as a GUI talks to it."""

import shutil

import chess
import chess.engine
import pytest

from hyperboard.analysis.probing.uci import Engine
from hyperboard.runtime.text import Line
from tests.helpers.running import ROOT, command, run

PAWN = "8/8/8/8/8/1k6/6P1/3K4 w - - 0 1"
MATE = "position fen 7k/8/6K1/8/8/8/8/1Q6 w"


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


@pytest.mark.parametrize("path", ["x" * 5000, "x/" * 400_000, "~no-such-user/x"], ids=len)
def test_a_table_path_that_cannot_be_changes_nothing(path, tables):
    script = f"setoption name TablePath value {path}\n{MATE}\ngo\n"
    complaint, *_, last = run("uci", "--dir", tables("KQvK"), stdin=script).out.splitlines()
    cause = "unknown home folder" if path.startswith("~") else "is too long"
    assert cause in complaint and len(complaint) < 400 and last == "bestmove b1b8"


def said(engine, *commands):
    return list(engine.answers(Line(0, text) for text in commands))


def test_no_move_for_another_game_or_after_a_lost_command(tables):
    engine = Engine(tables("KQvK"), None)
    complaint, move = said(engine, "setoption name UCI_Variant value atomic", MATE, "go")
    assert "atomic" in complaint and move == "bestmove 0000"
    assert said(engine, "setoption name UCI_Variant value chess", "go")[-1] == "bestmove b1b8"
    assert list(engine.answers([Line(1, "position", "longer"), Line(2, "go")]))[-1] == move


def answer(engine, board):
    moves = " ".join(move.uci() for move in board.move_stack)
    *_, info, best = said(engine, f"position fen {board.root().fen()} moves {moves}", "go")
    return chess.Move.from_uci(best.split()[1]), " cp 0 " not in info


def after(fen, moves):
    board = chess.Board(fen)
    for move in moves.split():
        board.push_uci(move)
    return board


def mates_without_repeating(engine, board):
    """Against every defence."""
    move, wins = answer(engine, board)
    board.push(move)
    assert wins and not board.is_repetition() and (board.is_checkmate() or any(board.legal_moves))
    for reply in list(board.legal_moves):
        board.push(reply)
        assert not board.is_repetition()
        mates_without_repeating(engine, board)
        board.pop()
    board.pop()


@pytest.mark.parametrize(
    ("fen", "moves"),
    [
        ("6k1/8/5K2/8/8/8/8/7R b - - 1 1", "g8f8 h1a1 f8g8 a1h1 g8f8 h1a1 f8g8"),
        ("5k2/8/5K2/8/8/8/8/7R w - - 0 1", "h1a1 f8g8 a1h1 g8f8 h1a1 f8g8"),  # Rh1 Kf8 would
    ],
    ids=["at once", "by the reply"],
)
def test_a_won_position_is_never_repeated_into_a_draw(fen, moves, tables):
    mates_without_repeating(Engine(tables("KRvK", metric="dtm"), None), after(fen, moves))


@pytest.mark.parametrize("metric", ["dtc", "dtz50"])
def test_a_win_that_repetitions_have_shut_off_is_a_draw(metric, tables):
    """Only 1. Kh6 wins: 1. Kf6 has to come back."""
    engine, fen = Engine(tables("KPvK", metric=metric), None), "6k1/8/6K1/6P1/8/8/8/8 w - - 0 1"
    there_and_back = "g6h6 g8h8 h6g6 h8g8 "
    assert answer(engine, after(fen, there_and_back)) == (chess.Move.from_uci("g6h6"), True)
    assert not answer(engine, after(fen, there_and_back * 2))[1]


def test_a_win_that_is_proved_not_to_repeat_comes_before_one_left_open(tables, monkeypatch):
    """White was nearer to mate twice, and has walked back. A pawn move leaves all that behind."""
    start, back = "7k/5K2/8/8/8/8/4P3/8 w - - 0 1", "f7f6 h8g8 f6f5 g8f8 f5e5 f8e8"
    board = after(start, f"f7f8 h8h7 f8f7 h7h8 {back}")
    engine = Engine(tables("KPvK", metric="dtm"), None)
    assert answer(engine, chess.Board(board.fen()))[0].from_square == chess.E5
    monkeypatch.setattr("hyperboard.analysis.studies.duals.MOST_POSITIONS", 0)
    assert answer(engine, board) == (chess.Move.from_uci("e2e3"), True)


def test_the_loser_repeats_if_he_can(tables):
    board = after("5k2/8/5K2/8/8/8/8/R7 w - - 0 1", "a1b1 f8g8 b1a1 g8f8 a1b1 f8g8 b1a1")
    assert answer(Engine(tables("KRvK"), None), board) == (chess.Move.from_uci("g8f8"), False)
