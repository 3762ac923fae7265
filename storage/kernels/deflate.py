"""A deflate encoder (RFC 1951) that knows where a table repeats itself.

A value most often equals that of a position with one man a step or two away. So it tries those few
distances, all at once and for all bytes, where a general encoder must search.
"""

import numpy as np

from hyperboard.runtime.arrays import Bytes, Codes, Ints, Words
from hyperboard.runtime.kernels import allocating_helper, helper, kernel
from hyperboard.runtime.vectors import (
    ONE,
    ZERO,
    lowest_bit,
    mark_equal,
    nonzero,
    only_if,
    store_word,
    widen,
)

DISTANCES = 16  # one for each bit of a `Codes` element
WINDOW, LONGEST = 1 << 15, 258
_END, _LITERALS, _FAR = 256, 286, 30  # the last symbol of a block, and the sizes of the alphabets
_FEW_ZEROS, _MANY_ZEROS = 17, 18
_FOUR = np.uint64(4)
_CODE_ORDER = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])


def _symbols(first: int, extra_bits: list[int]) -> Ints:
    """For each length or distance: its symbol, how many bits follow, and those bits."""
    sizes = 1 << np.array(extra_bits)
    symbols = np.repeat(np.arange(len(sizes)), sizes)
    rests = np.arange(len(symbols)) - (np.cumsum(sizes) - sizes)[symbols]
    rows = np.column_stack([symbols, np.array(extra_bits)[symbols], rests])
    return np.concatenate([np.zeros((first, 3), np.int64), rows])


_LENGTHS = _symbols(3, [max(0, n // 4 - 1) for n in range(28)])
_LENGTHS[LONGEST] = 28, 0, 0
_LENGTHS[:, 0] += _END + 1
_FARS = _symbols(1, [max(0, n // 2 - 1) for n in range(_FAR)]).astype(np.int16)


@helper
def _compare(
    data: Bytes, distances: Ints, matches: Codes, fours: Codes, starts: Codes, near: int
) -> None:
    """Note for each byte, a bit for each distance, where it repeats, and where four do.

    A match may start where four repeat, or at a far distance, which costs more bits, six.
    """
    size = len(data)
    usable, choices = ZERO, 0
    for start in range(0, size, 64):
        while choices < DISTANCES and distances[choices] <= start:
            usable, choices = usable << ONE | ONE, choices + 1
        if start and start + 64 <= size:
            mark_equal(matches, data, start, distances, usable)
        else:
            for place in range(start, min(start + 64, size)):
                matches[place] = place > 0 and data[place] == data[place - 1]
    matches[size : size + 128] = 0
    one, two, three = matches[1:], matches[2:], matches[3:]
    for place in range(size + 96):
        fours[place] = matches[place] & one[place] & two[place] & three[place]
    later, cheap = fours[2:], np.uint16(near)
    for place in range(size + 64):
        starts[place] = fours[place] & (later[place] | cheap)


@helper
def _parse(data: Bytes, fours: Codes, starts: Codes, tokens: Codes) -> int:
    """Take the longest match at each place. A token is a byte, or 16 * (length + 16) + choice."""
    size, place, count = np.uint64(len(data)), ZERO, ZERO
    while place < size:
        possible = nonzero(starts, place)
        literals = min(lowest_bit(possible) if possible else np.uint64(64), size - place)
        if place + np.uint64(64) <= size:
            widen(tokens, count, data, place)
        else:
            for byte in range(literals):
                tokens[count + byte] = data[place + byte]
        place, count = place + literals, count + literals
        if not possible:
            continue
        alive, length, ahead = np.uint64(starts[place]), _FOUR, fours[place:]
        while length < LONGEST - 8 and alive & ahead[length] & ahead[length + _FOUR]:
            alive, length = alive & ahead[length] & ahead[length + _FOUR], length + _FOUR + _FOUR
        for step in (_FOUR, ONE + ONE, ONE):
            longer = only_if(length + step <= LONGEST, alive & ahead[length + step - _FOUR])
            alive, length = (
                longer | only_if(longer == 0, alive),
                length + only_if(longer != 0, step),
            )
        tokens[count] = (length + np.uint64(16)) * np.uint64(16) + lowest_bit(alive)
        place, count = place + length, count + ONE
    return int(np.int64(count))


@allocating_helper
def _zeros(size: int | np.int64) -> Ints:
    return np.zeros(size, np.int64)


@allocating_helper
def huffman(counts: Ints, most_bits: np.int64) -> tuple[Ints, Ints]:
    """Return each symbol's length, and its canonical code with the first bit lowest."""
    lengths, codes, used = _zeros(len(counts)), _zeros(len(counts)), _zeros(len(counts))
    leaves = 0
    for symbol in range(len(counts) - 1, -1, -1):
        if counts[symbol] or leaves + symbol < 2:  # a code must be complete, which takes two
            place, leaves = leaves, leaves + 1
            while place and counts[used[place - 1]] > counts[symbol]:
                used[place], place = used[place - 1], place - 1
            used[place] = symbol
    weights, depths = _zeros(2 * leaves - 1), _zeros(2 * leaves - 1)
    floor = 0
    while floor == 0 or depths[0] > most_bits:  # the rarest is the deepest
        floor = 2 * floor + 1
        leaf, inner = 0, leaves
        for node in range(2 * leaves - 1):
            weights[node] = max(counts[used[node]], floor) if node < leaves else 0
            for _ in range(2 * (node >= leaves)):
                is_leaf = leaf < leaves and (inner == node or weights[leaf] <= weights[inner])
                child = leaf if is_leaf else inner
                leaf, inner = leaf + is_leaf, inner + (not is_leaf)
                weights[node], depths[child] = weights[node] + weights[child], node
        depths[-1] = 0
        for node in range(2 * leaves - 3, -1, -1):  # until now it has held the parent
            depths[node] = depths[depths[node]] + 1
    firsts = _zeros(most_bits + 2)
    for node in range(leaves):
        lengths[used[node]] = depths[node]
        firsts[depths[node] + 1] += 1
    for length in range(1, most_bits + 2):
        firsts[length] = 2 * (firsts[length - 1] + firsts[length])
    for symbol in range(len(counts)):
        for bit in range(lengths[symbol]):
            codes[symbol] = codes[symbol] << 1 | firsts[lengths[symbol]] >> bit & 1
        firsts[lengths[symbol]] += 1
    return lengths, codes


@allocating_helper
def header(lengths: Ints) -> Words:
    """Return the start of a last block with these code lengths, each field as bits << 8 | width."""
    symbols, zeros, counts = _zeros(len(lengths)), _zeros(len(lengths)), _zeros(len(_CODE_ORDER))
    place = size = 0
    while place < len(lengths):
        run = 0
        while run < 138 and place + run < len(lengths) and lengths[place + run] == 0:
            run += 1
        symbols[size] = lengths[place] if run < 3 else _FEW_ZEROS if run < 11 else _MANY_ZEROS
        zeros[size], counts[symbols[size]] = run, counts[symbols[size]] + 1
        place, size = place + (run if run >= 3 else 1), size + 1
    widths, codes = huffman(counts, np.int64(7))
    fields = np.empty(20 + size, np.uint64)
    fields[0] = (5 | (_LITERALS - 257) << 3 | (_FAR - 1) << 8 | 15 << 13) << 8 | 17
    for place in range(19):
        fields[1 + place] = widths[_CODE_ORDER[place]] << 8 | 3
    for place in range(size):
        symbol = symbols[place]
        more, least = (3, 3) if symbol == _FEW_ZEROS else (7, 11) if symbol > 17 else (0, 0)
        rest = (zeros[place] - least) * (more > 0)
        fields[20 + place] = (codes[symbol] | rest << widths[symbol]) << 8 | widths[symbol] + more
    return fields


@helper
def _put(
    out: Bytes, size: np.uint64, held: np.uint64, used: np.uint64, field: np.uint64
) -> tuple[np.uint64, np.uint64, np.uint64]:
    held, used = held | field >> np.uint64(8) << used, used + (field & np.uint64(255))
    store_word(out, size, held)
    return size + (used >> np.uint64(3)), held >> (used & np.uint64(56)), used & np.uint64(7)


@kernel
def deflate(data: Bytes, distances: Ints, near: int, room: Codes, out: Bytes) -> int:
    """Write one block, and return its size. `distances` ascend from 1; `near` has a bit for each.

    `room` holds three times the data and 128 more each time, and `out` twice the data and 512.
    """
    span = len(data) + 128
    tokens, fours, starts = room[:span], room[span : 2 * span], room[2 * span : 3 * span]
    _compare(data, distances, tokens, fours, starts, near)
    tokens = tokens[: _parse(data, fours, starts, tokens)]
    kinds, counts = _zeros(np.int64(16 * (LONGEST + 17))), _zeros(np.int64(_LITERALS + _FAR))
    for token in tokens:
        kinds[token] += 1
    counts[_END] = 1
    for kind in range(len(kinds)):
        if kinds[kind]:
            counts[kind if kind < 256 else _LENGTHS[kind // 16 - 16, 0]] += kinds[kind]
            counts[_LITERALS + _FARS[distances[kind % 16], 0]] += kinds[kind] * (kind >= 256)
    lengths, codes = _zeros(len(counts)), _zeros(len(counts))
    for first, end in ((0, _LITERALS), (_LITERALS, _LITERALS + _FAR)):
        some_lengths, some_codes = huffman(counts[first:end], np.int64(15))
        for symbol in range(first, end):
            lengths[symbol], codes[symbol] = (
                some_lengths[symbol - first],
                some_codes[symbol - first],
            )
    fields = np.empty(len(kinds), np.uint64)
    for kind in range(len(kinds)):
        if not kinds[kind]:
            continue
        bits, width = codes[kind % 256], lengths[kind % 256]
        if kind >= 256:
            symbol, more, rest = _LENGTHS[kind // 16 - 16]
            bits, width = codes[symbol] | rest << lengths[symbol], lengths[symbol] + more
            far, more, rest = _FARS[distances[kind % 16]]
            bits |= (codes[_LITERALS + far] | rest << lengths[_LITERALS + far]) << width
            width += lengths[_LITERALS + far] + more
        fields[kind] = bits << 8 | width
    size = held = bit = ZERO
    for field in header(lengths):
        size, held, bit = _put(out, size, held, bit, field)
    for token in tokens:
        size, held, bit = _put(out, size, held, bit, fields[token])
    size, held, bit = _put(out, size, held, bit, np.uint64(codes[_END] << 8 | lengths[_END]))
    return int(np.int64(size) + (bit > 0))
