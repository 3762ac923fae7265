"""Kernels that count, select and convert sets."""

from typing import Annotated

import numpy as np

from hyperboard.game.values import DRAW
from hyperboard.runtime.arrays import Codes, Ints, Numbers, Words
from hyperboard.runtime.kernels import helper, kernel
from hyperboard.solver.kernels.bits import (
    ONE,
    SIXTY_FOUR,
    ZERO,
    blend,
    equal,
    lowest_bit,
    nonzero,
    popcount,
)
from hyperboard.solver.kernels.rows import first_cell, free_cells
from hyperboard.solver.kernels.tables import Geometry
from hyperboard.solver.primitives import Grid, Runs

_WORDS_IN_CACHE = 4096  # when each of their cells is a value


@kernel
def exclude(plane: Annotated[Words, 2], runs: Runs) -> None:
    start = 0
    for run in range(len(runs.slots)):
        stop = start + runs.counts[run]
        cells, words, bits = plane[runs.slots[run]], runs.words[start:stop], runs.bits[start:stop]
        for entry in range(len(words)):
            cells[words[entry]] &= ~bits[entry]
        start = stop


@kernel
def weigh(runs: Runs, weights: Ints) -> int:
    """Count the cells, each with its slot's weight."""
    start = total = 0
    for run in range(len(runs.slots)):
        bits, cells = runs.bits[start : start + runs.counts[run]], ZERO
        for entry in range(len(bits)):
            cells += popcount(bits[entry])
        total += np.int64(cells) * weights[runs.slots[run]]
        start += len(bits)
    return total


@helper
def _copy(source: Words | Numbers, target: Words | Numbers) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def renumber(runs: Runs, slots: Ints, out: Runs) -> tuple[int, int]:
    """Copy the runs whose new slot is not -1, and return how many runs and entries that makes."""
    start = kept = size = 0
    for run in range(len(runs.slots)):
        count = runs.counts[run]
        if slots[runs.slots[run]] >= 0:
            out.slots[kept], out.counts[kept] = slots[runs.slots[run]], count
            _copy(runs.words[start : start + count], out.words[size:])
            _copy(runs.bits[start : start + count], out.bits[size:])
            kept, size = kept + 1, size + count
        start += count
    return kept, size


@kernel
def mark(marks: Words, grid: Grid) -> None:
    for start in grid.starts:
        for index in range(len(grid.offsets)):
            cell = np.uint64(start + grid.offsets[index])
            marks[cell // SIXTY_FOUR] |= ONE << cell % SIXTY_FOUR


@kernel
def sift(plane: Words, grid: Grid, codes: Codes, kept_cells: Ints, kept_codes: Codes) -> int:
    """Add the legal cells to a plane, list the won and lost ones, and return their number."""
    size, offsets = ZERO, grid.offsets
    for row, start in enumerate(grid.starts):
        row_codes = codes[row * len(offsets) :]
        for index in range(len(offsets)):
            cell, code = np.uint64(start + offsets[index]), row_codes[index]
            plane[cell // SIXTY_FOUR] |= np.uint64(code >= DRAW) << cell % SIXTY_FOUR
            kept_cells[size], kept_codes[size] = cell, code
            size += np.uint64(code > DRAW)
    return int(np.int64(size))


@kernel
def split_words(geometry: Geometry, codes: Codes, legal: Words) -> tuple[Ints, Words, Codes]:
    """Note the legal cells of each word, and list its won and lost cells once for each value."""
    on_board, parts = geometry.whole_row, len(geometry.whole_row)
    words, bits, values = np.empty(0, np.int64), np.empty(0, np.uint64), np.empty(0, np.uint16)
    for writing in (False, True):  # the first pass counts
        size = 0
        for word in range(len(legal)):
            start = first_cell(word, parts, geometry.row_cells)
            if not writing:
                legal[word] = nonzero(codes, start) & on_board[word % parts if parts > 1 else 0]
            left = legal[word] and legal[word] & ~equal(codes, start, np.uint16(DRAW))
            while left:
                value = codes[start + np.int64(lowest_bit(left))]
                cells = left & equal(codes, start, value)
                if writing:
                    words[size], bits[size], values[size] = word, cells, value
                left, size = left & ~cells, size + 1
        if not writing:
            words, bits = np.empty(size, np.int64), np.empty(size, np.uint64)
            values = np.empty(size, np.uint16)
    return words, bits, values


@helper
def _appeal(code: np.uint16) -> np.uint16:
    """Rank the values that moves lead to: illegal, then quick wins, draws, and quick losses."""
    plies = np.uint16(code >> 1)
    return np.uint16(0x7FFF if code == DRAW else plies if code & 1 else -np.int16(plies))


@kernel
def prefer(best: Codes, others: Codes) -> None:
    for cell in range(len(best)):
        best[cell] = others[cell] if _appeal(others[cell]) > _appeal(best[cell]) else best[cell]


@kernel
def sort_by_code(cells: Ints, codes: Codes, ends: Ints, out: Ints) -> None:
    """Sort cells by counting. `ends`, zeroed, gets where each code's cells end."""
    for index in range(len(codes)):
        ends[codes[index]] += 1
    ends[:] = np.cumsum(ends) - ends
    for index in range(len(codes)):
        out[np.uint64(ends[codes[index]])] = cells[index]
        ends[codes[index]] += 1


@kernel
def collect(marks: Words, slice_words: int, counts: Ints, words: Numbers, bits: Words) -> int:
    """List the marked words of a batch and clear them. `marks` has a vector to spare."""
    counts[:] = 0
    size = row = row_start = 0
    for start in range(0, len(counts) * slice_words, 64):
        pending = nonzero(marks, start)
        while pending:
            word = start + np.int64(lowest_bit(pending))
            pending &= pending - ONE
            while word >= row_start + slice_words:
                row, row_start = row + 1, row_start + slice_words
            words[size], bits[size], marks[word] = word - row_start, marks[word], 0
            counts[row] += 1
            size += 1
    return size


@kernel
def keep_free(geometry: Geometry, first_slot: int, cells: Annotated[Words, 2]) -> None:
    """Clear the cells of a batch of slices in which two men share a square."""
    outer, unpacked = geometry.outer, geometry.unpacked
    for index in range(len(cells)):
        words, leading = cells[index], geometry.leading[first_slot + index]
        if len(leading) == 1:  # the same, in a form that the compiler turns into vectors
            led = leading[0]
            for word in range(len(words)):
                taken = led | outer[word]
                words[word] = words[word] & ~taken if popcount(taken) == unpacked else ZERO
        else:
            for word in range(len(words)):
                part = np.uint64(geometry.parts[word])
                words[word] &= free_cells(leading, outer, unpacked, np.uint64(word), part)


@kernel
def paint(
    geometry: Geometry, drawn: Annotated[Words, 2], first_slot: int, runs: Runs, codes: Codes,
    out: Codes,
) -> None:  # fmt: skip
    """Write the values of a batch of slices into `out`, which has 64 cells to spare."""
    slice_words, words = drawn.shape[1], drawn.reshape(-1)
    parts, row_cells = len(geometry.whole_row), geometry.row_cells
    slice_cells = slice_words // parts * row_cells
    starts = np.cumsum(runs.counts) - runs.counts
    step = max(1, _WORDS_IN_CACHE // slice_words)
    for first in range(0, len(drawn), step):
        end = min(first + step, len(drawn))
        out[first * slice_cells : end * slice_cells] = 0
        for word in range(first * slice_words, end * slice_words):
            blend(out, first_cell(word, parts, row_cells), words[word], np.uint16(DRAW))
        for run in range(len(starts)):
            if first <= runs.slots[run] - first_slot < end:
                cells = out[(runs.slots[run] - first_slot) * slice_cells :]
                for entry in range(starts[run], starts[run] + runs.counts[run]):
                    start = first_cell(np.int64(runs.words[entry]), parts, row_cells)
                    blend(cells, start, runs.bits[entry], codes[run])
