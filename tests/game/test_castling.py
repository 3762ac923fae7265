"""Castling rights: the moves against python-chess, and the tables against the checkers."""

import io
import random
import shutil
from collections import Counter

import chess.pgn
import pyffish
import pytest

import hyperboard
from hyperboard.analysis.probing.pgn import pgn_game
from hyperboard.analysis.probing.uci import Engine
from hyperboard.game.fen import read_fen
from hyperboard.game.rules import RULES
from hyperboard.game.variant import Variant
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.text import Line
from tests.helpers.endings import prepare, reading, solving
from tests.helpers.running import ROOT, call, refused, run


def random_board(chance):
    """Return a legal position with rights, in which the men start as in chess or in Chess960."""
    board = chess.Board(None, chess960=True)
    for colour, first in ((chess.WHITE, chess.A1), (chess.BLACK, chess.A8)):
        left, king, right = chance.choice([(0, 4, 7), sorted(chance.sample(range(8), 3))])
        board.set_piece_at(first + king, chess.Piece(chess.KING, colour))
        for file in chance.sample([left, right], chance.randint(colour, 1 + colour)):
            board.set_piece_at(first + file, chess.Piece(chess.ROOK, colour))
            board.castling_rights |= 1 << first + file
    for letter in chance.choices("QRRBNPqrrbnp", k=chance.randrange(4)):
        square = chance.choice([chance.randrange(64), chance.randrange(16)])
        if not board.piece_at(square):
            board.set_piece_at(square, chess.Piece.from_symbol(letter))
    board.turn = chance.random() < 0.7
    board = board.mirror() if chance.random() < 0.5 else board
    return board if board.is_valid() else random_board(chance)


@pytest.mark.parametrize("count", [150, pytest.param(10_000, marks=pytest.mark.cluster)])
def test_moves_and_fens_are_those_of_python_chess(count):
    chance, seen = random.Random(1), Counter()
    for board in (random_board(chance) for _ in range(count)):
        position = read_fen(board.fen()).position
        assert read_fen(board.shredder_fen()).position == position
        ours = {m.uci(True): (position.san(m), m.after.fen()) for m in position.moves()}
        theirs = {}
        for move in board.legal_moves:
            san = board.san_and_push(move)
            theirs[move.uci()], seen[san] = (san, board.epd(en_passant="xfen")), seen[san] + 1
            board.pop()
        assert ours == theirs, board.fen()
    assert min(seen["O-O"], seen["O-O-O"]) > count / 20


def test_capablancas_castling():
    fen = "r4k3r/10/10/10/10/10/10/R4K3R w KQkq - 0 1"
    position = read_fen(fen, Variant(RULES["capablanca"])).position
    assert {move.uci() for move in position.moves() if move.castle} == {"f1c1", "f1i1"}
    for move in position.moves():
        assert pyffish.get_fen("capablanca", fen, [move.uci()]).startswith(move.after.fen())


@pytest.mark.parametrize(
    "name",
    [
        "KRvKR.5x4.Kb1Re1kd4ra4.dtm",  # all men are fixed
        "KRRvK.5x4.Kc1Ra1Re1.dtc",
        "KQvKR.6x3.kb3rf3.dtz50",
        "KRvKP.4x4.Ka1Rd1.dtz",  # the pawn may take the rook
        "KRPvK.4x4.Kb1Ra1.dtm",  # or become a second one
    ],
)
def test_the_checkers_agree(name):
    assert call("crosscheck", *reading(name)).rows[-1]["ok"]
    assert call("verify", *reading(name), "--deep").rows[-1]["ok"]


def test_ranks_packing_and_the_dry_run(tmp_path, fixed_speeds):
    name = "KRRvKN.4x4.Kb1Rd1.dtm"
    (stats,) = call("stats", *reading(name)).rows
    prepare(name, tmp_path)
    words = solving(name, tmp_path, "--pack", "--layout", "reversed")
    assert run(*words, ranks=5).rows[-1]["digest"] == stats["digest"]
    assert call("dry-run", "KRPvKR", "--castling", "Kq", "--ranks", 8, "--json").rows[0]["calls"]


def test_packing_where_rights_fix_all_men():
    words = solving("KRvKR.5x4.Kb1Re1kd4ra4.dtm", "tables")[1:]
    digest = call("solve", *words).rows[-1]["digest"]
    assert call("pack", *words, "--into", "packed").rows[-1]["digest"] == digest


def test_mining_shows_the_rights_in_the_colours_asked_for():
    words = "KvKR", "--castling", "k", "--metric", "dtm", "--json"
    call("solve", *words)
    fens = [row["fen"] for row in call("maximals", *words).rows]
    fens += [row["fen"] for row in call("sample", *words, "--count", 3).rows]
    assert len(fens) > 3 and all(fen.startswith("4k2r/") and " k " in fen for fen in fens)
    words = "KRvKP", "--castling", "Kb1Ra1", "--board", "5x5", "--metric", "dtm", "--json"
    call("solve", *words)
    found = call("mine", *words, "--move", "Kb1a1").rows
    assert found and all(row["moves"][0].startswith("O-O-O") for row in found)


def test_a_probe_solves_what_it_needs(tables, tmp_path):
    folder = shutil.copytree(tables("KRvK", metric="dtm"), tmp_path / "only read")
    before = sorted(folder.iterdir())
    with hyperboard.open_tablebase(folder) as tablebase:
        # The value is from the test tables of chesstb.
        assert tablebase.probe("8/8/8/8/8/8/2k5/KR6 w K -").plies == 29
        best = tablebase.moves("kr6/2K5/8/8/8/8/8/8 b b -")[0]
        assert best.value.plies == 29
    assert sorted(folder.iterdir()) == before
    assert "hyperboard solve KRvKN" in refused("probe", "4k3/8/8/8/8/8/n7/4K2R w K")


def test_pgn_castles_in_chess960():
    start = read_fen("8/8/8/8/8/8/7k/RK6 w Q")
    castle = next(move for move in start.position.moves() if move.castle)
    game = chess.pgn.read_game(io.StringIO(pgn_game({}, start, "", [start.position.san(castle)])))
    assert game.headers["Variant"] == "Chess960" and game.next().move.uci() == "b1a1"
    assert "Variant" not in pgn_game({}, read_fen("8/8/8/8/8/8/7k/R3K3 w Q"), "", [])


@pytest.mark.parametrize(("chess960", "best"), [("false", "e1g1"), ("true", "e1h1")])
def test_the_engine_castles(chess960, best, tables):
    call("solve", "KRvK", "--castling", "K", "--metric", "dtm", "--dir", folder := "mine")
    commands = (
        f"setoption name UCI_Chess960 value {chess960}",
        "position fen 8/8/8/8/8/8/8/k3K2R w KQkq - 0 1",
        f"go searchmoves {best}",
    )
    answers = list(Engine(folder, None).answers(Line(0, text) for text in commands))
    assert answers[-1] == f"bestmove {best}" and " mate " in answers[0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("probe", "4k3/8/8/8/8/8/8/4K2R w KQkq - 0 1"), "as Qkq says: write K"),
        (("probe", "4k3/8/8/8/8/8/8/4K2R w K - 0 1", "--rules", "shatranj"), "no castling"),
        (("solve", "KQvK", "--castling", "K"), "lacks a rook"),
        (("solve", "KRvK", "--castling", "Ke2Rh2"), "on his first rank"),
        (("export", "KRvK", "--castling", "K", "--into", "files"), "orthodox chess"),
        (("solve", "KRvK", "--castling", "short"), "write KQkq"),
        (("solve", "KRvK", "--castling", "K", "--board", "12x8"), "4 to 10 files"),
    ],
)
def test_rights_that_cannot_be(words, cause):
    assert cause in refused(*words)


def test_the_format_lasts():
    name = "KRvKR.5x4.Kb1Re1.dtm"
    words = solving(name, ROOT / "tests/fixtures/rules-1")[1:]
    assert call("verify", *words).rows[0]["name"] == Ending.from_name(name).name
    assert call("stats", *words).rows == call("stats", *reading(name)).rows
