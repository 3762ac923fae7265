"""What the back ends that work in main memory share: their sets, batches and communication."""

import itertools
import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hyperboard.game.values import DRAW, loss_in, plies_of
from hyperboard.layouts.bitboards import WORD_BITS, bitboards
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.partition import Halo, Partition
from hyperboard.layouts.shifts import Shift
from hyperboard.runtime.arrays import Codes, Flags, Ints, Words, members, starts_of
from hyperboard.runtime.errors import FaultError
from hyperboard.runtime.world import World
from hyperboard.solver.conversions import landing_values
from hyperboard.solver.exchange import Exchange
from hyperboard.solver.moves import Capture, Conversion, Exit
from hyperboard.solver.primitives import NO_RUNS, Backend, Grid, Lookup, Recall, Runs, joined


@dataclass
class Plane:
    side: int
    data: Words  # [slot, word]


@dataclass
class Front:
    side: int
    data: Runs
    is_empty_everywhere: bool = False  # as far as is known
    needs_ghosts: bool = True  # whether a position may have a move into another rank's part


@dataclass
class Exits:
    side: int
    data: dict[int, list[Runs]]  # has a key for each value that any rank holds


class HostBackend(Backend[Plane, Front, Exits]):
    def __init__(self, layout: Layout, world: World) -> None:
        self.layout, self._world = layout, world
        self._partition = Partition(layout, world.size)
        self._own = self._partition.owned(world.rank)
        self._weights = layout.ending.index.orbits.sizes(layout.orbits(self._own))
        # The slot that the inner men's moves lead into: they forfeit a right to take en passant.
        self._homes = np.searchsorted(self._own, layout.homes(self._own))
        self._in_focus = np.ones(len(self._own), bool)
        # The squares that the leading men take in each own slice, and the outer men in each row.
        board = layout.ending.board
        self._leading = bitboards(layout.placements(self._own), len(self._own), board)
        self._outer = bitboards(layout.outer_squares(), layout.slice_rows, board)
        self._unpacked = layout.leading + len(layout.outer)  # how many men those are together
        self._halos: dict[int, Halo] = {}  # by the side to move in the ghosts
        self._exchanges: dict[int, Exchange] = {}

    @abstractmethod
    def _keep_free(self, batch: range, cells: Words) -> None:
        """Clear the cells of a batch, given as [slot, word], in which two men share a square."""

    @abstractmethod
    def _pack(self, batch: range, grids: Sequence[Grid]) -> Runs:
        """Return the set of all these cells."""

    @abstractmethod
    def _sift(
        self, plane: Words, parts: Sequence[tuple[Grid, Codes]]
    ) -> Iterator[tuple[int, Ints]]:
        """Add the legal cells to a batch of a plane. Yield the won and lost bits by value."""

    @abstractmethod
    def _sift_all(self, plane: Words, slots: range, codes: Codes) -> Iterator[tuple[int, Runs]]:
        """Set slots to their legal cells, given all values. Yield the won and lost by value."""

    @abstractmethod
    def _better(self, ours: Codes, others: Codes) -> Codes:
        """Return, of two values that moves lead to, the one that the mover prefers."""

    @abstractmethod
    def _sparse(self, batch: range, cells: Words) -> Runs:
        """Return the set of a batch's cells, given as [slot, word]."""

    @abstractmethod
    def _weigh(self, runs: Runs) -> int:
        """Count the cells, each with the size of its orbit."""

    @abstractmethod
    def _renumbered(self, runs: Runs, slots: Ints) -> Runs:
        """Give each run its new slot, and drop it if that is -1."""

    @abstractmethod
    def _paint(self, drawn: Words, batch: range, runs: Runs, codes: Codes) -> Codes:
        """Return the values of a batch's cells, in memory order."""

    def _batches(self, chosen: Flags | None = None) -> Iterator[range]:
        """Yield the own slots, or the chosen ones, in short runs."""
        edges = [0, len(self._own)]
        if chosen is not None:
            edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).tolist()
        step = self._partition.batch_slices
        for first, end in zip(edges[::2], edges[1::2], strict=True):
            yield from (range(start, min(start + step, end)) for start in range(first, end, step))

    def load(self, side: int, shifts: Sequence[Shift]) -> None:
        self._halos[1 - side] = halo = self._partition.halo(self._world.rank, shifts)
        self._exchanges[1 - side] = Exchange(self._world, halo)

    def blank(self, side: int) -> Plane:
        shape = self._halos[side].slots, self.layout.slice_words
        room = np.zeros(math.prod(shape) + WORD_BITS, np.uint64)  # a vector may start at its end
        return Plane(side, room[:-WORD_BITS].reshape(shape))

    def placements(self, side: int) -> Plane:
        plane, whole = self.blank(side), np.tile(self.layout.whole_row, self.layout.slice_rows)
        for batch in self._batches():
            plane.data[batch.start : batch.stop] = whole
            self._keep_free(batch, plane.data[batch.start : batch.stop])
        return plane

    def _placed(self, batch: range, cells: Words) -> Runs:
        """Return the set of the placements among a batch's cells, which are overwritten."""
        self._keep_free(batch, cells)
        return self._sparse(batch, cells)

    def positions(self, plane: Plane) -> Front:
        batches = self._batches(self._in_focus)
        parts = [self._placed(one, plane.data[one.start : one.stop].copy()) for one in batches]
        return Front(plane.side, joined(parts))

    def focus(self, stage: range) -> None:
        self._in_focus = self.layout.in_stage(self._own, stage)

    def _meeting(self, batch: range, capture: Capture) -> tuple[Grid, list[Ints]]:
        """Return a capture's cells in a batch, and each man's squares as arrays that broadcast."""
        layout, slices = self.layout, self._own[batch.start : batch.stop]
        rows = np.arange(len(slices))
        stays, follows = capture if capture.victim >= layout.leading else capture[::-1]
        if follows < layout.leading:
            placements = layout.placements(slices)
            rows = np.flatnonzero(placements[stays] == placements[follows])
        squares = layout.coordinates(slices[rows])
        squares[follows] = squares[stays]
        starts, offsets = rows * layout.slice_words * WORD_BITS, np.zeros(1, np.int64)
        for axis in layout.inner:
            if axis == follows and stays < layout.leading:
                starts = starts + squares[axis].ravel() * layout.stride_bits(axis)
            else:
                offsets = offsets + squares[axis] * layout.stride_bits(axis)
        return Grid(starts, offsets.ravel()), squares

    def _captured(
        self, batch: range, plane: Plane, moves: Sequence[Exit], lookup: Lookup
    ) -> Iterator[tuple[int, Runs]]:
        """Add a batch's legal captures to a plane, and yield the won and lost ones by value."""
        men, parts, known = self.layout.ending.men, [], dict[int, Codes]()
        for capture in (move for move in moves if isinstance(move, Capture)):
            grid, squares = self._meeting(batch, capture)
            victim = capture.victim
            # Whoever takes a man of an inner axis, the others stand on the same squares.
            if victim not in known or victim < self.layout.leading:
                del squares[victim]
                known[victim] = lookup(men[:victim] + men[victim + 1 :], plane.side, squares)
            parts.append((grid, known[victim].ravel()))
        for code, cells in self._sift(plane.data[batch.start : batch.stop], parts) if parts else ():
            yield code, self._pack(batch, [Grid(np.zeros(1, np.int64), cells)])

    def _converted(
        self, batch: range, side: int, moves: Sequence[Exit], lookup: Lookup, plane: Words | None
    ) -> Iterator[tuple[int, Runs]]:
        """Do the same for the pawns' conversions, in the landings of a plane if there is one."""
        if conversions := [move for move in moves if isinstance(move, Conversion)]:
            slices = self._own[batch.start : batch.stop]
            codes = landing_values(self.layout, slices, conversions, lookup, self._better)
            slots = self._halos[side].landings[batch.start : batch.stop]
            if plane is None:
                cells = np.empty((len(slots), self.layout.slice_words), np.uint64)
            else:
                cells = plane[slots.start : slots.stop]
            yield from self._sift_all(cells, slots, codes)

    def meetings(self, side: int, captures: Sequence[Exit]) -> Front:
        def lost(_men: str, _side: int, squares: Sequence[Ints]) -> Codes:
            return np.full(np.broadcast(*squares).shape, loss_in(0), np.uint16)

        parts = []
        for batch in self._batches(self._in_focus):
            grids = [self._meeting(batch, one)[0] for one in captures if isinstance(one, Capture)]
            parts.append(self._pack(batch, grids))
            parts += [runs for _, runs in self._converted(batch, side, captures, lost, None)]
        # Only a leading man's capture comes from another slice, and key men never meet.
        leading, keys = self.layout.leading, self.layout.ending.key_count
        linked = (one for one in captures if isinstance(one, Capture) and one.mover < leading)
        return Front(side, joined(parts), needs_ghosts=any(max(one) >= keys for one in linked))

    def exits(self, plane: Plane, moves: Sequence[Exit], lookup: Lookup) -> tuple[Exits, int]:
        decided: dict[int, list[Runs]] = defaultdict(list)
        for batch in self._batches(self._in_focus):
            for code, runs in itertools.chain(
                self._captured(batch, plane, moves, lookup),
                self._converted(batch, plane.side, moves, lookup, plane.data),
            ):
                decided[code].append(runs)
        codes = set().union(*self._world.allgather(set(decided)))
        exits = Exits(plane.side, {code: decided[code] for code in codes})
        return exits, plies_of(max(codes, default=DRAW)) or 0

    def carry(self, exits: Exits, code: int, stages: range, within: Plane, without: Plane) -> None:
        parts = exits.data.setdefault(code, [])
        for batch in self._batches(self.layout.in_stage(self._own, stages)):
            cells = within.data[batch.start : batch.stop] & ~without.data[batch.start : batch.stop]
            parts.append(self._placed(batch, cells))

    def union(self, first: Front, second: Front) -> Front:
        runs = joined([first.data, second.data])
        self.free(first, second)
        if (np.diff(runs.slots) < 0).any():
            order = np.argsort(runs.slots, kind="stable")
            _, entries = members(starts_of(runs.counts), order)
            runs = Runs(
                runs.slots[order], runs.counts[order], runs.words[entries], runs.bits[entries]
            )
        return Front(first.side, runs)

    def spread(self, front: Front, exits: Exits | None = None, code: int = 0) -> Front:
        joining = exits.data.pop(code, None) if exits else None
        if front.is_empty_everywhere and joining is None:
            return Front(front.side, NO_RUNS)
        if not front.needs_ghosts and joining is None:
            return Front(front.side, front.data)
        own = joined([front.data, *(joining or [])])
        del joining
        whole = self._exchanges[front.side].with_ghosts(own, self._renumbered)
        slots = self._halos[front.side].slots
        return Front(front.side, own if whole is own else self._checked(whole, slots))

    def _checked(self, runs: Runs, slots: int) -> Runs:
        """Make sure that one flipped bit cannot send a kernel outside its arrays."""
        if len(runs.slots) and (
            runs.slots.view(np.uint64).max() >= slots
            or runs.counts.sum() != len(runs.words)
            or runs.words.max() >= self.layout.slice_words
        ):
            raise FaultError("a set of positions was damaged in memory or between ranks")
        return runs

    def refresh(self, plane: Plane) -> None:
        self._exchanges[plane.side].refresh(plane.data)

    def count(self, fronts: Sequence[Front]) -> list[int | None]:
        own = [self._checked(front.data, len(self._own)) for front in fronts]
        totals = self._world.sum([n for runs in own for n in (self._weigh(runs), len(runs.slots))])
        counts = [cells if runs else None for cells, runs in totals.reshape(-1, 2).tolist()]
        for front, count in zip(fronts, counts, strict=True):
            front.is_empty_everywhere = count is None
        return counts

    def front(self, side: int, runs: Runs = NO_RUNS) -> Front:
        return Front(side, runs)

    def export(self, front: Front) -> Runs:
        return front.data

    def values(self, drawn: Plane, recall: Recall) -> Iterator[tuple[Ints, Codes]]:
        layout = self.layout
        for batch in self._batches():
            cells = drawn.data[batch.start : batch.stop].copy()
            self._keep_free(batch, cells)
            codes = self._paint(cells, batch, *recall(batch))
            tensor = codes.reshape(len(batch), *[layout.squares] * len(layout.inner))
            logical = tensor.transpose(0, *(1 + np.argsort(layout.inner)))
            yield self._own[batch.start : batch.stop], logical.reshape(len(batch), -1)

    def free(self, *sets: Plane | Front | Exits) -> None:
        for freed in sets:
            del freed.data
