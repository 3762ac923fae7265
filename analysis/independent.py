"""A second solver, for small boards: one position at a time, forward moves, and no symmetry.

It shares no move, index or fixpoint code with the first, and reads no tables. A captured man stands
on an extra square, so one array holds the ending and all that it leads to.
"""

import itertools

import numpy as np

from hyperboard.analysis.compiled import kernels
from hyperboard.analysis.differences import MOST_KEPT, Comparison, Difference
from hyperboard.analysis.position import Position
from hyperboard.checksums.table import Table
from hyperboard.layouts.arrays import Codes
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.errors import InputError
from hyperboard.layouts.men import SIDES
from hyperboard.layouts.values import describe

MOST_CELLS = 300_000_000


def check_size(ending: Ending) -> None:
    cells = 2 * (ending.board.squares + 1) ** len(ending.men)
    if cells > MOST_CELLS:
        raise InputError(
            f"the independent solver holds up to {MOST_CELLS:,} cells, and {ending.material} on "
            f"{ending.board} has {cells:,}: choose a smaller --board, or use verify --deep"
        )


def solve_independently(ending: Ending) -> Codes:
    """Return every position's value, indexed by each man's square and last the side to move."""
    check_size(ending)
    men, gone = ending.men, ending.board.squares
    values = np.zeros((*[gone + 1] * len(men), 2), np.uint16)
    strides = np.array(values.strides[:-1]) // values.itemsize
    rules = kernels.forward.rules_of(ending)
    choices = [(True,) if letter in "Kk" else (False, True) for letter in men]
    for present in sorted(itertools.product(*choices), key=sum):
        numbers = np.array(SIDES, np.uint32)
        for stride, here in zip(strides[::-1], present[::-1], strict=True):
            offsets = stride * (np.arange(gone) if here else np.array([gone]))
            numbers = np.add.outer(offsets.astype(np.uint32), numbers).ravel()
        kernels.solving.solve_positions(rules, strides, numbers, values.reshape(-1))
    return values[(slice(gone),) * len(men)]


def crosscheck(table: Table) -> Comparison:
    """Compare every placement, in all its reflections, with the independent solver's value."""
    ending, comparison = table.ending, Comparison()
    expected = solve_independently(ending)
    others = np.ix_(*[np.arange(ending.board.squares)] * (len(ending.men) - 1))
    for side, first in itertools.product(SIDES, range(ending.board.squares)):
        ours = table.values(ending.men, side, [np.full_like(others[0], first), *others])
        theirs = expected[first, ..., side]
        wrong = np.argwhere(ours != theirs)
        comparison.compared += int(np.count_nonzero(ours | theirs))
        comparison.different += len(wrong)
        for rest in map(tuple, wrong[: MOST_KEPT - len(comparison.first)].tolist()):
            position = Position(ending.board, ending.men, (first, *rest), side)
            values = (describe(int(codes[rest])) for codes in (ours, theirs))
            comparison.first.append(Difference(position, *values))
    return comparison
