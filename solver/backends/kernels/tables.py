"""A layout and a side's shifts, as the flat tables that the kernels read.

A *line* is the words of a slice that differ only in the last outer axis. They lie side by side, so
one vector holds them. The outer axes before the last are the *upper* ones. A side whose moves are
not `compact` does without lines, and all its outer axes count as upper ones.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hyperboard.layouts.bitboards import WORD_BITS, bitboards, square_set
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.links import Links, Shift, paths_of, steps_along
from hyperboard.layouts.share import PACKED_CAPTURES, Share
from hyperboard.runtime.arrays import Flags, Ints, Numbers, Words, distinct, starts_of
from hyperboard.solver.sparse import Runs

ROOM_SLICES, TILE_WORDS = 4, 64 * 64
# The kinds of link. A plain one needs neither a symmetry nor an empty square. Lines follow only the
# first two, as they would fetch too much of a slice that is far away in memory.
NEAR_PLAIN, NEAR, FAR_PLAIN, OTHER, END = range(5)
NEAR_WORDS, CACHED_WORDS = 1 << 18, 1 << 22
LONGEST_COMPACT_SIDE = 9  # as far as a fill of three doublings reaches


class Geometry(NamedTuple):
    bases: Ints  # [own slot] -> the slot that moves inside a slice lead into
    leading: Annotated[Words, 2]  # [slot, part] -> the squares of the leading men
    outer: Words  # [word] -> the squares of the outer men, in that part of the board
    unpacked: np.uint64  # how many men those are together
    row_cells: int
    whole_row: Words  # [part]
    parts: NDArray[np.uint8]  # [word] -> its place in its row
    lanes: NDArray[np.uint8]  # [word] -> its place in its line
    line_words: np.uint64
    singles: Words  # [lane] -> the set of that square
    has_tiles: bool  # whether the board is 8x8, and a slice has at least 64 lines
    word_images: Annotated[Numbers, 2]  # [symmetry, word] -> the first word of its row's image
    bit_images: Annotated[Words, 2]  # [symmetry, bit of a row]
    byte_images: Annotated[Words, 2]  # [symmetry, 256 * place of a byte + its bits], in one word
    inverse: Ints  # [symmetry] -> the one that undoes it


class Moves(NamedTuple):
    compact: bool  # whether the kernels of `axes` can make them, or those of `wide` must
    by_lines: bool  # whether those of `lines` can
    is_large: bool  # whether the share is too large for the caches
    inner_moves: int  # about how many words the moves inside a slice lead to, from one
    # Along the leading axes.
    first_link: Annotated[Ints, 2]  # [own slot, kind], and last where the slot's end
    links: Links
    # Along the upper axes of this side's men.
    origins: Annotated[NDArray[np.uint8], 2]  # [man, word] -> his square
    first_path: Annotated[Words, 2]  # [man, square]; a last row is for the line's man in a tile
    first_far_path: Annotated[Words, 2]  # [man, square] -> the first that passes over a square
    distances: Words  # [path] -> words to add, modulo 2^64
    between: Words  # [path * parts + part]
    only_leaps: Flags  # [man]
    # Along a line; empty if that is not this side's man.
    ways: Words  # [64 * origin + target] -> the squares between, or all if there is no such move
    # Along the packed axis.
    rotations: Words  # [step] -> by how many bits it turns a row
    arrivals: Annotated[Words, 2]  # [step, part] -> the squares on which it can end
    slides: Flags  # [step]


class Frontier(NamedTuple):
    """The runs of a sparse bitset, by slot. They stay in their blocks, which must outlive this."""

    first_run: Ints  # [slot], and then the same again for the packed man's captures
    starts: Ints  # [run] -> how many entries come before it
    words: Ints  # [run] -> the address in memory of its words' numbers
    bits: Ints  # [run] -> likewise


def frontier_of(share: Share, blocks: Sequence[Runs]) -> Frontier:
    parts = [np.zeros((4, 0), np.int64)]
    for slices, counts, words, bits in blocks:
        starts = counts.cumsum() - counts
        places = [one.ctypes.data + one.itemsize * starts for one in (words, bits)]
        parts.append(np.array([slices, counts, *places]))
    runs = np.concatenate(parts, axis=1)
    are_packed = runs[0] >= PACKED_CAPTURES * share.layout.slices
    slots = share.slots_of(runs[0]) + are_packed * len(share.slices)
    first_run = starts_of(np.bincount(slots, minlength=2 * len(share.slices)))
    _, counts, word_places, bit_places = runs.take(slots.argsort(kind="stable"), axis=1)
    return Frontier(first_run, starts_of(counts), word_places, bit_places)


def _has_tiles(layout: Layout) -> bool:
    return layout.ending.board.files == layout.ending.board.ranks == 8 and len(layout.outer) > 1


def geometry_of(share: Share) -> Geometry:
    layout, board = share.layout, share.layout.ending.board
    strides = np.array([layout.stride_words(axis) for axis in layout.outer], np.int64)
    squares, images = layout.outer_squares(), layout.packed_images
    row_images = np.array([strides @ image[squares] for image in board.symmetries], np.uint32)
    singles = np.zeros((len(images), WORD_BITS), np.uint64)
    for single, image in zip(singles, images[:, :WORD_BITS], strict=True):
        single[: len(image)] = bitboards([image], len(image), board)[:, 0]
    bits_of_byte = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(np.uint64)
    undoes = (board.inverse_symmetries[:, None] == board.symmetries).all(axis=2)
    return Geometry(
        share.bases,
        layout.leading_men(share.slices[: share.position_slots]),
        layout.outer_men.ravel(),
        np.uint64(len(layout.leading + layout.outer)),
        layout.row_cells,
        layout.whole_row,
        (np.arange(layout.slice_words) % layout.parts).astype(np.uint8),
        (np.arange(layout.slice_words) % board.squares).astype(np.uint8),
        np.uint64(board.squares),
        np.uint64(1) << np.arange(WORD_BITS, dtype=np.uint64),
        _has_tiles(layout),
        np.repeat(row_images, layout.parts, axis=1),
        images.astype(np.uint64, order="C"),
        (singles.reshape(-1, 8) @ bits_of_byte).reshape(len(singles), -1),
        undoes.argmax(axis=1),
    )


def _ways(layout: Layout, shifts: Sequence[Shift]) -> Words | None:
    """Return the table of moves along a line, or None if the moves are not compact."""
    board = layout.ending.board
    if layout.parts > 1 or max(board.files, board.ranks) > LONGEST_COMPACT_SIDE:
        return None
    if not layout.outer or not (steps := steps_along(layout.outer[-1], shifts)):
        return np.zeros(0, np.uint64)
    paths = paths_of(board, steps)
    places = paths.origin * WORD_BITS + paths.target
    if len(distinct(places)) < len(places):  # a compound has two ways to one square
        return None
    ways = ~np.zeros(board.squares * WORD_BITS, np.uint64)
    ways[places] = paths.between[:, 0]
    return ways


def _links_by_kind(share: Share) -> tuple[Ints, Links]:
    links, layout, own = share.links, share.layout, len(share.own)
    distances = abs(share.slices[links.target] % layout.slices - share.own[links.origin])
    is_near = (distances * layout.slice_words < NEAR_WORDS) | (
        own * layout.slice_words <= CACHED_WORDS
    )
    is_plain = (links.symmetry == 0) & ~links.between.any(axis=1)
    is_near &= (links.symmetry == 0) | _has_tiles(layout)
    kinds = END * links.origin + np.where(is_near, NEAR, OTHER) - is_plain
    starts = starts_of(np.bincount(kinds, minlength=END * own))
    order = np.argsort(kinds * len(layout.ending.symmetries) + links.symmetry, kind="stable")
    first_link = starts[np.add.outer(END * np.arange(own), range(END + 1))]
    return first_link, Links._make(column[order] for column in links)


def moves_of(share: Share) -> Moves:
    layout, shifts = share.layout, share.shifts
    board, ways = layout.ending.board, _ways(layout, shifts)
    upper = layout.outer if ways is None else layout.outer[:-1]
    movers = [axis for axis in upper if steps_along(axis, shifts)]
    first_path = np.zeros((len(movers) + 1, board.squares + 1), np.uint64)
    first_far_path = np.zeros_like(first_path)
    distances, between = np.zeros(0, np.int64), np.zeros(0, np.uint64)
    only_leaps = np.zeros(len(movers) + 1, bool)
    for man, axis in enumerate([*movers, *layout.outer[-1:]]):
        paths = paths_of(board, steps_along(axis, shifts))
        first_path[man] = len(distances) + np.searchsorted(paths.origin, range(board.squares + 1))
        leaps = np.bincount(paths.origin[~paths.between.any(axis=1)], minlength=board.squares + 1)
        first_far_path[man] = first_path[man] + leaps.view(np.uint64)
        stride = layout.stride_words(axis) if man < len(movers) else WORD_BITS
        distances = np.append(distances, (paths.target - paths.origin) * stride)
        between, only_leaps[man] = np.append(between, paths.between), not paths.between.any()
    origins = layout.outer_squares()[[layout.outer.index(axis) for axis in movers]]
    steps = steps_along(layout.packed, shifts)
    rotations = [
        (north * board.files + east) % (layout.parts * WORD_BITS) for east, north, _ in steps
    ]
    targets = [board.neighbours(step.east, step.north) for step in steps]
    arrivals = np.array([square_set(to[to >= 0], board) for to in targets], np.uint64)
    return Moves(
        ways is not None,
        ways is not None and bool(layout.outer),
        len(share.own) * layout.slice_words > CACHED_WORDS,
        1 + len(distances) // board.squares,
        *_links_by_kind(share),
        np.repeat(origins.astype(np.uint8), layout.parts, axis=1),
        first_path,
        first_far_path,
        distances.view(np.uint64),
        between,
        only_leaps,
        np.zeros(0, np.uint64) if ways is None else ways,
        np.array(rotations, np.uint64),
        arrivals.reshape(len(steps), layout.parts),
        np.array([step.slides for step in steps], bool),
    )
