"""What a back end implements: operations on the bits of one rank. None of them communicates.

Every set has a side to move, and lies in the share of one side's moves, the `mover`. A *bitset* is
dense, belongs to the back end, and can be changed. A *sparse* one cannot.
"""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from hyperboard.runtime.arrays import Words

Bitset = TypeVar("Bitset")
Sparse = TypeVar("Sparse")


class Backend(ABC, Generic[Bitset, Sparse]):
    """It is made from a rank's two shares. Sets are freed when nothing refers to them."""

    @abstractmethod
    def blank(self, side: int, mover: int) -> Bitset:
        """Return a bitset without cells. It has ghosts if it is what the mover's moves lead to."""

    @abstractmethod
    def placements(self, side: int, mover: int) -> Bitset:
        """Return the cells in which no two men share a square, likewise."""

    @abstractmethod
    def copy(self, bitset: Bitset, into: Bitset | None = None) -> Bitset:
        """Return a copy, which is new or takes the place of an earlier one's cells."""

    @abstractmethod
    def include(self, bitset: Bitset, cells: Sparse) -> None:
        """Add cells to a bitset."""

    @abstractmethod
    def exclude(self, bitset: Bitset, cells: Sparse) -> None:
        """Take cells out of a bitset."""

    @abstractmethod
    def take(self, bitset: Bitset, cells: Sparse) -> Sparse:
        """Do the same with own positions, and return those that it had."""

    @abstractmethod
    def predecessors(
        self, frontier: Sparse, within: Bitset, unless: Bitset | None = None
    ) -> Sparse:
        """Return the own positions `within` with a move into `frontier` and none into `unless`."""

    @abstractmethod
    def without_moves(self, within: Bitset, legal: Bitset, in_check: bool | None = None) -> Sparse:
        """Return the own positions `within` that have no move into `legal`.

        `in_check` keeps those whose own cell is missing from `legal`, or if false the others.
        """

    @abstractmethod
    def positions(self, bitset: Bitset, slots: slice) -> Words:
        """Return a copy of some own slots as [slot, word], without the cells that are captures."""
