"""The kernel that finds predecessors, one slice at a time so that the slice stays in cache.

It follows the frontier. First it pushes the front's words back along every move, into a zeroed
slice. Then it lists the words that were hit, and strikes from that list whatever has a move into
the `unless` plane.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hyperboard.layouts.shifts import Links
from hyperboard.runtime.arrays import Ints, Numbers, Words
from hyperboard.runtime.kernels import helper, kernel
from hyperboard.solver.kernels import axes, wide
from hyperboard.solver.kernels.bits import (
    ONE,
    ZERO,
    intersect,
    lowest_bit,
    nonzero,
    only_if,
    popcount,
)
from hyperboard.solver.kernels.rows import free_cells
from hyperboard.solver.kernels.tables import Geometry, Moves
from hyperboard.solver.primitives import Runs


class _Room(NamedTuple):
    """Where the packed man's moves are made."""

    spare: Annotated[Words, 2]
    sheets: Annotated[Words, 3]


@helper
def _move_wide(
    geometry: Geometry, moves: Moves, leading: Words, words: Numbers, bits: Words, cells: Words,
    strikes: np.bool_, room: _Room,
) -> int:  # fmt: skip
    size = len(words)
    for man in range(len(moves.origins)):
        size = wide.move_outer(geometry, moves, man, leading, words[:size], bits, cells, strikes)
    if len(moves.rotations):
        size = wide.move_packed(
            geometry, moves, leading, words[:size], bits, cells, strikes, room.sheets, room.spare[0]
        )
    return size


@helper
def _push_inside(
    geometry: Geometry, moves: Moves, slot: int, words: Numbers, bits: Words, hit: Words,
    room: _Room,
) -> None:  # fmt: skip
    if not moves.compact:
        _move_wide(geometry, moves, geometry.leading[slot], words, bits, hit, np.False_, room)
        return
    leading, spare = geometry.leading[slot, 0], room.spare
    for man in range(len(moves.origins)):
        axes.push_upper(geometry, moves, man, leading, words, bits, hit, spare[0])
    if len(moves.ways):
        axes.push_along_line(geometry, moves.ways, leading, words, bits, hit)
    if len(moves.rotations):
        axes.push_packed(geometry, moves, leading, words, bits, hit, spare)


@helper
def _push_link(
    geometry: Geometry, links: Links, link: int, words: Numbers, bits: Words, hit: Words
) -> None:
    symmetry, between = links.symmetry[link], links.between[link]
    if len(between) == 1:
        axes.push_link(geometry, symmetry, between[0], words, bits, hit)
    else:
        leading = geometry.leading[links.row[link]]
        wide.push_link(geometry, symmetry, between, leading, words, bits, hit)


@helper
def _drain(
    geometry: Geometry, slot: int, hit: Words, within: Words, words: Numbers, bits: Words
) -> int:
    """List the positions that were hit and lie `within`, and leave `hit` zeroed."""
    size, outer, leading = ZERO, geometry.outer, geometry.leading[slot]
    unpacked, led = geometry.unpacked, leading[0]
    for start in range(0, len(outer), 64):
        pending = nonzero(hit, start)
        if popcount(pending) >= axes.CROWDED:
            pending = intersect(hit, within, start)
        while pending:
            word = np.uint64(start) + lowest_bit(pending)
            pending &= pending - ONE
            if len(leading) == 1:
                free = only_if(popcount(led | outer[word]) == unpacked, ~(led | outer[word]))
            else:
                free = free_cells(leading, outer, unpacked, word, np.uint64(geometry.parts[word]))
            cells = hit[word] & within[word] & free
            hit[word] = 0
            words[size], bits[size] = word, cells
            size += np.uint64(cells != 0)
    return int(np.int64(size))


@helper
def _strike_inside(
    geometry: Geometry, moves: Moves, slot: int, words: Numbers, bits: Words, unless: Words,
    room: _Room,
) -> int:  # fmt: skip
    if not moves.compact:
        parts = geometry.leading[slot]
        return _move_wide(geometry, moves, parts, words, bits, unless, np.True_, room)
    leading, spare, size = geometry.leading[slot, 0], room.spare, len(words)
    if len(moves.rotations):
        size = axes.strike_packed(geometry, moves, leading, words, bits, unless, spare)
    if len(moves.ways):
        size = axes.strike_along_line(geometry, moves.ways, leading, words[:size], bits, unless)
    for man in range(len(moves.origins)):
        size = axes.strike_upper(
            geometry, moves, man, leading, words[:size], bits, unless, spare[0]
        )
    return size


@helper
def _strike(
    geometry: Geometry, moves: Moves, slot: int, words: Numbers, bits: Words, unless: Words,
    room: _Room,
) -> int:  # fmt: skip
    """Strike along all axes: first inside the slice, which is in cache."""
    links, leading = moves.links, geometry.leading[slot]
    size = _strike_inside(geometry, moves, slot, words, bits, unless[geometry.homes[slot]], room)
    for link in range(moves.first_link[slot], moves.first_link[slot + 1]):
        symmetry, between = links.symmetry[link], links.between[link]
        there = unless[links.target[link]]
        if len(between) == 1:
            size = axes.strike_link(geometry, symmetry, between[0], words[:size], bits, there)
        else:
            size = wide.strike_link(geometry, symmetry, between, leading, words[:size], bits, there)
    return size


@kernel
def find_predecessors(
    geometry: Geometry,
    moves: Moves,
    front: Runs,
    front_slots: int,
    unmoved: bool,
    within: Annotated[Words, 2],
    unless: Annotated[Words, 2],
    hit: Words,
    slots: Ints,
    counts: Ints,
    out_words: Numbers,
    out_bits: Words,
) -> int:
    """Write the result's entries in these slots and each one's count, and return the total.

    With `unmoved` the front's own placements are the candidates. `unless` may have no slots. `hit`
    is a zeroed slice. It and the planes have room for a vector after their ends.
    """
    links, sheets = moves.links, (wide.SHEETS, len(geometry.whole_row), wide.BLOCK)
    room = _Room(np.empty((3, axes.BLOCK), np.uint64), np.empty(sheets, np.uint64))
    # Chain together the runs of each slot.
    starts = np.zeros(len(front.slots) + 1, np.int64)
    first_run, next_run = np.full(front_slots, -1), np.empty(len(front.slots), np.int64)
    for run, slot in enumerate(front.slots):
        starts[run + 1] = starts[run] + front.counts[run]
        next_run[run], first_run[slot] = first_run[slot], run

    total = 0
    for index, slot in enumerate(slots):
        run, counts[index] = first_run[slot if unmoved else geometry.homes[slot]], 0
        touched = run >= 0
        while run >= 0:
            entries = slice(starts[run], starts[run + 1])
            words, bits = front.words[entries], front.bits[entries]
            if unmoved:
                axes.push_link(geometry, np.int64(0), ZERO, words, bits, hit)
            else:
                _push_inside(geometry, moves, slot, words, bits, hit, room)
            run = next_run[run]
        for link in range(moves.first_link[slot], moves.first_link[slot + 1]):
            run = -1 if unmoved else first_run[links.target[link]]
            while run >= 0:
                entries = slice(starts[run], starts[run + 1])
                words, bits = front.words[entries], front.bits[entries]
                _push_link(geometry, links, link, words, bits, hit)
                touched, run = True, next_run[run]
        if touched:
            words, bits = out_words[total:], out_bits[total:]
            size = _drain(geometry, slot, hit, within[slot], words, bits)
            if len(unless):
                size = _strike(geometry, moves, slot, words[:size], bits, unless, room)
            counts[index] = size
            total += size
    return total
