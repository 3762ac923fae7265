"""The passes of the fixpoint under the fifty-move rule, one for each head start.

From one pass to the next a position *stays* at its ply, or *falls* by as much as the head start has
grown at most. It falls only if a successor does. So a later pass unmoves only what falls, and just
takes the wins that stay out of the bitsets when their ply comes.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import cast

from hyperboard.game.men import SIDES, ByColor, by_color
from hyperboard.game.values import loss_in, result_of, win_in
from hyperboard.layouts.partition import Division
from hyperboard.solver.backends.interface import Backend, Bitset
from hyperboard.solver.exchange import Exchange
from hyperboard.solver.fixpoint import Channel, Decided, Fixpoint, WonLost
from hyperboard.solver.head_starts import head_starts_for, is_in_step, stride_plies
from hyperboard.solver.levels import Levels
from hyperboard.solver.seeds import Seeder, Seeds
from hyperboard.solver.sparse import SparseBitset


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
        """Run `plies` after each. `other_plies` gives the deepest of any `RunningClock`."""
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
