"""The retrograde fixpoint for one stage.

A position is won if it has a move to a lost one, and lost if all its moves lead to won ones. The
state is, for each side, the positions that are not yet known to be won, and the *frontier* of those
that the last ply showed to be won or lost. A move that leaves the stage leads to a *seed*, which
joins the frontier at the ply of its value.

Where capturing is compulsory, a position has either captures or quiet moves. The same rule then
backs up each kind of move, in a *channel* of its own.
"""

import functools
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from hyperboard.game.men import SIDES, WHITE, ByColor, by_color
from hyperboard.game.values import loss_in, win_in
from hyperboard.layouts.partition import Division
from hyperboard.solver.backends.interface import Backend, Bitset
from hyperboard.solver.moves import Exit, captures_of, pushes_of


class Joinable(Protocol):
    def emptied(self) -> Self: ...
    def __or__(self, other: Self) -> Self: ...


Sparse = TypeVar("Sparse", bound=Joinable)
Sparse_co = TypeVar("Sparse_co", bound=Joinable, covariant=True)


class Exchanging(Protocol[Sparse]):
    """See `exchange.Exchange`."""

    def count(self, sets: Sequence[Sparse]) -> list[int | None]: ...
    def transpose(self, sparse: Sparse) -> Sparse: ...
    def with_halo(self, sparse: Sparse) -> Sparse: ...


class SeedsByValue(Protocol[Sparse_co]):
    """See `seeds.Seeds`."""

    @property
    def last_ply(self) -> int: ...
    def take_legal(self) -> Sparse_co: ...
    def take(self, code: int) -> Sparse_co: ...


class Seeding(Protocol[Sparse_co]):
    """See `seeds.Seeder`."""

    def capture_cells(self, mover: int, captures: Sequence[Exit]) -> Sparse_co: ...
    def seeds(self, mover: int, moves: Sequence[Exit]) -> SeedsByValue[Sparse_co]: ...


class WonLost(NamedTuple, Generic[Sparse]):
    won: Sparse
    lost: Sparse


class Decided(NamedTuple, Generic[Sparse]):
    """The positions that have one value, with one side to move."""

    side: int
    code: int
    positions: int  # on all ranks, with their reflections
    cells: Sparse  # in White's share


@dataclass
class _Channel(Generic[Bitset, Sparse]):
    """One kind of move of one side. All its sets lie in that side's share."""

    origins: Bitset  # the positions that have the choice of such moves, and are not yet won
    targets: Bitset  # the cells that such moves lead to, and that are not yet won
    seeds: SeedsByValue[Sparse]
    frontier: WonLost[Sparse] = field(init=False)  # the targets that were just decided


class Fixpoint(Generic[Bitset, Sparse]):
    """Everything here is collective."""

    def __init__(
        self,
        division: Division,
        backend: Backend[Bitset, Sparse],
        exchange: Exchanging[Sparse],
        seeder: Seeding[Sparse],
    ) -> None:
        self._backend, self._exchange, self._seeder = backend, exchange, seeder
        self._ending = division.layout.ending
        # The positions not yet won: as the other side's moves reach them, and as their own leave
        # them. Unless the sides' shares are transposed, those are one bitset.
        self._reached = self._unwon = by_color(lambda side: backend.placements(side, 1 - side))
        if division.is_transposed:
            self._unwon = by_color(lambda side: backend.placements(side, side))

    @property
    def unwon(self) -> ByColor[Bitset]:
        """In White's share. When the last ply is done, these hold the draws and the losses."""
        return ByColor(self._unwon.white, self._reached.black)

    def plies(
        self, known: Iterable[ByColor[WonLost[Sparse]]] = ()
    ) -> Iterator[list[Decided[Sparse]]]:
        """Yield what each ply decides, until nothing is left to decide.

        The first plies are taken from `known`, which resumes an earlier run.
        """
        known = iter(known)
        found = self._set_up()
        last_seeds = max(channel.seeds.last_ply for side in self._channels for channel in side)
        for ply in itertools.takewhile(self._ending.metric.allows, itertools.count()):
            if recalled := next(known, None):
                found = recalled
            elif ply:
                found = by_color(self._back_up)
            decided = self._settle(ply, found)
            is_last = not decided and ply > last_seeds
            yield decided
            if is_last:
                break
            del found, recalled, decided  # or they would outlive their use

    def _back_up(self, side: int) -> WonLost[Sparse]:
        """Return what is won and lost in one ply more.

        A position is won if it is a predecessor of a lost one. It is lost if it is in the
        complement of the predecessors of the complement of the won ones. That can only have come
        true for a predecessor of a newly won position, which also leaves stalemate undecided.
        """
        predecessors, won, lost = self._backend.predecessors, [], []
        for channel in self._channels[side]:
            just_won, just_lost = channel.frontier
            del channel.frontier  # so that each half is freed as soon as it has been used
            lost.append(predecessors(just_won, channel.origins, unless=channel.targets))
            del just_won
            won.append(predecessors(just_lost, channel.origins))
        return WonLost(functools.reduce(operator.or_, won), functools.reduce(operator.or_, lost))

    def _settle(self, ply: int, found: ByColor[WonLost[Sparse]]) -> list[Decided[Sparse]]:
        """Make a ply's results and seeds the other side's frontier, and take out the wins."""
        exclude, exchange, decided = self._backend.exclude, self._exchange, []
        codes, counts = (win_in(ply), loss_in(ply)), iter(exchange.count(sum(found, ())))
        for side in SIDES:
            for bitset in self._copies(side):
                exclude(bitset, found[side].won)
            transposed = WonLost(*map(exchange.transpose, found[side]))
            for code, cells in zip(
                codes, found.white if side == WHITE else transposed, strict=True
            ):
                if (count := next(counts)) is not None:
                    decided.append(Decided(side, code, count, cells))
            for channel in self._channels[1 - side]:
                joining = [channel.seeds.take(code) for code in codes]
                if channel.targets is self._reached[side]:  # the other channel has only seeds
                    joining = list(map(operator.or_, transposed, joining))
                channel.frontier = WonLost(*map(exchange.with_halo, joining))
                exclude(channel.targets, channel.frontier.won)
        return decided

    def _copies(self, side: int) -> list[Bitset]:
        """Return the bitsets of a side's origins that are not also the other side's targets."""
        origins = (channel.origins for channel in self._channels[side])
        return [bitset for bitset in origins if bitset is not self._reached[side]]

    def _set_up(self) -> ByColor[WonLost[Sparse]]:
        """Leave in the bitsets what is legal, and return what is decided without a move."""
        in_check = ByColor(*reversed(by_color(self._take_out_illegal)))
        self._channels = by_color(self._open_channels)
        return by_color(lambda side: self._game_over(side, in_check[side]))

    def _take_out_illegal(self, side: int) -> Sparse:
        """Find where a side could take the king. Return that as where the other is in check."""
        backend, exchange = self._backend, self._exchange
        kings = self._seeder.capture_cells(side, captures_of(self._ending, side, royal=True))
        illegal = backend.predecessors(kings, self._unwon[side])
        del kings
        if self._unwon is not self._reached:
            backend.exclude(self._unwon[side], illegal)
        illegal = exchange.transpose(illegal)
        backend.exclude(self._reached[side], exchange.with_halo(illegal))
        return illegal

    def _open_channels(self, side: int) -> list[_Channel[Bitset, Sparse]]:
        """Return first the channel of the moves that stay in the stage."""
        backend, unwon, reached = self._backend, self._unwon[side], self._reached[1 - side]
        pushes, captures = pushes_of(self._ending, side), captures_of(self._ending, side)
        if not self._ending.game.rules.must_capture:
            return [_Channel(unwon, reached, self._seed(side, reached, pushes + captures))]
        taken, unforced = backend.blank(1 - side, side), backend.blank(side, side)
        capturing = _Channel(unwon, taken, self._seed(side, taken, captures))
        backend.include(unforced, backend.without_moves(unwon, taken))
        return [_Channel(unforced, reached, self._seed(side, reached, pushes)), capturing]

    def _seed(self, side: int, targets: Bitset, exits: Sequence[Exit]) -> SeedsByValue[Sparse]:
        """Look up some exits, and add the legal ones to the targets."""
        seeds = self._seeder.seeds(side, exits)
        self._backend.include(targets, self._exchange.with_halo(seeds.take_legal()))
        return seeds

    def _game_over(self, side: int, in_check: Sparse) -> WonLost[Sparse]:
        """Return where a side that has no move has won, and where it has lost."""
        material, quiet = self._ending.material, self._channels[side][0]
        lead = np.sign(len(material.white) - len(material.black)) * (-1 if side else 1)
        stalemate = self._ending.game.rules.stalemate[1 + lead]
        # The games in which stalemate decides have no check.
        among = in_check if stalemate == "draw" else None
        stuck = self._backend.without_moves(quiet.origins, quiet.targets, among)
        won, lost = stuck.emptied(), stuck
        return WonLost(lost, won) if stalemate == "win" else WonLost(won, lost)
