"""Looking up whole sub-tensors, as the solver does for its exits. Each chunk is asked for once."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hyperboard.game.changes import NO_CHANGES, picked
from hyperboard.layouts.index import BLOCK_AXES, Index
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.storage.compiled import kernels
from hyperboard.storage.reader import Table


def look_up(
    index: Index,
    chunk_cells: int,
    read_chunk: Callable[[int, int], Codes],
    men: str,
    side: int,
    squares: Sequence[Ints],
    en_passant: Ints | int,
) -> Codes:
    """Return positions' values, given each man's squares as arrays of equally many dimensions.

    `read_chunk` takes a side and a number. It is fast where the men of the last two stored axes
    each have a dimension to themselves.
    """
    arrangement = index.arrangement(men)
    squares = arrangement.apply(squares)
    out = np.zeros(np.broadcast(*squares).shape, np.uint16)
    strides = [math.prod(out.shape[dimension + 1 :]) for dimension in range(out.ndim)]
    varying = np.sum([np.array(one.shape) > 1 for one in squares], axis=0)
    orbits, symmetries = index.orbits.find(squares, arrangement.image[en_passant])
    others, images = squares[index.key_count :], index.board.symmetries
    spanned = [(np.zeros((len(images), 1), np.int64), 0)] * BLOCK_AXES
    cells = orbits * index.orbit_cells
    for place, square in enumerate(others, -len(others)):
        weight, dimension = index.stride_cells(len(men) + place), int(np.argmax(square.shape))
        is_alone = square.size == square.shape[dimension] > 1 and varying[dimension] == 1
        if place >= -BLOCK_AXES and is_alone:
            spanned[place] = weight * images.take(square.ravel(), axis=1), strides[dimension]
        else:
            cells = cells + weight * images[symmetries, square]
    places = np.tensordot(strides, np.indices(cells.shape), 1)
    blocks = np.stack(np.broadcast_arrays(cells, symmetries, places), axis=-1).reshape(-1, 3)
    blocks = blocks[blocks[:, 0].argsort()]
    blocks = blocks[blocks[:, 0].searchsorted(0) :]  # the others' key men stand illegally
    chunks, blocks[:, 0] = np.divmod(blocks[:, 0], chunk_cells)
    starts = np.flatnonzero(np.diff(chunks, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(chunks)], strict=False):
        chunk = read_chunk(side ^ arrangement.swapped, chunks.item(start))
        kernels.gather.gather(chunk, blocks[start:end], *spanned[0], *spanned[1], out.ravel())
    return out


def changes_at(
    table: Table, men: str, side: int, squares: Sequence[Ints], en_passant: Ints | int
) -> Ints:
    """Return the same positions' changes with the clock, as if they were consecutive cells."""
    index, arrangement = table.ending.index, table.ending.index.arrangement(men)
    cells = index.locate(arrangement.apply(squares), arrangement.image[en_passant])[0].ravel()
    places = cells.argsort()
    places = places[cells[places].searchsorted(0) :]
    chunks, cells = np.divmod(cells[places], table.chunk_cells)
    starts, found = np.flatnonzero(np.diff(chunks, prepend=-1)).tolist(), [NO_CHANGES]
    for start, end in zip(starts, [*starts[1:], len(chunks)], strict=False):
        listed = table.changes(side ^ arrangement.swapped, chunks.item(start))
        found.append(picked(listed, cells[start:end], places[start:end]))
    return np.sort(np.concatenate(found))
