"""What the back ends that work in main memory share: their sets, batches and communication."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hyperboard.layouts.arrays import Codes, Ints, Words, starts_of
from hyperboard.layouts.layout import Layout, bitboards
from hyperboard.layouts.partition import Halo, Partition
from hyperboard.layouts.shifts import Shift
from hyperboard.layouts.values import DRAW, plies_of
from hyperboard.runtime.world import World
from hyperboard.solver.exchange import exchange_plane, exchange_runs
from hyperboard.solver.moves import Capture
from hyperboard.solver.primitives import NO_RUNS, Backend, Lookup, Recall, Runs, joined


@dataclass
class Plane:
    side: int
    data: Words  # [slot, word]


@dataclass
class Front:
    side: int
    data: Runs


@dataclass
class Exits:
    side: int
    data: dict[int, list[Runs]]  # by value


class HostBackend(Backend[Plane, Front, Exits]):
    def __init__(self, layout: Layout, world: World) -> None:
        self.layout, self._world = layout, world
        self._partition = Partition(layout, world.size)
        self._own = self._partition.owned(world.rank)
        self._weights = layout.ending.orbits.sizes[self._own // layout.slices_per_orbit]
        # The squares that the leading men take in each own slice, and the outer men in each word.
        self._leading = bitboards(layout.placements(self._own), len(self._own))
        self._outer = bitboards(layout.outer_squares(), layout.slice_words)
        self._halos: dict[int, Halo] = {}  # by the side to move in the ghosts

    @abstractmethod
    def _pack(self, batch: range, cells: Ints) -> Runs:
        """Return the set of these cells, which are bit numbers counted from the batch's start."""

    @abstractmethod
    def _include(self, plane: Words, runs: Runs) -> None:
        """Add runs to a plane."""

    @abstractmethod
    def _paint(self, drawn: Words, batch: range, runs: Runs, codes: Codes) -> Codes:
        """Return the values of a batch's cells, in memory order."""

    def _batches(self) -> Iterator[range]:
        size, step = len(self._own), self.layout.batch_slices
        return (range(start, min(start + step, size)) for start in range(0, size, step))

    def _free_cells(self, batch: range) -> Words:
        """Return the cells of a batch in which no two men share a square, as [slot, word]."""
        taken = self._leading[batch.start : batch.stop, None] | self._outer
        apart = np.bitwise_count(taken) == len(self.layout.ending.men) - 1
        return np.where(apart, ~taken & np.uint64(2**self.layout.squares - 1), np.uint64(0))

    def load(self, side: int, shifts: Sequence[Shift]) -> None:
        self._halos[1 - side] = self._partition.halo(self._world.rank, shifts)

    def placements(self, side: int) -> Plane:
        plane = np.zeros((self._halos[side].slots, self.layout.slice_words), np.uint64)
        for batch in self._batches():
            plane[batch.start : batch.stop] = self._free_cells(batch)
        return Plane(side, plane)

    def _meeting(self, batch: range, capture: Capture) -> tuple[Ints, list[Ints]]:
        """Return a capture's cells in a batch, as rows and each man's squares that broadcast."""
        slices = self._own[batch.start : batch.stop]
        rows = np.arange(len(slices))
        stays, follows = capture if capture.victim >= self.layout.leading else capture[::-1]
        if follows < self.layout.leading:
            placements = self.layout.placements(slices)
            rows = np.flatnonzero(placements[stays] == placements[follows])
        squares = self.layout.coordinates(slices[rows])
        squares[follows] = squares[stays]
        return rows.reshape(squares[0].shape), squares

    def meetings(self, side: int, captures: Sequence[Capture]) -> Front:
        parts = []
        for batch in self._batches():
            cells = [
                self.layout.bit_numbers(*self._meeting(batch, one)).ravel() for one in captures
            ]
            parts.append(self._pack(batch, np.concatenate(cells)))
        return Front(side, joined(parts))

    def exits(self, plane: Plane, captures: Sequence[Capture], lookup: Lookup) -> tuple[Exits, int]:
        men = self.layout.ending.men
        decided: dict[int, list[Runs]] = defaultdict(list)
        for batch in self._batches() if captures else ():
            cells, codes = [], []
            for capture in captures:
                rows, squares = self._meeting(batch, capture)
                cells.append(self.layout.bit_numbers(rows, squares).ravel())
                del squares[capture.victim]
                survivors = men[: capture.victim] + men[capture.victim + 1 :]
                codes.append(lookup(survivors, plane.side, squares).ravel())
            for code, alike in _by_value(np.concatenate(cells), np.concatenate(codes)):
                runs = self._pack(batch, alike)
                self._include(plane.data, runs)
                if code != DRAW:
                    decided[code].append(runs)
        deepest = max(self._world.allgather(max(decided, default=DRAW)))
        return Exits(plane.side, decided), plies_of(deepest) or 0

    def spread(self, front: Front, exits: Exits | None = None, code: int = 0) -> Front:
        own = joined([front.data, *(exits.data.pop(code, []) if exits else [])])
        halo = self._halos[front.side]
        ghosts = exchange_runs(self._world, halo, own) if halo.receives else NO_RUNS
        return Front(front.side, joined([own, ghosts]))

    def refresh(self, plane: Plane) -> None:
        exchange_plane(self._world, self._halos[plane.side], plane.data)

    def count(self, fronts: Sequence[Front]) -> list[int]:
        counts = []
        for slots, lengths, _, bits in (front.data for front in fronts):
            cells = np.add.reduceat(np.bitwise_count(bits), starts_of(lengths)[:-1], dtype=np.int64)
            counts.append(int(cells @ self._weights[slots]))
        return [int(total) for total in self._world.sum(counts)]

    def front(self, side: int, runs: Runs = NO_RUNS) -> Front:
        return Front(side, runs)

    def export(self, front: Front) -> Runs:
        return front.data

    def values(self, drawn: Plane, recall: Recall) -> Iterator[tuple[Ints, Codes]]:
        layout = self.layout
        for batch in self._batches():
            cells = drawn.data[batch.start : batch.stop] & self._free_cells(batch)
            codes = self._paint(cells, batch, *recall(batch))
            tensor = codes.reshape(len(batch), *[layout.squares] * len(layout.inner))
            logical = tensor.transpose(0, *(1 + np.argsort(layout.inner)))
            yield self._own[batch.start : batch.stop], logical.reshape(len(batch), -1)

    def free(self, *sets: Plane | Front | Exits) -> None:
        for freed in sets:
            del freed.data


def _by_value(cells: Ints, codes: Codes) -> Iterator[tuple[int, Ints]]:
    """Group the cells of legal positions by their value."""
    order = np.argsort(codes, kind="stable")
    starts = starts_of(np.bincount(codes))
    for code in np.flatnonzero(np.diff(starts)).tolist():
        if code >= DRAW:
            yield code, cells[order[starts[code] : starts[code + 1]]]
