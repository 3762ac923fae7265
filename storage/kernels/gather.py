"""Copying blocks of values out of a chunk, through a symmetry."""

from typing import Annotated

import numpy as np

from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.runtime.kernels import kernel


@kernel
def gather(
    chunk: Codes, blocks: Annotated[Ints, 2], rows: Annotated[Ints, 2], row_stride: int,
    columns: Annotated[Ints, 2], column_stride: int, out: Codes,
) -> None:  # fmt: skip
    """Each of `blocks` is a start in the chunk, a symmetry, and a start in `out`.

    `rows` and `columns` have, for each symmetry, what each adds to the start in the chunk.
    """
    width = columns.shape[1]
    is_straight = column_stride == 1 and (columns[0] == np.arange(width)).all()
    for block in range(len(blocks)):
        start, symmetry, place = blocks[block, 0], blocks[block, 1], blocks[block, 2]
        offsets = columns[symmetry]
        for row in range(rows.shape[1]):
            source, target = (
                np.uint64(start + rows[symmetry, row]),
                np.uint64(place + row * row_stride),
            )
            if is_straight and symmetry == 0:
                for column in range(np.uint64(width)):
                    out[target + column] = chunk[source + column]
                continue
            for column in range(width):
                out[target] = chunk[source + np.uint64(offsets[column])]
                target += np.uint64(column_stride)
