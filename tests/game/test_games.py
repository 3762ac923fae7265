"""Fairy men, large boards and losing chess, as users meet them."""

import io
import itertools
import re
import shlex
from collections import Counter
from pathlib import Path

import chess.pgn
import chess.variant
import pytest

import hyperboard
from hyperboard.game.betza import parse_pieces
from hyperboard.game.fen import read_fen
from hyperboard.game.material import Material
from hyperboard.game.position import Position
from hyperboard.game.rules import RULES
from hyperboard.game.variant import Variant
from hyperboard.layouts.ending import Ending
from tests.helpers.endings import reading
from tests.helpers.running import ROOT, call, execute, refused


@pytest.mark.parametrize(
    ("standard", "spellings"),
    [
        ("N", ["X=N", "X=1,2", "x = (2, 1)", '"X=N"', "X\uff1d1\uff0c2"]),
        ("NN", ["X=NN", "X=(1,2)(1,2)"]),
        ("BN", ["X=BN", "X=NB", "X=FFN", "X=B+N", "X=1,2+B", "X=FNB"]),
        ("QN", ["X=QN", "X=RBN"]),
        ("C", ["X=L", "X=3,1"]),
        ("W+1,4+1,4", ["X=(4,1)(4,1)W"]),
    ],
)
def test_spellings_of_one_piece(standard, spellings):
    assert parse_pieces([*spellings, f"X={standard}"]) == (("X", standard),)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("KXvK", "--piece X=1,3"),
        ("KXvK --piece X", "a letter and its moves"),
        ("KXvK --piece N=1,3", "letter is one of"),
        ("KXvK --piece V=1,3", "letter is one of"),
        ("KXvK --piece X=0,0", "from 1 to 15"),
        ("KXvK --piece X=1,16", "from 1 to 15"),
        ("KXvK --piece X=fmW", "modifiers"),
        ("KXvK --piece X=R4", "ranges"),
        ("KXvK --piece X=NNN", "3 times"),
        ("KXvK --piece X=$(id)", "not an atom"),
        ("KXvK --piece X=WFDNAHCZG", "from 1 to 8 leaps"),
        ("KXvK --piece X=N --piece X=W", "already defined"),
        ("KQvK --board 17x8", "from 3 to 16"),
        ("KQRBNvKQRB --board 16x16", "too large"),
        ("KRPPPvKRB --board 16x16", "too large"),
        ("KPPPPvK --board 16x16", "the limit on 16x16 is 3"),
        ("KXvK --piece X=N+N", "a rider is written NN"),
        ("kvsk --piece S=1,3", "S is a man"),
        ("KKR --rules antichess", "a v between the sides"),
        ("NNvR", "--rules"),
        ("NNv --rules giveaway", "both sides"),
        ("KQvK --rules atomic", "giveaway, suicide"),
    ],
)
def test_refusals(words, cause):
    assert cause in refused("solve", *words.split())
    assert not list(Path().glob("tables/*"))


def test_s_can_be_a_man_or_part_of_vs():
    assert [str(Material.parse(text)) for text in ("NvS", "KS vs KS")] == ["NvS", "KSvKS"]


@pytest.mark.parametrize(
    ("words", "moves"),
    [
        ("KRvK --board 12x12", 25),
        ("KXvK --board 16x16 --piece X=QN", 9),
        ("KXYvK --board 9x9 --piece X=0,1 --piece Y=1,2", 57),
    ],
)
def test_longest_mates_are_those_of_kotesovec(words, moves):
    assert f"longest win: {moves} moves" in call("solve", *words.split(), "--metric", "dtm").out


@pytest.mark.parametrize(("material", "counts"), [("KvK", [87, 375, 56]), ("PvP", [638, 36, 454])])
def test_giveaway_counts_are_those_of_syzygy(material, counts):
    call("solve", material, "--rules", "giveaway")
    (row,) = call("stats", material, "--rules", "giveaway", "--count", "labelled", "--json").rows
    assert [row["white"][result] for result in ("win", "draw", "loss")] == counts


def test_two_meanings_of_a_letter_never_share_a_table():
    game, fen = ["KXvK", "--board", "5x5", "--metric", "dtm", "--json"], "4k/5/5/5/KX3 w"
    (*_, chancellor) = call("solve", *game, "--piece", "X=RN").rows
    assert call("stats", *game).rows[0]["pieces"] == {"X": "RN"}
    (row,) = call("probe", fen, "--json").rows
    assert (row["result"], row["pieces"]) == ("win", {"X": "RN"})
    assert "only KXvK.5x5.X=RN.dtm" in refused("stats", "KXvK")
    assert call("solve", *game, "--piece", "X=NWW", "--piece", "Y=W").rows[-1]["reused"]

    bare, camel = call("solve", *game, "--piece", "X=1,3").rows
    assert bare["reused"] and not camel["reused"] and camel["digest"] != chancellor["digest"]
    for words in (["stats", *game], ["probe", fen], ["line", fen], ["maximals", *game]):
        assert "--piece X=C, or --piece X=RN" in refused(*words)
    assert call("probe", fen, "--piece", "X=C", "--json").rows[0]["result"] == "draw"
    assert "--piece X=W" in refused("probe", fen, "--piece", "X=0,1")
    assert len(call("verify", "--piece", "X=C", "--json").rows) == 2

    Path(camel["path"]).replace(chancellor["path"])
    assert "holds KXvK.5x5.X=C.dtm" in refused("stats", *game)


def test_the_metric_never_chooses_the_men():
    for piece, metric in (("X=RN", "dtc"), ("X=BN", "dtm")):
        call("solve", "KXvK", "--board", "4x4", "--piece", piece, "--metric", metric)
    assert "different men" in refused("probe", "3k/4/4/KX2 w", "--metric", "dtm")


def test_arguments_of_the_wrong_kind_reach_no_table():
    for wrong in ({"double_step": "no"}, {"pieces": {"X": (1, 3)}}, {"pieces": ["X=N"]}):
        with pytest.raises(hyperboard.InputError):
            hyperboard.solve("KvK", board="3x6", **wrong)
    first, second = (
        hyperboard.solve("KPvK", str(step), board="3x6", double_step=step)[-1]
        for step in (0, False)
    )
    assert (first.name, first.digest) == ("KPvK.3x6.single.dtc", second.digest)


def test_a_campaign_leaves_out_what_has_too_many_pawns():
    outcome = call("status", "--men", 4, "--rules", "giveaway", "--board", "3x3", "--json")
    assert "2 endings left out, as PPPvP does not fit" in outcome.err
    assert "KKKvK" in [row["material"] for row in outcome.rows]


@pytest.mark.parametrize(
    "text",
    [
        "https://lichess.org/analysis/antichess/8/8/8/8/8/2R5/8/k7_w_-_-_0_1",
        "8/8/8/8/8/2R5/8/k~7[] w - - 0 44",
    ],
)
def test_fens_of_variant_sites(text):
    assert read_fen(text, Variant(RULES["giveaway"])).position.fen() == "8/8/8/8/8/2R5/8/k7 w - -"


def test_a_line_keeps_the_men_of_its_first_table():
    game = ["--board", "4x4", "--metric", "dtm"]
    call("solve", "KXvKY", *game, "--piece", "X=Q", "--piece", "Y=W")
    call("solve", "KXvK", *game, "--piece", "X=D")
    (row,) = call("line", "3k/4/1y2/KX2 w", "--json").rows
    assert any(move["converts"] for move in row["moves"]) and row["moves"][-1]["san"][-1] == "#"


@pytest.mark.parametrize("name", ["KQvKR.4x4.shatranj", "KCvK.5x4.capablanca", "KPvK.gardner"])
def test_cook_reads_the_pgn_of_a_named_game(name):
    material, *options = reading(f"{name}.dtm")
    first = call("maximals", material, *options).rows[-1]
    for words in (("line", first["fen"]), ("maximals", material, "--limit", 1)):
        text = call(*words, *options[:-1], "--format", "pgn").out
        Path("games.pgn").write_text(text)
        rows = call("cook", "games.pgn", "--dir", options[-2], "--json", status=None).rows
        assert f'[Variant "{name.rpartition(".")[2].title()}"]' in text
        assert rows and not any("error" in row for row in rows)


def test_a_manifest_and_scripts_carry_the_definitions():
    game = ["KXvKY", "--board", "4x3", "--piece", "X=W+1,4", "--piece", "Y=NN"]
    (job,) = call("submit", *game, "--launcher", "env", "--json").rows
    execute(["bash", job["script"]])
    Path("mailed").write_text(call("manifest").out)
    rows = call("verify", "--against", "mailed", "--json").rows
    assert rows[-1]["name"] == "KXvKY.4x3.X=W+1,4.Y=NN.dtc"


@pytest.mark.parametrize(
    ("fen", "board"),
    [
        ("11/11/4k6/KQ9 w - -", "11x4"),
        ("15k/16/K10Q4 b - -", "16x3"),
        ("k2/" + "3/" * 14 + "KR1 w - -", "3x16"),
    ],
)
def test_two_digit_gaps(fen, board):
    position = read_fen(fen).position
    assert (position.fen(), str(position.board)) == (fen, board)


@pytest.mark.parametrize(
    ("rules", "fen", "result", "words"),
    [
        ("giveaway", "3/3/p2/P2/3 w", "win", "stalemated, and has won"),
        ("suicide", "3/3/p2/P2/3 w", "draw", "stalemated: a draw"),
        ("suicide", "3/p2/P2/P2/3 w", "loss", "stalemated, and has lost"),
        ("suicide", "3/p2/P2/P2/3 b", "win", "stalemated, and has won"),
        ("suicide", "3/3/3/R2/3 b", "win", "has no men left"),
    ],
)
def test_the_ends_of_losing_chess(rules, fen, result, words):
    material = "PPvP" if rules == "suicide" else "PvP"
    game = reading(f"{material}.3x5.{rules}.double.dtz")[1:-1]
    (row,) = call("probe", fen, *game, "--json").rows
    assert (row["result"], row["plies"]) == (result, None if result == "draw" else 0)
    assert words in call("probe", fen, *game).out


def test_python_chess_replays_a_line_of_losing_chess():
    hyperboard.solve("NvP", rules="giveaway", metric="dtm")
    with hyperboard.open_tablebase(rules="giveaway") as tablebase:
        fen = tablebase.stats("PvN")["white"]["longest_win"]
        value = tablebase.probe(chess.variant.AntichessBoard(fen))
        with pytest.raises(hyperboard.InputError, match="for giveaway, not for Board"):
            tablebase.probe(chess.Board(fen))
    text = call("line", fen, "--rules", "giveaway", "--format", "pgn").out
    game = chess.pgn.read_game(io.StringIO(text))
    end = game.end().board()
    assert not game.errors and len(end.move_stack) == value.plies > 10
    assert end.outcome().winner == chess.WHITE
    assert "has no men" in refused("probe", "8/8/8/8/8/8/8/R7 w", "--rules", "giveaway")


@pytest.mark.parametrize(
    "name", ["KKKvR.3x3.giveaway.dtm", "NPvP.3x5.suicide.double.dtz", "KXvKY.4x3.X=WDD.Y=F.dtm"]
)
def test_counts_and_mining_agree_with_a_plain_loop(name):
    ending = Ending.from_name(name)
    game, words = ending.game, reading(name)
    variant = Variant(game.rules, game.double_step, game.pieces)
    settings = {"metric": ending.metric.name, "double_step": game.double_step}
    settings |= {"rules": game.rules.name, "pieces": dict(game.pieces)}

    def class_of(position):
        placed = (zip(position.men, image[list(position.squares)], strict=True) for image in images)
        return position.side, min(tuple(sorted(one)) for one in placed)

    images, classes = ending.symmetries, {}
    for squares in itertools.permutations(range(game.board.squares), len(ending.men)):
        if (position := Position(game, ending.men, squares, 0)).is_legal():
            classes[class_of(position)] = position.fen()
    with hyperboard.open_tablebase(words[-2], **settings) as tablebase:
        results = {key: tablebase.probe(fen).result for key, fen in classes.items()}
        unique = [
            key
            for key, fen in classes.items()
            if [move.value.result for move in tablebase.moves(fen)].count(results[key]) == 1
            and results[key] != "loss"
        ]
    (stats,) = call("stats", *words).rows
    assert Counter({key: stats["white"][key] for key in ("win", "draw", "loss")}) == Counter(
        results.values()
    )
    rows = call("mine", *words, "--side", "white", "--only-move").rows
    assert sorted(class_of(read_fen(row["fen"], variant).position) for row in rows) == sorted(
        unique
    )
    assert unique and call("maximals", *words).rows
    call("zugzwangs", *words)
    assert "<svg" in Path(call("report", *words).rows[0]["path"]).read_text()


def test_dry_runs_count_the_words_of_a_large_board_and_the_planes_of_losing_chess():
    def memory(*words):
        (row,) = call("dry-run", *words, "--ranks", 2, "--plies", 5, "--json").rows
        return row["peak_bytes_per_rank"]

    planes = 2 * Ending.from_name("KNNNvK.16x16.dtc").cells / 8
    assert planes / 2 < memory("KNNNvK", "--board", "16x16") < 10 * planes
    assert memory("KRBvKR", "--rules", "suicide") > memory("KRBvKR")


def test_the_page_s_commands_run():
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/games.md").read_text(), re.S)
    steps = re.findall(r"\$ hyperboard (.*)\n((?:[^$].*\n|\n)*)", "".join(blocks))
    for line, shown in steps:
        printed = call(*shlex.split(line)).out
        assert all(part.strip() in printed for part in shown.split("...\n")), printed
    assert len(steps) >= 4
