"""New rules need an entry in `RULES`, and no other edit."""

import itertools

import pytest

import hyperboard
from hyperboard.game.board import Board
from hyperboard.game.position import Position
from hyperboard.game.rules import RULES, Game, Rules
from tests.helpers.running import call

MINOR = Rules("minor", "Kk", False, "RN", ("draw", "draw", "draw"), ("queenless",))
OPTIONAL = Rules("optional", "", False, "BK", ("win", "loss", "draw"))
FORCED = Rules("forced", "", True, "BK", ("win", "loss", "draw"))
GREEDY = Rules("greedy", "Kk", True, "Q", ("draw", "draw", "draw"))
LAST_MAN = Rules("lastman", "", False, "Q", ("loss", "loss", "loss"))


@pytest.fixture(autouse=True)
def _new_rules(monkeypatch):
    for rules in (MINOR, OPTIONAL, FORCED, GREEDY, LAST_MAN):
        monkeypatch.setitem(RULES, rules.name, rules)


@pytest.mark.parametrize(
    ("rules", "men"), [(MINOR, "KPk"), (FORCED, "NPp"), (GREEDY, "KPk"), (LAST_MAN, "NPp")]
)
def test_probed_moves_lead_to_the_solved_values(rules, men):
    material = f"{men[:2]}v{men[2].upper()}"
    hyperboard.solve(material, "tables", metric="dtm", board="3x4", rules=rules.name)
    game, promotions, deepest = Game(Board(3, 4), rules), set(), (0, "")
    with hyperboard.open_tablebase("tables", rules=rules.name) as tables:
        for side, squares in itertools.product((0, 1), itertools.permutations(range(12), 3)):
            if (position := Position(game, men, squares, side)).is_legal():
                value, moves = tables.probe(position.fen()), tables.moves(position.fen())
                assert moves[0].value == value if moves else not value.plies
                promotions |= {move.uci[4:].upper() for move in moves}
                deepest = max(deepest, (value.plies or 0, position.fen()))
    assert promotions == {"", *rules.promotions}
    (line,) = call("line", deepest[1], "--rules", rules.name, "--json").rows
    assert len(line["moves"]) == deepest[0] > 2


@pytest.mark.parametrize(
    ("rules", "men", "expected"),
    [
        (GREEDY, "KRkn", {"b1b2"}),  # the king may not take the knight, so the rook must
        (GREEDY, "KBkn", {"b1a2", "b1c2", "b1d3", "a1a2"}),
        (OPTIONAL, "KRkn", {"a1a2", "a1b2", "b1b2", "b1c1", "b1d1"}),
    ],
)
def test_check_and_compulsory_capture_are_separate_rules(rules, men, expected):
    position = Position(Game(Board(4, 4), rules), men, (0, 1, 10, 5), 0)
    assert {move.uci() for move in position.moves()} == expected


@pytest.mark.parametrize(("name", "outcome"), [("giveaway", "won"), ("lastman", "lost")])
def test_the_rules_say_how_a_side_without_men_fares(name, outcome):
    assert f"no men left, and has {outcome}" in call("probe", "3/3/R2 b", "--rules", name).out


def test_synonyms():
    assert Rules.parse("Queenless") is MINOR and Rules.parse("antichess") is RULES["giveaway"]
