"""The journal: what each ply of a stage decided in a rank's slices, appended to one file.

Depths do not fit in memory beside the bitsets. Read back by batch of slices, the journal gives the
table's values; read back by ply, it is the checkpoint.
"""

import os
import struct
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32

from hyperboard.checksums.publication import storing, sync
from hyperboard.game.men import by_color
from hyperboard.layouts.layout import Layout
from hyperboard.layouts.share import Share, batch_slices, batches
from hyperboard.runtime.errors import DamagedWorkError
from hyperboard.solver import codec
from hyperboard.solver.fixpoint import Decided
from hyperboard.solver.sparse import Entries, Runs, SparseBitset

BATCH_FACTOR = 4  # a journal's batches are larger than others, so that its records are few

# A record is this head, its checksum, and the codec's bytes for some entries of one batch.
_HEAD = struct.Struct("<2H2I")  # side, value, the size of those bytes and their checksum
_CHECKSUM = struct.Struct("<I")


class JournalRecord(NamedTuple):
    side: int
    code: int
    runs: Runs


class Journal:
    def __init__(self, path: Path, share: Share) -> None:
        self._path, self._layout, self.size_bytes = path, share.layout, 0
        self.batches = batches(len(share.own), BATCH_FACTOR * batch_slices(share.partition))
        self._firsts = share.own[np.array([batch.start for batch in self.batches], np.int64)]
        self._offsets = by_color(lambda _: [array("q") for _ in self.batches])
        with storing(path):
            path.parent.mkdir(exist_ok=True)
            self._file = open(path, "x+b")  # noqa: SIM115

    def close(self) -> None:
        with storing(self._path):
            self._file.close()

    def remove(self) -> None:
        self.close()
        with storing(self._path):
            self._path.unlink()

    def append(self, decided: Iterable[Decided[SparseBitset]]) -> None:
        with storing(self._path):
            for side, code, _, cells in decided:
                for batch, runs in (
                    one for block in cells.blocks for one in block.split(self._firsts)
                ):
                    data = codec.encode_runs(runs, self._layout)
                    head = _HEAD.pack(side, code, len(data), crc32(data))
                    self._offsets[side][batch].append(self.size_bytes)
                    self.size_bytes += self._file.write(head + _CHECKSUM.pack(crc32(head)))
                    self.size_bytes += self._file.write(data)
            self._file.flush()

    def sync(self) -> None:
        with storing(self._path):
            os.fsync(self._file.fileno())
            sync(self._path.parent)

    def recall(self, side: int, batch: int) -> list[tuple[int, Entries]]:
        """Return all that was decided in a batch, by value. Nothing may be appended after."""
        found = []
        with storing(self._path, "read"):
            for offset in self._offsets[side][batch]:
                self._file.seek(offset)
                _, code, data = _next_record(self._file)
                found.append((code, codec.decode(data, self._layout.squares)))
        return found


def read_checked(file: BinaryIO, size: int, checksum: int | None = None) -> bytes:
    """Read bytes that have this CRC-32, or else the one that follows them."""
    data = file.read(size)
    stated = file.read(_CHECKSUM.size) if checksum is None else _CHECKSUM.pack(checksum)
    if len(data) != size or stated != _CHECKSUM.pack(crc32(data)):
        raise DamagedWorkError(file.name)
    return data


def _next_record(file: BinaryIO) -> tuple[int, int, bytes]:
    side, code, size, checksum = _HEAD.unpack(read_checked(file, _HEAD.size))
    return side, code, read_checked(file, size, checksum)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A failure to read is no damage, unless the file is gone."""
    with storing(path, "read"):
        try:
            with open(path, "rb") as file:
                yield file
        except FileNotFoundError:
            raise DamagedWorkError(path) from None


def read(path: Path, size_bytes: int, layout: Layout) -> Iterator[JournalRecord]:
    """Yield the records in so many first bytes of a journal."""
    with opened(path) as file:
        while file.tell() < size_bytes:
            side, code, data = _next_record(file)
            yield JournalRecord(side, code, codec.as_runs(data, layout))
