"""Sparse bitsets: only the words that are not zero, with their places. They lie in main memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from hyperboard.runtime.arrays import Ints, Numbers, Words, starts_of
from hyperboard.runtime.errors import FaultError
from hyperboard.solver.compiled import kernels

ENTRY_BYTES = 12  # a word and its number


class Entries(NamedTuple):
    """Words, each with its address."""

    addresses: Ints
    bits: Words


NO_ENTRIES = Entries(np.zeros(0, np.int64), np.zeros(0, np.uint64))


class Runs(NamedTuple):
    """Words in the order of their addresses, as one run for each slice that has any."""

    slices: Ints  # [run]
    counts: Ints  # [run] -> how many of the following entries it has
    words: Numbers  # [entry] -> number of the word in its slice
    bits: Words  # [entry]

    def entries(self, slice_words: int) -> Entries:
        addresses = np.repeat(self.slices * slice_words, self.counts)
        addresses += self.words
        return Entries(addresses, self.bits)

    def check(self, slice_words: int) -> None:
        """Make sure that one flipped bit cannot send a kernel outside its arrays."""
        if not kernels.entries.is_sound(self.counts, self.words, slice_words):
            raise FaultError("a set of positions was damaged in memory")

    def only(self, slices: Ints) -> "Runs":
        """Return the runs of some slices, which must be in order. Check these first."""
        kept = slices[slices[:-1].searchsorted(self.slices)] == self.slices
        size = int(self.counts @ kept)
        part = Runs(
            self.slices[kept], self.counts[kept], np.empty(size, "u4"), np.empty(size, "u8")
        )
        kernels.entries.copy_runs(self.counts, self.words, self.bits, kept, part.words, part.bits)
        return part

    def split(self, firsts: Ints) -> Iterator[tuple[int, "Runs"]]:
        """Cut before each of some slices. Yield the parts, each with its first one's index."""
        cuts = np.append(self.slices.searchsorted(firsts), len(self.slices))
        starts = starts_of(self.counts)
        for index in (cuts[1:] != cuts[:-1]).nonzero()[0].tolist():
            runs = slice(cuts.item(index), cuts.item(index + 1))
            span = slice(starts.item(runs.start), starts.item(runs.stop))
            part = Runs(self.slices[runs], self.counts[runs], self.words[span], self.bits[span])
            yield index, part


def runs_of(entries: Entries, slice_words: int) -> Runs:
    """`entries` must be in order."""
    words = np.empty(len(entries.bits), np.uint32)
    slices, counts = kernels.entries.group(entries.addresses, slice_words, words)
    return Runs(slices, counts, words, entries.bits)


def runs_of_dense(slices: Ints, cells: Words) -> Runs:
    """`cells` is [slice, word]."""
    counts, words, bits = kernels.entries.collect(cells)
    return Runs(slices[counts > 0], counts[counts > 0], words, bits)


def in_order(parts: Sequence[Entries]) -> Entries:
    addresses, bits = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(addresses, kind="stable")
    return Entries(addresses[order], bits[order])


def _merged(kernel: Callable[..., int], first: Entries, second: Entries, most: int) -> Entries:
    addresses, bits = np.empty(most, np.int64), np.empty(most, np.uint64)
    size = kernel(*first, *second, addresses, bits)
    if 2 * size < most:  # let go of the room
        return Entries(addresses[:size].copy(), bits[:size].copy())
    return Entries(addresses[:size], bits[:size])


def united(parts: Sequence[Entries]) -> Entries:
    """Return the cells of several lists that are in order."""
    if len(parts := [one for one in parts if len(one.bits)]) < 2:
        return parts[0] if parts else NO_ENTRIES
    first, second = united(parts[: len(parts) // 2]), united(parts[len(parts) // 2 :])
    return _merged(kernels.entries.unite, first, second, len(first.bits) + len(second.bits))


def without(cells: Entries, others: Entries) -> Entries:
    """Return the cells that only the first of two such lists has."""
    if not (len(cells.bits) and len(others.bits)):
        return cells
    return _merged(kernels.entries.subtract, cells, others, len(cells.bits))


@dataclass(frozen=True)
class SparseBitset:
    """This rank's part of a set. It is a list of blocks, so that a union copies nothing."""

    side: int  # to move in its positions
    mover: int  # whose share it lies in
    blocks: list[Runs] = field(default_factory=list)
    is_empty: bool = False  # whether all ranks know that it is, so that none need tell another

    def size(self) -> int:
        """Count the entries."""
        return sum(len(runs.bits) for runs in self.blocks)

    def emptied(self) -> Self:
        """All ranks must do this together."""
        return type(self)(self.side, self.mover, [], True)

    def __or__(self, other: Self) -> Self:
        is_empty = self.is_empty and other.is_empty
        return type(self)(self.side, self.mover, self.blocks + other.blocks, is_empty)
