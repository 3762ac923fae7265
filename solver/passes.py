"""Mate under the fifty-move rule, from every clock, by passes of the one fixpoint.

Every exit that resets the clock leads to a known distance to mate. Give those seeds a *head start*
of k plies, so that one of depth d joins at ply max(0, d - k), and stop after 100 plies. A position
is then decided at ply n if n is the least for which the winner can both reset the clock within n
plies and mate within n + k. With no head start that is the distance to mate, and with one that no
seed exceeds it is dtz50. The passes between give every trade of the one for the other.

From one pass to the next a position *stays* at its ply, or *falls* by as much as the head start has
grown at most. It falls only if a successor does. So a later pass unmoves only what falls, and just
takes the wins that stay out of the bitsets when their ply comes.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import cast

import numpy as np

from hyperboard.game import changes
from hyperboard.game.men import SIDES, ByColor, by_color
from hyperboard.game.rules import Rules
from hyperboard.game.values import DRAW, loss_in, result_of, win_in
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.partition import Division
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.solver.backends.interface import Backend, Bitset
from hyperboard.solver.exchange import Exchange
from hyperboard.solver.fixpoint import Channel, Decided, Fixpoint, WonLost
from hyperboard.solver.levels import Levels
from hyperboard.solver.seeds import Seeder, Seeds
from hyperboard.solver.sparse import SparseBitset


def stride_plies(rules: Rules) -> int:
    """Where all wins are odd and all losses even, every other head start tells all."""
    return 1 if rules.baring or "win" in rules.stalemate else 2


def head_starts_for(ending: Ending, seed_plies: int) -> range:
    """Return those of a stage's passes, given the depth of its deepest seed."""
    stride = stride_plies(ending.game.rules)
    return range(0, seed_plies + stride, stride) if ending.metric.clock_plies else range(1)


def is_in_step(code: int, rules: Rules) -> bool:
    """Say whether a mate can take so many plies. If not, the loser's move resets the clock."""
    return stride_plies(rules) == 1 or code // 2 % 2 != code % 2


def mate_of(code: int, head_start: int, rules: Rules) -> int:
    """Return the value that a pass proves for the positions that it gives a code."""
    return code + 2 * (head_start - (not is_in_step(code, rules)))


def as_seeds(codes: Codes, listed: Ints, head_start: int, clock_plies: int) -> Codes:
    """Return the seeds for exits that do not reset the clock, given where they lead.

    Less its head start, such a seed has the ply at which this pass decided that position.
    """
    cells, clocks, _ = changes.parts_of(listed)
    values = changes.values_before(codes, listed)
    by_clock = loss_in(head_start) + 2 * (clock_plies + 1 - clocks) + values % 2
    seeds = np.where(codes > DRAW, codes + np.uint16(2 * head_start), codes)
    seeds[cells] = np.iinfo(np.uint16).max
    np.minimum.at(seeds, cells, np.maximum(values, by_clock).astype(np.uint16))
    return seeds


def counted(ending: Ending, head_start: int, code: int, positions: int) -> dict[int, int]:
    """Return what a ply adds to the counts by value at clock 0.

    A later pass finds new positions only in its last plies, and among others. So for those it lists
    the value, and leaves the counting to the census.
    """
    if not head_start:
        return {code: positions}
    rules = ending.game.rules
    is_late = code >= loss_in(ending.metric.clock_plies + 1 - stride_plies(rules))
    return {mate_of(code, head_start, rules): 0} if is_late else {}


def sources_of(code: int, rules: Rules) -> list[int]:
    """Return the codes that a position may have had in the pass before it falls to this one."""
    plies = range(1, stride_plies(rules) + 1) if is_in_step(code, rules) else [1]
    return [code + 2 * more for more in plies]


class Passes(Fixpoint[Bitset, SparseBitset]):
    """After the first pass, `plies` yields only the positions that fall. Collective."""

    def __init__(
        self,
        division: Division,
        backend: Backend[Bitset, SparseBitset],
        exchange: Exchange,
        seeders: Callable[[int], Seeder],
    ) -> None:
        """`seeders` has one for each head start. They differ only with castling rights."""
        super().__init__(division, backend, exchange, seeders(0))
        self._seeders, self._rules = seeders, self._ending.game.rules
        self._head_start, self._stride = 0, stride_plies(self._rules)
        self._levels = Levels(division)
        self._next_seeds: list[Seeds] = []  # for each channel
        self._saved: list[tuple[Bitset, Bitset]] = []  # each bitset, and what it was at ply 0
        # By the side that has won: the last ply's stayers, and the frontier before the last.
        self._stayers: dict[int, SparseBitset] = {}
        self._fallers: dict[int, SparseBitset] = {}

    def head_starts(self, other_plies: Callable[[], int]) -> Iterator[int]:
        """Run `plies` after each. `other_plies` gives the deepest value behind `as_seeds`."""
        yield 0
        self._echo_plies = self._stride
        for head_start in head_starts_for(self._ending, max(self._seed_plies, other_plies()))[1:]:
            self._head_start = head_start
            yield head_start

    def _set_up(self) -> ByColor[WonLost[SparseBitset]]:
        if self._head_start:
            for bitset, saved in self._saved:
                self._backend.copy(saved, bitset)
            for channel, seeds in zip(chain(*self._channels), self._later_seeds(), strict=True):
                channel.seeds = seeds
            found = by_color(lambda side: WonLost(*[SparseBitset(side, side).emptied()] * 2))
        else:
            found = super()._set_up()
            self._seed_plies = max(channel.seeds.last_ply for channel in chain(*self._channels))
            self._unlost = by_color(lambda side: self._backend.copy(self._unwon[side]))
        if not self._ending.game.castling:
            waiting = (cast("Seeds", channel.seeds) for channel in chain(*self._channels))
            self._next_seeds = [seeds.sooner(self._stride) for seeds in waiting]
        return found

    def _later_seeds(self) -> list[Seeds]:
        """Return those that fall. Where the clock runs on into another table, any may."""
        if not self._ending.game.castling:
            return self._next_seeds
        seeder, channels = self._seeders(self._head_start), chain(*self._channels)
        return [seeder.seeds(one.mover, one.exits).sooner(self._head_start) for one in channels]

    def _back_up(self, ply: int) -> ByColor[WonLost[SparseBitset]]:
        """The wins that stay are taken out too late to make a loss, and too soon to be found."""
        lost = by_color(lambda side: self._lost(side, ply))
        self._pass_ply(ply)
        return by_color(lambda side: WonLost(self._won(side, ply), lost[side]))

    def _skip_back_up(self, ply: int) -> None:
        super()._skip_back_up(ply)
        if ply >= 0:
            self._pass_ply(ply)

    def _pass_ply(self, ply: int) -> None:
        """Take out the wins that stay at the next ply."""
        backend, exchange = self._backend, self._exchange
        if ply == 0:  # what has joined at once does so in all later passes
            self._save()
        for side in SIDES if self._head_start else ():
            stayers = self._stayers_in(self._unwon[side], side, win_in(ply + 1))
            for channel in self._channels[side]:
                if channel.origins is not self._unwon[side]:
                    backend.exclude(channel.origins, stayers)
            own = len(stayers.blocks) * (self._unwon is self._reached)  # those are out already
            self._stayers[side] = seen = exchange.with_halo(exchange.transpose(stayers))
            backend.exclude(self._reached[side], replace(seen, blocks=seen.blocks[own:]))

    def _stayers_in(self, bitset: Bitset, side: int, code: int) -> SparseBitset:
        """Take a level out of a bitset. What that lacks has fallen, and leaves the level."""
        stayers = self._backend.take(bitset, self._levels.pop(side, code))
        self._levels.add(code, stayers)
        return stayers

    def _save(self) -> None:
        bitsets = [*self._reached, *self._unwon, *self._unlost]
        bitsets += [one for c in chain(*self._channels) for one in (c.origins, c.targets)]
        for bitset, saved in self._saved:
            self._backend.copy(bitset, saved)
        distinct = {id(one): one for one in bitsets}.values()
        self._saved = self._saved or [(one, self._backend.copy(one)) for one in distinct]

    def _frontier(self, channel: Channel[Bitset, SparseBitset], code: int) -> SparseBitset:
        """Add what finds the losses that fall by one ply, because a win fell by two.

        Such a position is refuted at first by a move to a win that stays, out of step. So it is a
        predecessor of those stayers, and of the ply before's frontier. The smaller set will do.
        """
        cells, waiting = super()._frontier(channel, code), 1 - channel.mover
        is_quiet = channel.targets is self._reached[waiting]
        if self._head_start and self._stride == 2 and is_quiet and result_of(code) == "win":
            if is_in_step(code, self._rules):
                self._fallers[waiting] = cells
            elif code > win_in(0):
                cells |= min(self._stayers[waiting], self._fallers[waiting], key=SparseBitset.size)
        return cells

    def _settle(
        self, ply: int, found: ByColor[WonLost[SparseBitset]]
    ) -> list[Decided[SparseBitset]]:
        found = by_color(lambda side: self._fallen(side, ply, found[side]))
        return super()._settle(ply, found)

    def _fallen(self, side: int, ply: int, found: WonLost[SparseBitset]) -> WonLost[SparseBitset]:
        """Leave out the losses that were known as soon, and note the levels for the next pass.

        A loss that stays is found only from what does not fall just then. That is so out of step,
        and with the seeds of castling.
        """
        may_stay = self._ending.game.castling or not is_in_step(loss_in(ply), self._rules)
        if may_stay:
            self._stayers_in(self._unlost[side], side, loss_in(ply))
        lost = self._backend.take(self._unlost[side], found.lost)
        if ply:
            self._levels.add(win_in(ply), found.won)
        if may_stay:
            self._levels.add(loss_in(ply), lost)
        return WonLost(found.won, lost)
