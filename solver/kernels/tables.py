"""A layout and a side's shifts, as the flat tables that the kernels read.

A *line* is the words of a slice that differ only in the last outer axis. They lie side by side, so
one vector holds them. The outer axes before the last are the *upper* ones.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hyperboard.layouts.arrays import Flags, Ints, Numbers, Words, starts_of
from hyperboard.layouts.layout import WORD_BITS, Layout, bitboards
from hyperboard.layouts.shifts import Links, Shift, paths_of, steps_along


class Geometry(NamedTuple):
    homes: Ints  # [own slot] -> the slot that moves inside a slice lead into
    leading: Words  # [own slot] -> the squares of the leading men
    outer: Words  # [word] -> the squares of the outer men
    unpacked: np.uint64  # how many men those are together
    lanes: NDArray[np.uint8]  # [word] -> its place in its line
    line_words: np.uint64
    word_images: Annotated[Numbers, 2]  # [symmetry, word]
    byte_images: Annotated[Words, 2]  # [symmetry, 256 * place of a byte + its bits]
    inverse: Ints  # [symmetry] -> the one that undoes it


class Moves(NamedTuple):
    # Along the leading axes.
    first_link: Ints  # [own slot]
    links: Links
    # Along the upper axes of this side's men.
    origins: Annotated[NDArray[np.uint8], 2]  # [man, word] -> his square
    first_path: Annotated[Words, 2]  # [man, square]
    distances: Words  # [path] -> words to add, modulo 2^64
    between: Words  # [path]
    # Along a line; empty if that is not this side's man.
    ways: Words  # [64 * origin + target] -> the squares between, or all if there is no such move
    # Along the packed axis.
    rotations: Words  # [step]
    landings: Words  # [step] -> the squares on which it can end
    slides: Flags  # [step]


def geometry_of(layout: Layout, homes: Ints, leading: Words, outer: Words) -> Geometry:
    board = layout.ending.board
    strides = np.array([layout.stride_words(axis) for axis in layout.outer], np.int64)
    squares = layout.outer_squares()
    bit_images = np.zeros((len(board.symmetries), WORD_BITS), np.uint64)
    bit_images[:, : board.squares] = np.uint64(1) << board.symmetries.astype(np.uint64)
    bits_of_byte = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(np.uint64)
    undoes = (board.inverse_symmetries[:, None] == board.symmetries).all(axis=2)
    return Geometry(
        homes,
        leading,
        outer,
        np.uint64(len(layout.ending.men) - 1),
        (np.arange(layout.slice_words) % board.squares).astype(np.uint8),
        np.uint64(board.squares),
        np.array([strides @ image[squares] for image in board.symmetries], np.uint32),
        (bit_images.reshape(-1, 8) @ bits_of_byte).reshape(len(bit_images), -1),
        undoes.argmax(axis=1),
    )


def moves_of(layout: Layout, shifts: Sequence[Shift], links: Links, own_slots: int) -> Moves:
    board = layout.ending.board
    movers = [axis for axis in layout.outer[:-1] if steps_along(axis, shifts)]
    first_path = np.zeros((len(movers), board.squares + 1), np.uint64)
    distances, between = np.zeros(0, np.int64), np.zeros(0, np.uint64)
    for man, axis in enumerate(movers):
        paths = paths_of(board, steps_along(axis, shifts))
        first_path[man] = len(between) + np.searchsorted(paths.origin, range(board.squares + 1))
        distances = np.append(distances, (paths.target - paths.origin) * layout.stride_words(axis))
        between = np.append(between, paths.between)
    ways = np.zeros(0, np.uint64)
    if layout.outer and (steps := steps_along(layout.outer[-1], shifts)):
        paths = paths_of(board, steps)
        ways = ~np.zeros(board.squares * WORD_BITS, np.uint64)
        ways[paths.origin * WORD_BITS + paths.target] = paths.between
    steps = steps_along(layout.packed, shifts)
    targets = [board.neighbours(step.east, step.north) for step in steps]
    return Moves(
        starts_of(np.bincount(links.row, minlength=own_slots)),
        links,
        layout.outer_squares()[[layout.outer.index(axis) for axis in movers]].astype(np.uint8),
        first_path,
        distances.view(np.uint64),
        between,
        ways,
        np.array([(north * board.files + east) % WORD_BITS for east, north, _ in steps], np.uint64),
        np.array([bitboards(to[to >= 0, None], 1)[0] for to in targets], np.uint64),
        np.array([step.slides for step in steps], bool),
    )
