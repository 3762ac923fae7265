"""Y's interface: the few operations on sets of cells that the fixpoint is written in.

Every set belongs to one side to move, and is opaque to its user. A *plane* is dense and can be
changed. A *front* is sparse and cannot. *Exits* are the won and lost cells that the fixpoint is
given, kept by value: captures, conversions, and the results of earlier stages. Each rank holds its
own slices of a set, and of some sets the ghost slices too.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from hyperboard.layouts.layout import Layout
from hyperboard.layouts.shifts import Shift
from hyperboard.runtime.arrays import Array, Codes, Ints, Numbers, Words
from hyperboard.solver.moves import Exit

Plane = TypeVar("Plane")
Front = TypeVar("Front")
Exits = TypeVar("Exits")


class Runs(NamedTuple):
    """The words of a set that are not zero, as runs that each lie in one slot."""

    slots: Ints  # [run]
    counts: Ints  # [run] -> how many of the following entries it has
    words: Numbers  # [entry] -> number of the word in its slice
    bits: Words  # [entry]

    @property
    def columns(self) -> tuple[Array, ...]:
        return self.slots, self.counts, self.words, self.bits


class Grid(NamedTuple):
    """Cells in a stack of slices, by the numbers of their bits: each start plus each offset."""

    starts: Ints
    offsets: Ints


NO_RUNS = Runs._make(np.zeros(0, kind) for kind in ("i8", "i8", "u4", "u8"))
ENTRY_BYTES = NO_RUNS.words.itemsize + NO_RUNS.bits.itemsize


def joined(parts: Sequence[Runs]) -> Runs:
    """Return the union."""
    filled = [part for part in parts if len(part.slots)] or [NO_RUNS]
    if len(filled) == 1:
        return filled[0]
    return Runs._make(np.concatenate(column) for column in zip(*filled, strict=True))


# Given men as FEN letters, the side to move and each man's squares, returns the positions' values.
Lookup: TypeAlias = Callable[[str, int, Sequence[Ints]], Codes]

# Given some slots, returns all that was decided in them, and each run's value.
Recall: TypeAlias = Callable[[range], tuple[Runs, Codes]]


class Backend(ABC, Generic[Plane, Front, Exits]):
    """All ranks make the same calls in the same order. Those marked collective communicate."""

    layout: Layout

    @abstractmethod
    def load(self, side: int, shifts: Sequence[Shift]) -> None:
        """Learn a side's moves. Both sides are loaded before any other call."""

    @abstractmethod
    def placements(self, side: int) -> Plane:
        """Return the cells in which no two men share a square."""

    @abstractmethod
    def blank(self, side: int) -> Plane:
        """Return a plane without cells."""

    @abstractmethod
    def focus(self, stage: range) -> None:
        """Look for positions, from now on, only where the pawns have advanced this far."""

    @abstractmethod
    def meetings(self, side: int, captures: Sequence[Exit]) -> Front:
        """Return the cells that stand for these captures."""

    @abstractmethod
    def positions(self, plane: Plane) -> Front:
        """Return the placements in a plane."""

    @abstractmethod
    def exits(self, plane: Plane, moves: Sequence[Exit], lookup: Lookup) -> tuple[Exits, int]:
        """Add to a plane the cells that stand for these moves, where they are legal. Collective.

        Returns those that are won or lost, and the most plies that one of them takes.
        """

    @abstractmethod
    def carry(self, exits: Exits, code: int, stages: range, within: Plane, without: Plane) -> None:
        """Add to the exits of a value the placements of some stages in one plane, not the other."""

    @abstractmethod
    def predecessors(self, front: Front, within: Plane, unless: Plane | None = None) -> Front:
        """Return the positions `within` that have a move into `front` and none into `unless`.

        `front` must come from `spread`, and `unless` must have its ghosts up to date.
        """

    @abstractmethod
    def cornered(self, front: Front, within: Plane, unless: Plane) -> Front:
        """Return the placements of `front` that are `within` and have no move into `unless`."""

    @abstractmethod
    def union(self, first: Front, second: Front) -> Front:
        """Join two fronts that have no ghosts and no cell in common, and free them."""

    @abstractmethod
    def exclude(self, plane: Plane, front: Front) -> None:
        """Take a front out of a plane. That covers the ghosts if the front came from `spread`."""

    @abstractmethod
    def spread(self, front: Front, exits: Exits | None = None, code: int = 0) -> Front:
        """Return a front together with the exits of one value, and with its ghosts. Collective."""

    @abstractmethod
    def refresh(self, plane: Plane) -> None:
        """Bring a plane's ghosts up to date. Collective."""

    @abstractmethod
    def count(self, fronts: Sequence[Front]) -> list[int | None]:
        """Count each front's positions on all ranks, and their reflections too. Collective.

        An empty front gives None. Positions with an en passant square are not counted.
        """

    @abstractmethod
    def front(self, side: int, runs: Runs = NO_RUNS) -> Front:
        """Make a front of what `export` returned, or an empty one."""

    @abstractmethod
    def export(self, front: Front) -> Runs:
        """Return this rank's part of a front that has no ghosts, in the order of its slots."""

    @abstractmethod
    def values(self, drawn: Plane, recall: Recall) -> Iterator[tuple[Ints, Codes]]:
        """Yield this rank's slices in batches: their numbers, and their values as [slice, cell].

        Positions of `drawn` that `recall` does not name are draws. Cells come in logical order,
        in an array that the next batch may overwrite.
        """

    @abstractmethod
    def free(self, *sets: Plane | Front | Exits) -> None:
        """Release sets that will not be used again."""
