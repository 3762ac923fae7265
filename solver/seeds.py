"""The *seeds*: the cells that stand for a side's exits, with the values that those lead to."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from hyperboard.game.men import ByColor, has_both_sides
from hyperboard.game.values import DRAW, loss_in, plies_of, win_in
from hyperboard.layouts.bitboards import WORD_BITS
from hyperboard.layouts.partition import Division
from hyperboard.layouts.share import Share, batch_slices, batches
from hyperboard.runtime.arrays import Codes, Ints, Words
from hyperboard.runtime.world import World
from hyperboard.solver import codec
from hyperboard.solver.compiled import kernels
from hyperboard.solver.exchange import Exchange
from hyperboard.solver.exits import Successors, capture_cells, cells_of
from hyperboard.solver.moves import Capture, Exit, PawnMove
from hyperboard.solver.sparse import Entries, Runs, SparseBitset, runs_of, runs_of_dense

# Given men as FEN letters, the side to move, each man's squares and the en passant squares, as
# arrays that broadcast, it returns the positions' values: from a smaller table or an earlier stage.
Lookup: TypeAlias = Callable[[str, int, Sequence[Ints], Ints | int], Codes]

PROMOTION_BATCH_WORDS = 1 << 17  # holds the 32 slices that need the same chunks
MOST_PLAIN_WORDS = 1 << 22  # in a share


def are_coded(division: Division) -> bool:
    """Say whether memory counts for more than time, so that even the first seeds are compressed."""
    words = division.partitions.white.counts.max() * division.layout.slice_words
    return division.is_transposed or bool(words > MOST_PLAIN_WORDS)


class Seeds:
    """One mover's seeds by value. Those that must wait for a later ply are kept compressed."""

    def __init__(self, exchange: Exchange, division: Division, mover: int) -> None:
        self._exchange, self._layout, self._mover = exchange, division.layout, mover
        self.partition = division.reading(mover)
        self._is_dealt = self.partition is division.partitions[mover]
        self._is_coded = are_coded(division)
        self._blocks: dict[int, list[Runs | bytes]] = defaultdict(list)  # DRAW has all legal ones
        self._codes: set[int] = set()  # that any rank has

    def add(self, code: int, block: Entries) -> None:
        if plies_of(code) or self._is_coded:
            self._blocks[code].append(codec.encode(block, self._layout.squares))
        else:
            self._blocks[code].append(runs_of(block, self._layout.slice_words))

    def close(self, world: World) -> None:
        """Say that all have been added. Collective."""
        self._codes = world.union(self._blocks)

    @property
    def last_ply(self) -> int:
        return plies_of(max(self._codes, default=DRAW)) or 0

    def take_legal(self) -> SparseBitset:
        """Return all of them, drawn ones too, in the mover's own slices. Collective."""
        return self.take(DRAW)

    def take(self, code: int) -> SparseBitset:
        """Return those of one value, likewise, and forget them."""
        layout, stored = self._layout, self._blocks.pop(code, [])
        if code in self._codes and not self._is_dealt:
            blocks = self._exchange.deal(stored, layout, self._mover)
        else:
            blocks = [codec.as_runs(one, layout) for one in stored]
        return SparseBitset(1 - self._mover, self._mover, blocks)


class Seeder:
    def __init__(
        self,
        world: World,
        division: Division,
        shares: ByColor[Share],
        exchange: Exchange,
        lookup: Lookup,
    ) -> None:
        self._world, self._division, self._shares = world, division, shares
        self._exchange, self._lookup, self._layout = exchange, lookup, division.layout

    def capture_cells(self, mover: int, captures: Sequence[Exit]) -> SparseBitset:
        """Return the cells that stand for these captures, in the ghosts too. Not collective."""
        share, blocks = self._shares[mover], []
        layout, size = share.layout, batch_slices(share.partition)
        for slices, kind, first in (
            (share.own, Capture, 0),
            (share.ghosts, Capture, 0),
            (share.own, PawnMove, layout.slices),
        ):
            moves = [move for move in captures if isinstance(move, kind)]
            for batch in batches(len(slices) * bool(moves), size):
                cells = capture_cells(layout, slices[batch], moves)
                blocks.append(runs_of_dense(first + slices[batch], cells))
        return SparseBitset(1 - mover, mover, [runs for runs in blocks if len(runs.slices)])

    def seeds(self, mover: int, moves: Sequence[Exit]) -> Seeds:
        """Look up where these exits lead. Collective."""
        seeds = Seeds(self._exchange, self._division, mover)

        def look_up() -> None:
            for kind, first in ((Capture, 0), (PawnMove, self._layout.slices)):
                if chosen := [move for move in moves if isinstance(move, kind)]:
                    self._add(seeds, mover, chosen, first)

        self._world.on_all(look_up)
        seeds.close(self._world)
        return seeds

    def _add(self, seeds: Seeds, mover: int, moves: Sequence[Exit], first_slice: int) -> None:
        layout, own = self._layout, seeds.partition.dealt(self._world.rank)
        size = batch_slices(seeds.partition)
        if first_slice:
            size = max(size, PROMOTION_BATCH_WORDS // layout.slice_words)
        cells = min(size, len(own)) * layout.slice_words * WORD_BITS
        values = np.zeros(cells, np.uint16)
        listed = np.empty(cells, np.int64), np.empty(cells, np.uint64), np.empty(cells, np.uint16)
        for batch in batches(len(own), size):
            slices = np.sort(own[batch])
            self._put_values(values, slices, mover, moves)
            slices += first_slice
            legal = np.empty((len(slices), layout.slice_words), np.uint64)
            count = kernels.values.classify(values, slices * layout.slice_words, legal, *listed)
            if legal.any():
                seeds.add(DRAW, runs_of_dense(slices, legal).entries(layout.slice_words))
            for code, entries in _by_code(listed[0][:count], listed[1][:count], listed[2][:count]):
                seeds.add(code, entries)

    def _put_values(self, values: Codes, slices: Ints, mover: int, moves: Sequence[Exit]) -> None:
        """Give each cell of a batch the best value that an exit which it stands for leads to."""
        metric, known = self._layout.ending.metric, dict[int | None, Codes]()
        for move in moves:
            if not (found := cells_of(self._layout, slices, move)):
                continue
            grid, successors = found
            # Whichever piece takes an inner man, the others stand on the same squares.
            is_shared = isinstance(move, Capture) and move.victim in self._layout.inner
            if not is_shared or move.victim not in known:
                known = {move.victim: self._values(successors, 1 - mover)}
            is_push = successors.men == self._layout.ending.men
            resets = metric.pawns_reset if is_push else metric.captures_reset
            kernels.values.keep_best(values, *grid, known[move.victim], resets)

    def _values(self, successors: Successors, side: int) -> Codes:
        men, squares, en_passant, conditions = successors
        if has_both_sides(men):
            codes = self._lookup(men, side, squares, en_passant)
        else:
            result = self._layout.ending.game.rules.without_men
            code = {"win": win_in(0), "draw": DRAW, "loss": loss_in(0)}[result]
            codes = np.full(np.broadcast(*squares).shape, code, np.uint16)
        for condition in conditions:
            codes *= condition
        return codes.ravel()


def _by_code(addresses: Ints, bits: Words, codes: Codes) -> Iterator[tuple[int, Entries]]:
    if len(codes):
        ends, addresses, bits = kernels.values.sort_by_code(addresses, bits, codes)
        for code in np.flatnonzero(np.diff(ends, prepend=0)).tolist():
            span = slice(ends[code - 1], ends[code])
            yield code, Entries(addresses[span], bits[span].copy())
