"""Entries come back from their bytes."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hyperboard.solver import codec
from hyperboard.solver.sparse import Entries


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    count=st.sampled_from([0, 1, 2, 7, 255, 256, 257, 3001]),
    widest_gap=st.sampled_from([1, 2, 63, 64, 65, 1024, 2**20, 2**34]),
    line_words=st.sampled_from([9, 64, 81, 256]),
    kind=st.sampled_from(["equal", "full", "random", "single bits", "alike"]),
    seed=st.integers(0, 2**32),
)
def test_entries_come_back(count, widest_gap, line_words, kind, seed):
    random = np.random.default_rng(seed)
    addresses = np.cumsum(random.integers(1, widest_gap + 1, count)) - 1
    words = random.integers(1, 2**64, count, np.uint64)
    singles = np.uint64(1) << random.integers(0, 64, count, np.uint64)
    bits = {
        "equal": np.repeat(words[:1], count),
        "full": np.full(count, 2**64 - 1, np.uint64),
        "random": words,
        "single bits": singles,
        "alike": words[:1] | singles,
    }[kind]
    found = codec.decode(codec.encode(Entries(addresses, bits), line_words), line_words)
    assert np.array_equal(found.addresses, addresses) and np.array_equal(found.bits, bits)
