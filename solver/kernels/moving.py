"""The kernel that finds predecessors, one slice at a time so that the slice stays in cache.

It follows the frontier. First it *pushes* the front's words back along every move, into a zeroed
slice. Then it lists the words that were hit, and *strikes* from that list whatever has a move
into the `unless` plane, the cheapest moves first. Inner men move alike forwards and backwards, so
one table of moves serves both.
"""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hyperboard.layouts.arrays import Ints, Words
from hyperboard.runtime.kernels import helper, kernel
from hyperboard.solver.kernels.bits import (
    ONE,
    ZERO,
    lowest_bit,
    nonzero,
    only_if,
    popcount,
    rotate,
)
from hyperboard.solver.kernels.tables import Geometry, Moves
from hyperboard.solver.primitives import Runs

Numbers: TypeAlias = NDArray[np.uint32]

BLOCK = 512  # entries that the packed man's moves are made for at a time


@helper
def _reflected(images: Words, word: np.uint64) -> np.uint64:
    image = ZERO
    for place in range(8):
        image |= images[np.uint64(256 * place) + (word >> np.uint64(8 * place) & np.uint64(255))]
    return image


@helper
def _move_packed(moves: Moves, origins: Words, empty: Words, reached: Words, size: int) -> None:
    """Make the packed man's moves in many words at once. A slide is a Kogge-Stone fill."""
    for entry in range(size):
        reached[entry] = 0
    for step in range(len(moves.rotations)):
        by, landings = moves.rotations[step], moves.landings[step]
        if moves.slides[step]:
            twice, four_times = by + by, by + by + by + by
            for entry in range(size):
                ray, free = origins[entry], empty[entry] & landings
                ray |= free & rotate(ray, by)
                free &= rotate(free, by)
                ray |= free & rotate(ray, twice)
                free &= rotate(free, twice)
                ray |= free & rotate(ray, four_times)
                reached[entry] |= rotate(ray, by) & landings
        else:
            for entry in range(size):
                reached[entry] |= rotate(origins[entry], by) & landings


@helper
def _push_packed(
    moves: Moves, outer: Words, leading: np.uint64, words: Numbers, bits: Words, hit: Words,
    spare: Words,
) -> None:  # fmt: skip
    empty, reached = spare[0], spare[1]
    for start in range(0, len(words), BLOCK):
        block = words[start : start + BLOCK]
        for entry in range(len(block)):
            empty[entry] = ~(leading | outer[block[entry]])
        _move_packed(moves, bits[start:], empty, reached, len(block))
        for entry in range(len(block)):
            hit[block[entry]] |= reached[entry]


@helper
def _push_outer(
    moves: Moves, outer: Words, leading: np.uint64, words: Numbers, bits: Words, hit: Words
) -> None:
    distances, paths_between = moves.distances, moves.between
    for man in range(len(moves.origins)):
        origins, first_path = moves.origins[man], moves.first_path[man]
        for entry in range(len(words)):
            word, cells = words[entry], bits[entry]
            taken, origin = leading | outer[word], np.uint64(origins[word])
            for path in range(first_path[origin], first_path[origin + ONE]):
                between = paths_between[path]
                hit[word + distances[path]] |= only_if(taken & between == 0, cells & ~between)


@helper
def _push_link(
    geometry: Geometry, symmetry: int, between: np.uint64, words: Numbers, bits: Words, hit: Words
) -> None:
    if symmetry == 0 and between == 0:
        for entry in range(len(words)):
            hit[words[entry]] |= bits[entry]
        return
    back, outer = geometry.inverse[symmetry], geometry.outer
    word_images, byte_images = geometry.word_images[back], geometry.byte_images[back]
    for entry in range(len(words)):
        word, cells = word_images[words[entry]], _reflected(byte_images, bits[entry])
        hit[word] |= only_if(between == 0 or outer[word] & between == 0, cells & ~between)


@helper
def _drain(
    geometry: Geometry, leading: np.uint64, hit: Words, within: Words, words: Numbers, bits: Words
) -> int:
    """List the positions that were hit and lie `within`, and leave `hit` zeroed."""
    size, outer = ZERO, geometry.outer
    for start in range(0, len(hit), 64):
        pending = nonzero(hit, start)
        while pending:
            word = np.uint64(start) + lowest_bit(pending)
            pending &= pending - ONE
            taken = leading | outer[word]
            cells = only_if(popcount(taken) == geometry.unpacked, hit[word] & within[word] & ~taken)
            hit[word] = 0
            words[size], bits[size] = word, cells
            size += np.uint64(cells != 0)
    return np.int64(size)


@helper
def _strike_packed(
    moves: Moves, outer: Words, leading: np.uint64, unless: Words, words: Numbers, bits: Words,
    spare: Words,
) -> int:  # fmt: skip
    empty, reached, targets = spare[0], spare[1], spare[2]
    size = ZERO
    for start in range(0, len(words), BLOCK):
        block, cells = words[start : start + BLOCK], bits[start : start + BLOCK]
        for entry in range(len(block)):
            empty[entry], targets[entry] = ~(leading | outer[block[entry]]), unless[block[entry]]
        _move_packed(moves, targets, empty, reached, len(block))
        for entry in range(len(block)):
            left = cells[entry] & ~reached[entry]
            words[size], bits[size] = block[entry], left
            size += np.uint64(left != 0)
    return np.int64(size)


@helper
def _strike_outer(
    moves: Moves, man: int, outer: Words, leading: np.uint64, unless: Words, words: Numbers,
    bits: Words,
) -> int:  # fmt: skip
    origins, first_path = moves.origins[man], moves.first_path[man]
    distances, paths_between = moves.distances, moves.between
    size = ZERO
    for entry in range(len(words)):
        word, left = words[entry], bits[entry]
        taken, origin = leading | outer[word], np.uint64(origins[word])
        for path in range(first_path[origin], first_path[origin + ONE]):
            between = paths_between[path]
            left &= ~only_if(taken & between == 0, unless[word + distances[path]] & ~between)
            if not left:
                break
        words[size], bits[size] = word, left
        size += np.uint64(left != 0)
    return np.int64(size)


@helper
def _strike_link(
    geometry: Geometry, symmetry: int, between: np.uint64, unless: Words, words: Numbers,
    bits: Words,
) -> int:  # fmt: skip
    size, outer = ZERO, geometry.outer
    word_images = geometry.word_images[symmetry]
    byte_images = geometry.byte_images[geometry.inverse[symmetry]]
    for entry in range(len(words)):
        word = words[entry]
        targets = _reflected(byte_images, unless[word_images[word]]) if symmetry else unless[word]
        left = bits[entry] & ~only_if(
            between == 0 or outer[word] & between == 0, targets & ~between
        )
        words[size], bits[size] = word, left
        size += np.uint64(left != 0)
    return np.int64(size)


@kernel
def find_predecessors(
    geometry: Geometry,
    moves: Moves,
    front: Runs,
    unmoved: bool,
    within: Annotated[Words, 2],
    unless: Annotated[Words, 2],
    hit: Words,
    counts: Ints,
    out_words: Numbers,
    out_bits: Words,
) -> int:
    """Write the result's entries and each own slot's count of them, and return the total.

    With `unmoved` the front's own placements are the candidates. `unless` may have no slots. `hit`
    is a zeroed slice, padded to a multiple of 64 words.
    """
    links, outer = moves.links, geometry.outer
    spare = np.empty((3, BLOCK), np.uint64)
    # Chain together the runs of each slot.
    stops = np.cumsum(front.counts)
    first_run = np.full(
        max(len(within), front.slots.max() + 1, links.target.max() + 1 if len(links.target) else 0),
        -1,
    )
    next_run = np.empty(len(stops), np.int64)
    for run in range(len(stops)):
        next_run[run] = first_run[front.slots[run]]
        first_run[front.slots[run]] = run

    total = 0
    for slot in range(len(counts)):
        leading, own_links = (
            geometry.leading[slot],
            range(moves.first_link[slot], moves.first_link[slot + 1]),
        )
        counts[slot] = 0
        run = first_run[slot]
        touched = run >= 0
        while run >= 0:
            words = front.words[stops[run] - front.counts[run] : stops[run]]
            bits = front.bits[stops[run] - front.counts[run] : stops[run]]
            if unmoved:
                _push_link(geometry, 0, ZERO, words, bits, hit)
            else:
                _push_outer(moves, outer, leading, words, bits, hit)
                if len(moves.rotations):
                    _push_packed(moves, outer, leading, words, bits, hit, spare)
            run = next_run[run]
        for link in own_links:
            run = -1 if unmoved else first_run[links.target[link]]
            while run >= 0:
                words = front.words[stops[run] - front.counts[run] : stops[run]]
                bits = front.bits[stops[run] - front.counts[run] : stops[run]]
                _push_link(geometry, links.symmetry[link], links.between[link], words, bits, hit)
                touched, run = True, next_run[run]
        if not touched:
            continue

        words, bits = out_words[total:], out_bits[total:]
        size = _drain(geometry, leading, hit, within[slot], words, bits)
        if len(unless):
            if len(moves.rotations):
                size = _strike_packed(
                    moves, outer, leading, unless[slot], words[:size], bits, spare
                )
            for link in own_links:
                symmetry, between = links.symmetry[link], links.between[link]
                target = unless[links.target[link]]
                size = _strike_link(geometry, symmetry, between, target, words[:size], bits)
            for man in range(len(moves.origins)):
                size = _strike_outer(moves, man, outer, leading, unless[slot], words[:size], bits)
        counts[slot] = size
        total += size
    return total
