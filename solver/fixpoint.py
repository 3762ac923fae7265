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
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

from hyperboard.game.men import BLACK, SIDES, WHITE, ByColor, by_color
from hyperboard.game.values import loss_in, result_of, win_in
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
class Channel(Generic[Bitset, Sparse]):
    """One kind of move of one side. All its sets lie in that side's share."""

    mover: int
    origins: Bitset  # the positions that have the choice of such moves, and are not yet won
    targets: Bitset  # the cells that such moves lead to, and that are not yet won
    exits: Sequence[Exit]
    seeds: SeedsByValue[Sparse]


class Fixpoint(Generic[Bitset, Sparse]):
    """Everything here is collective."""

    _echo_plies = 1  # after so many without a frontier, nothing more can be decided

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
        # What the last ply decided, by side to move and value, in the other side's share.
        self._decided: dict[tuple[int, int], Sparse] = {}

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
        last_news = max(channel.seeds.last_ply for side in self._channels for channel in side)
        metric = self._ending.metric
        allowed = itertools.takewhile(metric.allows, itertools.count())
        for ply in range(metric.clock_plies + 1) if metric.clock_plies else allowed:
            if recalled := next(known, None):
                self._skip_back_up(ply - 1)
                found = recalled
            elif ply:
                found = self._back_up(ply - 1)
            decided = self._settle(ply, found)
            del found, recalled  # or they would outlive their use
            last_news = max(last_news, ply * bool(decided))
            yield decided
            del decided
            if ply == last_news + self._echo_plies:
                break
        self._skip_back_up(ply)

    def _back_up(self, ply: int) -> ByColor[WonLost[Sparse]]:
        """Return what is won and lost in one ply more. Black is first, as he has less to keep."""
        black_lost, black_won = self._lost(BLACK, ply), self._won(BLACK, ply)
        white_lost, white_won = self._lost(WHITE, ply), self._won(WHITE, ply)
        return ByColor(WonLost(white_won, white_lost), WonLost(black_won, black_lost))

    def _won(self, side: int, ply: int) -> Sparse:
        """A position is won if it is a predecessor of a lost one."""
        predecessors, frontier = self._backend.predecessors, self._frontier
        won = (predecessors(frontier(c, loss_in(ply)), c.origins) for c in self._channels[side])
        return functools.reduce(operator.or_, won)

    def _lost(self, side: int, ply: int) -> Sparse:
        """It is lost if it is not a predecessor of the complement of the won ones.

        That can only have come true for a predecessor of a newly won position, which also leaves
        stalemate undecided.
        """
        predecessors, frontier = self._backend.predecessors, self._frontier
        lost = (
            predecessors(frontier(c, win_in(ply)), c.origins, unless=c.targets)
            for c in self._channels[side]
        )
        return functools.reduce(operator.or_, lost)

    def _frontier(self, channel: Channel[Bitset, Sparse], code: int) -> Sparse:
        """Return a channel's targets that have a value, and take them out if that is a win."""
        cells, waiting = channel.seeds.take(code), 1 - channel.mover
        if channel.targets is self._reached[waiting]:  # the other channel has only seeds
            cells |= self._decided.pop((waiting, code))
        cells = self._exchange.with_halo(cells)
        if result_of(code) == "win":
            self._backend.exclude(channel.targets, cells)
        return cells

    def _skip_back_up(self, ply: int) -> None:
        """Use up a ply's frontiers, where what follows from them is known or does not count."""
        for channel in itertools.chain(*self._channels) if ply >= 0 else ():
            self._frontier(channel, win_in(ply))
            self._frontier(channel, loss_in(ply))

    def _settle(self, ply: int, found: ByColor[WonLost[Sparse]]) -> list[Decided[Sparse]]:
        """Count a ply's results, take out the wins, and hand all to the other side."""
        decided, counts = [], iter(self._exchange.count([*found.white, *found.black]))
        for side in SIDES:
            for channel in self._channels[side]:
                self._backend.exclude(channel.origins, found[side].won)
            for code, own in zip((win_in(ply), loss_in(ply)), found[side], strict=True):
                self._decided[side, code] = transposed = self._exchange.transpose(own)
                if (count := next(counts)) is not None:
                    decided.append(Decided(side, code, count, own if side == WHITE else transposed))
        return decided

    def _set_up(self) -> ByColor[WonLost[Sparse]]:
        """Leave in the bitsets what is legal, and return what is decided without a move."""
        for side in SIDES:
            self._take_out_illegal(side)
        self._channels = by_color(self._open_channels)
        return by_color(self._game_over)

    def _take_out_illegal(self, side: int) -> None:
        """A position is illegal if the side to move could take the king."""
        backend, exchange = self._backend, self._exchange
        checks = captures_of(self._ending, side, royal=True)
        illegal = backend.predecessors(self._seeder.capture_cells(side, checks), self._unwon[side])
        if self._unwon is not self._reached:
            backend.exclude(self._unwon[side], illegal)
        illegal = exchange.transpose(illegal)
        backend.exclude(self._reached[side], exchange.with_halo(illegal))

    def _open_channels(self, side: int) -> list[Channel[Bitset, Sparse]]:
        """Return first the channel of the moves that stay in the stage."""
        backend, unwon, reached = self._backend, self._unwon[side], self._reached[1 - side]
        pushes, captures = pushes_of(self._ending, side), captures_of(self._ending, side)
        if result := self._ending.game.rules.by_baring(*self._counts(side)):  # it has no moves
            origins = unwon if result == "win" else backend.blank(side, side)
            return [self._channel(side, origins, reached, [])]
        if not self._ending.game.rules.must_capture:
            return [self._channel(side, unwon, reached, pushes + captures)]
        taken, unforced = backend.blank(1 - side, side), backend.blank(side, side)
        capturing = self._channel(side, unwon, taken, captures)
        backend.include(unforced, backend.without_moves(unwon, taken))
        return [self._channel(side, unforced, reached, pushes), capturing]

    def _channel(
        self, side: int, origins: Bitset, targets: Bitset, exits: Sequence[Exit]
    ) -> Channel[Bitset, Sparse]:
        """Look up some exits, and add the legal ones to the targets."""
        seeds = self._seeder.seeds(side, exits)
        self._backend.include(targets, self._exchange.with_halo(seeds.take_legal()))
        return Channel(side, origins, targets, exits, seeds)

    def _counts(self, side: int) -> tuple[int, int]:
        """Return how many men a side has, and the other."""
        white, black = len(self._ending.material.white), len(self._ending.material.black)
        return (black, white) if side else (white, black)

    def _game_over(self, side: int) -> WonLost[Sparse]:
        """Return where a side that has no move has won, and where it has lost."""
        rules, quiet = self._ending.game.rules, self._channels[side][0]
        if result := rules.by_baring(*self._counts(side)):
            all_ = self._backend.without_moves(
                self._unwon[side], self._backend.blank(1 - side, side)
            )
            return WonLost(*(all_ if result == one else all_.emptied() for one in ("win", "loss")))
        stalemate = rules.without_moves(*self._counts(side))
        stuck = functools.partial(self._backend.without_moves, quiet.origins, quiet.targets)
        lost = stuck(None if stalemate == "loss" else True)
        return WonLost(stuck(False) if stalemate == "win" else lost.emptied(), lost)
