"""Entries as few bytes, for the journal, for messages and for seeds that wait.

An entry's address is stored as the gap from the one before. Its word is stored as the difference
from a neighbour's, if that has fewer bits, and then only its bytes that are not zero. These go into
four streams, which Zstandard gives a Huffman code each.
"""

import struct
from functools import cache

import numpy as np
import zstandard

from hyperboard.layouts.layout import Layout
from hyperboard.runtime.arrays import Words
from hyperboard.solver.compiled import kernels
from hyperboard.solver.sparse import Entries, Runs, runs_of

LEAST_COMPRESSED_ENTRIES = 256
_HEAD = struct.Struct("<5I")  # entries, and the bytes of each stream
# Searching for repeats would double the time, and save little.
_COMPRESSOR = zstandard.ZstdCompressor(
    compression_params=zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=6)
)
_DECOMPRESSOR = zstandard.ZstdDecompressor()


@cache
def _distances(line_words: int) -> Words:
    """How far back the neighbours lie that a word may be like: a step or two along each axis."""
    return np.array([0, 0, 2, 8, *(line_words * lines for lines in (1, 2, 8, 64))], np.uint64)


def encode(entries: Entries, line_words: int) -> bytes:
    """`entries` must be in order. `line_words` lie between neighbours on the last upper axis."""
    streams = [stream.data for stream in kernels.codec.pack(*entries, _distances(line_words))]
    if len(entries.bits) >= LEAST_COMPRESSED_ENTRIES:
        streams = [memoryview(_COMPRESSOR.compress(stream)) for stream in streams]
    return b"".join([_HEAD.pack(len(entries.bits), *map(len, streams)), *streams])


def decode(data: bytes, line_words: int) -> Entries:
    """The caller must have checked the bytes."""
    count, *sizes = _HEAD.unpack_from(data)
    start, streams = _HEAD.size, []
    for size in sizes:
        stream, start = data[start : start + size], start + size
        if count >= LEAST_COMPRESSED_ENTRIES:
            stream = _DECOMPRESSOR.decompress(stream)
        streams.append(stream)
    entries = Entries(np.empty(count, np.int64), np.empty(count, np.uint64))
    packed = np.frombuffer(bytearray().join([*streams, bytes(8)]), np.uint8)
    kernels.codec.unpack(packed, len(streams[2]), _distances(line_words), *entries)
    return entries


def encode_runs(runs: Runs, layout: Layout) -> bytes:
    return encode(runs.entries(layout.slice_words), layout.squares)


def as_runs(block: Runs | bytes, layout: Layout) -> Runs:
    """Decode a block, if it is encoded."""
    if isinstance(block, Runs):
        return block
    return runs_of(decode(block, layout.squares), layout.slice_words)
