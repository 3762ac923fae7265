"""The cells that stand for an exit, in a batch of slices, and the positions that it leads to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyperboard.game.men import FORWARD, side_of
from hyperboard.layouts.bitboards import WORD_BITS, bitboards
from hyperboard.layouts.layout import Layout
from hyperboard.runtime.arrays import Flags, Ints, Words
from hyperboard.solver.moves import Exit, PawnMove


class Grid(NamedTuple):
    """Cells of a batch, by the numbers of their bits: `length` from each start plus each offset."""

    starts: Ints
    offsets: Ints
    length: int


class Successors(NamedTuple):
    """Positions after an exit. The arrays broadcast to the order of its grid."""

    men: str
    squares: list[Ints]
    en_passant: Ints | int = -1
    conditions: Sequence[Flags] = ()  # that no man stands in a pawn's way


def _pawn_targets(layout: Layout, slices: Ints, move: PawnMove) -> tuple[Flags, Ints, Ints]:
    """Say in which slices a pawn's rank allows a move, where it ends, and where the victim is."""
    board, side = layout.ending.board, side_of(layout.ending.men[move.mover])
    origin = layout.placements(slices)[move.mover]
    target = prey = board.neighbours(move.east, move.ranks * FORWARD[side])[origin]
    ranks_left = board.advance(target, 1 - side)
    possible = (target >= 0) & ((ranks_left == 0) == bool(move.promotion))
    if move.ranks == 2:
        possible &= board.advance(origin, side) == 1
    if move.en_passant:
        passed = layout.ending.index.orbits.en_passant(layout.orbits(slices))
        possible &= (target == passed) & (ranks_left == 2)
        prey = target - FORWARD[side] * board.files
    return possible, target, prey


def cells_of(layout: Layout, slices: Ints, move: Exit) -> tuple[Grid, Successors] | None:
    """Return None if no slice allows the move. Leading axes must be the first ones."""
    men, leading, placements = list(layout.ending.men), layout.leading, layout.placements(slices)
    mover, victim, *_ = move
    possible, prey = np.ones(len(slices), bool), placements[mover] if mover in leading else None
    if isinstance(move, PawnMove):
        possible, target, prey = _pawn_targets(layout, slices, move)
    if victim in leading and prey is not None:
        possible &= placements[victim] == prey
    if not len(places := np.flatnonzero(possible)):
        return None
    squares, conditions = layout.coordinates(slices[places]), []
    passed: Ints | int = -1
    if isinstance(move, PawnMove):
        origin, arrival = squares[mover], target[places].reshape(squares[mover].shape)
        if move.ranks == 2:
            passed = (origin + arrival) // 2
        if move.ranks == 2 or move.en_passant:
            conditions = [one != (arrival if move.en_passant else passed) for one in squares]
        squares[mover], men[mover] = arrival, move.promotion or men[mover]
    if victim in layout.inner:
        squares[victim] = squares[mover]
    elif mover in layout.inner:
        squares[mover] = squares[victim or 0]
    grid = _grid(layout, places, squares)
    if victim is not None:
        del men[victim], squares[victim]
    return grid, Successors("".join(men), squares, passed, conditions)


def _grid(layout: Layout, places: Ints, squares: Sequence[Ints]) -> Grid:
    """Number the cells in which the inner men stand on `squares`."""
    starts, offsets = places * layout.slice_words * WORD_BITS, np.zeros(1, np.int64)
    is_whole_rows = (
        bool(layout.inner) and sum(one is squares[layout.packed] for one in squares) == 1
    )
    for axis in layout.outer if is_whole_rows else layout.inner:
        if squares[axis].size == len(squares[axis]):  # it varies with the slice alone
            starts = starts + squares[axis].ravel() * layout.stride_bits(axis)
        else:
            offsets = offsets + squares[axis] * layout.stride_bits(axis)
    offsets, length = offsets.ravel(), layout.row_cells if is_whole_rows else 1
    if length == layout.parts * WORD_BITS and len(offsets) == layout.slice_rows:
        offsets, length = offsets[:1], layout.slice_cells
    return Grid(starts, offsets, length)


def capture_cells(layout: Layout, slices: Ints, captures: Sequence[Exit]) -> Words:
    """Return as [slice, word] the cells that stand for some captures, whether legal or not."""
    board, squares = layout.ending.board, layout.coordinates(slices)
    cells = np.zeros((len(slices), *[layout.squares] * len(layout.outer), layout.parts), np.uint64)
    singles = bitboards([np.arange(board.squares)], board.squares, board)
    for move in captures:
        ours, theirs, possible = squares[move.mover], squares[move.victim or 0], np.array(True)
        if isinstance(move, PawnMove):
            allowed, _, prey = _pawn_targets(layout, slices, move)
            ours, possible = prey.reshape(ours.shape), allowed.reshape(ours.shape)
        if layout.packed in (move.mover, move.victim):
            cells |= singles[(theirs if move.mover == layout.packed else ours)[..., 0]] * possible
        elif (meet := (ours == theirs) & possible).any():
            cells |= meet * layout.whole_row
    return cells.reshape(len(slices), -1)
