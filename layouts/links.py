"""A move as a shift along an axis, and what that means along a leading axis."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np

from hyperboard.game.board import Board
from hyperboard.game.men import Step
from hyperboard.layouts.bitboards import parts_of
from hyperboard.layouts.layout import Layout
from hyperboard.runtime.arrays import Ints, Words, members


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
    """A man's moves on an empty board, ordered by their origin, the shortest first."""

    origin: Ints
    target: Ints
    between: Annotated[Words, 2]  # the squares that must be empty


@lru_cache(256)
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
    found.sort(key=lambda path: (path[0], path[2].bit_count()))
    origins, targets = np.array([path[:2] for path in found], np.int64).reshape(-1, 2).T
    sets = b"".join(between.to_bytes(8 * parts_of(board), "little") for *_, between in found)
    return Paths(origins, targets, np.frombuffer(sets, "<u8").reshape(-1, parts_of(board)).copy())


def steps_along(axis: int, shifts: Sequence[Shift]) -> tuple[Step, ...]:
    return tuple(shift.step for shift in shifts if shift.axis == axis)


class Links(NamedTuple):
    """Moves along leading axes. Each leads from every cell of one slice into another slice."""

    origin: Ints  # which of the slices asked about the move starts in
    target: Ints  # the slice that it ends in
    symmetry: Ints  # maps the position after the move to its cell in the target
    between: Annotated[Words, 2]  # the squares that must be empty, before the symmetry


def joined_links(parts: Iterable[Links]) -> Links:
    return Links._make(np.concatenate(column) for column in zip(*parts, strict=True))


def links_from(layout: Layout, shifts: Sequence[Shift], slices: Ints) -> Links:
    """Return the moves that these shifts make along leading axes, out of these slices.

    A target in which two leading men share a square stands for a capture.
    """
    placements, taken, parts = layout.placements(slices), layout.leading_men(slices), []
    for place, axis in enumerate(layout.leading):
        paths = paths_of(layout.ending.board, steps_along(axis, shifts))
        starts = np.searchsorted(paths.origin, np.arange(layout.squares + 1))
        origin, path = members(starts, placements[place])
        moved = placements[:, origin]
        moved[place] = paths.target[path]
        links = Links(origin, *layout.locate(list(moved)), paths.between[path])
        possible = (links.target >= 0) & ~(links.between & taken[origin]).any(axis=1)
        parts.append(Links._make(column[possible] for column in links))
    return joined_links(parts)
