"""The stubs see what real ranks see, and each of their checks catches a mistake."""

import ast
import traceback
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from hyperboard.game.men import BLACK, WHITE, Step
from hyperboard.game.values import DRAW, win_in
from hyperboard.jobs.planning.dry_run import dry_run
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.links import Shift
from hyperboard.layouts.partition import Division, Partition
from hyperboard.solver import fixpoint
from hyperboard.solver.fixpoint import Fixpoint
from hyperboard.solver.moves import Capture, PawnMove
from hyperboard.solver.stubs import checks, loads
from hyperboard.solver.stubs.accounts import Accounts, Blocks
from hyperboard.solver.stubs.checks import StubBitset, Stubs, StubSparse
from hyperboard.solver.stubs.loads import StubError
from tests.helpers.endings import prepare, solving
from tests.helpers.running import call

ENDING = Ending.from_name("KRBvKN.4x4.dtc")
RANKS = 11  # so many transpose


def stubs_of(division, plies=4):
    return Stubs(division, plies, Accounts(*np.zeros((8, division.ranks))))


class Recording:
    """Notes each call, with a set named by the call that made it."""

    def __init__(self):
        self.calls, self._made = [], {}

    def _named(self, item):
        if id(item) in self._made:
            return self._made[id(item)][0]
        if type(item) in (list, tuple):
            return [self._named(one) for one in item]
        return ("union", item.side, item.mover) if hasattr(item, "blocks") else item

    def of(self, real):
        def attribute(_, name):
            def recorded(*arguments, **options):
                self.calls.append((name, self._named([*arguments, *options.values()]), [*options]))
                result = getattr(real, name)(*arguments, **options)
                if hasattr(result, "side"):
                    self._made[id(result)] = f"set {len(self.calls)}", result
                return self.of(result) if name == "seeds" else result

            return real.last_ply if name == "last_ply" else recorded

        return type("Recorder", (), {"__getattr__": attribute})()


@pytest.mark.parametrize(("backend", "most_ranks"), [("numba", 8), ("numba", 0), ("numpy", 0)])
@pytest.mark.parametrize(
    "name", ["KQvKR.4x4.dtc", "KPvKP.3x5.double.dtz50", "NPvK.3x5.suicide.double.dtz"]
)
def test_the_stubs_get_the_same_calls_as_a_real_run(name, backend, most_ranks, tmp_path):
    stages = []

    def recorded(division, *parts):
        stages.append((division, recording := Recording()))
        return Fixpoint(division, *map(recording.of, parts))

    prepare(name, tmp_path)
    with (
        mock.patch("hyperboard.jobs.solving.run.Fixpoint", recorded),
        mock.patch("hyperboard.layouts.partition.MOST_RANKS_WITHOUT_TRANSPOSING", most_ranks),
    ):
        call(*solving(name, tmp_path, "--backend", backend))
    assert len(stages) == len(Ending.from_name(name).stages)
    for division, real in stages[:]:
        plies = sum(name == "count" for name, *_ in real.calls)  # the last decides nothing
        list(recorded(division, *[stubs_of(division, plies - 2)] * 3).plies())
        assert stages[-1][1].calls == real.calls and len(real.calls) > 40


def calling(wrong_call, ending=ENDING):
    return lambda: wrong_call(stubs_of(Division(Layout.choose(ending), 0, RANKS)))


def planting(owner, name, change, ending=ENDING):
    """Make a mistake of a function's result, and run the fixpoint."""

    def run():
        right = getattr(owner, name)
        with mock.patch.object(owner, name, lambda *a, **k: change(right(*a, **k))):
            dry_run(ending, RANKS, 2)

    return run


def twice(method, *arguments):
    return method(*arguments), method(*arguments)


def with_links(change, ending=ENDING):
    return planting(loads, "links_in_batches", lambda batches: map(change, batches), ending)


# Sound operands for White's moves.
ORIGINS, TARGETS = StubBitset(WHITE, WHITE), StubBitset(BLACK, WHITE)
FOUND, FRONTIER = StubSparse(WHITE, WHITE), StubSparse(BLACK, WHITE, has_ghosts=True)
BARE = replace(FRONTIER, has_ghosts=False)
PAWNS = Ending.from_name("KRPvKP.4x6.dtz")
HUGE = Layout.led_by_first(Ending.from_name("KQRBvKQRB.10x10.dtc"), "standard", 2)
TWISTED = replace(Layout.choose(ENDING), inner=(2, 2, 4))


def after_a_change_without_ghosts(stubs):
    stubs.exclude(targets := StubBitset(BLACK, WHITE), replace(BARE, blocks=[Blocks()]))
    stubs.predecessors(FRONTIER, ORIGINS, targets)


MISTAKES = {
    "union: the sides to move differ": lambda: FOUND | BARE,
    "union: the sets lie in different shares": lambda: FOUND | replace(FOUND, mover=BLACK),
    "only one set has its ghosts": lambda: FRONTIER | BARE,
    "legal seeds are taken twice": calling(lambda s: twice(s.seeds(WHITE, []).take_legal)),
    "neither won nor lost": calling(lambda s: s.seeds(WHITE, []).take(DRAW)),
    "of a value are taken twice": calling(lambda s: twice(s.seeds(WHITE, []).take, win_in(1))),
    "frontier is no sparse set": calling(lambda s: s.predecessors(TARGETS, ORIGINS)),
    "passed twice": calling(lambda s: s.predecessors(FRONTIER, ORIGINS, ORIGINS)),
    "no such side": calling(lambda s: s.blank(2, WHITE)),
    "exclude: the sides to move differ": calling(lambda s: s.exclude(ORIGINS, BARE)),
    "include: the sets lie in different": calling(
        lambda s: s.include(ORIGINS, replace(FOUND, mover=BLACK))
    ),
    "copy: the sets differ": calling(lambda s: s.copy(ORIGINS, StubBitset(BLACK, WHITE))),
    "take: the positions are not in their own": calling(lambda s: s.take(ORIGINS, BARE)),
    "no room for ghosts": calling(lambda s: s.exclude(ORIGINS, replace(FOUND, has_ghosts=True))),
    "lies in the other side's share": calling(
        lambda s: s.predecessors(FRONTIER, replace(ORIGINS, mover=BLACK))
    ),
    "leads to the other side's turn": calling(lambda s: s.predecessors(FOUND, ORIGINS)),
    "targets lie in the wrong share": calling(
        lambda s: s.predecessors(replace(FRONTIER, mover=BLACK), ORIGINS)
    ),
    "ghosts are out of date": calling(after_a_change_without_ghosts),
    "lacks its ghosts": calling(lambda s: s.predecessors(BARE, ORIGINS)),
    "ghosts would be counted": calling(lambda s: s.count([FOUND, FRONTIER])),
    "ghosts would be sent twice": calling(lambda s: s.transpose(FRONTIER)),
    "has its ghosts already": calling(lambda s: s.with_halo(FRONTIER)),
    "no move leads into the set": calling(lambda s: s.with_halo(FOUND)),
    "an exit is listed twice": planting(fixpoint, "captures_of", lambda moves: moves * 2),
    "axis is missing": planting(fixpoint, "captures_of", lambda moves: [*moves, Capture(0, 7)]),
    "an exit is the other side's": planting(
        fixpoint, "captures_of", lambda moves: [Capture(*move[::-1]) for move in moves]
    ),
    "a pawn exits as a piece": planting(fixpoint, "pushes_of", lambda _: [PawnMove(0, None, 0)]),
    "one of his own side": calling(lambda s: s.seeds(WHITE, [Capture(0, ENDING.men.index("R"))])),
    "a king is taken for good": calling(lambda s: s.seeds(WHITE, [Capture(0, 1)])),
    "a shift is listed twice": planting(checks, "shifts_of", lambda s: s + s[:1]),
    "axis 9 is not one": planting(checks, "shifts_of", lambda s: [*s, Shift(9, s[0].step)]),
    "goes nowhere": planting(
        checks, "shifts_of", lambda s: [*s, Shift(s[0].axis, Step(0, 0, False))]
    ),
    "not symmetric": planting(checks, "shifts_of", lambda s: s[:-1]),
    "has no moves": planting(checks, "shifts_of", lambda s: [x for x in s if x.axis != s[0].axis]),
    "repeats or omits an axis": lambda: stubs_of(Division(TWISTED, 0, 1)),
    "does not fit in 32 bits": lambda: stubs_of(Division(HUGE, 0, 1)),
    "slices overlap or leave a gap": planting(Partition, "dealt", lambda slices: slices[1:]),
    "does not hold it": planting(Partition, "owner", lambda ranks: (ranks + 1) % RANKS),
    "a link leaves the stage": with_links(lambda x: x._replace(target=x.target + 10**6)),
    "symmetry is not the ending's": with_links(lambda x: x._replace(symmetry=x.symmetry + 8)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_caught(message):
    with pytest.raises(StubError, match=message):
        MISTAKES[message]()


def test_every_check_has_its_mistake():
    dry_run(ENDING, RANKS, 2)
    calling(lambda s: s.without_moves(ORIGINS, TARGETS))()
    failed = set()
    for mistake in MISTAKES.values():
        with pytest.raises(StubError) as caught:
            mistake()
        place = traceback.extract_tb(caught.tb)[-2]
        failed.add((Path(place.filename).name, place.lineno))
    assert failed == {
        (path.name, node.lineno)
        for path in Path(checks.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "require"
    }


def test_a_forgotten_stage_is_caught(monkeypatch):
    dry_run(PAWNS, 7, 4)
    monkeypatch.setattr(Ending, "stages", property(lambda _, stages=PAWNS.stages: stages[1:]))
    with pytest.raises(StubError, match="stages overlap or leave a gap"):
        dry_run(PAWNS, 7, 4)
