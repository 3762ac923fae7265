"""Unmoving and refuting, as in `axes`, where a row may be several words and a slide of any length.

A set of squares is then an array of parts, and a line too long for a vector.
"""

import numpy as np

from hyperboard.runtime.arrays import Numbers, Words
from hyperboard.runtime.kernels import helper
from hyperboard.runtime.vectors import ONE, SIXTY_FOUR, ZERO, lowest_bit, only_if
from hyperboard.solver.backends.kernels.tables import Geometry, Moves

BLOCK = 128  # rows that the packed man's moves are made for at a time
ORIGINS, EMPTY, REACHED, RAY, NEXT_RAY = range(SHEETS := 5)  # each is [part, row of the block]


@helper
def _passable(
    geometry: Geometry, leading: Words, word: np.uint64, sets: Words, start: np.uint64
) -> np.uint64:
    """Return the cells of a word in which nobody stands on the set that starts in `sets`."""
    part, blockers = np.uint64(geometry.parts[word]), ZERO
    for other in range(np.uint64(len(leading))):
        blockers |= (leading[other] | geometry.outer[word - part + other]) & sets[start + other]
    return only_if(blockers == 0, ~sets[start + part])


@helper
def _is_empty(squares: Words) -> bool:
    union = ZERO
    for part in range(len(squares)):
        union |= squares[part]
    return bool(union == 0)


@helper
def unmove_link(
    geometry: Geometry, symmetry: int, between: Words, leading: Words, words: Numbers, bits: Words,
    hit: Words,
) -> None:  # fmt: skip
    back, leaps = geometry.inverse[symmetry], _is_empty(between)
    if symmetry == 0:
        for entry in range(len(words)):
            word = np.uint64(words[entry])
            passable = ~ZERO if leaps else _passable(geometry, leading, word, between, ZERO)
            hit[word] |= bits[entry] & passable
        return
    word_images, bit_images = geometry.word_images[back], geometry.bit_images[back]
    for entry in range(len(words)):
        row, cells = np.uint64(word_images[words[entry]]), bits[entry]
        first = geometry.parts[words[entry]] * SIXTY_FOUR
        while cells:
            square = bit_images[first + lowest_bit(cells)]
            word, cells = row + square // SIXTY_FOUR, cells & cells - ONE
            passable = ~ZERO if leaps else _passable(geometry, leading, word, between, ZERO)
            hit[word] |= ONE << square % SIXTY_FOUR & passable


@helper
def refute_link(
    geometry: Geometry, symmetry: int, between: Words, leading: Words, words: Numbers, bits: Words,
    unless: Words,
) -> int:  # fmt: skip
    size, leaps = ZERO, _is_empty(between)
    word_images, bit_images = geometry.word_images[symmetry], geometry.bit_images[symmetry]
    for entry in range(len(words)):
        word, left = np.uint64(words[entry]), bits[entry]
        movable = left if leaps else left & _passable(geometry, leading, word, between, ZERO)
        if symmetry == 0:
            left &= ~(movable & unless[word])
        while symmetry and movable:
            bit, movable = lowest_bit(movable), movable & movable - ONE
            square = bit_images[geometry.parts[word] * SIXTY_FOUR + bit]
            ends = unless[word_images[word] + square // SIXTY_FOUR]
            left &= ~((ends >> square % SIXTY_FOUR & ONE) << bit)
        words[size], bits[size] = word, left
        size += np.uint64(left != 0)
    return int(np.int64(size))


@helper
def move_outer(
    geometry: Geometry, moves: Moves, man: int, leading: Words, words: Numbers, bits: Words,
    cells: Words, refutes: np.bool_,
) -> int:  # fmt: skip
    """Unmove into the slice `cells`, or refute what has a move into it."""
    origins, first_path, leaps = moves.origins[man], moves.first_path[man], moves.only_leaps[man]
    size, parts = ZERO, np.uint64(len(leading))
    for entry in range(len(words)):
        word, left = np.uint64(words[entry]), bits[entry]
        origin = np.uint64(origins[word])
        for path in range(first_path[origin], first_path[origin + ONE]):
            movable, target = left, word + moves.distances[path]
            if not leaps:
                movable &= _passable(geometry, leading, word, moves.between, path * parts)
            if not refutes:
                cells[target] |= movable
            elif not (left := left & ~(movable & cells[target])):
                break
        if refutes:
            words[size], bits[size] = word, left
        size += np.uint64(left != 0)
    return int(np.int64(size))


@helper
def _step(moves: Moves, step: int, sheets: Words, source: int, target: int, rows: int) -> bool:
    """Make one step from a sheet's squares, and say whether a slide could go on."""
    parts, going = moves.arrivals.shape[1], ZERO
    whole, by = np.int64(moves.rotations[step] // SIXTY_FOUR), moves.rotations[step] % SIXTY_FOUR
    for part in range(parts):
        high, low = (
            sheets[source, (part - whole) % parts],
            sheets[source, (part - whole - 1) % parts],
        )
        ray, reached, empty = sheets[target, part], sheets[REACHED, part], sheets[EMPTY, part]
        arrivals, rest = moves.arrivals[step, part], SIXTY_FOUR - ONE - by
        for row in range(rows):
            ends = (high[row] << by | low[row] >> ONE >> rest) & arrivals
            reached[row] |= ends
            ray[row] = ends & empty[row]
            going |= ends & empty[row]
    return bool(going != 0)


@helper
def _reach(moves: Moves, sheets: Words, rows: int) -> None:
    """Add to REACHED where the packed man can go from ORIGINS."""
    for step in range(len(moves.rotations)):
        source, target = ORIGINS, RAY
        while _step(moves, step, sheets, source, target, rows) and moves.slides[step]:
            source, target = target, RAY + NEXT_RAY - target


@helper
def move_packed(
    geometry: Geometry, moves: Moves, leading: Words, words: Numbers, bits: Words, cells: Words,
    refutes: np.bool_, sheets: Words, starts: Words,
) -> int:  # fmt: skip
    """Unmove or refute, likewise. `starts` is room for the first word of each row of a block."""
    end = size = 0
    while end < len(words):
        first, rows = end, 0
        while end < len(words):
            start = np.uint64(words[end] - geometry.parts[words[end]])
            if rows == 0 or starts[rows - 1] != start:
                if rows == BLOCK:
                    break
                for part in range(np.uint64(len(leading))):
                    sheets[ORIGINS, part, rows] = cells[start + part] if refutes else ZERO
                    sheets[EMPTY, part, rows] = ~(leading[part] | geometry.outer[start + part])
                    sheets[REACHED, part, rows] = ZERO
                starts[rows], rows = start, rows + 1
            if not refutes:
                sheets[ORIGINS, geometry.parts[words[end]], rows - 1] |= bits[end]
            end += 1
        _reach(moves, sheets, rows)
        if refutes:
            row = 0
            for entry in range(first, end):
                word, part = words[entry], geometry.parts[words[entry]]
                row += starts[row] != word - part
                left = bits[entry] & ~sheets[REACHED, part, row]
                words[size], bits[size] = word, left
                size += left != 0
        else:
            for row in range(rows):
                for part in range(np.uint64(len(leading))):
                    cells[starts[row] + part] |= sheets[REACHED, part, row]
    return size
