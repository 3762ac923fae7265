"""The retrograde fixpoint, written in Y's primitives.

Its whole state is, for each side to move, one plane of the positions that are not yet known to be
won, and two fronts of those that the last ply showed to be won and lost. Where pawn moves
end the count it runs once for each stage of the pawns' advance, the most advanced first, and keeps
a second plane, of the positions that are not known to be lost.

Where capturing is compulsory, a position has either captures or quiet moves. The same rule then
backs up each of the two kinds of move, in a *channel* of its own.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from hyperboard.game.men import SIDES, has_both_sides
from hyperboard.game.values import loss_in, win_in
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.solver.moves import Exit, captures_of, promotions_of, shifts_of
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


@dataclass
class _Channel(Generic[Plane, Front, Exits]):
    """One kind of move. The planes and the exits are by side to move."""

    origins: list[Plane]  # the positions that have the choice of such moves, and are not yet won
    targets: list[Plane]  # the cells that such moves lead to, and that are not yet won
    exits: list[Exits] = field(default_factory=list)
    frontier: list[Front] = field(default_factory=list)  # targets just decided, as in `outcomes`


class Fixpoint(Generic[Plane, Front, Exits]):
    """Solves the ending of a back end's layout. Everything here is collective."""

    def __init__(self, backend: Backend[Plane, Front, Exits], smaller: Lookup) -> None:
        self._y, self._smaller = backend, smaller
        self._ending = backend.layout.ending
        for side in SIDES:
            backend.load(side, shifts_of(self._ending, side))
        # When the last ply is done, these hold the draws and the losses.
        self._unwon = unwon = [backend.placements(side) for side in SIDES]
        staged = len(self._ending.stages) > 1
        self._unlost = [backend.placements(side) for side in SIDES if staged]
        # Where capturing is compulsory: the positions without a capture, and the captures' cells.
        self._compulsory = self._ending.game.rules.must_capture
        self._unforced = [backend.placements(side) for side in SIDES if self._compulsory]
        self._taken = [backend.blank(side) for side in SIDES if self._compulsory]
        # The first channel has the moves that stay in the ending, and the last one the captures.
        self._channels = [_Channel[Plane, Front, Exits](self._unforced or unwon, unwon)]
        if self._compulsory:
            self._channels.append(_Channel(unwon, self._taken))

    def _back_up(self, channel: _Channel[Plane, Front, Exits]) -> list[Front]:
        """Return what is won and lost in one ply more.

        A position is won if it is a predecessor of a lost one. It is lost if it is in the
        complement of the predecessors of the complement of the won ones. That can only have come
        true for a predecessor of a newly won position, which also leaves stalemate undecided.
        """
        predecessors, origins, unwon = self._y.predecessors, channel.origins, channel.targets
        won, lost = channel.frontier[:2], channel.frontier[2:]
        return [
            *(predecessors(lost[1 - side], origins[side]) for side in SIDES),
            *(predecessors(won[1 - side], origins[side], unless=unwon[1 - side]) for side in SIDES),
        ]

    def plies(self, known: Iterable[Sequence[Runs]] = ()) -> Iterator[Ply]:
        """Yield what each ply of each stage decides, until nothing is left to decide.

        The first plies are taken from `known`, which resumes an earlier run.
        """
        known = iter(known)
        for stage in self._ending.stages:
            yield from self._plies_of(stage, known)
        self._y.free(*self._unlost, *self._unforced, *self._taken)

    def _plies_of(self, stage: range, known: Iterator[Sequence[Runs]]) -> Iterator[Ply]:
        y = self._y
        fronts, last_exit_ply = self._set_up(stage)
        for ply in itertools.takewhile(self._ending.metric.allows, itertools.count()):
            recalled = next(known, None)
            if ply and recalled:
                fronts = list(map(y.front, SIDES * 2, recalled))
            elif ply:
                by_channel = zip(*map(self._back_up, self._channels), strict=True)
                fronts = [functools.reduce(y.union, parts) for parts in by_channel]
            for channel in self._channels:
                self._release(channel.frontier)
            counts = y.count(fronts)
            found = zip(outcomes(ply), counts, fronts, strict=True)
            yield Ply(ply, [Decided(*outcome, n, y.export(front)) for outcome, n, front in found])
            self._settle(ply, fronts)
            if set(counts) == {None} and ply > last_exit_ply:
                break
        for channel in self._channels:
            self._release(channel.frontier)
            self._release(channel.exits)

    def _release(self, sets: list[Front] | list[Exits]) -> None:
        self._y.free(*sets)
        sets.clear()

    def values(self, recall: Callable[[int], Recall]) -> Iterator[tuple[int, Ints, Codes]]:
        """After the last ply, yield the side to move and a batch of `Backend.values`, once.

        `recall(side)` must give back what the plies decided. Not collective.
        """
        for side in SIDES:
            for slices, codes in self._y.values(self._unwon[side], recall(side)):
                yield side, slices, codes
            self._y.free(self._unwon[side])

    def _settle(self, ply: int, fronts: Sequence[Front]) -> None:
        """Add the exits that take as many plies, tell the neighbours, and strike the wins."""
        y = self._y
        for planes, decided in ((self._unforced, fronts[:2]), (self._unlost, fronts[2:])):
            for plane, front in zip(planes, decided, strict=False):
                y.exclude(plane, front)
        for channel in self._channels:
            if channel is not self._channels[0]:  # its moves lead to exits alone
                fronts = [y.front(side) for side, _ in outcomes(ply)]
            for (side, code), front in zip(outcomes(ply), fronts, strict=True):
                channel.frontier.append(y.spread(front, channel.exits[side], code))
                y.free(front)
            for side in SIDES:
                y.exclude(channel.targets[side], channel.frontier[side])

    def _set_up(self, stage: range) -> tuple[list[Front], int]:
        """Leave in the planes a stage's legal positions and exits.

        Returns what is decided without a move, and the most plies that an exit takes.
        """
        y, ending, unwon = self._y, self._ending, self._unwon
        y.focus(stage)
        checks = [self._able_to(side, captures_of(ending, side, royal=True)) for side in SIDES]
        for side, unforced in enumerate(self._unforced):
            forced = self._able_to(side, captures_of(ending, side))
            y.exclude(unforced, forced)
            y.free(forced)
        last_ply = 0
        for side in SIDES:
            y.exclude(unwon[side], checks[side])
            quiet, captures = promotions_of(ending, 1 - side), captures_of(ending, 1 - side)
            kinds = [quiet, captures] if self._compulsory else [quiet + captures]
            for channel, moves in zip(self._channels, kinds, strict=True):
                exits, plies = y.exits(channel.targets[side], moves, self._after_exit)
                channel.exits.append(exits)
                last_ply = max(last_ply, plies)
                y.refresh(channel.targets[side])
        pushed = range(stage.stop, stage.stop + 2)  # where a single or a double step leads
        for side, unlost in enumerate(self._unlost):
            y.exclude(unlost, checks[side])
            y.refresh(unlost)
            exits = self._channels[0].exits[side]
            y.carry(exits, win_in(0), pushed, within=unlost, without=unwon[side])
            y.carry(exits, loss_in(0), pushed, within=unwon[side], without=unlost)
        ends = [self._game_over(side, checks[1 - side]) for side in SIDES]
        return [won for won, _ in ends] + [lost for _, lost in ends], last_ply

    def _able_to(self, side: int, captures: Sequence[Exit]) -> Front:
        """Return the positions in which a side, if it were to move, could make such a capture."""
        y = self._y
        taken = y.meetings(1 - side, captures)
        with_ghosts = y.spread(taken)
        y.free(taken)
        able = y.predecessors(with_ghosts, self._unwon[side])
        y.free(with_ghosts)
        return able

    def _game_over(self, side: int, in_check: Front) -> tuple[Front, Front]:
        """Return where a side that has no move has won, and where it has lost."""
        y, material = self._y, self._ending.material
        lead = np.sign(len(material.white) - len(material.black)) * (-1 if side else 1)
        stalemate = self._ending.game.rules.stalemate[1 + lead]
        if stalemate == "draw":
            return y.front(side), self._without_moves(side, in_check)
        y.free(in_check)  # the games in which stalemate decides have no check
        stuck = self._without_moves(side, y.positions(self._channels[0].origins[side]))
        return (stuck, y.front(side)) if stalemate == "win" else (y.front(side), stuck)

    def _without_moves(self, side: int, candidates: Front) -> Front:
        """Keep the candidates from which no move leads to a legal position, and free the others."""
        y = self._y
        # An earlier stage's wins have left `unwon`, but are still in `unlost`.
        for legal in (self._unwon[1 - side], *self._unlost[1 - side : 2 - side]):
            cornered = y.cornered(candidates, self._unwon[side], legal)
            y.free(candidates)
            candidates = cornered
        return candidates

    def _after_exit(self, men: str, side: int, squares: Sequence[Ints]) -> Codes:
        if not has_both_sides(men):  # the side to move has given all its men away
            return np.full(np.broadcast(*squares).shape, win_in(0), np.uint16)
        codes = self._smaller(men, side, squares)
        if not self._ending.metric.captures_reset:
            return codes
        # Of a win or a loss only the result is kept, which is the code's lowest bit.
        results: Codes = np.minimum(codes, codes & 1 | np.uint16(loss_in(0)))
        return results
