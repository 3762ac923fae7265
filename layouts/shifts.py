"""A move as a shift along an axis, and what that means along a leading axis."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from hyperboard.layouts.arrays import Ints, Words
from hyperboard.layouts.board import Board
from hyperboard.layouts.layout import Layout, bitboards
from hyperboard.layouts.men import Step


class Shift(NamedTuple):
    """One man's move in one direction, in all positions at once."""

    axis: int
    step: Step

    def __str__(self) -> str:
        east, north, slides = self.step
        parts = [(north, "north" if north > 0 else "south"), (east, "east" if east > 0 else "west")]
        way = "-".join(name if abs(by) == 1 else f"{abs(by)}{name}" for by, name in parts if by)
        return f"{'slide' if slides else 'shift'} axis {self.axis} {way}"


class Paths(NamedTuple):
    """A man's moves on an empty board, ordered by their origin."""

    origin: Ints
    target: Ints
    between: Words  # the squares that must be empty


@cache
def paths_of(board: Board, steps: tuple[Step, ...]) -> Paths:
    found = []
    for step in steps:
        following = board.neighbours(step.east, step.north).tolist()
        for origin in range(board.squares):
            target, between = following[origin], 0
            while target >= 0:
                found.append((origin, target, between))
                between |= 1 << target
                target = following[target] if step.slides else -1
    table = np.array(sorted(found), np.uint64).reshape(-1, 3)
    return Paths(table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2].copy())


def steps_along(axis: int, shifts: Sequence[Shift]) -> tuple[Step, ...]:
    return tuple(shift.step for shift in shifts if shift.axis == axis)


class Links(NamedTuple):
    """Moves along leading axes. Each leads from every cell of one slice into another slice."""

    row: Ints  # which of the slices asked about the move starts in
    target: Ints  # the slice that it ends in
    symmetry: Ints  # maps the position after the move to its cell in the target
    between: Words  # the squares that must be empty, before the symmetry


def _links_by_axis(layout: Layout, shifts: Sequence[Shift], slices: Ints) -> Iterator[Links]:
    placements = layout.placements(slices)
    occupied = bitboards(placements, len(slices))
    for axis in range(layout.leading):
        paths = paths_of(layout.ending.board, steps_along(axis, shifts))
        first = np.searchsorted(paths.origin, np.arange(layout.squares + 1))
        counts = np.diff(first)[placements[axis]]
        row = np.repeat(np.arange(len(slices)), counts)
        path = np.arange(len(row)) + (first[placements[axis]] - np.cumsum(counts) + counts)[row]
        moved = [paths.target[path] if a == axis else at[row] for a, at in enumerate(placements)]
        target, symmetry = layout.locate(moved)
        between = paths.between[path]
        possible = (target >= 0) & (between & occupied[row] == 0)
        yield Links(row[possible], target[possible], symmetry[possible], between[possible])


def links_from(layout: Layout, shifts: Sequence[Shift], slices: Ints) -> Links:
    """Return the moves that these shifts make along leading axes, out of these slices.

    A target in which two leading men share a square stands for a capture.
    """
    columns = zip(*_links_by_axis(layout, shifts, slices), strict=True)
    return Links._make(np.concatenate(column) for column in columns)
