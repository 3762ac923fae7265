"""Table files that are open for reading, and what is kept of them."""

import resource
import weakref
from collections.abc import Hashable
from contextlib import ExitStack
from functools import cached_property, lru_cache, partial
from pathlib import Path

import h5py
import numpy as np
from cachetools import LRUCache

from hyperboard.game.men import SIDE_NAMES
from hyperboard.runtime.arrays import Array

DEFAULT_CACHE_BYTES = 256 << 20
MOST_OPEN_FILES = 64  # and at most a quarter of what the process may open
_PAGE_CHECKSUMS = 4096
_MOST_PAGES = 32
_ENTRY_BYTES = 400  # what Python spends on an entry of the cache


def _page_of_checksums(file: h5py.File, side: int, page: int) -> Array:
    first = page * _PAGE_CHECKSUMS
    return np.asarray(file[f"{SIDE_NAMES[side]}/checksums"][first : first + _PAGE_CHECKSUMS])


class OpenFile:
    """A table's own file or a shard. It closes when it is dropped, or at the latest at exit.

    HDF5 reads through a Python file. So it takes no lock, does not mind that the process has the
    same file open with other settings, and passes the system's errors on with their numbers.
    """

    def __init__(self, path: Path) -> None:
        with ExitStack() as opened:
            raw = opened.enter_context(open(path, "rb", buffering=0))
            self.hdf5 = opened.enter_context(h5py.File(raw, "r", locking=False))
            self.close = weakref.finalize(self, opened.pop_all().close)
        self._checksums = lru_cache(_MOST_PAGES)(partial(_page_of_checksums, self.hdf5))

    @cached_property
    def _values(self) -> list[h5py.h5d.DatasetID]:
        return [self.hdf5[f"{name}/values"].id for name in SIDE_NAMES]

    def chunk(self, side: int, place: int, chunk_cells: int) -> tuple[bytes, int]:
        """Return the deflated bytes and the checksum of the chunk at some place in this file."""
        page, entry = divmod(place, _PAGE_CHECKSUMS)
        _, deflated = self._values[side].read_direct_chunk((place * chunk_cells,))
        return deflated, self._checksums(side, page).item(entry)


class Cache:
    """The most recently used chunks and open files of any number of tables."""

    def __init__(self, most_bytes: int = DEFAULT_CACHE_BYTES) -> None:
        self._most_bytes = most_bytes
        allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        most_files = allowed // 4 if 0 < allowed // 4 < MOST_OPEN_FILES else MOST_OPEN_FILES
        self.files: LRUCache[tuple[str, str], OpenFile] = LRUCache(most_files)  # by token and shard
        self.chunks: LRUCache[Hashable, Array] = LRUCache(
            most_bytes, lambda chunk: chunk.nbytes + _ENTRY_BYTES
        )

    def keep(self, key: Hashable, chunk: Array) -> Array:
        if chunk.nbytes + _ENTRY_BYTES <= self._most_bytes:
            self.chunks[key] = chunk
        return chunk

    def close_files(self) -> None:
        """A table opens its files again when it needs to."""
        while self.files:
            self.files.popitem()[1].close()

    def clear(self) -> None:
        self.close_files()
        self.chunks.clear()
