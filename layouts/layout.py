"""R, first half: where each cell of the tensor lies in memory.

The *leading* axes are the key men and perhaps some further ones. Fixing their squares gives a
*slice*, the unit that ranks own. Inside a slice the *outer* axes number the *rows*, and the
*packed* axis numbers the bits of a row. A row is one word, or beyond 64 squares a few: its *parts*.
Where all men are pawns there is no packed axis, and a slice is one bit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyperboard.layouts.bitboards import WORD_BITS, parts_of, square_set
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.index import BLOCK_AXES
from hyperboard.layouts.orbits import fewest_orbits
from hyperboard.runtime.arrays import Flags, Ints, Words, members
from hyperboard.runtime.errors import InputError, quoted

MOST_SLICE_WORDS = 1 << 18  # 2 MiB, so that a slice stays in cache
MOST_SLICES = 1 << 22  # enough for eight men on 8x8


class Style(NamedTuple):
    description: str
    arrange: Callable[[list[int]], list[int]]  # the order in memory of the axes inside a slice
    turns: int  # each rank gets this many runs of consecutive slices
    backwards: bool  # whether rank 0 gets the last run


STYLES = {
    "standard": Style(
        "packs the last man; one run of slices for each rank", lambda axes: axes, 1, False
    ),
    "reversed": Style(
        "packs the first man inside a slice, the others in reverse; ranks in reverse order",
        lambda axes: axes[::-1],
        1,
        True,
    ),
    "rotated": Style(
        "packs the last man but one, with the last man outermost; slices dealt in three rounds",
        lambda axes: axes[-1:] + axes[:-1],
        3,
        False,
    ),
}
DEFAULT_STYLE = "standard"


def style_named(name: str) -> Style:
    if name not in STYLES:
        raise InputError(f"unknown layout {quoted(name)}: choose from {', '.join(STYLES)}")
    return STYLES[name]


@dataclass(frozen=True)
class Layout:
    """An axis is always named by its man's index in `ending.men`, wherever it lies in memory."""

    ending: Ending
    name: str
    leading: int  # how many axes lead

    @classmethod
    def choose(cls, ending: Ending, name: str = DEFAULT_STYLE, ranks: int = 1) -> "Layout":
        """Let further axes lead while a stage has fewer slices than ranks or a slice is large."""
        layout = cls(ending, name, least_leading(ending))
        wanted = min(ranks * len(ending.stages), MOST_SLICES // layout.squares)
        while len(layout.inner) > BLOCK_AXES and layout.slices < wanted:
            layout = cls(ending, name, layout.leading + 1)
        _check_slices(ending, layout.slices)
        return layout

    @property
    def style(self) -> Style:
        return style_named(self.name)

    @property
    def squares(self) -> int:
        return self.ending.board.squares

    @cached_property
    def inner(self) -> list[int]:
        """The axes inside a slice, in memory order."""
        return self.style.arrange(list(range(self.leading, len(self.ending.men))))

    @property
    def outer(self) -> list[int]:
        return self.inner[:-1]

    @property
    def packed(self) -> int:
        """-1 if there is none."""
        return self.inner[-1] if self.inner else -1

    @property
    def parts(self) -> int:
        return parts_of(self.ending.board)

    @property
    def row_cells(self) -> int:
        return self.squares if self.inner else 1

    @property
    def whole_row(self) -> Words:
        return square_set(np.arange(self.row_cells), self.ending.board)

    @property
    def packed_images(self) -> Ints:
        """[symmetry, bit of a row] -> its image."""
        return self.ending.board.symmetries[:, : self.row_cells] * bool(self.inner)

    @property
    def slices_per_orbit(self) -> int:
        return int(self.squares ** (self.leading - self.ending.key_count))

    @property
    def slices(self) -> int:
        return len(self.ending.index.orbits) * self.slices_per_orbit

    @property
    def slice_rows(self) -> int:
        return int(self.squares ** len(self.outer))

    @property
    def slice_words(self) -> int:
        return self.slice_rows * self.parts

    @property
    def slice_cells(self) -> int:
        return self.slice_rows * self.row_cells

    def stride_words(self, axis: int) -> int:
        """Return the distance between neighbouring squares of an outer axis."""
        return int(self.squares ** (len(self.outer) - 1 - self.outer.index(axis))) * self.parts

    def placements(self, slices: Ints) -> list[Ints]:
        """Return, for each leading axis, its man's square in each of these slices."""
        return list(self.ending.index.squares(slices, self.leading))

    def orbits(self, slices: Ints) -> Ints:
        return slices // self.slices_per_orbit

    def _moved_to(self, orbits: Ints, slices: Ints) -> Ints:
        """Return the slices of other orbits in which the further leading men stand the same."""
        return orbits * self.slices_per_orbit + slices % self.slices_per_orbit

    def homes(self, slices: Ints) -> Ints:
        """Return the same slices without their en passant squares."""
        return self._moved_to(self.ending.index.orbits.base(self.orbits(slices)), slices)

    def in_stage(self, slices: Ints, stage: range) -> Flags:
        advancement = self.ending.index.orbits.advancement(self.orbits(slices))
        return (advancement >= stage.start) & (advancement < stage.stop)

    def locate(self, placements: Sequence[Ints], passed: Ints | None = None) -> tuple[Ints, Ints]:
        """Return the slice (negative if there is none) and the symmetry that leads into it.

        `passed` has each placement's en passant square, or -1.
        """
        return self.ending.index.locate(placements, -1 if passed is None else passed)

    def twins(self, slices: Ints) -> tuple[Ints, Ints]:
        """Return the other slices that reflect these, each with the index of its original.

        Only further leading axes give twins, where a symmetry leaves the key men in place.
        """
        rows = np.flatnonzero(self.ending.index.orbits.is_symmetric(self.orbits(slices)))
        images = self.ending.symmetries[1:, np.array(self.placements(slices[rows]))]
        found, symmetry = self.locate(list(images.swapaxes(0, 1)))  # [symmetry, row]
        kept = (symmetry == 0) & (found != slices[rows])
        return rows[np.nonzero(kept)[1]], found[kept]

    def passings(self, slices: Ints) -> tuple[Ints, Ints]:
        """Return the slices that add an en passant square to these, each with its home's index."""
        orbits = self.ending.index.orbits
        homes = orbits.base(np.arange(orbits.base_count, len(orbits)))
        starts = np.searchsorted(homes, np.arange(orbits.base_count + 1))
        rows, numbers = members(starts, self.orbits(slices)) if len(homes) else (homes, homes)
        return rows, self._moved_to(orbits.base_count + numbers, slices[rows])

    def outer_squares(self) -> Ints:
        """Return the squares of the outer men in each row of a slice, as [outer axis, row]."""
        shape = (self.squares,) * len(self.outer)
        return np.indices(shape).reshape(len(shape), self.slice_rows)

    def coordinates(self, slices: Ints) -> list[Ints]:
        """Return each man's square in all cells of these slices, as arrays that broadcast."""
        row, *inner = np.ix_(np.arange(len(slices)), *[np.arange(self.squares)] * len(self.inner))
        leading = [square[row] for square in self.placements(slices)]
        return leading + [inner[position] for position in np.argsort(self.inner)]

    def stride_bits(self, axis: int) -> int:
        """Return the distance between neighbouring squares of an inner axis."""
        return 1 if axis == self.packed else self.stride_words(axis) * WORD_BITS


def _check_slices(ending: Ending, slices: int) -> None:
    if slices > MOST_SLICES:
        raise InputError(
            f"{ending.name} is too large: it has at least {slices:,} slices, "
            f"and the limit is {MOST_SLICES:,}"
        )


def least_leading(ending: Ending) -> int:
    """Return how many axes must lead for a slice to be small. Refuse what makes too many."""
    layout = Layout(ending, DEFAULT_STYLE, ending.key_count)
    while len(layout.inner) > BLOCK_AXES and layout.slice_words > MOST_SLICE_WORDS:
        layout = Layout(ending, DEFAULT_STYLE, layout.leading + 1)
    orbits = fewest_orbits(ending.board, ending.men[: ending.key_count])
    _check_slices(ending, orbits * layout.slices_per_orbit)
    return layout.leading
