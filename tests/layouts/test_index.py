"""The orbits and the index, against plain definitions."""

import itertools
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from hyperboard.layouts import orbits as orbits_module
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.orbits import Orbits, fewest_orbits

NAMES = [
    "KvK.3x4",
    "KRvKN.4x4",
    "RvN.4x4.suicide",
    "KKKvR.4x4.giveaway",
    "BNvR.4x3.giveaway",
    "KPvK.3x3",
    "KPPvK.5x4",
    "KPPPvK.3x5",
    "KQvKP.3x5",
    "KPPvKP.3x6",
    "KPvKP.4x5.double",
    "PPvPP.3x5.suicide.double",
]


def ending_named(name):
    return Ending.from_name(f"{name}.dtc")


def plain_orbits(ending):
    """Return each legal placement's representative and symmetry, and the orbits in order."""
    board, men = ending.board, ending.men[: ending.key_count]

    def advance(man, square):
        rank = square // board.files
        return {"P": rank - 1, "p": board.ranks - 2 - rank}.get(man, 0)

    def is_legal(squares):
        places = [divmod(square, board.files) for square in squares]
        if ending.pawns:
            return all(0 < rank < board.ranks - 1 for rank, _ in places)
        return men != "Kk" or max(abs(a - b) for a, b in zip(*places, strict=True)) > 1

    def reflected(squares, image):
        placed = sorted((men.index(man), image[at]) for man, at in zip(men, squares, strict=True))
        return tuple(square for _, square in placed)

    found, stabilizers = {}, {}
    for squares in filter(is_legal, itertools.permutations(range(board.squares), len(men))):
        images = [reflected(squares, image) for image in ending.symmetries.tolist()]
        found[squares] = min(images), images.index(min(images))
        stabilizers[min(images)] = images.count(min(images))
    sizes = Counter(smallest for smallest, _ in found.values())
    bases = sorted(sizes, key=lambda squares: (sum(map(advance, men, squares)), squares))
    listed = [(squares, -1) for squares in bases]
    for squares in bases if ending.game.double_step else []:
        passed = {
            square + board.files * (1 if man == "p" else -1)
            for (man, square), (other, at) in itertools.permutations(
                zip(men, squares, strict=True), 2
            )
            if other == man.swapcase()
            and advance(man, square) == 2
            and abs(at - square) == 1
            and at // board.files == square // board.files
        }
        listed += [(squares, square) for square in sorted(passed)]
    facts = [
        (
            list(squares),
            passed,
            bases.index(squares),
            sizes[squares] * (passed < 0),
            stabilizers[squares] > 1,
            sum(map(advance, men, squares)),
        )
        for squares, passed in listed
    ]
    return found, {orbit: number for number, orbit in enumerate(listed)}, facts


@pytest.mark.parametrize("batch_keys", [7, 1 << 17])
@pytest.mark.parametrize("name", NAMES)
def test_the_orbits_are_those_of_the_format(name, batch_keys, monkeypatch):
    monkeypatch.setattr(orbits_module, "_BATCH_KEYS", batch_keys)
    ending = ending_named(name)
    found, numbers, facts = plain_orbits(ending)
    men, size = ending.men[: ending.key_count], ending.board.squares
    orbits = Orbits(ending.board, men, bool(ending.pawns and ending.game.double_step))
    every = np.arange(len(orbits))
    asked = orbits.en_passant, orbits.base, orbits.sizes, orbits.is_symmetric, orbits.advancement
    columns = [orbits.placements(every).T, *(ask(every) for ask in asked)]
    assert {column.dtype.name for column in columns} == {"int64", "bool"}
    assert list(zip(*(column.tolist() for column in columns), strict=True)) == facts
    assert fewest_orbits(ending.board, men) <= len(orbits)

    *grid, passed = np.ix_(*[np.arange(size)] * len(men), np.arange(-1, size))
    answers, symmetries = np.broadcast_arrays(*orbits.find(grid, passed), passed)[:2]
    for squares in itertools.product(range(size), repeat=len(men)):
        smallest, symmetry = found.get(squares, (None, 0))
        base = numbers.get((smallest, -1), -1)
        assert orbits.find_one(list(squares)) == (base, symmetry)
        images = ending.symmetries[symmetry].tolist()
        expected = [base, *(numbers.get((smallest, image), base) for image in images)]
        assert answers[squares].tolist() == expected and symmetries[squares][0] == symmetry


def test_the_numbers_of_the_literature():
    kings, pawns = (ending_named(name).index.orbits for name in ("KQvKR", "KPvKP"))
    assert (len(kings), kings.sizes(np.arange(462)).sum()) == (462, 3612)
    assert len(pawns) - pawns.base_count == 14
    assert len(ending_named("KPvKP.single").index.orbits) == pawns.base_count


@pytest.mark.parametrize("name", NAMES)
def test_a_cell_is_found_again_from_its_men_in_any_order_and_colouring(name):
    ending, random = ending_named(name), np.random.default_rng(0)
    index, mirror = ending.index, np.append(ending.board.symmetries[2], -1)
    cells = np.append(random.integers(ending.cells, size=50), ending.cells - 1)
    squares, passed = index.squares(cells), index.en_passant(cells)
    assert index.locate(list(squares), passed)[0].tolist() == cells.tolist()
    order = sorted(range(len(ending.men)), key=lambda man: -ending.men.index(ending.men[man]))
    men, squares = "".join(ending.men[man] for man in order), squares[order]
    cases = [(men, 0, squares, passed)]
    if ending.material.white != ending.material.black:
        flipped = (mirror[squares], mirror[passed]) if ending.pawns else (squares, passed)
        cases.append((men.swapcase(), 1, *flipped))
    for men, side, squares, passed in cases:
        rows = zip(squares.T.tolist(), passed.tolist(), strict=True)
        assert [index.cell(men, side, *row) for row in rows] == [(0, n) for n in cells.tolist()]
        arrangement = index.arrangement(men)
        found, _ = index.locate(arrangement.apply(squares), arrangement.image[passed])
        assert (arrangement.swapped, found.tolist()) == (side, cells.tolist())


@pytest.mark.parametrize(
    ("name", "most_held_mb", "most_peak_mb"),
    [("KPPvKPP", 10, 30), ("KPPPPvK", 2, 30), ("KPPvKP.12x10", 15, 40), ("KPPPvKPP", 160, 250)],
)
def test_many_pawns_take_little_memory_and_no_more_than_is_booked(name, most_held_mb, most_peak_mb):
    ending = ending_named(name)
    booked = ending.index.footprint
    tracemalloc.start()
    try:
        orbits = Orbits(ending.board, ending.men[: ending.pawns], True)
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert booked.held_bytes == pytest.approx(held, rel=0.05, abs=1e5)
    assert booked.held_bytes < most_held_mb * 1e6 and peak < booked.peak_bytes < most_peak_mb * 1e6
    some = np.random.default_rng(0).integers(len(orbits), size=10_000)
    assert np.array_equal(orbits.find(orbits.placements(some), orbits.en_passant(some))[0], some)
