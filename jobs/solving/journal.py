"""The journal: what each ply decided in a rank's slices, appended to one file.

Depths do not fit in memory beside the planes. Read back by slice, the journal gives the table's
values; read back by ply, it is the checkpoint.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32

from hyperboard.checksums.errors import StorageError
from hyperboard.checksums.publication import storing
from hyperboard.runtime.arrays import Array, Codes, Ints, starts_of
from hyperboard.solver.fixpoint import Ply
from hyperboard.solver.primitives import NO_RUNS, Runs

# A record is this head, its checksum, and the four columns of its runs, with slices for slots.
_HEAD = struct.Struct("<I2H2Q4I")  # step, side, value, runs, entries, a checksum for each column
_HEAD_BYTES = _HEAD.size + 4


@dataclass
class _Entry:
    """Where a record lies in the file, and how far it has been read back."""

    code: int
    slots: Ints
    starts: Ints
    offsets: tuple[int, int]  # of the words and of the bits
    checksums: list[int]
    read_checksums: list[int] = field(default_factory=lambda: [0, 0])


class Journal:
    def __init__(self, path: Path, own_slices: Ints) -> None:
        self._path, self._own = path, own_slices
        self._entries: tuple[list[_Entry], list[_Entry]] = [], []
        self.size_bytes = 0
        with storing(path):
            self._file = open(path, "x+b", buffering=0)  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def _write(self, data: memoryview) -> int:
        """Append, and return the offset."""
        offset, rest = self.size_bytes, data.cast("B")
        while rest:
            written = os.pwrite(self._file.fileno(), rest, self.size_bytes)
            self.size_bytes, rest = self.size_bytes + written, rest[written:]
        return offset

    def append(self, step: int, ply: Ply) -> None:
        """`step` counts the plies of all stages."""
        for side, code, _, runs in ply.decided:
            if not len(runs.slots):
                continue
            columns = [one.data for one in runs._replace(slots=self._own[runs.slots]).columns]
            checksums = [crc32(column) for column in columns]
            head = _HEAD.pack(step, side, code, len(runs.slots), len(runs.words), *checksums)
            with storing(self._path):
                self._write(memoryview(head + struct.pack("<I", crc32(head))))
                *_, words_at, bits_at = (self._write(column) for column in columns)
            starts = starts_of(runs.counts)
            self._entries[side].append(
                _Entry(code, runs.slots, starts, (words_at, bits_at), checksums[2:])
            )

    def sync(self) -> None:
        with storing(self._path):
            os.fsync(self._file.fileno())

    def recall(self, side: int, slots: range, slice_words: int) -> tuple[Runs, Codes]:
        """Return all that was decided in some slots. Ask for each slot once, in ascending order."""
        spans = []
        for entry in self._entries[side]:
            first, last = entry.slots.searchsorted((slots.start, slots.stop)).tolist()
            if first < last:
                spans.append((entry, first, last, int(entry.starts[last] - entry.starts[first])))
        size = sum(span[-1] for span in spans)
        words, bits = np.empty(size, np.uint32), np.empty(size, np.uint64)
        at, sound = 0, True
        for entry, first, last, length in spans:
            for index, column in enumerate[Array]((words, bits)):
                part = column[at : at + length]
                offset = entry.offsets[index] + int(entry.starts[first]) * part.itemsize
                self._file.seek(offset)
                sound &= _fill(self._file, part)
                entry.read_checksums[index] = crc32(part.data, entry.read_checksums[index])
            sound &= last < len(entry.slots) or entry.read_checksums == entry.checksums
            at += length
        if not sound or words.max(initial=0) >= slice_words:
            raise StorageError(f"{self._path} does not read back as it was written")
        none = [NO_RUNS.slots]
        return Runs(
            np.concatenate([e.slots[a:b] for e, a, b, _ in spans] + none),
            np.concatenate(
                [e.starts[a + 1 : b + 1] - e.starts[a:b] for e, a, b, _ in spans] + none
            ),
            words,
            bits,
        ), np.repeat(
            np.array([entry.code for entry, *_ in spans], np.uint16),
            np.array([last - first for _, first, last, _ in spans], np.int64),
        )


def _fill(file: BinaryIO, array: Array) -> bool:
    """Read into an array, and say whether the file had enough."""
    rest = array.data.cast("B")
    while rest and (count := file.readinto(rest)):  # type: ignore[attr-defined]
        rest = rest[count:]
    return not rest


class JournalRecord(NamedTuple):
    step: int
    side: int
    code: int
    runs: Runs  # with the numbers of slices in place of slots
    end: int  # its end's offset in the file


def sound_records(path: Path) -> Iterator[JournalRecord]:
    """Yield the records of a journal, up to the first that is damaged or cut off.

    A failure to read is no damage, and raises StorageError.
    """
    with storing(path, "read"), suppress(FileNotFoundError), open(path, "rb") as file:
        while len(head := file.read(_HEAD_BYTES)) == _HEAD_BYTES:
            if head[_HEAD.size :] != struct.pack("<I", crc32(head[: _HEAD.size])):
                return
            step, side, code, run_count, entries, *checksums = _HEAD.unpack_from(head)
            lengths = (run_count, run_count, entries, entries)
            kinds = (column.dtype for column in NO_RUNS.columns)
            columns = list(map(np.empty, lengths, kinds))
            for column, checksum in zip(columns, checksums, strict=True):
                if not _fill(file, column) or crc32(column.data) != checksum:
                    return
            yield JournalRecord(step, side, code, Runs._make(columns), file.tell())
