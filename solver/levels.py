"""The positions that the passes so far have left at each ply, for the next pass to take out."""

from collections import defaultdict

from hyperboard.layouts.partition import Division
from hyperboard.solver import codec
from hyperboard.solver.seeds import are_coded
from hyperboard.solver.sparse import Runs, SparseBitset, runs_of, united

SMALL_ENTRIES, MOST_SMALL_BLOCKS = 1 << 15, 3  # each pass adds blocks, and each block costs a call


class Levels:
    """They lie in their own side's share. In a large one they are compressed."""

    def __init__(self, division: Division) -> None:
        self._partitions, self._are_coded = division.partitions, are_coded(division)
        self._blocks = defaultdict[tuple[int, int], list[Runs | bytes]](list)

    def add(self, code: int, cells: SparseBitset) -> None:
        layout, blocks = self._partitions[cells.side].layout, cells.blocks
        if (
            len(small := [one for one in blocks if len(one.bits) < SMALL_ENTRIES])
            > MOST_SMALL_BLOCKS
        ):
            joined = united([one.entries(layout.slice_words) for one in small])
            blocks = [one for one in blocks if len(one.bits) >= SMALL_ENTRIES]
            blocks.append(runs_of(joined, layout.slice_words))
        stored = (codec.encode_runs(one, layout) if self._are_coded else one for one in blocks)
        self._blocks[cells.side, code] += stored

    def pop(self, side: int, code: int) -> SparseBitset:
        layout, blocks = self._partitions[side].layout, self._blocks.pop((side, code), [])
        return SparseBitset(side, side, [codec.as_runs(one, layout) for one in blocks])
