"""The kernel that finds predecessors, one slice at a time so that the slice stays in cache.

It follows the frontier. First it unmoves the frontier's words along every move, into a zeroed
slice. Then it lists the words that were hit, and refutes whatever has a move into `unless`.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hyperboard.layouts.links import Links
from hyperboard.runtime.arrays import Ints, Numbers, Words
from hyperboard.runtime.kernels import helper, kernel
from hyperboard.runtime.vectors import (
    ONE,
    ZERO,
    array_at,
    intersect,
    lowest_bit,
    nonzero,
    only_if,
    popcount,
)
from hyperboard.solver.backends.kernels import axes, wide
from hyperboard.solver.backends.kernels.sets import free_cells
from hyperboard.solver.backends.kernels.tables import Frontier, Geometry, Moves

# Which positions are the candidates: the frontier's predecessors, the frontier's own, or all.
UNMOVED, GIVEN, ALL = range(3)


class _Room(NamedTuple):
    """Where the packed man's moves are made."""

    spare: Annotated[Words, 2]
    sheets: Annotated[Words, 3]


@helper
def _move_wide(
    geometry: Geometry, moves: Moves, leading: Words, words: Numbers, bits: Words, cells: Words,
    refutes: np.bool_, room: _Room,
) -> int:  # fmt: skip
    size = len(words)
    for man in range(len(moves.origins)):
        size = wide.move_outer(geometry, moves, man, leading, words[:size], bits, cells, refutes)
    if len(moves.rotations):
        size = wide.move_packed(
            geometry, moves, leading, words[:size], bits, cells, refutes, room.sheets, room.spare[0]
        )
    return size


@helper
def _unmove_inside(
    geometry: Geometry, moves: Moves, slot: int, words: Numbers, bits: Words, hit: Words,
    room: _Room,
) -> None:  # fmt: skip
    if not moves.compact:
        _move_wide(geometry, moves, geometry.leading[slot], words, bits, hit, np.False_, room)
        return
    leading, spare = geometry.leading[slot, 0], room.spare
    for man in range(len(moves.origins)):
        axes.unmove_upper(geometry, moves, man, leading, words, bits, hit, spare[0])
    if len(moves.ways):
        axes.unmove_along_line(geometry, moves.ways, leading, words, bits, hit)
    if len(moves.rotations):
        axes.unmove_packed(geometry, moves, leading, words, bits, hit, spare)


@helper
def _unmove_link(
    geometry: Geometry, links: Links, link: int, words: Numbers, bits: Words, hit: Words
) -> None:
    symmetry, between = links.symmetry[link], links.between[link]
    if len(between) == 1:
        axes.unmove_link(geometry, symmetry, between[0], words, bits, hit)
    else:
        leading = geometry.leading[links.origin[link]]
        wide.unmove_link(geometry, symmetry, between, leading, words, bits, hit)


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
def _refute_inside(
    geometry: Geometry, moves: Moves, slot: int, words: Numbers, bits: Words, unless: Words,
    room: _Room,
) -> int:  # fmt: skip
    if not moves.compact:
        parts = geometry.leading[slot]
        return _move_wide(geometry, moves, parts, words, bits, unless, np.True_, room)
    leading, spare, size = geometry.leading[slot, 0], room.spare, len(words)
    if len(moves.rotations):
        size = axes.refute_packed(geometry, moves, leading, words, bits, unless, spare)
    if len(moves.ways):
        size = axes.refute_along_line(geometry, moves.ways, leading, words[:size], bits, unless)
    for man in range(len(moves.origins)):
        size = axes.refute_upper(
            geometry, moves, man, leading, words[:size], bits, unless, spare[0]
        )
    return size


@helper
def _refute(
    geometry: Geometry, moves: Moves, slot: int, words: Numbers, bits: Words, unless: Words,
    room: _Room,
) -> int:  # fmt: skip
    """Refute along all axes: first inside the slice, which is in cache."""
    links, leading = moves.links, geometry.leading[slot]
    size = _refute_inside(geometry, moves, slot, words, bits, unless[geometry.bases[slot]], room)
    for link in range(moves.first_link[slot], moves.first_link[slot + 1]):
        symmetry, between = links.symmetry[link], links.between[link]
        there = unless[links.target[link]]
        if len(between) == 1:
            size = axes.refute_link(geometry, symmetry, between[0], words[:size], bits, there)
        else:
            size = wide.refute_link(geometry, symmetry, between, leading, words[:size], bits, there)
    return size


@helper
def _scatter(frontier: Frontier, run: int, cells: Words) -> None:
    words = array_at(frontier.words[run], frontier.counts[run], np.uint32)
    bits = array_at(frontier.bits[run], frontier.counts[run], np.uint64)
    for entry in range(len(words)):
        cells[words[entry]] |= bits[entry]


@helper
def _unmove(
    geometry: Geometry, moves: Moves, slot: int, frontier: Frontier, hit: Words, room: _Room
) -> bool:
    """Unmove along all axes, and say whether there was anything to unmove."""
    first_run, base = frontier.first_run, geometry.bases[slot]
    touched = first_run[base] < first_run[base + 1]
    for run in range(first_run[base], first_run[base + 1]):
        words = array_at(frontier.words[run], frontier.counts[run], np.uint32)
        bits = array_at(frontier.bits[run], frontier.counts[run], np.uint64)
        _unmove_inside(geometry, moves, slot, words, bits, hit, room)
    for link in range(moves.first_link[slot], moves.first_link[slot + 1]):
        target = moves.links.target[link]
        for run in range(first_run[target], first_run[target + 1]):
            words = array_at(frontier.words[run], frontier.counts[run], np.uint32)
            bits = array_at(frontier.bits[run], frontier.counts[run], np.uint64)
            _unmove_link(geometry, moves.links, link, words, bits, hit)
            touched = True
    return bool(touched)


@kernel
def find(
    geometry: Geometry, moves: Moves, frontier: Frontier, candidates: int,
    within: Annotated[Words, 2], unless: Annotated[Words, 2], slices: Annotated[Words, 2],
    first: int, counts: Ints, out_words: Numbers, out_bits: Words,
) -> tuple[int, int]:  # fmt: skip
    """Write the result's entries and each slot's count, from a first slot until the room is full.

    Returns the next slot and the number of entries. `unless` may have no slots. `slices` are zeroed
    room. They and the bitsets have space for a vector after their ends.
    """
    sheets = (wide.SHEETS, len(geometry.whole_row), wide.BLOCK)
    room = _Room(np.empty((3, axes.BLOCK), np.uint64), np.empty(sheets, np.uint64))
    hit, slice_words, total = slices[0], within.shape[1], 0
    for slot in range(first, len(counts)):
        if total + slice_words >= len(out_words):
            return slot, total
        if candidates == ALL:
            for word in range(slice_words):
                hit[word] = within[slot, word]
        elif candidates == GIVEN:
            for run in range(frontier.first_run[slot], frontier.first_run[slot + 1]):
                _scatter(frontier, run, hit)
        elif not _unmove(geometry, moves, slot, frontier, hit, room):
            continue
        words, bits = out_words[total:], out_bits[total:]
        size = _drain(geometry, slot, hit, within[slot], words, bits)
        if len(unless):
            size = _refute(geometry, moves, slot, words[:size], bits, unless, room)
        counts[slot] = size
        total += size
    return len(counts), total
