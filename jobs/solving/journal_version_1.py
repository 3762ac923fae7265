"""Reading the journals of checkpoints of version 1, which have all stages in one file."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hyperboard.jobs.solving.journal import JournalRecord, opened, read_checked
from hyperboard.layouts.layout import Layout
from hyperboard.solver.sparse import ENTRY_BYTES, Runs

# A record is this head, its checksum, and the four columns of its runs.
_HEAD = struct.Struct("<I2H2Q4I")  # step, side, value, runs, entries, a checksum for each column


def read(path: Path, size_bytes: int, layout: Layout, stage: int | None) -> Iterator[JournalRecord]:
    """Yield what so many first bytes have of a stage, or of all."""
    with opened(path) as file:

        def column(kind: str, count: int, checksum: int) -> np.ndarray:
            return np.frombuffer(read_checked(file, count * int(kind[-1]), checksum), kind).copy()

        while file.tell() < size_bytes:
            _, side, code, runs, entries, *sums = _HEAD.unpack(read_checked(file, _HEAD.size))
            slices, counts = column("<i8", runs, sums[0]), column("<i8", runs, sums[1])
            stages = layout.ending.index.orbits.advancement(layout.orbits(slices))
            wanted = slices if stage is None else slices[stages == stage]
            if len(wanted):
                words, bits = column("<u4", entries, sums[2]), column("<u8", entries, sums[3])
                yield JournalRecord(side, code, Runs(slices, counts, words, bits).only(wanted))
            else:
                file.seek(entries * ENTRY_BYTES, os.SEEK_CUR)
