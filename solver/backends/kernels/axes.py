"""Moves along each kind of axis, for a list of words of one slice, where a row is one word.

To *unmove* is to add the cells that moves come from, into the dense slice `hit`. To *refute* is to
take from the list the cells that have a move into the dense slice `unless`; it closes up the list
and returns its new length. Inner men move alike forwards and backwards, so one table serves both.
`leading` is the set of squares that the slice's leading men stand on.
"""

import numpy as np

from hyperboard.runtime.arrays import Numbers, Words
from hyperboard.runtime.kernels import helper, inline_helper
from hyperboard.runtime.vectors import (
    ONE,
    SIXTY_FOUR,
    ZERO,
    fan_in,
    fan_out,
    only_if,
    rotate,
)
from hyperboard.solver.backends.kernels.tables import Geometry, Moves

BLOCK = 512  # entries that the packed man's moves are made for at a time


@helper
def _reflected(images: Words, word: np.uint64) -> np.uint64:
    image = ZERO
    for place in range(8):
        image |= images[np.uint64(256 * place) + (word >> np.uint64(8 * place) & np.uint64(255))]
    return image


@inline_helper
def unmove_link(
    geometry: Geometry,
    symmetry: int | np.int64,
    between: np.uint64,
    words: Numbers,
    bits: Words,
    hit: Words,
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


@inline_helper
def close_up(words: Numbers, bits: Words) -> int:
    """Drop the empty entries. In a loop that misses the cache, this would make each load wait."""
    size = ZERO
    for entry in range(len(words)):
        words[size], bits[size] = words[entry], (cells := bits[entry])
        size += np.uint64(cells != 0)
    return int(np.int64(size))


@inline_helper
def refute_plain_link(words: Numbers, bits: Words, unless: Words) -> int:
    for entry in range(len(words)):
        bits[entry] &= ~unless[words[entry]]
    return close_up(words, bits)


@inline_helper
def refute_link(
    geometry: Geometry,
    symmetry: int,
    between: np.uint64,
    words: Numbers,
    bits: Words,
    unless: Words,
) -> int:
    size, outer = ZERO, geometry.outer
    word_images = geometry.word_images[symmetry]
    byte_images = geometry.byte_images[geometry.inverse[symmetry]]
    for entry in range(len(words)):
        word = words[entry]
        ends = _reflected(byte_images, unless[word_images[word]]) if symmetry else unless[word]
        left = bits[entry] & ~only_if(between == 0 or outer[word] & between == 0, ends & ~between)
        words[size], bits[size] = word, left
        size += np.uint64(left != 0)
    return int(np.int64(size))


@helper
def unmove_upper(
    geometry: Geometry, moves: Moves, man: int, leading: np.uint64, words: Numbers, bits: Words,
    hit: Words,
) -> None:  # fmt: skip
    origins, first_path = moves.origins[man], moves.first_path[man]
    for entry in range(len(words)):
        word, cells = words[entry], bits[entry]
        origin, taken = np.uint64(origins[word]), leading | geometry.outer[word]
        for path in range(first_path[origin], first_path[origin + ONE]):
            between = moves.between[path]
            hit[word + moves.distances[path]] |= only_if(taken & between == 0, cells & ~between)


@helper
def refute_upper(
    geometry: Geometry, moves: Moves, man: int, leading: np.uint64, words: Numbers, bits: Words,
    unless: Words,
) -> int:  # fmt: skip
    origins, first_path, size = moves.origins[man], moves.first_path[man], ZERO
    for entry in range(len(words)):
        word, left = words[entry], bits[entry]
        origin, taken = np.uint64(origins[word]), leading | geometry.outer[word]
        for path in range(first_path[origin], first_path[origin + ONE]):
            between = moves.between[path]
            left &= ~only_if(taken & between == 0, unless[word + moves.distances[path]] & ~between)
            if not left:
                break
        words[size], bits[size] = word, left
        size += np.uint64(left != 0)
    return int(np.int64(size))


@helper
def unmove_along_line(
    geometry: Geometry, ways: Words, leading: np.uint64, words: Numbers, bits: Words, hit: Words
) -> None:
    for entry in range(len(words)):
        word = np.uint64(words[entry])
        lane, taken = np.uint64(geometry.lanes[word]), leading | geometry.outer[word]
        fan_out(hit, word - lane, ways, lane * SIXTY_FOUR, taken, bits[entry])


@helper
def refute_along_line(
    geometry: Geometry, ways: Words, leading: np.uint64, words: Numbers, bits: Words, unless: Words
) -> int:
    size = ZERO
    for entry in range(len(words)):
        word = np.uint64(words[entry])
        lane, taken = np.uint64(geometry.lanes[word]), leading | geometry.outer[word]
        left = bits[entry] & ~fan_in(unless, word - lane, ways, lane * SIXTY_FOUR, taken)
        words[size], bits[size] = word, left
        size += np.uint64(left != 0)
    return int(np.int64(size))


@helper
def _move_packed(moves: Moves, origins: Words, empty: Words, reached: Words, size: int) -> None:
    """Make the packed man's moves in many words at once. A slide is a Kogge-Stone fill."""
    for entry in range(size):
        reached[entry] = 0
    for step in range(len(moves.rotations)):
        by, arrivals = moves.rotations[step], moves.arrivals[step, 0]
        if moves.slides[step]:
            twice, four_times = by + by, by + by + by + by
            for entry in range(size):
                ray, free = origins[entry], empty[entry] & arrivals
                ray |= free & rotate(ray, by)
                free &= rotate(free, by)
                ray |= free & rotate(ray, twice)
                free &= rotate(free, twice)
                ray |= free & rotate(ray, four_times)
                reached[entry] |= rotate(ray, by) & arrivals
        else:
            for entry in range(size):
                reached[entry] |= rotate(origins[entry], by) & arrivals


@helper
def unmove_packed(
    geometry: Geometry, moves: Moves, leading: np.uint64, words: Numbers, bits: Words, hit: Words,
    spare: Words,
) -> None:  # fmt: skip
    empty, reached = spare[0], spare[1]
    for start in range(0, len(words), BLOCK):
        block = words[start : start + BLOCK]
        for entry in range(len(block)):
            empty[entry] = ~(leading | geometry.outer[block[entry]])
        _move_packed(moves, bits[start:], empty, reached, len(block))
        for entry in range(len(block)):
            hit[block[entry]] |= reached[entry]


@helper
def refute_packed(
    geometry: Geometry, moves: Moves, leading: np.uint64, words: Numbers, bits: Words,
    unless: Words, spare: Words,
) -> int:  # fmt: skip
    empty, reached, ends = spare[0], spare[1], spare[2]
    size = ZERO
    for start in range(0, len(words), BLOCK):
        block, cells = words[start : start + BLOCK], bits[start : start + BLOCK]
        for entry in range(len(block)):
            empty[entry] = ~(leading | geometry.outer[block[entry]])
            ends[entry] = unless[block[entry]]
        _move_packed(moves, ends, empty, reached, len(block))
        for entry in range(len(block)):
            left = cells[entry] & ~reached[entry]
            words[size], bits[size] = block[entry], left
            size += np.uint64(left != 0)
    return int(np.int64(size))
