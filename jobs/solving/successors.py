"""The values that a stage's exits lead to: from the smaller tables, and from earlier stages."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from hyperboard.game.castling import Castling
from hyperboard.game.men import WHITE
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.solver.head_starts import RunningClock
from hyperboard.solver.seeds import Lookup
from hyperboard.storage.bulk import changes_at, look_up
from hyperboard.storage.folder import Folder
from hyperboard.storage.reader import Table
from hyperboard.storage.spool import Spool

CACHE_BYTES = (2 << 20, 192 << 20)  # at least, and at most: an orbit of five six-man tables
PACKED_BYTES = 8 << 20  # more for each packed table; one of four men fits, and stays
FAR_BYTES = 128 << 20  # more for one that derives White: the other side of five men
RUNNING_BYTES = 192 << 20  # for dtm50 with castling rights: all that five men need

Positions = tuple[str, int, Sequence[Ints], Ints | int]  # as a `Lookup` takes them


def cache_bytes_for(ending: Ending) -> int:
    """Return room for a few orbits of the smaller tables, which neighbouring batches need again.

    Where a capture swaps the colours, every batch of an orbit needs all of the successor's orbit.
    """
    orbits = sum(2 * 2 * small.index.orbit_cells for small in ending.smaller)
    return min(max(orbits, CACHE_BYTES[0]), CACHE_BYTES[1])


class SuccessorValues:
    """It has a cache of its own, so that two runs that confirm each other share no data."""

    def __init__(self, directory: Path, ending: Ending) -> None:
        self._ending, self._folder = ending, Folder(directory, 0)
        self._tables: dict[tuple[str, Castling], Table] = {}
        self._lasting: dict[tuple[Table, int, int], Codes] = {}  # every stage needs them again
        self._running: dict[tuple[object, ...], RunningClock] = {}
        self.deepest_plies = 0  # at any clock, of the values that no reset of the clock leads to

    @cached_property
    def _chunks(self) -> LRUCache[tuple[Table, int, int], Codes]:
        """A packed table's chunks are larger and cost far more to read, so more are kept."""
        tables = [self._folder.table(small) for small in self._ending.smaller]
        packed = [(table.ending, table.header.packing) for table in tables if table.header.packing]
        # The first king's moves lead all over a table, so deriving his side needs all of it again.
        far = [one for one, packing in packed if packing.derived == WHITE and not one.pawns]
        self._folder.cache.widen_decoded(sum(min(one.cells, FAR_BYTES) for one in far))
        more_bytes = sum(PACKED_BYTES for one, _ in packed if 2 * 2 * one.cells > PACKED_BYTES)
        most_bytes = cache_bytes_for(self._ending) + more_bytes
        return LRUCache(most_bytes, lambda codes: codes.nbytes + 400)

    def close(self) -> None:
        """Release the cache and the files, until they are next needed."""
        vars(self).get("_chunks", {}).clear()
        self._running.clear()
        self._folder.close()

    def digests(self) -> dict[str, str]:
        return {one.name: self._folder.table(one).header.digest for one in self._ending.smaller}

    def _chunk(self, table: Table, side: int, number: int) -> Codes:
        is_small = table.header.packing and 2 * 2 * table.ending.cells <= PACKED_BYTES
        chunks = (self._chunks, self._lasting)[bool(is_small)]
        if (codes := chunks.get((table, side, number))) is None:
            codes = chunks[table, side, number] = table.chunk(side, number)
        return codes

    def _running_clock(self, table: Table, positions: Positions) -> RunningClock:
        """Look up moves that lose a right. Each pass asks again, so some answers are kept."""
        men, side, squares, en_passant = positions
        arrays = (np.asarray(one) for one in (*squares, en_passant))
        key = table, men, side, *((one.shape, one.tobytes()) for one in arrays)
        if not (found := self._running.get(key)):
            codes, changes = self._in(table, positions).ravel(), changes_at(table, *positions)
            found = RunningClock(codes, changes, table.ending.metric.clock_plies)
            self.deepest_plies = max(self.deepest_plies, found.deepest_plies)
            if sum(one.size_bytes for one in (found, *self._running.values())) <= RUNNING_BYTES:
                self._running[key] = found
        return found

    def _in(self, table: Table, positions: Positions) -> Codes:
        read = partial(self._chunk, table)
        return look_up(table.ending.index, table.chunk_cells, read, *positions)

    def lookup(self, spool: Spool, castling: Castling, head_start: int = 0) -> Lookup:
        """Return how to look up the positions in which these rights remain."""
        if castling == self._ending.game.castling:
            return partial(self.look_up, spool)
        return partial(self.in_table, castling=castling, head_start=head_start)

    def look_up(
        self, spool: Spool, men: str, side: int, squares: Sequence[Ints], en_passant: Ints | int
    ) -> Codes:
        positions = men, side, squares, en_passant
        if sorted(men) == sorted(self._ending.men):
            return look_up(self._ending.index, spool.storage.chunk_cells, spool.chunk, *positions)
        return self.in_table(*positions, self._ending.game.castling)

    def in_table(
        self,
        men: str,
        side: int,
        squares: Sequence[Ints],
        en_passant: Ints | int = -1,
        castling: Castling = (),
        head_start: int = 0,
    ) -> Codes:
        if not (table := self._tables.get((men, castling))):
            table = self._folder.table(self._ending.with_men(men, castling))
            self._tables[men, castling] = table
        positions = men, side, squares, en_passant
        if table.ending.metric.clock_plies and sorted(men) == sorted(self._ending.men):
            seeds = self._running_clock(table, positions).seeds(head_start)
            return seeds.reshape(np.broadcast(*squares).shape)
        return self._in(table, positions)
