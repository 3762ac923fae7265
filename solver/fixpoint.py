"""The retrograde fixpoint, written in Y's primitives.

Its whole state is, for each side to move, one plane of the positions that are not yet known to be
won, and two fronts of those that the last ply showed to be won and lost. Where pawn moves
end the count it runs once for each stage of the pawns' advance, the most advanced first, and keeps
a second plane, of the positions that are not known to be lost.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple

import numpy as np

from hyperboard.layouts.arrays import Codes, Ints
from hyperboard.layouts.men import SIDES
from hyperboard.layouts.values import loss_in, win_in
from hyperboard.solver.moves import exits_of, shifts_of
from hyperboard.solver.primitives import Backend, Exits, Front, Lookup, Plane, Recall, Runs


class Decided(NamedTuple):
    """The positions that have one value, with one side to move."""

    side: int
    code: int
    positions: int | None  # on all ranks, as `Backend.count` gives them
    runs: Runs  # on this rank


class Ply(NamedTuple):
    number: int  # within its stage
    decided: list[Decided]  # in the order of `outcomes`


def outcomes(ply: int) -> list[tuple[int, int]]:
    """Return the side to move and the value of each of the four sets that a ply decides."""
    return [(side, code) for code in (win_in(ply), loss_in(ply)) for side in SIDES]


class Fixpoint(Generic[Plane, Front, Exits]):
    """Solves the ending of a back end's layout. Everything here is collective."""

    def __init__(self, backend: Backend[Plane, Front, Exits], smaller: Lookup) -> None:
        self._y, self._smaller = backend, smaller
        self._ending = backend.layout.ending
        for side in SIDES:
            backend.load(side, shifts_of(self._ending, side))
        # When the last ply is done, these hold the draws and the losses.
        self._unwon = [backend.placements(side) for side in SIDES]
        staged = len(self._ending.stages) > 1
        self._unlost = [backend.placements(side) for side in SIDES if staged]

    def _back_up(self, won: Sequence[Front], lost: Sequence[Front]) -> list[Front]:
        """Return what is won and lost in one ply more.

        A position is won if it is a predecessor of a lost one. It is lost if it is in the
        complement of the predecessors of the complement of the won ones. That can only have come
        true for a predecessor of a newly won position, which also leaves stalemate a draw.
        """
        predecessors, unwon = self._y.predecessors, self._unwon
        return [
            *(predecessors(lost[1 - side], unwon[side]) for side in SIDES),
            *(predecessors(won[1 - side], unwon[side], unless=unwon[1 - side]) for side in SIDES),
        ]

    def plies(self, known: Iterable[Sequence[Runs]] = ()) -> Iterator[Ply]:
        """Yield what each ply of each stage decides, until nothing is left to decide.

        The first plies are taken from `known`, which resumes an earlier run.
        """
        known = iter(known)
        for stage in self._ending.stages:
            yield from self._plies_of(stage, known)
        self._y.free(*self._unlost)

    def _plies_of(self, stage: range, known: Iterator[Sequence[Runs]]) -> Iterator[Ply]:
        y = self._y
        mates, exits, last_exit_ply = self._set_up(stage)
        frontier: list[Front] = []
        for ply in itertools.takewhile(self._ending.metric.allows, itertools.count()):
            recalled = next(known, None)
            if ply == 0:
                fronts = [*(y.front(side) for side in SIDES), *mates]
            elif recalled:
                fronts = [
                    y.front(side, runs) for side, runs in zip(SIDES * 2, recalled, strict=True)
                ]
            else:
                fronts = self._back_up(won=frontier[:2], lost=frontier[2:])
            y.free(*frontier)
            counts = y.count(fronts)
            found = zip(outcomes(ply), counts, fronts, strict=True)
            yield Ply(ply, [Decided(*outcome, n, y.export(front)) for outcome, n, front in found])
            frontier = self._settle(ply, fronts, exits)
            if set(counts) == {None} and ply > last_exit_ply:
                break
        y.free(*frontier, *exits)

    def values(self, recall: Callable[[int], Recall]) -> Iterator[tuple[int, Ints, Codes]]:
        """After the last ply, yield the side to move and a batch of `Backend.values`, once.

        `recall(side)` must give back what the plies decided. Not collective.
        """
        for side in SIDES:
            for slices, codes in self._y.values(self._unwon[side], recall(side)):
                yield side, slices, codes
            self._y.free(self._unwon[side])

    def _settle(self, ply: int, fronts: Sequence[Front], exits: Sequence[Exits]) -> list[Front]:
        """Add the exits that take as many plies, tell the neighbours, and strike the wins."""
        frontier = []
        for unlost, lost in zip(self._unlost, fronts[2:], strict=False):
            self._y.exclude(unlost, lost)
        for (side, code), front in zip(outcomes(ply), fronts, strict=True):
            frontier.append(self._y.spread(front, exits[side], code))
            self._y.free(front)
        for side in SIDES:
            self._y.exclude(self._unwon[side], frontier[side])
        return frontier

    def _set_up(self, stage: range) -> tuple[list[Front], list[Exits], int]:
        """Leave in `unwon` a stage's legal positions and exits.

        Returns each side's mates and exits, and the most plies that an exit takes.
        """
        y, unwon = self._y, self._unwon
        y.focus(stage)
        checks = [self._checks_by(side) for side in SIDES]
        exits, last_ply = [], 0
        for side in SIDES:
            y.exclude(unwon[side], checks[side])
            moves = exits_of(self._ending, 1 - side, of_king=False)
            found, plies = y.exits(unwon[side], moves, self._after_exit)
            exits.append(found)
            last_ply = max(last_ply, plies)
            y.refresh(unwon[side])
        pushed = range(stage.stop, stage.stop + 2)  # where a single or a double step leads
        for side, unlost in enumerate(self._unlost):
            y.exclude(unlost, checks[side])
            y.refresh(unlost)
            y.carry(exits[side], win_in(0), pushed, within=unlost, without=unwon[side])
            y.carry(exits[side], loss_in(0), pushed, within=unwon[side], without=unlost)
        mates = [self._mates(side, checks[1 - side]) for side in SIDES]
        return mates, exits, last_ply

    def _mates(self, side: int, in_check: Front) -> Front:
        """Keep the checks from which no move leads to a legal position, and free the others."""
        y = self._y
        # An earlier stage's wins have left `unwon`, but are still in `unlost`.
        for legal in (self._unwon[1 - side], *self._unlost[1 - side : 2 - side]):
            cornered = y.cornered(in_check, self._unwon[side], legal)
            y.free(in_check)
            in_check = cornered
        return in_check

    def _checks_by(self, side: int) -> Front:
        """Return the positions in which a side, if it were to move, could take the king."""
        y = self._y
        taken = y.meetings(1 - side, exits_of(self._ending, side, of_king=True))
        with_ghosts = y.spread(taken)
        y.free(taken)
        checks = y.predecessors(with_ghosts, self._unwon[side])
        y.free(with_ghosts)
        return checks

    def _after_exit(self, men: str, side: int, squares: Sequence[Ints]) -> Codes:
        codes = self._smaller(men, side, squares)
        if not self._ending.metric.captures_reset:
            return codes
        # Of a win or a loss only the result is kept, which is the code's lowest bit.
        results: Codes = np.minimum(codes, codes & 1 | np.uint16(loss_in(0)))
        return results
