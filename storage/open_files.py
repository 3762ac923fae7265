"""Table files that are open for reading, and what is kept of them."""

import resource
import weakref
from collections.abc import Hashable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

import h5py
from cachetools import LRUCache

from hyperboard.game.men import SIDE_NAMES
from hyperboard.runtime.arrays import Array

DEFAULT_CACHE_BYTES = 256 << 20
MOST_OPEN_FILES = 64  # and at most a quarter of what the process may open
_PAGE_CHECKSUMS = 4096
_MOST_PAGES = 32
_ENTRY_BYTES = 400  # what Python spends on an entry of the cache


class OpenFile:
    """A table's own file or a shard. It closes when it is dropped, or at the latest at exit.

    HDF5 reads through a Python file. So it takes no lock, does not mind that the process has the
    same file open with other settings, and passes the system's errors on with their numbers.
    """

    def __init__(self, path: Path) -> None:
        with ExitStack() as opened:
            raw = opened.enter_context(open(path, "rb"))
            self.hdf5 = opened.enter_context(h5py.File(raw, "r", locking=False))
            self.close = weakref.finalize(self, opened.pop_all().close)
        self._pages: LRUCache[tuple[int, int], Array] = LRUCache(_MOST_PAGES)

    @cached_property
    def _values(self) -> list[h5py.h5d.DatasetID]:
        return [self.hdf5[f"{name}/values"].id for name in SIDE_NAMES]

    def chunk(self, side: int, place: int, chunk_cells: int) -> tuple[bytes, int]:
        """Return the deflated bytes and the checksum of the chunk at some place in this file."""
        page, entry = divmod(place, _PAGE_CHECKSUMS)
        try:
            checksums = self._pages[side, page]
        except KeyError:
            span = slice(page * _PAGE_CHECKSUMS, (page + 1) * _PAGE_CHECKSUMS)
            checksums = self._pages[side, page] = self.hdf5[f"{SIDE_NAMES[side]}/checksums"][span]
        _, deflated = self._values[side].read_direct_chunk((place * chunk_cells,))
        return deflated, checksums.item(entry)


class Cache:
    """The most recently used chunks and open files of any number of tables."""

    def __init__(self, most_bytes: int = DEFAULT_CACHE_BYTES) -> None:
        allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        most_files = allowed // 4 if 0 < allowed // 4 < MOST_OPEN_FILES else MOST_OPEN_FILES
        self.files: LRUCache[tuple[str, str], OpenFile] = LRUCache(most_files)  # by token and shard
        self.chunks: LRUCache[Hashable, Array] = LRUCache(
            most_bytes, lambda chunk: chunk.nbytes + _ENTRY_BYTES
        )

    def keep(self, key: Hashable, chunk: Array) -> Array:
        with suppress(ValueError):  # it is larger than the whole cache
            self.chunks[key] = chunk
        return chunk

    def close_files(self) -> None:
        """A table opens its files again when it needs to."""
        while self.files:
            self.files.popitem()[1].close()

    def clear(self) -> None:
        self.close_files()
        self.chunks.clear()
