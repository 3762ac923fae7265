"""The records that hold a chunk's changes with the clock, as docs/format.md describes them."""

import numpy as np
from xxhash import xxh3_64_intdigest
from zlib_ng import zlib_ng

from hyperboard.game.changes import CELL_SHIFT, NO_CHANGES, joined
from hyperboard.runtime.arrays import Ints

_SEAL_BYTES = 8


def _seal(token: str, side: int, chunk: int, data: bytes) -> bytes:
    seed = (int(token, 16) + 2**63 + 2 * chunk + side) % 2**64
    return xxh3_64_intdigest(data, seed).to_bytes(_SEAL_BYTES, "little")


def sealed_changes(token: str, side: int, chunk: int, data: bytes) -> bytes:
    return _seal(token, side, chunk, data) + data


def unsealed_changes(token: str, side: int, chunk: int, record: bytes) -> bytes:
    if record[:_SEAL_BYTES] != _seal(token, side, chunk, data := record[_SEAL_BYTES:]):
        raise ValueError("wrong checksum of its changes")
    return data


def deflated_changes(changes: Ints, chunk_cells: int, level: int) -> bytes:
    if not len(changes):
        return b""
    low, high, clocks = changes.astype("<i8", copy=False).view(np.uint8).reshape(-1, 8).T[:3]
    planes = np.bincount(changes >> CELL_SHIFT, minlength=chunk_cells), clocks, low, high
    return zlib_ng.compress(np.concatenate(planes, dtype=np.uint8, casting="unsafe").data, level)


def inflated_changes(data: bytes, chunk_cells: int) -> Ints:
    if not data:
        return NO_CHANGES
    planes = np.frombuffer(zlib_ng.decompress(data), np.uint8)
    clocks, low, high = planes[chunk_cells:].reshape(3, -1).astype(np.int64)
    return joined(np.repeat(np.arange(chunk_cells), planes[:chunk_cells]), clocks, high << 8 | low)
