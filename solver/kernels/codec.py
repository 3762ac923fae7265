"""Entries to and from the codec's four streams of bytes.

For each entry, `heads` has its gap times eight plus the choice of a neighbour, and `masks` says
which of its bytes are in `octets`. A long gap goes on in `gaps`, seven bits to a byte.
"""

import numpy as np

from hyperboard.runtime.arrays import Bytes, Ints, Words
from hyperboard.runtime.kernels import helper, kernel
from hyperboard.runtime.vectors import (
    ONE,
    ZERO,
    load_word,
    nonzero_bytes,
    only_if,
    popcount,
    store_word,
)

LONG_GAP = np.uint64(31)
_CROWDED_SHARE = 0.45  # of the entries whose address follows the last one's
_RING = 8192  # recent words are remembered by their address, modulo this
_LAST, _SEVEN, _MORE = np.uint64(_RING - 1), np.uint64(7), np.uint64(128)


def _byte_moves() -> Words:
    """For each mask of bytes: those that move down by one, by two and by four, and then all."""
    moves = np.zeros((256, 4), np.uint64)
    for mask in range(256):
        for kept, place in enumerate(byte for byte in range(8) if mask >> byte & 1):
            moves[mask, 3] |= np.uint64(255 << 8 * place)
            for step in range(3):
                if (place - kept) >> step & 1:
                    moves[mask, step] |= np.uint64(255 << 8 * place)
                    place -= 1 << step
    return moves


_BYTE_MOVES = _byte_moves()


@helper
def _closed_up(word: np.uint64, mask: np.uint64) -> np.uint64:
    for step in range(3):
        moving = word & _BYTE_MOVES[mask, step]
        word = word ^ moving | moving >> np.uint64(8 << step)
    return word


@helper
def _spread_out(word: np.uint64, mask: np.uint64) -> np.uint64:
    for step in range(3):
        moved = _BYTE_MOVES[mask, 2 - step]
        word = word & ~moved | word << np.uint64(32 >> step) & moved
    return np.uint64(word & _BYTE_MOVES[mask, 3])


@helper
def _guess(ring: Words, address: np.uint64, distances: Words, choice: int) -> np.uint64:
    """Return no word, the last entry's, or a neighbour's. If stale, the reader's is stale too."""
    place = address - distances[choice] & _LAST
    return np.uint64(ring[np.uint64(_RING + choice) if choice < 2 else place])


@helper
def _cost(difference: np.uint64, choice: int) -> int:
    return int(np.int64(popcount(difference))) << 3 | choice


@kernel
def pack(addresses: Ints, bits: Words, distances: Words) -> tuple[Bytes, Bytes, Bytes, Bytes]:
    count, ring = len(bits), np.zeros(_RING + 2, np.uint64)
    heads, masks = np.empty(count, np.uint8), np.empty(count, np.uint8)
    octets, gaps = np.empty(8 * count + 8, np.uint8), np.empty(9 * count + 1, np.uint8)
    close, following = 0, addresses[1:]
    for entry in range(len(following)):
        close += following[entry] - addresses[entry] == 1
    is_crowded = close > _CROWDED_SHARE * count  # or few have neighbours, and looking is slow
    before = previous = octet = gap_byte = ZERO
    for entry in range(count):
        address, word = np.uint64(addresses[entry]), bits[entry]
        choice = min(_cost(word, 0), _cost(word ^ previous, 1))
        guess = only_if(choice & 1, previous)
        if is_crowded:
            for other in range(2, 8):
                difference = word ^ ring[address - distances[other] & _LAST]
                choice = min(choice, _cost(difference, other))
            guess = _guess(ring, address, distances, choice & 7)
            ring[address & _LAST] = ring[_RING + 1] = word
        gap = address - before
        heads[entry] = np.int64(min(gap, LONG_GAP)) << 3 | choice & 7
        rest = gap - LONG_GAP if gap >= LONG_GAP else ZERO
        while rest >= _MORE:
            gaps[gap_byte], gap_byte, rest = rest | _MORE, gap_byte + ONE, rest >> _SEVEN
        gaps[gap_byte] = rest
        gap_byte += np.uint64(gap >= LONG_GAP)
        mask = nonzero_bytes(word ^ guess)
        store_word(octets, octet, _closed_up(word ^ guess, mask))
        masks[entry], octet = mask, octet + popcount(mask)
        before, previous = address, word
    return heads, masks, octets[:octet], gaps[:gap_byte]


@kernel
def unpack(
    streams: Bytes, octet_count: int, distances: Words, addresses: Ints, bits: Words
) -> None:
    """`streams` has all four, and eight bytes to spare."""
    count, ring = len(bits), np.zeros(_RING + 2, np.uint64)
    heads, masks = streams[:count], streams[count:]
    address, octet, gap_byte = ZERO, np.uint64(2 * count), np.uint64(2 * count + octet_count)
    for entry in range(count):
        gap, mask = np.uint64(heads[entry] >> 3), np.uint64(masks[entry])
        address += gap
        shift, more = ZERO, gap == LONG_GAP
        while more:
            byte, gap_byte = np.uint64(streams[gap_byte]), gap_byte + ONE
            address, shift, more = (
                address + ((byte & ~_MORE) << shift),
                shift + _SEVEN,
                byte >= _MORE,
            )
        guess = _guess(ring, address, distances, heads[entry] & 7)
        word = _spread_out(load_word(streams, octet), mask) ^ guess
        octet += popcount(mask)
        ring[address & _LAST] = ring[_RING + 1] = bits[entry] = word
        addresses[entry] = address
