"""Writing a table. Each rank deflates its own chunks; rank 0, or each rank's shard, stores them."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from zlib_ng import zlib_ng

from hyperboard.checksums.errors import StorageError
from hyperboard.checksums.publication import storing, sync
from hyperboard.game.men import SIDE_NAMES, SIDES
from hyperboard.layouts.partition import Partition
from hyperboard.runtime.arrays import Codes, Ints
from hyperboard.runtime.world import World
from hyperboard.storage.format import LIBVER, Header, Storage

ROUND_BYTES = 1 << 22  # rank 0 receives about this much at a time
LEAST_ROUND_BYTES = 1 << 16  # but from each rank at least this much

Batch = tuple[int, Ints, Codes]  # side to move, slice numbers, values as [slice, cell]


class Chunk(NamedTuple):
    side: int
    number: int
    checksum: int  # of the stored numbers
    deflated: bytes
    crc: int  # of the deflated bytes, to check the journey to the disk and back


class _ChunkFile:
    """An HDF5 file of chunks: a whole table's, or one shard's."""

    def __init__(self, path: Path, storage: Storage, chunks: int, level: int) -> None:
        self._path, self._cells = path, storage.chunk_cells
        self._checksums = np.zeros((2, chunks), "<u8")
        self._crcs = np.zeros((2, chunks), np.uint32)
        # HDF5 cannot close a file after a failed write, and then crashes at exit. So it writes
        # through an object that keeps the failure back until we ask.
        self._raw = _ForgivingFile(path)
        self.file = h5py.File(self._raw, "w", libver=LIBVER)
        self._values = [
            self.file.create_dataset(
                f"{name}/values",
                (chunks * self._cells,),
                storage.dtype(side),
                chunks=(self._cells,),
                shuffle=storage.dtype(side).itemsize > 1,
                compression="gzip",
                compression_opts=level,
                fillvalue=0,
            ).id
            for side, name in zip(SIDES, SIDE_NAMES, strict=True)
        ]

    def put(self, chunks: Iterable[tuple[int, Chunk]]) -> None:
        for place, chunk in chunks:
            self._values[chunk.side].write_direct_chunk((place * self._cells,), chunk.deflated)
            self._checksums[chunk.side, place] = chunk.checksum
            self._crcs[chunk.side, place] = chunk.crc
        self._raw.check()

    def finish(self) -> None:
        """Close the file, force it to the disk, and read it back."""
        for name, checksums in zip(SIDE_NAMES, self._checksums, strict=True):
            self.file[f"{name}/checksums"] = checksums
        self.close()
        self._raw.check()
        sync(self._path)
        with h5py.File(self._path, "r", locking=False) as file:
            for name, checksums, crcs in zip(SIDE_NAMES, self._checksums, self._crcs, strict=True):
                read = file[f"{name}/values"].id.read_direct_chunk
                found = [zlib_ng.crc32(read((n * self._cells,))[1]) for n in range(len(crcs))]
                if found != crcs.tolist() or (file[f"{name}/checksums"][:] != checksums).any():
                    raise StorageError(f"{self._path} does not read back as it was written")

    def close(self) -> None:
        with suppress(OSError, RuntimeError):
            self.file.close()
        self._raw.close()


class _ForgivingFile:
    """A binary file that remembers its first failed write instead of raising."""

    def __init__(self, path: Path) -> None:
        self._file = open(path, "x+b", buffering=0)  # noqa: SIM115
        self._failure: OSError | None = None
        self.read, self.readinto = self._file.read, self._file.readinto
        self.seek, self.tell, self.flush = self._file.seek, self._file.tell, self._file.flush

    def _attempt(self, action: Callable[[], Any]) -> None:
        try:
            if self._failure is None:
                action()
        except OSError as error:
            self._failure = error

    def write(self, data: bytes) -> int:
        def write_all() -> None:
            rest = memoryview(data).cast("B")
            while rest:
                rest = rest[self._file.write(rest) :]

        self._attempt(write_all)
        return len(data)

    def truncate(self, size: int) -> None:
        self._attempt(lambda: self._file.truncate(size))

    def close(self) -> None:
        self._attempt(self._file.close)

    def check(self) -> None:
        if self._failure:
            raise self._failure


class TableWriter:
    """Writes the draft of a table. All methods but `close` are collective.

    With `shards`, a folder beside the table's final place, each rank writes a file there.
    """

    def __init__(
        self,
        world: World,
        partition: Partition,
        storage: Storage,
        level: int,
        draft: Path,
        shards: Path | None,
    ) -> None:
        self._world, self._partition, self._storage = world, partition, storage
        self._level, self._draft, self._shards = level, draft, shards
        self._per_slice = partition.layout.slice_cells // storage.chunk_cells
        self._chunks = partition.layout.slices * self._per_slice
        self._own = partition.owned(world.rank)
        self._path = shards / f"{world.rank}.h5" if shards else draft
        self._file: _ChunkFile | None = None

    def _store(self, action: Callable[[], Any]) -> None:
        def guarded() -> None:
            with storing(self._path):
                action()

        self._world.on_all(guarded)

    def _open(self) -> None:
        chunks = self._chunks * (self._world.rank == 0)
        if self._shards:
            chunks = len(self._own) * self._per_slice
            self._shards.mkdir(exist_ok=True)
        if chunks:
            self._file = _ChunkFile(self._path, self._storage, chunks, self._level)

    def _deflated(self, batches: Iterable[Batch]) -> Iterator[Chunk]:
        storage = self._storage
        for side, slices, values in batches:
            places = np.add.outer(slices * self._per_slice, np.arange(self._per_slice)).ravel()
            for number, codes in zip(places.tolist(), values.reshape(len(places), -1), strict=True):
                stored = storage.encode(side, codes)
                deflated = storage.deflate(stored, self._level)
                checksum = storage.checksum(side, number, stored)
                yield Chunk(side, number, checksum, deflated, zlib_ng.crc32(deflated))

    def write(self, batches: Iterable[Batch], between_rounds: Callable[[], None]) -> None:
        """Store this rank's slices. `between_rounds` is called on all ranks together."""
        self._store(self._open)
        chunks = self._deflated(batches)
        budget = max(LEAST_ROUND_BYTES, ROUND_BYTES // (1 if self._shards else self._world.size))
        while True:
            taken: list[Chunk] = []
            self._world.on_all(lambda: taken.extend(_up_to(budget, chunks)))  # noqa: B023
            if not self._world.sum([len(taken)])[0]:
                return
            self._put(taken)
            between_rounds()

    def _put(self, chunks: list[Chunk]) -> None:
        if not self._shards:
            chunks = list(itertools.chain(*self._world.gather(chunks)))
        places = np.array([chunk.number for chunk in chunks], np.int64)
        if self._shards:
            slices, offsets = np.divmod(places, self._per_slice)
            places = np.searchsorted(self._own, slices) * self._per_slice + offsets
        placed = zip(places.tolist(), chunks, strict=True)
        self._store(lambda: self._file.put(placed) if self._file else None)

    def shard_list(self) -> list[dict[str, Any]]:
        """Return the header's entry for the shards. Not collective."""
        if not self._shards:
            return []
        shards = []
        for rank in range(self._world.size):
            runs = self._partition.runs(rank)
            chunks = [[run.start * self._per_slice, len(run) * self._per_slice] for run in runs]
            if runs:
                shards.append({"path": f"{self._shards.name}/{rank}.h5", "runs": chunks})
        return shards

    def finish(self, header: Header) -> None:
        """Complete the draft. It is on the disk, and has been read back, when this returns."""

        def finish_own() -> None:
            if self._file:
                if not self._shards:
                    header.write(self._file.file)
                self._file.finish()
            if self._shards and self._world.rank == 0:
                self._write_front_file(header)

        self._store(finish_own)
        if self._shards:
            self._store(lambda: sync(self._path.parent) if self._world.rank == 0 else None)

    def _write_front_file(self, header: Header) -> None:
        """Write the file that has the header, and joins the shards for readers such as h5py."""
        raw = _ForgivingFile(self._draft)
        with h5py.File(raw, "w", libver=LIBVER) as file:
            for side, name in zip(SIDES, SIDE_NAMES, strict=True):
                for dataset, unit, dtype in (
                    (f"{name}/values", self._storage.chunk_cells, self._storage.dtype(side)),
                    (f"{name}/checksums", 1, np.dtype("<u8")),
                ):
                    whole = h5py.VirtualLayout((self._chunks * unit,), dtype)
                    for shard in header.shards:
                        size, at = unit * sum(count for _, count in shard["runs"]), 0
                        part = h5py.VirtualSource(shard["path"], dataset, (size,))
                        for first, count in np.array(shard["runs"]) * unit:
                            whole[first : first + count] = part[at : at + count]
                            at += count
                    file.create_virtual_dataset(dataset, whole, fillvalue=0)
            header.write(file)
        raw.close()
        raw.check()
        sync(self._draft)

    def close(self) -> None:
        if self._file:
            self._file.close()


def _up_to(budget_bytes: int, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    for chunk in chunks:
        yield chunk
        budget_bytes -= len(chunk.deflated) + 100
        if budget_bytes <= 0:
            return
