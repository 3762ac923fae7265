"""The stub back end sees what a real one sees, and catches mistakes planted in L and R."""

import numpy as np
import pytest

from hyperboard.game.men import Step
from hyperboard.jobs.planning.dry_run import dry_run
from hyperboard.jobs.solving.settings import Settings
from hyperboard.layouts import partition as partition_module
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Partition
from hyperboard.layouts.shifts import Shift
from hyperboard.runtime import world
from hyperboard.solver import fixpoint, loads
from hyperboard.solver.fixpoint import Fixpoint
from hyperboard.solver.loads import StubError
from hyperboard.solver.moves import Capture
from hyperboard.solver.stub_backend import StubBackend
from hyperboard.storage.folder import Folder
from tests.helpers.endings import prepare


class Recorder:
    """Notes each call, with a set named by the call that made it."""

    def __init__(self, backend):
        self._backend, self.layout, self.calls, self._sets = backend, backend.layout, [], {}

    def _named(self, item):
        if isinstance(item, list):
            return [self._named(one) for one in item]
        return "function" if callable(item) else self._sets.get(id(item), (item,))[0]

    def __getattr__(self, name):
        def recorded(*arguments, **options):
            self.calls.append((name, self._named([*arguments, *options.values()]), list(options)))
            result = getattr(self._backend, name)(*arguments, **options)
            made = result[0] if name == "exits" else result
            if hasattr(made, "side"):
                self._sets[id(made)] = f"set {len(self.calls)}", made
            return result

        return recorded


@pytest.mark.parametrize("backend", ["numba", "numpy"])
@pytest.mark.parametrize(
    "name", ["KQvKR.4x4.dtc", "KPvKP.3x6.dtc", "KPvK.4x5.dtz", "NPvK.3x5.suicide.double.dtz"]
)
def test_the_stubs_get_the_same_calls_as_a_real_back_end(name, backend, tmp_path):
    ending = Ending.from_name(name)
    layout = Layout.choose(ending)
    prepare(name, tmp_path)
    with Folder(tmp_path) as folder:

        def lookup(men, side, squares):
            return folder.table(ending.with_men(men)).values(men, side, squares)

        real = Recorder(Settings(backend).load_backend()(layout, world.World()))
        plies = [ply.number for ply in Fixpoint(real, lookup).plies()]
    # The last ply of a stage decides nothing.
    depths = iter(n - 1 for n, after in zip(plies, [*plies[1:], 0], strict=True) if after == 0)

    class AsDeep(StubBackend):
        def focus(self, stage):
            self._plies = next(depths)
            super().focus(stage)

    stubs = Recorder(AsDeep(Partition(layout, 1), 0))
    assert [ply.number for ply in Fixpoint(stubs, lookup).plies()] == plies
    assert stubs.calls == real.calls and len(real.calls) > 100


def altered(change):
    """Make a mistake of a function's result."""
    return lambda right: lambda *arguments, **options: change(right(*arguments, **options))


def swapping_sides(right):
    return lambda ending, side, **options: right(ending, 1 - side, **options)


def backing_up(rule):
    return lambda _: (
        lambda self, way: rule(self._y, self._unwon, way.frontier[:2], way.frontier[2:]) * 2
    )


def without_a_send(transfers):
    sent, received = transfers
    return type(sent)._make(column[1:] for column in sent), received


def freed_first(y, unwon, won, lost):
    y.free(lost[1])
    return [y.predecessors(lost[1 - side], unwon[side]) for side in (0, 1)]


def not_spreading(self, ply, fronts):
    self._channels[0].frontier += fronts


MISTAKES = [
    (fixpoint, "shifts_of", altered(lambda s: [*s, Shift(9, s[0].step)]), "no axis 9"),
    (fixpoint, "shifts_of", altered(lambda s: s[:-1]), "not symmetric"),
    (fixpoint, "shifts_of", altered(lambda s: s + s[:1]), "listed twice"),
    (
        fixpoint,
        "shifts_of",
        altered(lambda s: [*s, Shift(s[0].axis, Step(0, 0, False))]),
        "nowhere",
    ),
    (fixpoint, "shifts_of", altered(lambda s: [x for x in s if x.axis != s[0].axis]), "no moves"),
    (fixpoint, "shifts_of", swapping_sides, "belongs to the other side"),
    (fixpoint, "captures_of", swapping_sides, "his own side"),
    (fixpoint, "captures_of", altered(lambda moves: [*moves, Capture(0, 7)]), "axis is missing"),
    (fixpoint, "captures_of", lambda right: lambda e, s, **_: right(e, s, royal=True), "king"),
    (
        Fixpoint,
        "_back_up",
        backing_up(lambda y, unwon, won, lost: [y.predecessors(lost[s], unwon[s]) for s in (0, 1)]),
        "other side to move",
    ),
    (
        Fixpoint,
        "_back_up",
        backing_up(lambda y, unwon, won, lost: [y.predecessors(won[1], unwon[0], unwon[0])]),
        "passed twice",
    ),
    (
        Fixpoint,
        "_back_up",
        backing_up(lambda y, unwon, won, lost: [y.predecessors(unwon[1], unwon[0])]),
        "is a plane, not a front",
    ),
    (Fixpoint, "_back_up", backing_up(freed_first), "after it was freed"),
    (Fixpoint, "_settle", lambda _: not_spreading, "was not spread"),
    (Fixpoint, "_able_to", lambda right: lambda *a: [right(*a), right(*a)][0], "never freed"),
    (StubBackend, "refresh", lambda _: lambda self, plane: None, "ghosts .* out of date"),
    (Partition, "owned", altered(lambda slices: slices[1:]), "leave a gap"),
    (Partition, "owner", altered(lambda ranks: (ranks + 1) % 3), "does not hold it"),
    (Partition, "transfers", altered(without_a_send), "not matched by a receive"),
    (loads, "links_from", altered(lambda x: x._replace(target=x.target + 1)), "out of bounds"),
    (Layout, "in_stage", altered(np.logical_not), "stages overlap or leave a gap"),
    (Layout, "inner", lambda _: property(lambda self: [2, 2, 4]), "repeats or omits an axis"),
    (world, "MOST_MESSAGE_BYTES", lambda _: 2**31, "too long"),
]


@pytest.mark.parametrize("owner, name, mistake, message", MISTAKES, ids=[m[-1] for m in MISTAKES])
def test_a_planted_mistake_is_caught(owner, name, mistake, message, monkeypatch):
    ending = Ending.from_name("KRBvKN.4x4.dtc")
    dry_run(ending, 3, 4)
    monkeypatch.setattr(owner, name, mistake(getattr(owner, name)))
    with pytest.raises(StubError, match=message):
        dry_run(ending, 3, 4)


def test_forgetting_that_pawn_moves_cannot_be_undone_is_caught(monkeypatch):
    ending = Ending.from_name("KRPvKP.4x6.dtz")
    dry_run(ending, 7, 4)
    monkeypatch.setattr(partition_module, "retractions_from", lambda *_: ())
    with pytest.raises(StubError, match="not matched by a receive"):
        dry_run(ending, 7, 4)
