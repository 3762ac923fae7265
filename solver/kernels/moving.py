"""The kernel that finds predecessors, one slice at a time so that the slice stays in cache.

It follows the frontier. First it pushes the front's words back along every move, into a zeroed
slice. Then it lists the words that were hit, and strikes from that list whatever has a move into
the `unless` plane.
"""

from typing import Annotated

import numpy as np

from hyperboard.layouts.arrays import Ints, Numbers, Words
from hyperboard.runtime.kernels import helper, kernel
from hyperboard.solver.kernels import axes
from hyperboard.solver.kernels.bits import (
    ONE,
    ZERO,
    intersect,
    lowest_bit,
    nonzero,
    only_if,
    popcount,
)
from hyperboard.solver.kernels.tables import Geometry, Moves
from hyperboard.solver.primitives import Runs


@helper
def _push_inside(
    geometry: Geometry,
    moves: Moves,
    slot: int,
    words: Numbers,
    bits: Words,
    hit: Words,
    spare: Words,
) -> None:
    leading = geometry.leading[slot]
    for man in range(len(moves.origins)):
        axes.push_upper(geometry, moves, man, leading, words, bits, hit, spare[0])
    if len(moves.ways):
        axes.push_along_line(geometry, moves.ways, leading, words, bits, hit)
    if len(moves.rotations):
        axes.push_packed(geometry, moves, leading, words, bits, hit, spare)


@helper
def _drain(
    geometry: Geometry, slot: int, hit: Words, within: Words, words: Numbers, bits: Words
) -> int:
    """List the positions that were hit and lie `within`, and leave `hit` zeroed."""
    size, outer, leading = ZERO, geometry.outer, geometry.leading[slot]
    for start in range(0, len(outer), 64):
        pending = nonzero(hit, start)
        if popcount(pending) >= axes.CROWDED:
            pending = intersect(hit, within, start)
        while pending:
            word = np.uint64(start) + lowest_bit(pending)
            pending &= pending - ONE
            taken = leading | outer[word]
            cells = only_if(popcount(taken) == geometry.unpacked, hit[word] & within[word] & ~taken)
            hit[word] = 0
            words[size], bits[size] = word, cells
            size += np.uint64(cells != 0)
    return int(np.int64(size))


@helper
def _strike(
    geometry: Geometry, moves: Moves, slot: int, words: Numbers, bits: Words, unless: Words,
    spare: Words,
) -> int:  # fmt: skip
    """Strike along all axes: first inside the slice, which is in cache."""
    leading, here = geometry.leading[slot], unless[geometry.homes[slot]]
    links, size = moves.links, len(words)
    if len(moves.rotations):
        size = axes.strike_packed(geometry, moves, leading, words, bits, here, spare)
    if len(moves.ways):
        size = axes.strike_along_line(geometry, moves.ways, leading, words[:size], bits, here)
    for man in range(len(moves.origins)):
        size = axes.strike_upper(geometry, moves, man, leading, words[:size], bits, here, spare[0])
    for link in range(moves.first_link[slot], moves.first_link[slot + 1]):
        symmetry, between = links.symmetry[link], links.between[link]
        there = unless[links.target[link]]
        size = axes.strike_link(geometry, symmetry, between, words[:size], bits, there)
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
    links, spare = moves.links, np.empty((3, axes.BLOCK), np.uint64)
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
                axes.push_link(geometry, 0, ZERO, words, bits, hit)
            else:
                _push_inside(geometry, moves, slot, words, bits, hit, spare)
            run = next_run[run]
        for link in range(moves.first_link[slot], moves.first_link[slot + 1]):
            run = -1 if unmoved else first_run[links.target[link]]
            while run >= 0:
                entries = slice(starts[run], starts[run + 1])
                words, bits = front.words[entries], front.bits[entries]
                symmetry, between = links.symmetry[link], links.between[link]
                axes.push_link(geometry, symmetry, between, words, bits, hit)
                touched, run = True, next_run[run]
        if touched:
            words, bits = out_words[total:], out_bits[total:]
            size = _drain(geometry, slot, hit, within[slot], words, bits)
            if len(unless):
                size = _strike(geometry, moves, slot, words[:size], bits, unless, spare)
            counts[index] = size
            total += size
    return total
