"""Cutting a large lookup into portions, so that it needs little memory and reads a chunk once."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hyperboard.runtime.arrays import Codes, Ints

PORTION_CELLS = 1 << 16


def in_portions(look_up: Callable[[Sequence[Ints]], Codes], axes: Sequence[Ints]) -> Codes:
    """Return `look_up(axes)` for arrays that broadcast, the table's most significant first."""
    shape = np.broadcast_shapes(*map(np.shape, axes))
    if len(shape) < 2 or math.prod(shape) <= PORTION_CELLS:
        return look_up(axes)
    axes = [np.reshape(axis, (1,) * (len(shape) - np.ndim(axis)) + np.shape(axis)) for axis in axes]
    # The dimensions along which the first axes vary become one, of groups.
    outer: list[int] = []
    for axis in axes:
        outer += [d for d, length in enumerate(axis.shape) if length > 1 and d not in outer]
        inner = [d for d in range(len(shape)) if d not in outer]
        if (group_cells := math.prod(shape[d] for d in inner)) <= PORTION_CELLS:
            break
    outer_shape, inner_shape = ([shape[d] for d in part] for part in (outer, inner))

    def as_groups(axis: Ints) -> Ints:
        axis = axis.transpose(outer + inner)
        rest = axis.shape[len(outer) :]
        if axis.size > math.prod(rest):
            axis = np.broadcast_to(axis, (*outer_shape, *rest))
        return axis.reshape(-1, *rest)

    axes = [as_groups(axis) for axis in axes]
    codes = np.empty((math.prod(outer_shape), *inner_shape), np.uint16)
    order = np.argsort(np.broadcast_to(axes[0].ravel(), len(codes)), kind="stable")
    for groups in np.split(order, range(0, len(order), PORTION_CELLS // group_cells)[1:]):
        codes[groups] = look_up([axis[groups] if len(axis) > 1 else axis for axis in axes])
    return codes.reshape(outer_shape + inner_shape).transpose(np.argsort(outer + inner))
