"""Time losers and unique sequences, against their definitions worked out by plain loops."""

import itertools
import random
from functools import cache

import pytest

from hyperboard.analysis.probing.oracle import Oracle
from hyperboard.analysis.studies import duals as module
from hyperboard.analysis.studies.duals import Duals
from hyperboard.game.board import Board
from hyperboard.game.position import Position
from hyperboard.game.rules import Game
from hyperboard.storage.folder import Folder


def won_positions(oracle, board, men):
    placements = itertools.permutations(range(board.squares), len(men))
    positions = (Position(Game(board), men, squares, 0) for squares in placements)
    return [p for p in positions if p.is_legal() and oracle.value(p).result == "win"]


def mates_avoiding(start, line, following):
    """Grow the set of positions from which White forces mate and never meets the line."""
    reached, new, materials = {start}, {start}, {position.men for position in line}
    while new:
        new = {q for p in new - line if p.men in materials for q in following(p)} - reached
        reached |= new
    won = {p for p in reached if p.men not in materials}  # no way leads back from there
    left = reached - line - won
    while grown := {p for p in left if (all if p.side else any)(q in won for q in following(p))}:
        won, left = won | grown, left - grown
    return start in won


@pytest.mark.parametrize(
    ("men", "size", "metric"),
    [("KRk", "4x3", "dtm"), ("KPk", "3x5", "dtc"), ("KPk", "3x5", "dtz"), ("KPk", "3x5", "dtm")],
)
def test_time_losers_meet_their_definition(men, size, metric, tables):
    with Folder(tables(men[:2] + "vK", board=size, metric=metric)) as folder:
        oracle, verdicts = Oracle(folder), []
        duals = Duals(oracle, discount=True)

        @cache
        def following(position):
            afters = [move.after for move in position.moves()]
            return [after for after in afters if oracle.value(after).result != "draw"]

        for position in random.Random(4).sample(won_positions(oracle, Board.parse(size), men), 25):
            main, *others = duals.keeping(position)
            line = {position, main.after}
            real = [move for move in others if mates_avoiding(move.after, line, following)]
            assert list(duals.rivals(position, main)) == real, position.fen()
            assert duals.is_unique(position) == (not real)
            verdicts += [move in real for move in others]
        assert set(verdicts) == {False, True}


def test_a_search_that_is_cut_short_leaves_a_dual(tables, monkeypatch):
    with Folder(tables("KPvK", board="3x5")) as folder:
        oracle = Oracle(folder)
        positions = won_positions(oracle, Board(3, 5), "KPk")

        def unique(discount):
            return set(filter(Duals(oracle, discount).is_unique, positions))

        assert unique(discount=True) > unique(discount=False)
        monkeypatch.setattr(module, "MOST_POSITIONS", 0)
        assert unique(discount=True) == unique(discount=False)


def test_sequences_meet_their_definition(tables):
    with Folder(tables("KPvK", board="3x5", metric="dtc")) as folder:
        oracle = Oracle(folder)

        def winning(position):
            return [m for m in position.moves() if oracle.value(m.after).result == "loss"]

        @cache
        def length(position):
            if len(moves := winning(position)) != 1:
                return 0
            return 1 + max((length(reply.after) for reply in moves[0].after.moves()), default=0)

        duals, positions = Duals(oracle), won_positions(oracle, Board(3, 5), "KPk")
        for position in positions:
            line = duals.sequence(position)
            assert (len(line) + 1) // 2 == length(position)
            for before, move in zip([position, *(m.after for m in line)], line, strict=False):
                assert move in before.moves() if before.side else [move] == winning(before)
        assert max(map(length, positions)) >= 3
