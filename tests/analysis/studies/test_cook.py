"""`cook`, on studies with planted faults and on PGN as it is found."""

import io
import random
import sys
from pathlib import Path

import chess
import chess.pgn
import chess.syzygy
import pytest

from tests.helpers.running import call, refused

KNIGHT_PAWN = "6k1/8/6K1/6P1/8/8/8/8 w - - 0 1"  # 1. Kh6 wins, and 1. Kf6 has to come back
SOLUTION = "1. Kh6 Kh8 2. g6 Kg8 3. g7 Kf7 4. Kh7"
ENDGAME = "8/8/8/8/8/4k3/4P3/4K3 w - - 0 1"  # a draw


def study(moves, result="1-0", fen=KNIGHT_PAWN, name="Study"):
    tags = {"Event": name, "Result": result, "SetUp": "1", "FEN": fen}
    return "".join(f'[{tag} "{text}"]\n' for tag, text in tags.items()) + f"\n{moves} {result}\n\n"


@pytest.fixture
def cook(tables):
    def cooked(text, *flags, status=0):
        Path("in.pgn").write_bytes(text if isinstance(text, bytes) else text.encode())
        return call("cook", "in.pgn", "--dir", tables("KPvK"), *flags, status=status)

    return cooked


def faults(outcome):
    return [(row["kind"], row.get("move"), row.get("alternatives")) for row in outcome.rows]


STRICT = "--json", "--ignore-time-losers"


def test_a_sound_study_has_only_time_losers(cook):
    assert faults(cook(study(SOLUTION), "--json"))[0] == ("second_solution", "1. Kh6", ["Kf6"])
    assert faults(cook(study(SOLUTION), *STRICT)) == []


def test_a_second_solution(cook):
    fen = "4k3/8/8/4K3/4P3/8/8/8 w - - 0 1"
    for flags, named in ((["--json"], ["Kd6", "Kf6"]), (STRICT, ["Kd6"])):
        found = faults(cook(study("1. Ke6", fen=fen), *flags))
        assert found == [("second_solution", "1. Ke6", named)]
    found = faults(cook(study("1... Kd8", "1/2-1/2", "4k3/8/4p3/4K3/8/8/8/8 b - - 0 1"), *STRICT))
    assert found == []  # only White's moves are solutions


@pytest.mark.parametrize(
    ("fen", "result", "expected"),
    [
        (KNIGHT_PAWN, "1/2-1/2", ("white", "draw", "win")),
        (ENDGAME, "1-0", ("white", "win", "draw")),
        (KNIGHT_PAWN, "0-1", ("black", "win", "loss")),
    ],
)
def test_a_wrong_stipulation(cook, fen, result, expected):
    [row] = cook(study("", result, fen), "--json").rows
    assert (row["kind"], row["fen"]) == ("wrong_stipulation", fen)
    assert (row["side"], row["stipulated"], row["result"]) == expected


def test_a_study_is_checked_from_where_it_enters_the_tables(cook):
    text = study("1. Kxe1", fen="8/8/8/8/8/4k3/4P3/4nK2 w - - 0 1")
    wrong, missing = cook(text, "--json").rows
    assert (wrong["kind"], wrong["fen"]) == ("wrong_stipulation", ENDGAME.replace(" w", " b"))
    assert missing == {"kind": "missing", "material": "KNvKP", "games": 1}


def test_moves_that_throw_the_result_away(cook):
    text = study("1. Kh6 Kh8 ( 1... Kf7 2. g6+ Kg8 3. Kg5 ) 2. g6 Kg8 3. Kh5?? Kh8")
    rows = [row for row in cook(text, *STRICT).rows if row["kind"] == "throws_away"]
    assert sorted((r["move"], r["result"], r["result_after"], r["variation"]) for r in rows) == [
        ("3. Kg5", "win", "draw", "1... Kf7"),
        ("3. Kh5", "win", "draw", None),
        ("3... Kh8", "draw", "loss", None),
    ]
    assert faults(cook(text, *STRICT, "--main-line")) == [
        ("throws_away", "3. Kh5", ["g7"]),
        ("throws_away", "3... Kh8", ["Kg7"]),
    ]


def test_tries_and_threats_are_no_faults(cook):
    moves = "1. Kh6 Kh8 ( 1... -- 2. Kg6 ) 2. g6 Kg8 3. g7 ( 3. Kg5 $2 Kg7 ) ( 3. Kh5? ) Kf7 4. Kh7"
    assert faults(cook(study(moves), *STRICT)) == []


def test_a_game_is_followed_from_its_first_move(cook):
    """It has no stipulation and no second solutions, and both sides can err."""
    rng, board = random.Random(0), chess.Board()
    while sorted(map(str, board.piece_map().values())) != ["K", "R", "k"] or not board.turn:
        if board.is_game_over():
            board.reset()
        moves = list(board.legal_moves)
        board.push(rng.choice([move for move in moves if board.is_capture(move)] or moves))
    for move in list(board.legal_moves):
        board.push(move)
        if any(map(board.is_capture, board.legal_moves)):
            break
        board.pop()
    game = chess.pgn.Game.from_board(board)
    rows = cook(str(game), "--json").rows
    untagged = cook(f"My game\n\n{game.mainline_moves()}", "--json")
    assert faults(untagged) == faults(cook(str(game), "--json"))
    last = [row for row in rows if row["kind"] != "missing"][-1]
    board.pop()
    assert (last["fen"], last["result"], last["result_after"]) == (board.fen(), "win", "draw")
    assert {row["kind"] for row in rows} == {"throws_away", "missing"}


def test_missing_tables_come_most_wanted_first(cook):
    fens = ["7k/8/8/8/8/8/8/KNNN4 w", "7K/8/8/8/8/8/8/knnnn3 b", "7k/8/8/8/8/8/8/KNNNN3 w"]
    text = "".join(study("", fen=fen + " - - 0 1") for fen in fens)
    wanted = [(row["material"], row["games"]) for row in cook(text, "--json").rows]
    assert wanted == [("KNNNNvK", 2), ("KNNNvK", 1)]
    assert "hyperboard solve KNNNNvK" in cook(text).out


PLANTED = study("1. Kh6! {\u00e9tude} Kh8 $1 2. g6 Kg8 3. Kg5", name="R\u00e9ti") * 2
THROWN = ("throws_away", "3. Kg5", ["g7"])


@pytest.mark.parametrize(
    "saved",
    [
        PLANTED.encode("latin-1"),
        PLANTED.replace("\n", "\r\n").encode("utf-8-sig"),
        PLANTED.replace("\n", "\r").encode("utf-16"),
        PLANTED.replace("\n\n", "\n"),
        PLANTED.replace("\n", "\n\n\n").replace(" 2.", "\n\n2."),
        PLANTED.replace("1-0\n\n", "1-0"),
        PLANTED.replace("{", "{a\n\n[%eval 1] ; (").replace("Kg8", "Kg8 ; { Kg7\n"),
        PLANTED.replace("Kh", "\u2654h").replace("1-0", "1\u20130"),
        "My studies, from b4 on\n\n" + PLANTED + "The end\n",
    ],
    ids=["latin-1", "crlf", "utf-16", "tight", "loose", "joined", "comments", "figurines", "title"],
)
def test_saved_files(cook, saved):
    outcome = cook(saved, *STRICT)
    assert faults(outcome) == [THROWN] * 2
    assert [(row["game"], row["title"]) for row in outcome.rows] == [
        (n, "R\u00e9ti") for n in (1, 2)
    ]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (study("1. Kh6 Kg7"), "illegal san"),
        (study("1. Kh6 { never closed"), "not closed"),
        (study("1. Kh6 Kh8 2. Tg6"), "unknown man"),
        (study("1. Kh6", fen="junk"), "junk"),
        (study("", fen="8/8/8/8/8/8/8/Kk6 w - - 0 1"), "illegal position"),
        ('[Variant "Atomic"]\n' + study(""), "for chess"),
    ],
    ids=lambda text: text if len(text) < 20 else "",
)
def test_a_broken_game_loses_no_other(cook, broken, cause):
    good = study("1. Kh6 Kh8 2. g6 Kg8 3. Kg5")
    outcome = cook(good + broken + good, *STRICT, status=2)
    assert faults(outcome) == [THROWN, ("error", None, None), THROWN]
    assert "game 2, line 8" in outcome.complaint() and cause in outcome.err


def test_other_formats_keep_a_files_text_as_text(cook):
    text = study("1. Kh6 Kh8 2. g6 Kg8 3. Kg5", name='a \\"b\\"; } 1-0 \x1b[2J')
    flags = "--ignore-time-losers", "--format"
    out = cook(text, *flags, "text").out
    assert "3. Kg5 throws away the win: it draws, and g7 wins" in out and "\x1b" not in out
    board, operations = chess.Board.from_epd(cook(text, *flags, "epd").out)
    assert list(operations) == ["c0"] and "throws away" in operations["c0"]
    game = chess.pgn.read_game(io.StringIO(cook(text, *flags, "pgn").out))
    assert not game.errors and game.board() == board and "throws away" in game.comments[0]


def test_refusals(monkeypatch):
    Path("empty").write_text("Nothing here\n")
    Path("binary").write_bytes(b"PK\3\4\0\0\1")
    assert "holds no game" in refused("cook", "empty")
    assert "not a text file" in refused("cook", "binary")
    assert "8x8" in refused("cook", "empty", "--board", "5x5")
    assert ".rtbw" in refused("cook", "empty", "--syzygy", ".")
    monkeypatch.setitem(sys.modules, "chess", None)
    assert "needs python-chess" in refused("cook", "empty")


def test_syzygy_fills_in_where_a_table_is_missing(cook, tables, monkeypatch):
    """Syzygy's files are not ours to ship, so a stand-in answers that White has a cursed win."""
    Path("KNNNvK.rtbw").write_bytes(b"\1" * 80)
    fen, words = "7k/8/8/8/8/8/8/KNNN4 w - - 0 1", ("--dir", tables("KPvK"), "--syzygy", ".")
    assert "cannot read KNNNvK from the Syzygy files" in refused("probe", fen, *words)
    assert "solve KBBBvK" in refused("probe", fen.replace("N", "B"), *words)
    monkeypatch.setattr(chess.syzygy.Tablebase, "get_wdl", lambda _, board: 1 if board.turn else -1)
    theirs, ours = call("probe", fen, ENDGAME, *words, "--json").rows
    assert (theirs["metric"], theirs["result"], theirs["plies"]) == ("wdl", "win", None)
    assert theirs["fifty_move_spoils"] and (ours["metric"], ours["result"]) == ("dtc", "draw")
    [row] = cook(study("", "1/2-1/2", fen), "--json", "--syzygy", ".").rows
    assert (row["kind"], row["result"]) == ("wrong_stipulation", "win")
