"""The move generator and SAN, against python-chess on 8x8 and worked cases on other boards."""

import random
from collections import Counter

import chess
import chess.variant
import pytest

from hyperboard.game.betza import pieces_of
from hyperboard.game.board import Board
from hyperboard.game.position import Position
from hyperboard.game.rules import RULES, Game


def position_of(board):
    placed = board.piece_map()
    men = "".join(piece.symbol() for piece in placed.values())
    position = Position(
        Game(Board(), RULES[board.uci_variant]), men, tuple(placed), int(not board.turn)
    )
    return position if board.ep_square is None else position.with_en_passant(board.ep_square)


def assert_same_moves(position, board):
    expected = {}
    for move in board.legal_moves:
        # python-chess marks the end of losing chess as a mate.
        san = board.san(move).rstrip("" if board.uci_variant == "chess" else "#")
        facts = san, board.is_capture(move), board.is_zeroing(move)
        board.push(move)
        expected[move.uci()] = (*facts, board.epd(en_passant="xfen"))
        board.pop()
    moves = list(position.moves())
    found = {m.uci(): (position.san(m), m.captures, m.zeroes, m.after.fen()) for m in moves}
    assert found == expected, board.fen()
    assert len(moves) == len(expected)
    return moves


def test_random_games_agree_with_python_chess():
    rng, seen = random.Random(1), set()
    for _ in range(400):
        board = chess.Board(None)
        board.turn = rng.random() < 0.5
        men = ["K", "k", *rng.choices("QRBNNqrbnn" + "Pp" * 8, k=rng.randint(1, 7))]
        for letter, square in zip(men, rng.sample(range(64), len(men)), strict=True):
            board.set_piece_at(square, chess.Piece.from_symbol(letter))
        position = position_of(board)
        legal = not board.status() & (chess.STATUS_OPPOSITE_CHECK | chess.STATUS_PAWNS_ON_BACKRANK)
        assert position.is_legal() == legal
        for _ in range(6 * legal):
            if not (moves := assert_same_moves(position, board)):
                break
            seen |= {(move.promotion, move.captures) for move in moves}
            move = rng.choices(moves, [10 if move.zeroes else 1 for move in moves])[0]
            position = move.after
            board.push_uci(move.uci())
    assert len(seen) == 10  # no promotion and all four, each with and without a capture


@pytest.mark.parametrize(
    ("fen", "captures"),
    [
        ("7k/8/8/2PpP3/8/8/8/K7 w - d6", {"cxd6", "exd6"}),
        ("4r2k/8/8/2PpP3/8/8/8/4K3 w - d6", {"cxd6"}),  # pinned on the file
        ("7k/8/8/K1Pp3r/8/8/8/8 w - d6", set()),  # both pawns leave the rank
        ("7k/5b2/8/2Pp4/8/8/K7/8 w - d6", set()),  # the taken pawn shields the king
        ("8/8/8/2k5/3Pp3/8/8/4K3 b - d3", {"exd3"}),  # takes the checking pawn
        ("7k/8/8/P6p/8/8/8/K7 w - h6", set()),  # not round the edge
        ("7k/8/8/2Pp4/8/8/8/K7 w - -", set()),
    ],
)
def test_en_passant(fen, captures):
    board = chess.Board(fen)
    for side in (board, board.mirror()):
        assert_same_moves(position_of(side), side)
    position = position_of(board)
    assert position.with_colours_swapped().fen() == board.mirror().epd(en_passant="xfen")
    assert {position.san(m) for m in position.moves() if m.captures and m.man in "Pp"} == captures


def test_en_passant_can_be_the_only_move():
    position = position_of(chess.Board("7k/5K2/6P1/8/1pP5/1P6/8/2B5 b - c3"))
    assert [position.san(move) for move in position.moves()] == ["bxc3"]
    assert not any(position._replace(en_passant=-1).moves())


@pytest.mark.parametrize(
    "fen",
    [
        "8/2k5/8/8/Q6Q/8/8/K6Q w - -",
        "7k/8/8/1N3N2/8/1N6/8/K7 w - -",
        "4r2k/8/8/8/8/8/2N1N3/4K3 w - -",
    ],
)
def test_san_tells_like_men_apart(fen):
    board = chess.Board(fen)
    assert_same_moves(position_of(board), board)


@pytest.mark.parametrize(
    ("ranks", "double_step", "expected"),
    [
        (3, False, {"c3=Q+", "c3=R+", "c3=B", "c3=N"}),
        (4, False, {"c3"}),
        (5, False, {"c3"}),
        (5, True, {"c3", "c4"}),
    ],
)
def test_pawn_steps_on_small_boards(ranks, double_step, expected):
    white = Position(
        Game(Board(5, ranks), double_step=double_step), "KkP", (4, 5 * ranks - 5, 7), 0
    )
    assert {white.san(move) for move in white.moves() if move.man == "P"} == expected
    black = white.with_colours_swapped()
    assert len(list(black.moves())) == len(list(white.moves()))


@pytest.mark.parametrize("kind", [chess.variant.GiveawayBoard, chess.variant.SuicideBoard])
def test_losing_chess_agrees_with_python_chess(kind):
    rng, seen = random.Random(2), Counter()
    for _ in range(500):
        board = kind(None)
        board.turn = rng.random() < 0.5
        for letter in ["P", "p", *rng.choices("KQRBNkqrbn" + "Pp" * 5, k=rng.randint(0, 4))]:
            # Pawns keep to two files, so that they often meet.
            squares = [s for s in range(8, 56) if s % 8 < 2] if letter in "Pp" else range(64)
            square = rng.choice([s for s in squares if not board.piece_at(s)])
            board.set_piece_at(square, chess.Piece.from_symbol(letter))
        position = position_of(board)
        for _ in range(8):
            if not (moves := assert_same_moves(position, board)):
                break
            seen.update(move.promotion for move in moves)
            seen["en passant"] += board.has_legal_en_passant()
            move = rng.choices(moves, [10 if move.zeroes else 1 for move in moves])[0]
            position = move.after
            board.push_uci(move.uci())
    assert min(seen[key] for key in ("K", "N", "en passant")) > 5


@pytest.mark.parametrize(
    ("definition", "targets"),
    [
        ("1,3", "b4 d2"),
        ("10,0", "a11 k1"),
        ("NN", "b3 c2 c5 e3 g4 i5 k6"),  # his own king stands on d7
        ("BN", "b2 b3 c2 c3 d4 e5"),
        ("DDHH", "a3 a4 a5 a7 a9 a10 a11 c1 d1 e1 g1 i1 j1 k1"),  # each once
    ],
)
def test_fairy_moves_from_the_corner(definition, targets):
    game = Game(Board(11, 11), pieces=pieces_of({"X": definition}))
    position = Position(game, "XKkP", (0, 69, 109, 60), 0)
    found = [move.uci()[2:] for move in position.moves() if move.man == "X"]
    assert sorted(found) == sorted(targets.split())
