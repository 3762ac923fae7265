"""A move as a shift along an axis, and what that means along a leading axis."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np

from hyperboard.game.board import Board
from hyperboard.game.men import PAWNS, Step
from hyperboard.layouts.bitboards import bitboards, parts_of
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
    """A man's moves on an empty board, ordered by their origin."""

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
    found.sort()
    origins, targets = np.array([path[:2] for path in found], np.int64).reshape(-1, 2).T
    sets = b"".join(between.to_bytes(8 * parts_of(board), "little") for *_, between in found)
    return Paths(origins, targets, np.frombuffer(sets, "<u8").reshape(-1, parts_of(board)).copy())


@lru_cache(256)
def _pawn_paths(board: Board, steps: tuple[Step, ...], backwards: bool) -> Paths:
    """A pawn's longer step starts on his second rank, and passes over a square."""
    origin, target, _ = paths_of(board, steps)
    double = abs(target - origin) > board.files
    possible = ~double | (board.advance(origin, any(step.north < 0 for step in steps)) == 1)
    between = bitboards([(origin + target) // 2], len(origin), board) * double[:, None]
    columns = (target, origin, between) if backwards else (origin, target, between)
    order = np.argsort(columns[0][possible], kind="stable")
    return Paths._make(column[possible][order] for column in columns)


def steps_along(axis: int, shifts: Sequence[Shift]) -> tuple[Step, ...]:
    return tuple(shift.step for shift in shifts if shift.axis == axis)


class Links(NamedTuple):
    """Moves along leading axes. Each leads from every cell of one slice into another slice."""

    row: Ints  # which of the slices asked about the move starts in
    target: Ints  # the slice that it ends in
    symmetry: Ints  # maps the position after the move to its cell in the target
    between: Annotated[Words, 2]  # the squares that must be empty, before the symmetry


def _links_along(layout: Layout, slices: Ints, axis: int, paths: Paths) -> Links:
    placements = layout.placements(slices)
    starts = np.searchsorted(paths.origin, np.arange(layout.squares + 1))
    row, path = members(starts, placements[axis])
    moved = [paths.target[path] if a == axis else at[row] for a, at in enumerate(placements)]
    between, passed = paths.between[path], None
    if layout.ending.men[axis] in PAWNS:
        passed = np.where(between.any(axis=1), (paths.origin + paths.target)[path] // 2, -1)
    target, symmetry = layout.locate(moved, passed)
    blockers = between & bitboards(placements, len(slices), layout.ending.board)[row]
    possible = (target >= 0) & ~blockers.any(axis=1)
    return Links(row[possible], target[possible], symmetry[possible], between[possible])


def joined_links(parts: Iterable[Links]) -> Links:
    return Links._make(np.concatenate(column) for column in zip(*parts, strict=True))


def links_from(layout: Layout, shifts: Sequence[Shift], slices: Ints) -> Links:
    """Return the moves that these shifts make along leading axes, out of these slices.

    A target in which two leading men share a square stands for a capture.
    """
    board, parts = layout.ending.board, []
    for axis, man in enumerate(layout.ending.men[: layout.leading]):
        steps = steps_along(axis, shifts)
        paths = _pawn_paths(board, steps, False) if man in PAWNS else paths_of(board, steps)
        parts.append(_links_along(layout, slices, axis, paths))
    return joined_links(parts)


def retractions_from(layout: Layout, shifts: Sequence[Shift], slices: Ints) -> Iterator[Links]:
    """Yield the pawns' moves into these slices, backwards. All other moves undo each other."""
    for axis in range(layout.ending.pawns):
        paths = _pawn_paths(layout.ending.board, steps_along(axis, shifts), True)
        yield _links_along(layout, slices, axis, paths)
