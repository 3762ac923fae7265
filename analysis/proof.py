"""Proving a table from the rules: each position's value must follow from its successors'.

Depths are exact, so this leaves no room for a cycle of wrong values that support each other. If
the smaller tables are right and every cell passes, the table is right.
"""

import bisect

import numpy as np

from hyperboard.analysis.compiled import kernels
from hyperboard.analysis.differences import Comparison, own_cells
from hyperboard.analysis.position import Position
from hyperboard.checksums.folder import Folder
from hyperboard.checksums.table import Table
from hyperboard.layouts.arrays import Codes, Ints
from hyperboard.layouts.men import SIDES
from hyperboard.runtime.world import World

SHELF_CELLS = 1 << 26


class _Prover:
    """Feeds the kernel the chunks that it asks for, and starts afresh when the shelf is full."""

    def __init__(self, folder: Folder, table: Table) -> None:
        ending = table.ending
        men, board = ending.men, ending.board
        self._rules = kernels.forward.rules_of(ending)
        self._sources: list[tuple[Table, int]] = []  # a table and its stored side
        self._firsts = [0]  # the number of each source's first chunk
        count = 1 + len(men)
        axes, keys = (
            np.zeros((count, len(men)), np.int64),
            np.zeros((2, count, board.squares**2), np.int64),
        )
        key_counts, chunk_cells = np.zeros((2, count), np.int64)
        first_chunks = np.zeros((count, 2), np.int64)
        for number in range(count):
            left = [man for man in range(len(men)) if man != number - 1]
            letters = "".join(men[man] for man in left)
            if "K" not in letters or "k" not in letters:
                continue
            source = folder.table(ending.with_men(letters)) if number else table
            swapped, order = source.arrangement(letters)
            orbits = source.ending.orbits
            axes[number, : len(left)] = np.take(left, order)
            keys[:, number, : orbits.number.size] = orbits.number.ravel(), orbits.symmetry.ravel()
            key_counts[number], chunk_cells[number] = source.ending.key_count, source.chunk_cells
            for side in SIDES:
                first_chunks[number, side] = self._firsts[-1]
                self._sources.append((source, side ^ swapped))
                self._firsts.append(self._firsts[-1] + source.chunks)
        self._shelf = kernels.proving.Shelf(
            np.ascontiguousarray(ending.orbits.placements),
            board.symmetries,
            axes,
            key_counts,
            keys[0],
            keys[1],
            chunk_cells,
            first_chunks,
            np.full(self._firsts[-1], -1),
            np.empty(SHELF_CELLS, np.uint16),
        )
        self._used = 0

    def _fetch(self, chunk: int) -> None:
        source = bisect.bisect(self._firsts, chunk) - 1
        table, side = self._sources[source]
        if self._used + table.chunk_cells > SHELF_CELLS:
            self._shelf.starts[:], self._used = -1, 0
        self._shelf.starts[chunk], end = self._used, self._used + table.chunk_cells
        self._shelf.codes[self._used : end] = table.chunk(side, chunk - self._firsts[source])
        self._used = end

    def derive(self, side: int, cells: Ints) -> Codes:
        codes, done = np.empty(len(cells), np.uint16), 0
        while done < len(cells):
            more, chunk = kernels.proving.derive(
                self._rules, self._shelf, side, cells[done:], codes[done:]
            )
            done += more
            if chunk >= 0:
                self._fetch(chunk)
        return codes


def prove(
    world: World, folder: Folder, table: Table, sample: int | None = None, seed: int = 0
) -> Comparison:
    """Check all cells, or a sample. Collective."""
    comparison = Comparison()

    def prove_share() -> None:
        prover = _Prover(folder, table)
        for side, cells, values in own_cells(world, table, sample, seed):
            comparison.add_cells(table, side, cells, values, prover.derive(side, cells))

    world.on_all(prove_share)
    comparison = comparison.of_all_ranks(world)

    # A wrong value makes its predecessors look wrong too, so those that lead to none come first.
    def cell(position: Position) -> tuple[int, int]:
        return table.cell(position.men, position.side, position.squares)

    failed = {cell(difference.position) for difference in comparison.first}

    def leads_to_failure(position: Position) -> bool:
        moves = position.moves() if position.is_legal() else ()
        return any(not move.captures and cell(move.after) in failed for move in moves)

    comparison.first.sort(key=lambda difference: leads_to_failure(difference.position))
    return comparison
