"""Reading a table. Every chunk is checked against its checksum when it is read."""

import bisect
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from hyperboard.checksums.errors import DamagedTableError
from hyperboard.game.men import SIDE_NAMES
from hyperboard.game.values import ILLEGAL
from hyperboard.layouts.index import BLOCK_AXES
from hyperboard.runtime.arrays import Array, Codes, Ints, distinct
from hyperboard.runtime.errors import HyperboardError, InputError
from hyperboard.storage.format import NO_VALUE, Header
from hyperboard.storage.portions import in_portions

DEFAULT_CACHE_BYTES = 256 << 20
MOST_OPEN_SHARDS = 16
_STACK_CELLS = 1 << 22  # a lookup copies its chunks side by side if they have no more cells
_CHECKSUM_PAGE = 4096
_ENTRY_BYTES = 400  # what Python spends on an entry of the cache


class ChunkCache:
    """The most recently used chunks of any number of tables, up to a size."""

    def __init__(self, most_bytes: int = DEFAULT_CACHE_BYTES) -> None:
        self._most_bytes, self.bytes = most_bytes, 0
        self._arrays: OrderedDict[Hashable, Array] = OrderedDict()

    def get(self, key: Hashable) -> Array | None:
        array = self._arrays.get(key)
        if array is not None:
            self._arrays.move_to_end(key)
        return array

    def clear(self) -> None:
        self._arrays.clear()
        self.bytes = 0

    def put(self, key: Hashable, array: Array) -> Array:
        self._arrays[key] = array
        self.bytes += array.nbytes + _ENTRY_BYTES
        while self.bytes > self._most_bytes and self._arrays:
            self.bytes -= self._arrays.popitem(last=False)[1].nbytes + _ENTRY_BYTES
        return array


class Table:
    """An open table file. `shard_folder` is for a draft that does not yet lie beside its shards."""

    def __init__(
        self, path: Path, cache: ChunkCache | None = None, shard_folder: Path | None = None
    ) -> None:
        self.path, self._cache = path, cache or ChunkCache(1 << 20)
        self._shard_folder = shard_folder or path.resolve().parent
        self._files: OrderedDict[str, tuple[h5py.File, list[Any]]] = OrderedDict()
        try:
            with h5py.File(path, "r", locking=False) as file:
                self.header = Header.read(file)
        except Exception as error:
            raise self._failure("its header", error) from error
        self.ending, self._storage = self.header.ending, self.header.storage
        self._index, self.palettes = self.ending.index, self._storage.palettes
        self.chunk_cells, self.inflated_cells = self._storage.chunk_cells, 0
        self.chunks = self.ending.cells // self.chunk_cells
        # For each run of chunks: its first, the file that holds it, and where it starts there.
        self._runs: list[tuple[int, str, int]] = [] if self.header.shards else [(0, "", 0)]
        for shard in self.header.shards:
            place = 0
            for first, count in shard["runs"]:
                self._runs.append((first, shard["path"], place))
                place += count
        self._runs.sort()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1][0].close()

    @property
    def size_bytes(self) -> int:
        shards = (self._shard_folder / shard["path"] for shard in self.header.shards)
        return sum(path.stat().st_size for path in (self.path, *shards) if path.exists())

    def _failure(self, part: str, error: Exception) -> HyperboardError:
        """Explain an error in reading. h5py raises many kinds on a damaged file."""
        if isinstance(error, InputError | PermissionError):
            cause = "permission denied" if isinstance(error, PermissionError) else str(error)
            return InputError(f"cannot read {self.path}: {cause}")
        cause = str(error).strip("'\"").partition("\n")[0][:160]
        return DamagedTableError(
            f"{self.path} is damaged in {part} ({cause}): delete it and solve it again"
        )

    def _datasets(self, shard: str) -> tuple[h5py.File, list[Any]]:
        if shard not in self._files:
            if len(self._files) >= MOST_OPEN_SHARDS:
                self._files.popitem(last=False)[1][0].close()
            file = h5py.File(self._shard_folder / shard if shard else self.path, "r", locking=False)
            self._files[shard] = file, [file[f"{name}/values"].id for name in SIDE_NAMES]
        return self._files[shard]

    def stored(self, side: int, chunk: int) -> Array:
        """Return a chunk as indices into `palettes[side]`, read from the file and not kept."""
        first, shard, place = self._runs[bisect.bisect(self._runs, (chunk + 1,)) - 1]
        place += chunk - first
        try:
            file, values = self._datasets(shard)
            page, entry = divmod(place, _CHECKSUM_PAGE)
            key = (self._storage.token, side, shard, page)
            if (checksums := self._cache.get(key)) is None:
                span = slice(page * _CHECKSUM_PAGE, (page + 1) * _CHECKSUM_PAGE)
                checksums = self._cache.put(key, file[f"{SIDE_NAMES[side]}/checksums"][span])
            _, deflated = values[side].read_direct_chunk((place * self.chunk_cells,))
            stored = self._storage.inflate(side, deflated)
            if self._storage.checksum(side, chunk, stored) != int(checksums[entry]):
                raise ValueError("wrong checksum")
            if (stored - 1).max() >= len(self.palettes[side]) - 1:  # 0 wraps round
                raise ValueError("a cell has no value")
        except Exception as error:
            part = f"chunk {chunk} for {SIDE_NAMES[side]}{shard and ', in ' + shard}"
            raise self._failure(part, error) from error
        self.inflated_cells += self.chunk_cells
        return stored

    def _cached(self, side: int, chunk: int) -> Array:
        key = (self._storage.token, side, chunk)
        stored = self._cache.get(key)
        return self._cache.put(key, self.stored(side, chunk)) if stored is None else stored

    def chunk(self, side: int, number: int) -> Codes:
        """Return a chunk's values, read from the file and not kept."""
        return self._storage.decode(side, self.stored(side, number))

    def span(self, side: int, cells: range) -> Codes:
        """Return the values of consecutive cells, however they lie in chunks."""
        first, skipped = divmod(cells.start, self.chunk_cells)
        chunks = range(first, -(-cells.stop // self.chunk_cells))
        return np.concatenate([self.chunk(side, n) for n in chunks])[skipped : skipped + len(cells)]

    def value(self, men: str, side: int, squares: Sequence[int], en_passant: int = -1) -> int:
        side, cell = self._index.cell(men, side, squares, en_passant)
        if cell < 0:
            return ILLEGAL
        chunk, place = divmod(cell, self.chunk_cells)
        return int(self.palettes[side].item(self._cached(side, chunk).item(place)))

    def values(
        self, men: str, side: int, squares: Sequence[Ints], en_passant: Ints | int = -1
    ) -> Codes:
        """Return many positions' values, given each man's squares as arrays that broadcast."""
        index, arrangement = self._index, self._index.arrangement(men)
        squares = arrangement.apply(squares)
        axes = [
            *index.orbits.find(squares, arrangement.image[en_passant]),
            *squares[index.key_count :],
        ]
        return in_portions(partial(self._look_up, side ^ arrangement.swapped), axes)

    def _look_up(self, side: int, axes: Sequence[Ints]) -> Codes:
        orbit, symmetry, *squares = axes
        # A block never straddles two chunks, so the chunks follow from a smaller broadcast.
        blocks = self._index.extend(np.maximum(orbit, 0), symmetry, squares[:-BLOCK_AXES])
        places = self._index.extend(np.zeros((), np.int64), symmetry, squares[-BLOCK_AXES:])
        chunks, starts = np.divmod(blocks * self._index.block_cells, self.chunk_cells)
        codes = self._gather(side, chunks, starts, places)
        return np.where(orbit < 0, np.uint16(ILLEGAL), codes) if (orbit < 0).any() else codes

    def _gather(self, side: int, chunks: Ints, starts: Ints, places: Ints) -> Codes:
        """Return the values at some places of the blocks that start there in these chunks."""
        needed = distinct(chunks)
        if 0 < len(needed) * self.chunk_cells <= _STACK_CELLS:
            stack = np.concatenate([self._cached(side, chunk) for chunk in needed.tolist()])
            starts = starts + np.searchsorted(needed, chunks) * self.chunk_cells
            return self._storage.decode(side, stack.take(starts + places))
        places = starts + places
        flat = np.broadcast_to(chunks, places.shape).ravel()
        order = np.argsort(
            flat.astype(np.uint16) if self.chunks <= NO_VALUE else flat, kind="stable"
        )
        ends = np.searchsorted(flat[order], needed, "right").tolist()
        sorted_places = places.ravel()[order]
        codes = np.empty(places.shape, np.uint16)
        for chunk, start, end in zip(needed.tolist(), [0, *ends], ends, strict=False):
            stored = self._cached(side, chunk)[sorted_places[start:end]]
            codes.ravel()[order[start:end]] = self._storage.decode(side, stored)
        return codes
