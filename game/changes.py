"""How values under the fifty-move rule change as the half-move clock runs.

A table holds each position's value with the clock at 0. As a rule that value lasts as long as its
plies fit in the clock, and is then a draw. Where a capture or a pawn move makes it otherwise, the
position has *changes*. Each says from which clock on it has which value, and the last is a draw.

A change is one number: from the top, its cell, its clock and its code. Changes are listed in
order, and their cells count from the first of those that they go with.
"""

import numpy as np

from hyperboard.game.values import DRAW, loss_in
from hyperboard.runtime.arrays import Codes, Ints

CLOCK_SHIFT, CELL_SHIFT = 16, 24
NO_CHANGES = np.zeros(0, np.int64)


def joined(cells: Ints, clocks: Ints, codes: Ints) -> Ints:
    return cells << CELL_SHIFT | clocks << CLOCK_SHIFT | codes


def parts_of(changes: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the cells, the clocks and the codes."""
    return changes >> CELL_SHIFT, changes >> CLOCK_SHIFT & 0xFF, changes & 0xFFFF


def moved(changes: Ints, cells: int) -> Ints:
    return changes + (cells << CELL_SHIFT)


def between(changes: Ints, first: int, end: int) -> Ints:
    """Return the changes of some consecutive cells."""
    start, stop = changes.searchsorted([first << CELL_SHIFT, end << CELL_SHIFT])
    return moved(changes[start:stop], -first)


def cut(changes: Ints, cells: int, count: int) -> list[Ints]:
    """Return those of each of some parts, which have so many cells."""
    ends = changes.searchsorted(np.arange(count + 1) * cells << CELL_SHIFT).tolist()
    return [moved(changes[ends[n] : ends[n + 1]], -n * cells) for n in range(count)]


def at_clock(codes: Codes, changes: Ints, clock: int, clock_plies: int) -> Codes:
    """Return some cells' values at a clock, given those at 0 and the plies that the rule allows."""
    cells, clocks, later = parts_of(changes)
    found = np.where(codes < loss_in(max(clock_plies - clock, 0) + 1), codes, np.uint16(DRAW))
    found[cells] = codes[cells]
    is_due = clocks <= clock
    is_due[:-1] &= ~(is_due[1:] & (cells[1:] == cells[:-1]))
    found[cells[is_due]] = later[is_due]
    return found


def values_before(codes: Codes, changes: Ints) -> Ints:
    """Return the value that each change ends."""
    cells, _, later = parts_of(changes)
    return np.where(np.diff(cells, prepend=-1) > 0, codes[cells], np.roll(later, 1))


def picked(changes: Ints, cells: Ints, places: Ints) -> Ints:
    """Return the changes of some cells, each as those of its place in another list."""
    starts, ends = (changes.searchsorted(one << CELL_SHIFT) for one in (cells, cells + 1))
    counts = ends - starts
    chosen = np.repeat(ends - counts.cumsum(), counts) + np.arange(counts.sum())
    found: Ints = changes[chosen] + np.repeat(places - cells << CELL_SHIFT, counts)
    return found
