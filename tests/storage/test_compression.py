"""Our deflate encoder against zlib's decoder, and palettes that grow from stage to stage."""

import zlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hyperboard.game.board import Board
from hyperboard.game.values import DRAW, ILLEGAL
from hyperboard.storage.compression import Compressor
from hyperboard.storage.format import NO_VALUE, Storage, palette_of

SEEDED = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@SEEDED
@given(
    board=st.sampled_from([Board(3, 3), Board(5, 3), Board(4, 4), Board(7, 7), Board(8, 8)]),
    blocks=st.sampled_from([1, 2, 3, 7, 9, 16]),
    dtype=st.sampled_from(["u1", "<u2"]),
    kind=st.sampled_from(["equal", "random", "skewed", "runs", "rows"]),
    level=st.sampled_from([1, 3, 3, 6]),
    seed=st.integers(0, 2**32),
)
def test_zlib_inflates_what_we_deflate(board, blocks, dtype, kind, level, seed):
    random, cells = np.random.default_rng(seed), blocks * board.squares**2
    noise = random.integers(0, 2**16, cells)
    stored = {
        "equal": np.full(cells, noise[0]),
        "random": noise,
        "skewed": random.geometric(0.5, cells),  # its plain Huffman code would be too deep
        "runs": np.repeat(noise[:2000], random.geometric(0.01, len(noise[:2000])))[:cells],
        "rows": np.resize(noise[: board.squares], cells) + (random.random(cells) < 0.02),
    }[kind].astype(dtype)
    compressor = Compressor(board, cells, level)
    compressor.deflate(stored[::-1].copy())  # it must leave nothing behind
    deflated = compressor.deflate(stored)
    assert zlib.decompress(deflated) == stored.view("u1").reshape(cells, -1).T.tobytes()


@SEEDED
@given(st.lists(st.tuples(st.integers(2, 700), st.integers(0, 300), st.integers(1, 3)), max_size=5))
def test_what_a_stage_stored_keeps_its_meaning_as_the_palette_grows(stages):
    decided, palette, written = set(), [], []
    for first, count, step in stages:
        decided |= set(range(first, first + count * step, step))
        palette = palette_of(decided, palette).tolist()
        assert palette == palette_of(decided, palette).tolist()  # as when a stage is resumed
        storage = Storage("0", 1, (np.array(palette, "<u2"),))
        codes = np.array([ILLEGAL, DRAW, *decided], np.uint16)
        written.append((codes, storage.encode(0, codes)))
        assert palette[0] == NO_VALUE and (storage.dtype(0).itemsize == 1) == (len(codes) < 256)
        for codes, stored in written:
            assert np.array_equal(storage.decode(0, stored.astype(storage.dtype(0))), codes)
