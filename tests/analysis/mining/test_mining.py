"""The whole-table queries, each against a plain loop over all positions of a small board."""

import io
import itertools
from collections import Counter
from functools import cache

import chess.pgn
import pytest

from hyperboard.analysis.mining import sweep
from hyperboard.analysis.probing.oracle import Oracle
from hyperboard.analysis.studies.duals import Duals
from hyperboard.analysis.verification import successors
from hyperboard.game.board import Board
from hyperboard.game.fen import read_fen
from hyperboard.game.gbr import gbr_of, sides_of_gbr
from hyperboard.game.material import Material
from hyperboard.game.position import Position
from hyperboard.game.rules import Game
from hyperboard.runtime.errors import InputError
from hyperboard.storage.folder import Folder
from tests.helpers.running import call, refused, run


def reflections(position):
    board, pawns = position.board, "p" in position.men.lower()
    return [
        position._replace(squares=tuple(image[square] for square in position.squares))
        for image in board.symmetries[: 2 if pawns else None].tolist()
    ]


def class_of(position):
    images = reflections(position)
    return position.side, min(tuple(sorted(zip(p.men, p.squares, strict=True))) for p in images)


class Plain:
    """One position of each class, found by trying every placement."""

    def __init__(self, folder, material, board):
        self.words = (material, "--board", board, "--dir", folder, "--json")
        self.oracle, self.board = Oracle(Folder(folder)), Board.parse(board)
        self.value, self.choices = self.oracle.value, cache(self.oracle.choices)
        men, self.positions = Material.parse(material).men, {}
        for squares in itertools.permutations(range(self.board.squares), len(men)):
            if squares[0] % self.board.files <= self.board.files // 2:  # the rest are reflections
                for side in (0, 1):
                    position = Position(Game(self.board), men, squares, side)
                    if position.is_legal():
                        self.positions.setdefault(class_of(position), position)

    def where(self, condition):
        return sorted(key for key, position in self.positions.items() if condition(position))

    def listed(self, command, *options):
        rows = call(command, *self.words, *options).rows
        return sorted(class_of(read_fen(row["fen"]).position) for row in rows), rows

    def good_moves(self, position):
        result = self.value(position).result
        return [m for m, v in self.choices(position) if v.result == result != "loss"]


@pytest.fixture(scope="module")
def plain(tables):
    @cache
    def made(material, board, metric="dtc"):
        return Plain(tables(material, board=board, metric=metric), material, board)

    return made


@pytest.fixture(autouse=True)
def _several_batches(monkeypatch):
    monkeypatch.setattr(sweep, "BATCH_CELLS", 3000)


# Swapped colours, like men, equal sides, pawns, and boards with 8, 4 and 2 symmetries.
ENDINGS = [("KNvKR", "4x4"), ("KBBvK", "3x4"), ("KPvKR", "3x4"), ("KPvKP", "3x6"), ("KPPvK", "3x4")]


@pytest.mark.parametrize("ending", ENDINGS)
def test_without_filters_each_class_is_listed_once_with_its_value(plain, ending):
    loop = plain(*ending)
    classes, rows = loop.listed("mine")
    assert classes == loop.where(lambda _: True)
    for row in rows[::20]:
        value = loop.value(read_fen(row["fen"]).position)
        assert (row["result"], row["plies"]) == (value.result, value.plies)
    assert call("mine", *loop.words, "--total").rows[0]["total"] == len(rows)
    assert call("mine", *loop.words, "--limit", 7).rows == rows[:7]


@pytest.mark.parametrize("ending", ENDINGS)
def test_maximals(plain, ending):
    loop, deepest = plain(*ending), Counter()
    for position in loop.positions.values():
        value = loop.value(position)
        deepest[position.side, value.result] = max(
            deepest[position.side, value.result], value.plies or 0
        )
    classes, rows = loop.listed("maximals")
    assert classes == loop.where(
        lambda p: loop.value(p).plies == deepest[p.side, loop.value(p).result]
    )
    groups = Counter((row["fen"].split()[1], row["result"]) for row in rows)
    assert all(row["peers"] == groups[row["fen"].split()[1], row["result"]] for row in rows)
    assert len(loop.listed("maximals", "--limit", 1)[0]) == len(groups)


def zugzwang_results(loop, position):
    """Return the results with White and with Black to move, if it is a mutual zugzwang."""
    both = [position._replace(side=side) for side in (0, 1)]
    if all(one.is_legal() for one in both):
        results = [loop.value(one).result for one in both]
        if sum({"win": 1, "draw": 0, "loss": -1}[result] for result in results) < 0:
            return results
    return None


@pytest.mark.parametrize("ending", [ENDINGS[0], *ENDINGS[2:]])
@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ((), lambda results: True),
        (("--kind", "half-point"), lambda results: "draw" in results),
        (("--kind", "full-point"), lambda results: "draw" not in results),
        (("--winner", "white"), lambda results: results[1] == "loss"),
        (("--winner", "black"), lambda results: results[0] == "loss"),
    ],
)
def test_zugzwangs(plain, ending, options, wanted):
    loop = plain(*ending)

    def without_colours(position):
        twins = [position, position.with_colours_swapped()][: 1 + (ending[0] == "KPvKP")]
        return min(class_of(twin._replace(side=0)) for twin in twins)

    found = {p: r for p in loop.positions.values() if (r := zugzwang_results(loop, p))}
    _, rows = loop.listed("zugzwangs", *options)
    assert found
    assert sorted(without_colours(read_fen(row["fen"]).position) for row in rows) == sorted(
        {without_colours(position) for position, results in found.items() if wanted(results)}
    )
    for row in rows:
        position = read_fen(row["fen"]).position
        results = [row["white"]["result"], row["black"]["result"]]
        assert results == zugzwang_results(loop, position) and wanted(results)
        assert loop.value(position).result == "loss"


def test_known_zugzwangs(tables):
    """The counts are those of Scid's summaries of Nalimov's tables."""
    assert len(call("zugzwangs", "KPvK", "--dir", tables("KPvK"), "--json").rows) == 80


@pytest.mark.parametrize(
    ("options", "condition"),
    [
        (("--side", "black"), lambda p, v: p.side == 1),
        (("--result", "draw"), lambda p, v: v.result == "draw"),
        (
            ("--result", "loss", "--plies", "2-4"),
            lambda p, v: v.result == "loss" and 2 <= v.plies <= 4,
        ),
        (("--plies", "0"), lambda p, v: v.plies == 0),
        (("--plies", "5-"), lambda p, v: (v.plies or 0) >= 5),
    ],
)
def test_side_result_and_depth(plain, options, condition):
    loop = plain("KNvKR", "4x4")
    assert (
        loop.listed("mine", *options)[0] == loop.where(lambda p: condition(p, loop.value(p))) != []
    )


@pytest.mark.parametrize(
    ("ending", "places"),
    [
        (("KNvKR", "4x4"), {"Kd4": "d4", "r=b": "b1 b2 b3 b4"}),
        (("KNvKR", "4x4"), {"k=corner": "a1 a4 d1 d4", "N = B2 - c3": "b2 b3 c2 c3"}),
        (("KBBvK", "3x4"), {"B=a1,c4": "a1 c4", "B=light": "b1 a2 c2 b3 a4 c4"}),
        (("KPvKR", "3x4"), {"P=3": "a3 b3 c3", "k=c4": "c4"}),
    ],
)
def test_men_on_squares(plain, ending, places):
    loop = plain(*ending)

    def fits(position):
        men = list(zip(position.men, map(loop.board.square_name, position.squares), strict=True))
        return any(
            all(
                letter == text[0] and square in squares.split()
                for (letter, square), (text, squares) in zip(chosen, places.items(), strict=True)
            )
            for chosen in itertools.permutations(men, len(places))
        )

    classes, rows = loop.listed("mine", *(f"--on={text}" for text in places))
    assert classes == loop.where(lambda p: any(map(fits, reflections(p)))) != []
    assert all(fits(read_fen(row["fen"]).position) for row in rows)


@pytest.mark.parametrize("ending", ENDINGS[:4])
def test_only_move(plain, ending):
    loop = plain(*ending)
    classes, rows = loop.listed("mine", "--only-move")
    assert classes == loop.where(lambda p: len(loop.good_moves(p)) == 1) != []
    for row in rows[::20]:
        position = read_fen(row["fen"]).position
        assert row["moves"] == [position.san(move) for move in loop.good_moves(position)]


@pytest.mark.parametrize(
    ("ending", "text", "fits"),
    [
        (("KNvKR", "4x4"), "Rd4-d1", lambda m: (m.man, m.uci()) == ("r", "d4d1")),
        (("KNvKR", "4x4"), "c3b3", lambda m: m.uci() == "c3b3"),
        (
            ("KNvKR", "4x4"),
            "1. Nxb3+!",
            lambda m: (m.man, m.uci()[2:], m.captures) == ("N", "b3", True),
        ),
        (("KPvKR", "3x4"), "c4=Q", lambda m: m.uci() == "c3c4q"),
        (("KPvKP", "3x6"), "c4", lambda m: m.man in "Pp" and m.uci()[::2] + m.uci()[3] == "cc4"),
    ],
)
def test_a_given_move(plain, ending, text, fits):
    loop = plain(*ending)

    def solved_by_it(position):
        return [fits(move) for move in loop.good_moves(position)] == [True]

    classes, rows = loop.listed("mine", "--move", text)
    unique = [p for p in loop.positions.values() if len(loop.good_moves(p)) == 1]
    assert classes == sorted(class_of(p) for p in unique if any(map(solved_by_it, reflections(p))))
    assert rows and all(solved_by_it(read_fen(row["fen"]).position) for row in rows)


@pytest.mark.parametrize("ending", [("KPvKR", "3x4"), ("KPPvK", "3x4")])
def test_underpromotion(plain, ending):
    loop = plain(*ending)

    def underpromotes(position):
        good = {move.uci() for move in loop.good_moves(position)}
        return any(len(uci) == 5 and uci[:4] + "q" not in good for uci in good)

    classes, rows = loop.listed("mine", "--underpromotion")
    assert classes == loop.where(underpromotes) != []
    assert all(row["moves"][0].partition("=")[2][0] in "RBN" for row in rows)


@pytest.mark.parametrize("ending", [("KPvKR", "3x4"), ("KPvKP", "3x6")])
def test_sequences(plain, ending, monkeypatch):
    loop = plain(*ending)

    @cache
    def length(position):
        if loop.value(position).result != "win" or len(good := loop.good_moves(position)) != 1:
            return 0
        return 1 + max((length(reply.after) for reply in good[0].after.moves()), default=0)

    for least in (1, 2, 4):
        total = call("mine", *loop.words, "--sequence", least, "--total").rows[0]["total"]
        assert total == len(loop.where(lambda p: length(p) >= least))  # noqa: B023
    monkeypatch.setattr(successors, "MOST_LOOKS", 4)  # longer searches are finished in Python
    classes, rows = loop.listed("mine", "--sequence", 3, "--plies", "3-5")
    assert classes == loop.where(lambda p: length(p) >= 3 and 3 <= loop.value(p).plies <= 5) != []
    assert all(len(row["moves"]) == 2 * length(read_fen(row["fen"]).position) - 1 for row in rows)


def test_moves_that_only_lose_time_can_be_ignored(plain):
    loop = plain("KPvK", "4x5")
    duals = Duals(loop.oracle, discount=True)
    for options, condition in (
        (["--only-move"], duals.is_unique),
        (["--sequence", 2], lambda position: len(duals.sequence(position)) >= 3),
    ):
        classes, _ = loop.listed("mine", *options, "--ignore-time-losers")
        assert classes == loop.where(condition)
        assert set(classes) > set(loop.listed("mine", *options)[0])


def test_pgn_on_another_board(tables):
    words = ("mine", "KRvK", "--board", "4x4", "--dir", tables("KRvK", board="4x4"))
    text = call(*words, "--format", "pgn").out
    assert text.count("[FEN ") == len(call(*words, "--json").rows)
    assert '[FEN "4/4/R3/K1k1 w - - 0 1"]\n\n{ White wins, dtc 5 moves (9 plies) } 1-0' in text


def test_saavedra(tables):
    words = ("mine", "KPvKR", "--dir", tables("KRvKP"), "--underpromotion", "--result", "win")
    saavedra = "8/2P5/8/8/3r4/8/2K5/k7 w - -"
    assert f"{saavedra}  White wins" in call(*words).out
    # Kb3 and Kc3 win as well, but Black then forces the position again.
    words += ("--move", "c8=R", "--on", "k=a1", "--on", "r=d4", "--format", "pgn")
    assert call(*words).out == ""
    text = call(*words, "--ignore-time-losers").out
    game = chess.pgn.read_game(io.StringIO(text))
    assert game.board().epd() == saavedra
    assert game.next().san() == "c8=R"


@pytest.mark.parametrize(
    "words", [("zugzwangs",), ("mine", "--sequence", 3, "--limit", 20), ("stats", "--row")]
)
def test_ranks_print_what_one_process_does(tables, words):
    words = (*words, "KPvK", "--dir", tables("KPvK"))
    assert run(*words, ranks=3).out == call(*words).out != ""


@pytest.mark.parametrize("command", ["mine", "maximals", "zugzwangs"])
def test_a_huge_limit_lists_all(tables, command):
    words = command, "KPvKR", "--board", "3x4", "--dir", tables("KPvKR", board="3x4")
    assert call(*words, "--limit", 2**63).out == call(*words).out != ""
    assert "--limit" in refused(*words, "--limit", "9" * 5000)


@pytest.mark.parametrize(
    ("ending", "names"),
    [
        (("KBBvK", "3x4"), {2: "light+light v none", 1: "light+dark v none"}),
        (("KBvKP", "3x4"), {1: "light v none", 0: "dark v none"}),  # no symmetry changes colours
        (("KPvKR", "3x4"), {0: None}),
    ],
)
def test_thompsons_rows(plain, ending, names):
    loop = plain(*ending)

    def case(position):
        placed = zip(position.men, position.squares, strict=True)
        light = sum(square % 2 for letter, square in placed if letter == "B")  # with 3 files
        return names.get(light, names.get(2 - light))

    def deepest(positions):
        plies = [loop.value(position).plies for position in positions]
        return max(plies, default=None), plies.count(max(plies, default=None))

    rows = call("stats", *loop.words, "--bishops").rows[0]["rows"]
    assert [row["bishops"] for row in rows] == list(names.values())
    for row in rows:
        own = [position for position in loop.positions.values() if case(position) == row["bishops"]]
        won = [p for p in own if p.side == 0 and loop.value(p).result == "win"]
        lost = [p for p in own if p.side == 1 and loop.value(p).result == "loss"]
        zugzwangs = [position for position in lost if zugzwang_results(loop, position)]
        assert row["zugzwangs"] == len(zugzwangs)
        kinds = {"white_to_move": won, "black_to_move": lost, "deepest_zugzwang": zugzwangs}
        for key, positions in kinds.items():
            assert (row[key]["plies"], row[key]["count"]) == deepest(positions)
            assert (
                not positions
                or loop.value(read_fen(row[key]["fen"]).position).plies == row[key]["plies"]
            )


@pytest.mark.parametrize(
    ("code", "sides"),
    [("0107.00", ("KRN", "KNN")), ("4000.10", ("KQP", "KQ")), ("0002.01", ("KNN", "KP"))],
)
def test_gbr_codes(code, sides):
    assert gbr_of(*sides) == code
    assert sides_of_gbr(code) == sides_of_gbr(f"[+{code}]") == sides


def test_gbr_codes_as_material(tables):
    assert gbr_of("KNNN", "K") == "0009.00" and sides_of_gbr("KQvK") is None
    with pytest.raises(InputError, match="whose men"):
        sides_of_gbr("0009")
    folder = tables("KPvK")
    assert (
        call("stats", "0000.10", "--dir", folder).out == call("stats", "KPvK", "--dir", folder).out
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--on", "Q=a1"), "KRvK has 0"),
        (("--on", "K=e1"), "e1 is not on the 4x4 board"),
        (("--on", "K=middle"), "names no squares"),
        (("--on", "b1"), "does not place a man"),
        (("--move", "O-O"), "is not a move"),
        (("--plies", "9-3"), "is not a range"),
        (("--sequence", 101), "up to 100"),
        (("--ignore-time-losers",), "needs --only-move"),
        (("--total", "--limit", 3), "lists no positions"),
        (("--metric", "dtz"), "hyperboard solve KRvK"),
    ],
)
def test_bad_filters(tables, options, cause):
    words = ("mine", "KRvK", "--board", "4x4", "--dir", tables("KRvK", board="4x4"))
    assert cause in refused(*words, *options)
